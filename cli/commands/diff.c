/* refract diff: runs a pipeline twice, with two shaders or on two devices, and compares what was written. */
#include "commands/commands.h"
#include "files/types.h"
#include "session/session.h"
#include "shaders/load.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { DIFFERENCES_SHOWN = 8 };

static const option diff_options[] = {
    {"ulp", "N", "let floats differ by this many units in the last place (default: 0)"},
    {"r", "BUFFER", "compare only this buffer; may be repeated"},
    {"o", "FILE", "write a PNG of the first texture that differs: grey where equal, red to yellow by the difference"},
    {0},
};

static bool is_device_option(const option *o)
{
    for (const option *row = device_options; row->name; row++)
        if (row == o)
            return true;
    return false;
}

/* Of a device option given twice, the first run has the first value. The second has the last, like any command. */
static arguments first_run_arguments(task *t, const arguments *args)
{
    arguments first = {t, args->command};
    FOR_EACH (given, args->options) {
        if (!is_device_option(given->option) || !option_text(&first, given->option->name))
            *APPEND(t, first.options) = *given;
    }
    return first;
}

static session *run_side(task *t, const arguments *args, const pipeline_file *file, const char *const *paths,
                         size_t count, const bool *chosen)
{
    session *s = session_create(t, file, stages_load(t, args, file, paths, count, false), session_options_read(args));
    session_execute(s);
    FOR_EACH (b, file->buffers)
        if (!chosen || chosen[b->index])
            session_read_buffer(s, b);
    return s;
}

/* How many floats, or integers, lie between two. Two NaNs are equal, and so are the two zeros. */
static uint64_t distance(const scalar_format *format, uint64_t a, uint64_t b)
{
    uint64_t sign = UINT64_C(1) << (format->size * 8 - 1);
    if (scalar_is_float(format)) {
        bool a_is_nan = isnan(scalar_value(format, a)), b_is_nan = isnan(scalar_value(format, b));
        if (a_is_nan || b_is_nan)
            return a_is_nan && b_is_nan ? 0 : UINT64_MAX;
        a = a & sign ? sign - (a ^ sign) : sign + a;
        b = b & sign ? sign - (b ^ sign) : sign + b;
    } else if (format->notation == NOTATION_SIGNED) {
        a ^= sign;
        b ^= sign;
    }
    return a > b ? a - b : b - a;
}

typedef struct comparison {
    const buffer *buffer;
    const scalar_format *format;
    const uint8_t *sides[2];
    uint32_t ulps;
} comparison;

/* The distance of two numbers, or 0 where it is allowed. */
static uint64_t difference_at(const comparison *c, size_t index)
{
    const scalar_format *format = c->format;
    uint64_t a = scalar_at(format, c->sides[0], index), b = scalar_at(format, c->sides[1], index);
    uint64_t apart = a == b ? 0 : distance(format, a, b);
    return scalar_is_float(format) && apart <= c->ulps ? 0 : apart;
}

static const char *describe_distance(task *t, const scalar_format *format, uint64_t apart)
{
    if (scalar_is_float(format) && apart == UINT64_MAX)
        return "a NaN";
    return text_of(t, "%" PRIu64 "%s", apart, scalar_is_float(format) ? " ULP" : "");
}

static bool report_elements(task *t, const comparison *c)
{
    const buffer *b = c->buffer;
    const scalar_format *format = c->format;
    size_t count = b->size * b->array_size / format->size, differing = 0, first[DIFFERENCES_SHOWN];
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t apart = difference_at(c, i);
        if (apart && differing++ < DIFFERENCES_SHOWN)
            first[differing - 1] = i;
        largest = apart > largest ? apart : largest;
    }
    if (!differing) {
        printf("%s: the same\n", printable(t, b->name));
        return false;
    }
    printf("%s: %zu of %zu elements differ, by up to %s\n", printable(t, b->name), differing, count,
           describe_distance(t, format, largest));
    for (size_t i = 0; i < differing && i < DIFFERENCES_SHOWN; i++)
        printf("  element %s: %s and %s, apart by %s\n",
               printable(t, element_place(t, b, first[i], count, (b->element_size - 1) / format->size + 1)),
               scalar_explain(t, format, scalar_at(format, c->sides[0], first[i])),
               scalar_explain(t, format, scalar_at(format, c->sides[1], first[i])),
               describe_distance(t, format, difference_at(c, first[i])));
    if (differing > DIFFERENCES_SHOWN)
        printf("  and %zu more\n", differing - DIFFERENCES_SHOWN);
    return true;
}

static bool report_counters(task *t, const buffer *b, const contents *first, const contents *second)
{
    bool differ = false;
    for (size_t part = 0; first->counters && part < b->array_size; part++) {
        if (first->counters[part] != second->counters[part]) {
            printf("  counter %zu of %s: %u and %u\n", part, printable(t, b->name), first->counters[part],
                   second->counters[part]);
            differ = true;
        }
    }
    return differ;
}

/* The picture has the texture's shape, with floats for texels. Equal ones show the first run, dimmed. */
static void write_picture(task *t, const comparison *c, const char *path)
{
    const buffer *b = c->buffer;
    size_t texels = b->size / b->element_size, width = b->element_size / b->scalar->size;
    float *picture = NEW(t, float, texels * 4), *gaps = NEW(t, float, texels), largest = 0;
    for (size_t i = 0; i < texels; i++) {
        float *first = picture + i * 4, second[4];
        must(t, rf_format_decode(b->texel, 1, 1, c->sides[0] + i * b->element_size, first, task_error(t)));
        must(t, rf_format_decode(b->texel, 1, 1, c->sides[1] + i * b->element_size, second, task_error(t)));
        for (size_t k = 0; k < 4; k++)
            gaps[i] = fmaxf(gaps[i], fabsf(first[k] - second[k]));
        largest = isfinite(gaps[i]) ? fmaxf(largest, gaps[i]) : largest;
    }
    for (size_t i = 0; i < texels; i++) {
        bool differs = false;
        for (size_t k = 0; k < width; k++)
            differs |= difference_at(c, i * width + k) != 0;
        float *out = picture + i * 4, grey = fminf(fmaxf((out[0] + out[1] + out[2]) / 3, 0), 1) / 3;
        const float equal[] = {grey, grey, grey, 1}, unequal[] = {1, largest > 0 ? gaps[i] / largest : 0, 0, 1};
        memcpy(out, differs ? unequal : equal, sizeof equal);
    }
    rf_resource_desc texture = buffer_describe(b, RF_KIND_2D);
    texture.format = RF_FORMAT_R32G32B32A32_FLOAT;
    texture.data = picture;
    texture.size = texels * 4 * sizeof *picture;
    bytes file = png_encode(t, &texture);
    file_write(t, path, file.data, file.size);
}

static bool can_draw(const buffer *b)
{
    const rf_format_info *info = rf_format_describe(b->texel);
    return b->extent.width && info && !info->is_compressed && info->bytes == b->element_size;
}

/* By buffer; NULL if no -r chooses. */
static const bool *chosen_buffers(task *t, const arguments *args, const pipeline_file *file)
{
    bool *chosen = option_text(args, "r") ? NEW(t, bool, file->buffers.count) : NULL;
    FOR_EACH (given, args->options)
        if (chosen && !strcmp(given->option->name, "r"))
            chosen[buffer_named_by_option(t, file, given->value)->index] = true;
    return chosen;
}

static int diff(task *t, const arguments *args)
{
    const pipeline_file *file = pipeline_read(t, args->files.items[0]);
    const char *picture = option_text(args, "o");
    const bool *chosen = chosen_buffers(t, args, file);
    uint32_t ulps = option_number(args, "ulp", 0, UINT32_MAX, 0);
    arguments first_args = first_run_arguments(t, args);
    const char *const *paths = args->files.items + 1;
    size_t count = args->files.count - 1;
    bool same_shaders = first_args.options.count < args->options.count && count <= file->shaders.count;
    if (!same_shaders && (!count || count % 2))
        fail(t, RF_ERR_ARGUMENT, "diff needs two shaders, or an option such as --device given twice");
    size_t each = same_shaders ? count : count / 2;
    const session *first = run_side(t, &first_args, file, paths, each, chosen);
    const session *second = run_side(t, args, file, paths + count - each, each, chosen);

    bool any = false;
    FOR_EACH (b, file->buffers) {
        const contents *was = &first->contents[b->index], *now = &second->contents[b->index];
        if (chosen ? !chosen[b->index] : was->data == now->data)
            continue;
        const scalar_format *format = b->size % b->scalar->size ? scalar_format_find("Hex8") : b->scalar;
        comparison c = {.buffer = b, .format = format, .sides = {was->data, now->data}, .ulps = ulps};
        bool differs = report_elements(t, &c);
        any |= report_counters(t, b, was, now) || differs;
        if (differs && picture && can_draw(b)) {
            write_picture(t, &c, picture);
            picture = NULL;
        }
    }
    if (picture)
        printf("no texture differs, so %s was not written\n", printable(t, picture));
    return any ? EXIT_WRONG : EXIT_FINE;
}

const command diff_command = {
    "diff",
    "PIPELINE [SHADER...]",
    "compare the results of two shaders, or of two devices",
    "Runs the pipeline twice and reports which buffers and elements differ, and by how much. Give the shaders of the "
    "first run and then those of the second; or give them once, and --device, --arch or --wave-size twice. The file's "
    "rules play no part.",
    1,
    SIZE_MAX,
    {device_options, diff_options, hlsl_options},
    diff,
    FILE_PNG,
};
