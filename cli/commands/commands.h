/* The subcommands. To add one, define it in a file of its own, declare it here and list it in main.c. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include "common/command.h"

extern const command run_command, compile_command, info_command, dis_command, validate_command, devices_command,
    help_command, init_command, diff_command, check_command, debug_command, precompile_command;

/* Every command, until NULL. */
extern const command *const commands[];

const command *command_named(task *t, const char *name);

void print_help(const command *cmd); /* NULL: the list of commands */

#endif
