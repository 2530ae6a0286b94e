/* Constant buffers that a pipeline file fills by member name, laid out from the shaders' reflection. */
#ifndef CLI_MATCHING_MEMBERS_H
#define CLI_MATCHING_MEMBERS_H

#include "pipeline/pipeline.h"

/* Values by name, and which of them some shader has had a place for. */
typedef struct member_values member_values;

/* `value` is a map of members, or the value of one. */
member_values *members_read(task *t, const node *value);

/* By buffer: its Members, or NULL. */
member_values **members_of_buffers(task *t, const pipeline_file *file);

typedef struct member_source {
    member_values *values;
    const rf_binding_info *declared;
    const char *prefix; /* the member that they are, or are in; "" for the whole buffer */
    uint8_t rank;       /* a member keeps its value from a higher one */
} member_source;

/* The contents of a buffer for one dispatch or draw, which `t` owns. There is at least one source, and their ranks do
 * not rise. */
const rf_constants *members_lay_out(task *t, const member_source *sources, size_t count);

/* Once everything is bound: fails on a name that no stage of any pass declared. */
void members_check_placed(const member_values *values);

#endif
