/* Writes the checker's findings for people, as JSON, and as SARIF 2.1.0. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include "files.h"

typedef void findings_writer(task *t, FILE *out, const rf_checker *checker);

findings_writer findings_as_text, findings_as_json, findings_as_sarif;

size_t findings_count(const rf_checker *checker, bool errors);

#endif
