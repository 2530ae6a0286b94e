/* The comments that open a disassembly. */
#ifndef RF_DXIL_TOOLS_SUMMARY_H
#define RF_DXIL_TOOLS_SUMMARY_H

#include "dxil/module.h"

/* Entry points, signatures, bindings, the root signature and subobjects, as lines that start with a semicolon. */
void dxil_summarize(rf_job *job, const dxil_module *module, rf_text *text);

/* A name from the file, made safe for one line of a comment: shortened, with '?' for control characters. */
const char *dxil_printable(rf_job *job, const char *name);

#endif
