/* Parses a command line by its command's option tables. */
#include "common/command.h"
#include "common/spelling.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const option *option_at(const command *cmd, size_t index)
{
    for (const option *const *table = cmd->options; *table; table++)
        for (const option *o = *table; o->name; o++)
            if (!index--)
                return o;
    return NULL;
}

const char *option_dashes(const option *o)
{
    return !o->name[1] || isupper((unsigned char)o->name[0]) ? "-" : "--";
}

/* Takes "name", "name=value" or, for an option of one letter, the value joined on, as in -j4 and -DN=1. */
static given_option match(task *t, const command *cmd, const char *argument)
{
    const char *word = argument + 1 + (argument[1] == '-');
    size_t length = strcspn(word, "=");
    const option *o;
    for (size_t i = 0; (o = option_at(cmd, i)); i++)
        if (strlen(o->name) == length && !strncmp(o->name, word, length))
            return (given_option){o, word[length] ? word + length + 1 : NULL};
    rf_spelling guess = {text_of(t, "%.*s", (int)length, word)};
    const option *nearest = NULL;
    for (size_t i = 0; (o = option_at(cmd, i)); i++) {
        bool joinable = o->value && !o->name[1] && (isupper((unsigned char)*word) || !islower((unsigned char)word[1]));
        if (joinable && argument[1] == o->name[0])
            return (given_option){o, word + 1};
        rf_spelling_offer(&guess, o->name);
        nearest = guess.best == o->name ? o : nearest;
    }
    if (nearest)
        fail(t, RF_ERR_ARGUMENT, "unknown option '%s'; did you mean '%s%s'?", argument, option_dashes(nearest),
             nearest->name);
    fail(t, RF_ERR_ARGUMENT, "unknown option '%s'; 'refract %s --help' lists them", argument, cmd->name);
}

arguments arguments_parse(task *t, const command *cmd, int argc, char **argv)
{
    arguments args = {t, cmd};
    bool only_files = false;
    for (int i = 0; i < argc; i++) {
        if (only_files || argv[i][0] != '-' || !argv[i][1]) {
            *APPEND(t, args.files) = argv[i];
        } else if (!strcmp(argv[i], "--")) {
            only_files = true;
        } else if (is_help(argv[i])) {
            args.help = true;
            return args;
        } else {
            given_option given = match(t, cmd, argv[i]);
            if (given.value && !given.option->value)
                fail(t, RF_ERR_ARGUMENT, "%s%s takes no value", option_dashes(given.option), given.option->name);
            if (given.option->value && !given.value && i + 1 == argc)
                fail(t, RF_ERR_ARGUMENT, "%s needs a value: %s", argv[i], given.option->value);
            if (!given.value)
                given.value = given.option->value ? argv[++i] : "";
            *APPEND(t, args.options) = given;
        }
    }
    if (args.files.count < cmd->min_files || args.files.count > cmd->max_files)
        fail(t, RF_ERR_ARGUMENT, "too %s files; usage: refract %s %s",
             args.files.count < cmd->min_files ? "few" : "many", cmd->name, cmd->operands);
    return args;
}

bool is_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-help") || !strcmp(argument, "-h");
}

static const given_option *last_given(const arguments *args, const char *name)
{
    for (size_t i = args->options.count; i--;)
        if (!strcmp(args->options.items[i].option->name, name))
            return &args->options.items[i];
    return NULL;
}

const char *option_text(const arguments *args, const char *name)
{
    const given_option *given = last_given(args, name);
    return given ? given->value : NULL;
}

uint32_t option_number(const arguments *args, const char *name, uint32_t min, uint32_t max, uint32_t fallback)
{
    const given_option *given = last_given(args, name);
    if (!given)
        return fallback;
    char *end;
    unsigned long long value = strtoull(given->value, &end, 10);
    if (!isdigit((unsigned char)given->value[0]) || *end || value < min || value > max)
        fail(args->task, RF_ERR_ARGUMENT, "%s%s takes a number from %u to %u, not '%s'", option_dashes(given->option),
             name, min, max, given->value);
    return (uint32_t)value;
}

char *option_item(task *t, const char **list)
{
    const char *item = *list + strspn(*list, " ");
    size_t length = strcspn(item, ",");
    *list = item[length] ? item + length + 1 : NULL;
    while (length && item[length - 1] == ' ')
        length--;
    return text_of(t, "%.*s", (int)length, item);
}

uint32_t option_wave_size(const arguments *args)
{
    uint32_t size = option_number(args, "wave-size", RF_MIN_WAVE_SIZE, RF_MAX_WAVE_SIZE, 0);
    if (size & (size - 1))
        fail(args->task, RF_ERR_ARGUMENT, "--wave-size takes 4, 8, 16, 32, 64 or 128, not %u", size);
    return size;
}

uint32_t option_min_precision(const arguments *args)
{
    return option_text(args, "min-precision") ? 16u << option_choice(args, "min-precision", 0) : 0;
}

uint32_t option_choice(const arguments *args, const char *name, uint32_t fallback)
{
    const given_option *given = last_given(args, name);
    if (!given)
        return fallback;
    const char *choices = given->option->value;
    for (uint32_t index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (strlen(given->value) == length && !strncasecmp(choices, given->value, length))
            return index;
        choices += length + (choices[length] == '|');
    }
    fail(args->task, RF_ERR_ARGUMENT, "%s%s takes %s, not '%s'", option_dashes(given->option), name,
         given->option->value, given->value);
}

int worse_exit(int a, int b)
{
    return a == EXIT_BAD_INPUT || b == EXIT_BAD_INPUT ? EXIT_BAD_INPUT : a > b ? a : b;
}

typedef struct file_visit {
    arguments args;
    const char *path;
    file_action *action;
} file_visit;

static int visit_file(task *t, void *context)
{
    file_visit *visit = context;
    visit->args.task = t;
    return visit->action(t, &visit->args, visit->path);
}

int for_each_file(const arguments *args, file_action *action)
{
    int code = EXIT_FINE;
    FOR_EACH (path, args->files)
        code = worse_exit(code, task_run(visit_file, &(file_visit){*args, *path, action}));
    return code;
}
