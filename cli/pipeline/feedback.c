/* Sampler feedback in a pipeline file: the Feedback of a buffer, and the pass that decodes it. */
#include "pipeline/pipeline.h"

#include <string.h>

typedef struct feedback_keys {
    const node *at;
    const node *texture, *region;
    rf_feedback_desc desc;
} feedback_keys;

typedef struct decode_keys {
    const node *at;
    const node *map, *dest;
    rf_feedback_form form;
} decode_keys;

static const choice forms[] = {{"MinMip", RF_FEEDBACK_MIN_MIP}, {"MipRegionUsed", RF_FEEDBACK_MIP_REGION_USED}, {0}};

/* clang-format off */
SCHEMA(paired_schema, feedback_keys, "a Feedback with a Texture",
    {KEY(feedback_keys, "Texture", NODE, texture)},
    {KEY(feedback_keys, "Region", NODE, region), .required = true});

SCHEMA(sized_schema, feedback_keys, "a Feedback without a Texture",
    {KEY(feedback_keys, "Width", U32, desc.width), .required = true},
    {KEY(feedback_keys, "Height", U32, desc.height), .required = true},
    {KEY(feedback_keys, "MipLevels", U32, desc.mips), .fallback = "1"},
    {KEY(feedback_keys, "ArraySlices", U32, desc.layers), .fallback = "1"},
    {KEY(feedback_keys, "Region", NODE, region), .required = true});

SCHEMA(decode_schema, decode_keys, "a Decode",
    {KEY(decode_keys, "Decode", NODE, map)},
    {KEY(decode_keys, "To", NODE, dest), .required = true},
    {KEY(decode_keys, "As", CHOICE, form), .choices = forms, .required = true});
/* clang-format on */

static rf_feedback_desc describe_paired(task *t, const pipeline_file *file, const node *name)
{
    const buffer *paired = pipeline_buffer(t, file, name);
    const extent *e = &paired->extent;
    if (paired->feedback_key || !e->width || e->depth > 1 || e->samples > 1)
        fail_at(t, name, "'%s' is no 2D texture, so it can have no feedback map", paired->name);
    return (rf_feedback_desc){.width = e->width, .height = e->height, .layers = e->layers, .mips = e->mips};
}

/* Data is for a file that `run` has printed, which holds the marks. */
static void refuse_other_keys(task *t, const buffer *b)
{
    for (const field *f = buffer_schema.fields; f->key; f++) {
        bool applies = false;
        for (const char *const *key = KEYS("Name", "Feedback", "ArraySize", "Data"); *key; key++)
            applies |= !strcmp(*key, f->key);
        if (!applies && node_find(b->at, f->key))
            fail_at(t, node_find(b->at, f->key), "'%s' is a feedback map, which has no %s", b->name, f->key);
    }
}

void feedback_load(task *t, const pipeline_file *file, buffer *b)
{
    static const node format = {.text = "R32G32_UINT"};
    refuse_other_keys(t, b);
    feedback_keys keys = {0};
    const node *map = node_map(t, b->feedback_key, "a map with a Texture and a Region");
    schema_read(t, node_find(map, "Texture") ? &paired_schema : &sized_schema, map, &keys);
    b->feedback = keys.texture ? describe_paired(t, file, keys.texture) : keys.desc;
    b->feedback.struct_size = sizeof b->feedback;

    const node_run sides = node_one_or_many(keys.region);
    if (sides.count < 1 || sides.count > 2)
        fail_at(t, keys.region, "a Region is [ width, height ], or one number for both");
    b->feedback.region_width = (uint32_t)node_integer(t, &sides.items[0], 32, false);
    b->feedback.region_height = (uint32_t)node_integer(t, &sides.items[sides.count - 1], 32, false);

    b->format_key = &format;
    b->extent = (extent){.at = map, .depth = 1, .mips = 1, .layers = b->feedback.layers, .samples = 1};
    must_at(t, map, rf_feedback_measure(&b->feedback, &b->extent.width, &b->extent.height, task_error(t)));
}

const rf_blob *feedback_decode(task *t, const pass *p, const void *map)
{
    const buffer *b = p->decoding->map;
    rf_blob *decoded;
    must_at(t, p->at, rf_feedback_decode(&b->feedback, p->decoding->form, map, b->size, &decoded, task_error(t)));
    own_rf_blob(t, decoded);
    return decoded;
}

void decode_load(task *t, const pipeline_file *file, pass *p)
{
    decode_keys keys = {0};
    schema_read(t, &decode_schema, p->at, &keys);
    decoding *d = NEW(t, decoding, 1);
    d->map = pipeline_buffer(t, file, keys.map);
    d->dest = pipeline_buffer(t, file, keys.dest);
    d->form = keys.form;
    p->decoding = d;
    if (!d->map->feedback_key)
        fail_at(t, keys.map, "'%s' has no Feedback, so there is nothing to decode", d->map->name);
    buffer_need_plain(t, d->map, keys.map);
    buffer_need_plain(t, d->dest, keys.dest);
    task *scratch = task_part(t);
    const size_t size = feedback_decode(scratch, p, d->map->data)->size;
    task_clear(scratch);
    if (d->dest->size != size || d->dest->scalar->size != 1)
        fail_at(t, keys.dest, "'%s' decodes to %zu numbers of 8 bits, but '%s' has %zu of %u", d->map->name, size,
                d->dest->name, d->dest->size / d->dest->scalar->size, 8u * d->dest->scalar->size);
}
