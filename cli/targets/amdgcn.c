/* refract compile -t amdgcn --stats: what shaders cost on AMD's chips, as one table or as JSON. */
#include "targets/amdgcn.h"

#include "output/report.h"
#include "shaders/load.h"

#include <string.h>

const option amdgcn_options[] = {
    {"linear-textures", NULL, "amdgcn: sample plain memory in software, with no image instructions"},
    {"stats", NULL,
     "amdgcn: print registers, occupancy and instruction counts in place of code; --arch may be a,b or all"},
    {"json", NULL, "with --stats, write JSON"},
    {0},
};

typedef struct row {
    const char *path, *entry, *chip;
    const char *title; /* the path, and the entry point of a library */
    uint32_t values[RF_AMDGCN_STAT_COUNT];
} row;

typedef struct survey {
    task *owner;
    const arguments *args;
    rf_compile_desc desc;
    LIST(const char *) chips;
    LIST(row) rows;
    /* What is in hand. */
    const char *path;
    const rf_shader *shader;
} survey;

static void add_chips(task *t, survey *s, const char *name)
{
    const size_t before = s->chips.count;
    const char *known = "all";
    if (!rf_amdgcn_chip(0))
        fail(t, RF_ERR_UNSUPPORTED, "AMD chips need LLVM 22, and Refract was built without it");
    for (uint32_t i = 0; rf_amdgcn_chip(i); i++) {
        known = text_of(t, "%s, %s", known, rf_amdgcn_chip(i));
        if (!strcmp(name, "all") || !strcmp(name, rf_amdgcn_chip(i)))
            *APPEND(t, s->chips) = rf_amdgcn_chip(i);
    }
    if (s->chips.count == before)
        fail(t, RF_ERR_ARGUMENT, "the AMD chip '%s' is unknown; --arch takes %s", printable(t, name), known);
}

static int measure_entry(task *t, void *context)
{
    survey *s = context;
    const rf_shader_info *info = rf_shader_outline(s->shader);
    row r = {s->path, .chip = s->desc.arch};
    must(t, rf_amdgcn_measure(s->shader, &s->desc, r.values, COUNT_OF(r.values), task_error(t)));
    r.entry = text_of(s->owner, "%s", s->desc.entry ? s->desc.entry : info->entries[0]->name);
    r.title = printable(s->owner, info->entry_count > 1 ? text_of(t, "%s:%s", r.path, r.entry) : r.path);
    *APPEND(s->owner, s->rows) = r;
    return EXIT_FINE;
}

/* A chip or an entry point that fails is reported, and the others are still measured. */
static int measure_file(task *t, void *context)
{
    survey *s = context;
    s->shader = shader_from(t, shader_read(t, s->args, s->path, false), s->path);
    must(t, rf_shader_verify(s->shader, task_error(t)));
    const rf_shader_info *info = rf_shader_outline(s->shader);
    const char *chosen = option_text(s->args, "entry");
    const bool each = !chosen && info->entry_count > 1;
    int code = EXIT_FINE;
    for (uint32_t i = 0; i < (each ? info->entry_count : 1); i++) {
        if (each && is_part_of_another(info, i, RF_TARGET_AMDGCN))
            continue;
        FOR_EACH (chip, s->chips) {
            s->desc.entry = each ? info->entries[i]->name : chosen;
            s->desc.arch = *chip;
            code = worse_exit(code, task_run(measure_entry, s));
        }
    }
    return code;
}

static void print_json(task *t, const survey *s)
{
    report r = {t, stdout, .json = true, .fresh = true};
    report_open(&r, NULL, '[');
    FOR_EACH (line, s->rows) {
        report_open(&r, NULL, '{');
        report_text(&r, "file", line->path);
        report_text(&r, "entry", line->entry);
        report_text(&r, "arch", line->chip);
        for (uint32_t i = 0; i < RF_AMDGCN_STAT_COUNT; i++)
            report_number(&r, rf_amdgcn_stat_name(i), line->values[i]);
        report_close(&r, '}');
    }
    report_close(&r, ']');
}

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_table(task *t, const survey *s)
{
    int title = wider(0, "shader"), chip = wider(0, "arch"), widths[RF_AMDGCN_STAT_COUNT] = {0};
    FOR_EACH (line, s->rows) {
        title = wider(title, line->title);
        chip = wider(chip, line->chip);
        for (uint32_t i = 0; i < RF_AMDGCN_STAT_COUNT; i++)
            widths[i] = wider(wider(widths[i], rf_amdgcn_stat_name(i)), text_of(t, "%u", line->values[i]));
    }
    printf("%-*s %-*s", title, "shader", chip, "arch");
    for (uint32_t i = 0; i < RF_AMDGCN_STAT_COUNT; i++)
        printf(" %*s", widths[i], rf_amdgcn_stat_name(i));
    FOR_EACH (line, s->rows) {
        printf("\n%-*s %-*s", title, line->title, chip, line->chip);
        for (uint32_t i = 0; i < RF_AMDGCN_STAT_COUNT; i++)
            printf(" %*u", widths[i], line->values[i]);
    }
    putchar('\n');
}

int print_stats(task *t, const arguments *args, const rf_compile_desc *desc)
{
    if (desc->target != RF_TARGET_AMDGCN)
        fail(t, RF_ERR_ARGUMENT, "--stats needs -t amdgcn");
    if (option_text(args, "o") || desc->assembly)
        fail(t, RF_ERR_ARGUMENT, "--stats writes no code, so it takes neither -o nor -S");
    survey s = {t, args, *desc};
    char *names = text_of(t, "%s", desc->arch ? desc->arch : RF_AMDGCN_DEFAULT_CHIP);
    while (names)
        add_chips(t, &s, strsep(&names, ","));
    int code = EXIT_FINE;
    FOR_EACH (path, args->files) {
        s.path = *path;
        code = worse_exit(code, task_run(measure_file, &s));
    }
    if (option_text(args, "json"))
        print_json(t, &s);
    else if (s.rows.count)
        print_table(t, &s);
    return code;
}
