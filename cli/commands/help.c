/* refract help: --help, the man page and bash completion, all from the tables of commands and options. */
#include "commands/commands.h"

#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 100, HELP_COLUMN = 26 };

static const char tagline[] = "compile a Direct3D 12 shader once and run it anywhere";
static const char conventions[] =
    "Options take one dash or two. A shader is DXIL, IR text (.rfir) or, with DXC, HLSL (.hlsl).";
static const char exit_codes[] = "0: fine. 1: wrong results, findings, or a shader that failed or timed out. "
                                 "2: bad input or usage. 3: valid, but not possible here.";

/* Goes on from `column`, and starts further lines at `indent`. */
static void print_wrapped(const char *text, int column, int indent)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_WIDTH)
            column = printf("\n") - 1;
        column += printf("%*s%.*s", column < indent ? indent - column : column > 0, "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
}

void print_help(const command *cmd)
{
    if (!cmd) {
        printf("refract: %s\n\nusage: refract COMMAND [OPTIONS] FILES\n       refract --version\n\ncommands:\n",
               tagline);
        for (const command *const *c = commands; *c; c++)
            printf("  %-12s%s\n", (*c)->name, (*c)->summary);
        printf("\n%s\n'refract COMMAND --help' lists a command's options.\n\n", conventions);
        print_wrapped(exit_codes, printf("exit codes:"), 0);
        return;
    }
    printf("usage: refract %s%s %s\n\n", cmd->name, option_at(cmd, 0) ? " [OPTIONS]" : "", cmd->operands);
    print_wrapped(cmd->details, 0, 0);
    const option *o;
    for (size_t i = 0; (o = option_at(cmd, i)); i++) {
        fputs(i ? "" : "\noptions:\n", stdout);
        int column = printf("  %s%s %s", option_dashes(o), o->name, o->value ? o->value : "");
        print_wrapped(o->help, column < HELP_COLUMN ? column : printf("\n") - 1, HELP_COLUMN);
    }
}

static void print_roff(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++)
        fputs(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '\'' ? "\\(aq" : (char[2]){*text}, stdout);
    fputs(after, stdout);
}

static void print_man_page(void)
{
    printf(".TH REFRACT 1 \"\" \"Refract %s\"\n.SH NAME\nrefract \\- %s\n", rf_version(), tagline);
    print_roff(".SH SYNOPSIS\n.B refract\n.I command\n[options] [files]\n.SH DESCRIPTION\n", conventions,
               "\n.SH COMMANDS\n");
    for (const command *const *c = commands; *c; c++) {
        printf(".SS refract %s %s\n", (*c)->name, (*c)->operands);
        print_roff("", (*c)->details, "\n");
        const option *o;
        for (size_t i = 0; (o = option_at(*c, i)); i++) {
            print_roff(".TP\n\\fB", option_dashes(o), "");
            print_roff("", o->name, "\\fR");
            print_roff(" \\fI", o->value ? o->value : "", "\\fR\n");
            print_roff("", o->help, "\n");
        }
    }
    print_roff(".SH ENVIRONMENT\n.TP\n.B DXC\nThe compiler for HLSL.\n.SH EXIT STATUS\n", exit_codes, "\n");
}

static void print_value_completion(const command *cmd, const option *o)
{
    printf("    %s:%s%s) words='", cmd->name, option_dashes(o), o->name);
    for (uint32_t i = 0; !strcmp(o->name, "device") && rf_device_kind(i); i++)
        printf("%s ", rf_device_kind(i));
    for (const char *c = o->value; strchr(o->value, '|') && *c; c++)
        putchar(*c == '|' ? ' ' : *c);
    puts("' ;;");
}

static void print_completion(void)
{
    puts("# Completion of the refract command for bash.\n_refract() {\n    local now=${COMP_WORDS[COMP_CWORD]} words=\n"
         "    case ${COMP_WORDS[1]}:${COMP_WORDS[COMP_CWORD - 1]} in");
    const option *o;
    for (const command *const *c = commands; *c; c++)
        for (size_t i = 0; (o = option_at(*c, i)); i++)
            if (o->value && (strchr(o->value, '|') || !strcmp(o->name, "device")))
                print_value_completion(*c, o);
    puts("    esac\n    case $COMP_CWORD:${COMP_WORDS[1]}:$now in");
    fputs("    1:* | 2:help:[!-]* | 2:help:) words='--help --version", stdout);
    for (const command *const *c = commands; *c; c++)
        printf(" %s", (*c)->name);
    for (const command *const *c = commands; *c; c++) {
        printf("' ;;\n    *:%s:-*) words='--help", (*c)->name);
        for (size_t i = 0; (o = option_at(*c, i)); i++)
            printf(" %s%s", option_dashes(o), o->name);
    }
    puts("' ;;\n    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$now\")\n}\n"
         "complete -o default -F _refract refract");
}

static const option help_options[] = {
    {"man", NULL, "print the man page"},
    {"bash-completion", NULL, "print a script for bash to source"},
    {0},
};

static int help(task *t, const arguments *args)
{
    if (option_text(args, "man"))
        print_man_page();
    else if (option_text(args, "bash-completion"))
        print_completion();
    else
        print_help(args->files.count ? command_named(t, args->files.items[0]) : NULL);
    return EXIT_FINE;
}

const command help_command = {
    "help", "[COMMAND]", "describe a command", "Describes one command, or lists them all.", 0, 1, {help_options}, help,
};
