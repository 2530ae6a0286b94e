/* The checker, as a device uses it. checker.h has its insides. */
#ifndef RF_OBSERVERS_CHECK_CHECK_H
#define RF_OBSERVERS_CHECK_CHECK_H

#include "base/map.h"
#include "observers/observer.h"

#include <pthread.h>
#include <refract/check.h>

typedef struct check_entry {
    rf_finding finding;
    uint64_t counted_step; /* with these lanes, the latest instruction to have been counted */
    lane_mask counted_lanes;
    bool at_16_bits; /* with the finding's wave size, the kind of run that found it */

    uint32_t on_trial;       /* the number of the run whose trial may yet withdraw it, or 0; see runs/trial.c */
    uint32_t suspects;       /* of that trial */
    uint32_t shared_suspect; /* 1 + the position of the one that its latest reads share, or 0 */
    bool withdrawn;          /* all that it read has been dropped, so far */
    bool suppressed;         /* by a comment or by the file */
    const char *record;      /* its line in a baseline; NULL until it is explained */

    struct check_entry *first_of_cause;
    uint64_t read_key;     /* of an uninitialized value: under this, `by_cause` has a race of the same read, if any */
    uint32_t listed_cause; /* of such a first entry: 1 + the index of the first finding that is listed for it */
} check_entry;

/* Room for every entry and every suppression is made beforehand, so that listing cannot fail. */
typedef struct finding_list {
    RF_ARRAY(const rf_finding *) room;
    uint32_t count;
} finding_list;

/* The settings, and the findings of all dispatches. */
struct rf_checker {
    rf_job job;
    rf_device *device;
    rf_checker_desc desc;
    observer checks, trace, history;
    RF_ARRAY(check_entry *) entries;
    rf_map by_place; /* a hash of the kind and the source places, to 1 + a position in entries */
    rf_map by_cause; /* likewise */
    uint32_t runs;   /* that have reported */
    bool seen_non_finite;

    RF_ARRAY(struct suppression *) suppressions; /* of the file and of comments */
    RF_ARRAY(struct suppression *) baseline;
    rf_map comments; /* a hash of a comment and its place, to 1 + a position in suppressions */
    rf_map searched; /* the numbers of the programs whose comments have been read */
    rf_map records;  /* a hash of a line of the baseline, to 1 + the position of the first such line */

    pthread_mutex_t listing;
    bool is_listed; /* the two lists are up to date */
    finding_list open, accepted;
};

/* It checks each dispatch as it runs, and then runs it again at the other wave sizes. */
observer check_observer(rf_checker *log);

/* Reads the description's suppressions and baseline, in the checker's own job. */
void check_read_files(rf_checker *log);

/* Sorts the entries into the two lists. */
void check_list_findings(rf_checker *log);

/* For one who watches a run: whether a suppression or some line of the baseline matches. */
bool check_is_accepted(const rf_checker *log, const check_entry *entry);

void check_write_baseline(rf_job *job, const rf_checker *log, rf_text *text);

#endif
