/* Writes the checker's findings and the failed Results and assertions for people, as JSON, and as SARIF 2.1.0. */
#ifndef CLI_OUTPUT_FINDINGS_H
#define CLI_OUTPUT_FINDINGS_H

#include "session/session.h"

typedef struct findings {
    const rf_checker *checker;
    run_failures failures;   /* each is an error */
    uint32_t wave_size;      /* at which the rules were evaluated; 0 for the default */
    bool is_cut_short;       /* the run has failed, so that nothing can be said of unused suppressions */
    const char *recorded_in; /* the baseline that has just been written, or NULL */
} findings;

typedef void findings_writer(task *t, FILE *out, const findings *all);

findings_writer findings_as_text, findings_as_json, findings_as_sarif;

/* From index 0 until NULL. */
const rf_finding *findings_at(const findings *all, uint32_t index);

size_t findings_count(const findings *all, bool errors);

#endif
