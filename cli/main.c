/* The refract command: finds the subcommand and runs it. */
#include "commands/commands.h"
#include "common/signals.h"
#include "common/spelling.h"
#include "files/outputs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const command *const commands[] = {
    &run_command,     &check_command,      &debug_command, &diff_command, &init_command,
    &compile_command, &precompile_command, &info_command,  &dis_command,  &validate_command,
    &devices_command, &help_command,       NULL,
};

const command *command_named(task *t, const char *name)
{
    rf_spelling guess = {name};
    for (const command *const *c = commands; *c; c++) {
        if (!strcmp((*c)->name, name))
            return *c;
        rf_spelling_offer(&guess, (*c)->name);
    }
    fail(t, RF_ERR_ARGUMENT, "unknown command '%s'%s", name,
         guess.best ? spelling_hint(t, &guess) : "; 'refract --help' lists them");
}

static int obey(task *t, char **argv)
{
    if (!argv[0] || is_help(argv[0])) {
        print_help(NULL);
        return argv[0] ? EXIT_FINE : EXIT_BAD_INPUT;
    }
    if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-version")) {
        printf("refract %s\n", rf_version());
        return EXIT_FINE;
    }
    const command *cmd = command_named(t, argv[0]);
    int argc = 0;
    while (argv[argc + 1])
        argc++;
    arguments args = arguments_parse(t, cmd, argc, argv + 1);
    if (args.help) {
        print_help(cmd);
        return EXIT_FINE;
    }
    outputs_announce(t, &args);
    return cmd->run(t, &args);
}

static int main_task(task *t, void *argv)
{
    int code = obey(t, argv);
    if (fflush(stdout) || ferror(stdout))
        fail(t, RF_ERR_ARGUMENT, "cannot write the standard output: %s", strerror(errno));
    return code;
}

int main(int argc, char **argv)
{
    signals_install();
    return task_run(main_task, argv + (argc > 0));
}
