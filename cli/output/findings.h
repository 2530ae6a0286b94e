/* Writes the checker's findings and the failed Results and assertions for people, as JSON, and as SARIF 2.1.0. */
#ifndef CLI_OUTPUT_FINDINGS_H
#define CLI_OUTPUT_FINDINGS_H

#include "session/session.h"

typedef struct findings {
    const rf_checker *checker;
    run_failures failures; /* each is an error */
    uint32_t wave_size;    /* at which the rules were evaluated; 0 for the default */
} findings;

typedef void findings_writer(task *t, FILE *out, const findings *all);

findings_writer findings_as_text, findings_as_json, findings_as_sarif;

size_t findings_count(const findings *all, bool errors);

#endif
