/* Keeps the command from overwriting what it reads, and from writing one file twice. Files are known by their inodes,
 * so links and other spellings of a path change nothing. The record is the process's, and any thread may add to it. */
#ifndef CLI_FILES_OUTPUTS_H
#define CLI_FILES_OUTPUTS_H

#include "common/command.h"

/* Notes the command line's files as inputs, and checks and claims each -o. It comes before any work. */
void outputs_announce(task *t, const arguments *args);

/* Fails if the file is an output. "-" is standard input. `place`, unless NULL, is where the path was written. */
void input_note(task *t, const char *path, const char *place);

/* For a name that the command made up for the output of `source`. Fails if it is an input or another source's output,
 * or if a file is there that Refract did not write. */
void output_claim_implied(task *t, const char *path, const char *source);

/* Whether some -o names a file that is there already. */
bool outputs_replace_files(void);

#endif
