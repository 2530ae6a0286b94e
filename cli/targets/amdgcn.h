/* The options of `refract compile -t amdgcn`, and its --stats. */
#ifndef CLI_TARGETS_AMDGCN_H
#define CLI_TARGETS_AMDGCN_H

#include "common/command.h"

extern const option amdgcn_options[];

/* Prints one row for each shader, entry point and chip of desc->arch, and returns the exit code. */
int print_stats(task *t, const arguments *args, const rf_compile_desc *desc);

#endif
