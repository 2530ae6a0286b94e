/* Constant buffers that a pipeline file fills by member name, laid out from the shaders' reflection. */
#ifndef CLI_MATCHING_MEMBERS_H
#define CLI_MATCHING_MEMBERS_H

#include "pipeline/pipeline.h"

/* The Members of all of a file's buffers, and which of them some shader has had a place for. */
typedef struct member_book member_book;

member_book *member_book_create(task *t, const pipeline_file *file);

/* The contents of a buffer for one dispatch or draw, which `t` owns. `declared` has its declaration in each stage that
 * sees it, of which there is at least one. */
const rf_constants *members_lay_out(task *t, member_book *book, const buffer *b, const rf_binding_info *const *declared,
                                    size_t count);

/* Once everything is bound: fails on a name that no stage of any dispatch declared. */
void members_check_placed(const member_book *book);

#endif
