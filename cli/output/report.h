/* Writes nested facts as JSON or as indented text. An item of a list has a NULL key. */
#ifndef CLI_OUTPUT_REPORT_H
#define CLI_OUTPUT_REPORT_H

#include "files/files.h"

/* Starts with `fresh` set. */
typedef struct report {
    task *task;
    FILE *out;
    bool json;
    bool fresh;      /* nothing is in the open list or object yet */
    bool after_list; /* the last value took lines of its own */
    int depth;
} report;

/* The brackets are JSON's. */
void report_open(report *r, const char *key, char bracket);
void report_close(report *r, char bracket);

void report_text(report *r, const char *key, const char *text);
void report_number(report *r, const char *key, uint32_t value);
void report_raw(report *r, const char *key, const char *format, ...) PRINTF_LIKE(3);

/* These leave out what is zero, false or empty. */
void report_nonzero(report *r, const char *key, uint32_t value);
void report_flag(report *r, const char *key, bool value);
void report_texts(report *r, const char *key, const char *const *texts, uint32_t count);

#endif
