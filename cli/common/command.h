/* Commands and their options. The parser, --help, the man page and shell completion all read these tables. */
#ifndef CLI_COMMON_COMMAND_H
#define CLI_COMMON_COMMAND_H

#include "common/task.h"

/* Any option takes one dash or two, and its value follows a space or '='. A table ends with {0}. */
typedef struct option {
    const char *name;
    const char *value; /* "N", "FILE", or choices such as "a|b"; NULL for a switch */
    const char *help;
} option;

typedef struct given_option {
    const option *option;
    const char *value; /* "" for a switch */
} given_option;

typedef struct arguments {
    task *task;
    const struct command *command;
    LIST(const char *) files;
    LIST(given_option) options; /* in the order given */
    bool help;
} arguments;

typedef struct command {
    const char *name;
    const char *operands; /* such as "PIPELINE SHADER..." */
    const char *summary;  /* one line */
    const char *details;  /* a paragraph */
    size_t min_files, max_files;
    const option *options[6]; /* tables, until NULL */
    int (*run)(task *t, const arguments *args);
    unsigned writes; /* the file_classes that -o may name besides FILE_RAW; 0 means FILE_TEXT */
} command;

/* A command's options from index 0 until NULL, and the dashes with which one is usually written. */
const option *option_at(const command *cmd, size_t index);
const char *option_dashes(const option *o);

bool is_help(const char *argument);
arguments arguments_parse(task *t, const command *cmd, int argc, char **argv);

/* The last value given for an option, or NULL, or the fallback. */
const char *option_text(const arguments *args, const char *name);
uint32_t option_number(const arguments *args, const char *name, uint32_t min, uint32_t max, uint32_t fallback);

/* Takes the next item, without blanks around it, from a list with commas. After the last, the list is NULL. */
char *option_item(task *t, const char **list);

uint32_t option_wave_size(const arguments *args);     /* 0 if none is given */
uint32_t option_min_precision(const arguments *args); /* likewise */

/* The position of the value among the option's choices. */
uint32_t option_choice(const arguments *args, const char *name, uint32_t fallback);

/* Gives each file a task of its own, so that a bad one does not stop the rest. Returns the worst exit code. */
typedef int file_action(task *t, const arguments *args, const char *path);
int for_each_file(const arguments *args, file_action *action);
int worse_exit(int a, int b);

#endif
