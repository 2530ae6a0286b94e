/* Finds the registers that the Binds of a pipeline file mean, from the reflection of the shaders that run. */
#ifndef CLI_MATCHING_BY_NAME_H
#define CLI_MATCHING_BY_NAME_H

#include "matching/members.h"
#include "matching/placement.h"

/* The file's names and members, and which of them some shader has had. */
typedef struct name_book name_book;

name_book *name_book_create(task *t, const pipeline_file *file, const stage *file_stages);

/* What each buffer is used as, by the sets and by all that names_place has bound so far. */
buffer_use *name_book_uses(const name_book *book);
member_values *name_book_members(const name_book *book, const buffer *b);

/* Adds what is bound by name to the placements of a pass, for one stage of a draw, or else for all its shaders. */
void names_place(task *t, name_book *book, const pass *p, rf_stage viewer, placements *all);

/* Once every pass is bound: fails on a name or a member that no shader had. */
void name_book_check(const name_book *book);

#endif
