/* What info reports of a library's nodes and subobjects. */
#ifndef CLI_OUTPUT_LIBRARY_H
#define CLI_OUTPUT_LIBRARY_H

#include "output/report.h"

void report_node(report *r, const rf_node_info *node);

/* Its fields, in an object that the caller has opened; all but a root signature. */
void report_subobject(report *r, const rf_subobject_info *s);

#endif
