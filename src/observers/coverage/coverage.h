/* Coverage: an observer that counts, the table of its counts, and LCOV files. */
#ifndef RF_OBSERVERS_COVERAGE_COVERAGE_H
#define RF_OBSERVERS_COVERAGE_COVERAGE_H

#include "base/map.h"
#include "observers/observer.h"

#include <refract/coverage.h>

/* ---- Sources ---- */

/* One text under one name. */
typedef struct covered_file {
    const char *path;
    const char *text;                       /* NULL unless the shader embeds it */
    uint64_t digest;                        /* of the text, whatever its line ends; 0 without one */
    bool is_on_disk;                        /* with that text, at that path */
    rf_words line_starts, statement_starts; /* offsets in the text, ascending */
} covered_file;

/* `shader` is the path of the shader that names it, beside which it may lie. */
covered_file *coverage_read_source(rf_job *job, const ir_file *given, const char *shader);

/* What a line and a column are part of. Without the text, each line is a statement. */
typedef struct covered_statement {
    uint32_t number, first_line;
    bool is_closing_brace;
} covered_statement;

covered_statement coverage_find_statement(const covered_file *file, uint32_t line, uint32_t column);

/* ---- Counts ---- */

/* In the order of an LCOV record. */
typedef enum counter_kind { COUNTS_FUNCTION, COUNTS_BRANCH, COUNTS_LINE } counter_kind;

typedef struct counter {
    rf_covered_line info;
    uint64_t active; /* the part of the count whose lanes are known, which is less once another tool has had the file */
    counter_kind kind;
    uint32_t file;
    uint32_t column, arm; /* of a branch */
    const char *name;     /* of a function; "" for the others */
} counter;

typedef struct tally {
    RF_ARRAY(counter *) counters;
    rf_map positions; /* from 1, by a hash of what is counted, or by the next free key after it */
} tally;

/* The counter of the same thing as `key`, which starts at 0 if it is new. */
counter *tally_find(rf_job *job, tally *all, const counter *key);

struct rf_coverage {
    rf_job job;
    rf_device *device;
    observer watcher;
    RF_ARRAY(const covered_file *) files;
    rf_map file_by_name; /* from 1, by a hash of the name and the text */
    tally counts;
    RF_ARRAY(const counter *) lines;
    const char *without_lines; /* the name of a shader that has run, and has no debug info; or NULL */
};

observer coverage_observer(rf_coverage *coverage);
void coverage_save(rf_job *job, const rf_coverage *coverage, const char *path);

#endif
