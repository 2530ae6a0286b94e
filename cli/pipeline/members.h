/* Constant buffers that a pipeline file fills by member name, laid out from the shaders' reflection. */
#ifndef CLI_PIPELINE_MEMBERS_H
#define CLI_PIPELINE_MEMBERS_H

#include "pipeline/pipeline.h"

/* The Members of all of a file's buffers, and which of them some shader has had a place for. */
typedef struct member_book member_book;

member_book *member_book_create(task *t, const pipeline_file *file);

/* The bytes of a buffer for one dispatch or draw, which `t` owns. `declared` has its declaration in each stage that
 * sees it. */
bytes members_lay_out(task *t, member_book *book, const buffer *b, const rf_binding_info *const *declared,
                      size_t count);

/* Once everything is bound: fails on a name that no stage of any dispatch declared. */
void members_check_placed(const member_book *book);

/* The name by which Members knows a member or a bit field: without that of a ConstantBuffer<T> in front. */
const char *member_name(const rf_binding_info *binding, const char *reflected);

#endif
