/* The three ways to accept a finding: a comment in the HLSL (comments.c), a file of suppressions (file.c) and a
 * baseline (baseline.c). list.c applies them, and text.c reads what they have in common. */
#ifndef RF_OBSERVERS_CHECK_ACCEPT_ACCEPT_H
#define RF_OBSERVERS_CHECK_ACCEPT_ACCEPT_H

#include "observers/check/check.h"

typedef struct suppression {
    uint64_t kinds;            /* a bit for each */
    const char *file;          /* a pattern, unless it is a comment's */
    uint32_t first, last;      /* lines */
    const char *resource;      /* a pattern, or NULL */
    bool is_comment, expected; /* without `expected`, no checked code lies there, and it may well be unused */
    bool used;

    /* Of a baseline's lines that are equal: the next, and in the first, the one that is to be used next. */
    struct suppression *twin, *unspent;

    const char *place; /* "blur.hlsl:7" */
    rf_finding unused;
} suppression;

/* ---- list.c ---- */

/* Makes room in the lists for one more finding. */
void list_make_room(rf_checker *log);

/* One that is written at a line of a file. `complaint` is the message if it is never used. */
suppression *suppression_create(rf_checker *log, const char *file, uint32_t line, const char *text,
                                const char *complaint);

/* ---- text.c ---- */

/* The lines of a file in UTF-8 or UTF-16, without the blanks around them. */
typedef struct line_reader {
    rf_job *job;
    const char *name;
    char *rest;
    uint32_t number;
} line_reader;

line_reader lines_open(rf_job *job, const rf_checker_file *file, const char *default_name);

/* The next that is neither empty nor a comment, or NULL. */
const char *lines_next(line_reader *r);
_Noreturn void lines_fail(const line_reader *r, rf_status status, const char *format, ...) RF_PRINTF(3, 4);

/* Reads "data-race, uninitialized" or "*", and moves past it. Gives 0, and stays at the word, if one is no kind. */
uint64_t read_kinds(const char **text);

/* "there is no kind of finding 'race'", for where that has stopped. */
const char *describe_unknown_kind(rf_job *job, const char *text);

const char *kind_name(rf_finding_kind kind);
const char *base_name(const char *path);

/* ---- The three ---- */

void comments_find(rf_checker *log, rf_job *scratch, const observed_dispatch *dispatch);
void suppressions_read(rf_checker *log, const rf_checker_file *file);
bool suppression_matches(const suppression *s, const rf_finding *finding);
bool is_suppressed(const rf_checker *log, const rf_finding *finding);

void baseline_read(rf_checker *log, const rf_checker_file *file);
const char *baseline_record(rf_job *job, const rf_finding *finding);

/* The first line that is this record, or NULL. */
suppression *baseline_find(const rf_checker *log, const char *record);

#endif
