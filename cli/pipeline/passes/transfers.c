/* The passes that run no shader: Clear, Copy and Resolve. And the parts of resources that passes name. */
#include "formats/image.h"
#include "pipeline/pipeline.h"

#include <inttypes.h>

/* ---- Parts ---- */

/* clang-format off */
SCHEMA(part_schema, texture_part, "a part of a texture",
    {KEY(texture_part, "Name", NODE, name), .required = true},
    {KEY(texture_part, "Mip", U32, range.mip)},
    {KEY(texture_part, "FirstSlice", U32, range.first_layer)},
    {KEY(texture_part, "ArraySlices", U32, range.layer_count)});
/* clang-format on */

static void check_range(task *t, const buffer *b, rf_subresources range, const node *at)
{
    buffer_need_plain(t, b, at);
    if (!b->texel || !b->extent.width)
        fail_at(t, at, "'%s' is used as a texture, so it needs a texel format and OutputProps", b->name);
    if (range.mip >= b->extent.mips)
        fail_at(t, key_or_map(at, "Mip"), "'%s' has no Mip %u: its MipLevels is %u", b->name, range.mip,
                b->extent.mips);
    if (range.first_layer >= b->extent.layers || range.layer_count > b->extent.layers - range.first_layer)
        fail_at(t, at, "these slices lie outside '%s', whose ArraySlices is %u", b->name, b->extent.layers);
}

static texture_part part_read(task *t, const pipeline_file *file, const node *value)
{
    texture_part part = {0};
    schema_read(t, &part_schema, node_as_map(t, value, "Name"), &part);
    part.buffer = pipeline_buffer(t, file, part.name);
    return part;
}

texture_part texture_part_read(task *t, const pipeline_file *file, const node *value)
{
    texture_part part = part_read(t, file, value);
    check_range(t, part.buffer, part.range, part.at);
    return part;
}

buffer_part buffer_part_of(task *t, const pipeline_file *file, const node *name, uint64_t offset, uint64_t size)
{
    if (!name)
        return (buffer_part){0};
    const buffer *b = pipeline_buffer(t, file, name);
    buffer_need_plain(t, b, name);
    if (offset > b->size || size > b->size - offset)
        fail_at(t, name, "%" PRIu64 " bytes at offset %" PRIu64 " lie outside the %zu bytes of '%s'", size, offset,
                b->size, b->name);
    return (buffer_part){name, b, offset};
}

rf_rect rect_read(task *t, const node *numbers)
{
    int32_t sides[4];
    if (numbers->kind != NODE_LIST || numbers->count != COUNT_OF(sides))
        fail_at(t, numbers, "a rectangle is [ left, top, right, bottom ]");
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        sides[i] = (int32_t)node_integer(t, &numbers->items[i], 32, true);
    if (sides[2] < sides[0] || sides[3] < sides[1])
        fail_at(t, numbers, "a rectangle is [ left, top, right, bottom ], and this one ends before it starts");
    return (rf_rect){sides[0], sides[1], sides[2], sides[3]};
}

/* ---- Clear ---- */

typedef struct clear_keys {
    const node *at;
    const node *subjects, *color, *depth, *stencil, *rect, *value;
} clear_keys;

/* clang-format off */
SCHEMA(clear_schema, clear_keys, "a Clear",
    {KEY(clear_keys, "Clear", NODE, subjects)},
    {KEY(clear_keys, "Color", NODE, color)},
    {KEY(clear_keys, "Depth", NODE, depth)},
    {KEY(clear_keys, "Stencil", NODE, stencil)},
    {KEY(clear_keys, "Rect", NODE, rect)},
    {KEY(clear_keys, "Value", NODE, value)});
/* clang-format on */

static void read_color(task *t, const node *numbers, double color[4])
{
    node_run given = node_one_or_many(numbers);
    if (numbers->kind == NODE_LIST && given.count != 4)
        fail_at(t, numbers, "a Color is four numbers, or one for all channels, not %zu", given.count);
    for (size_t i = 0; i < 4; i++)
        color[i] = node_double(t, &given.items[i % given.count]);
}

/* These two strike the keys that they take from `unused`. */
static void load_texture_clear(task *t, const clear_keys *keys, clear_keys *unused, clearing *c)
{
    const buffer *b = c->part.buffer;
    check_range(t, b, c->part.range, c->part.at);
    const rf_format_info *format = rf_format_describe(b->texel);
    c->mip_count = node_find(c->part.at, "Mip") ? 1 : b->extent.mips;
    c->desc = *RF_DESC(rf_clear_desc, .part = c->part.range);
    if (keys->rect) {
        rf_rect *rect = NEW(t, rf_rect, 1);
        *rect = rect_read(t, keys->rect);
        c->desc.rect = rect;
        c->mip_count = 1;
        unused->rect = NULL;
    }
    if (!format->is_depth) {
        if (keys->color)
            read_color(t, keys->color, c->desc.color);
        unused->color = NULL;
        return;
    }
    c->desc.depth = keys->depth ? node_float(t, keys->depth) : 1;
    if (!(c->desc.depth >= 0 && c->desc.depth <= 1))
        fail_at(t, keys->depth, "a Depth is from 0 to 1");
    c->desc.stencil = keys->stencil ? (uint8_t)node_integer(t, keys->stencil, 8, false) : 0;
    c->desc.keep_depth = keys->stencil && !keys->depth;
    c->desc.keep_stencil = keys->depth && !keys->stencil;
    unused->depth = NULL;
    if (format->stencil_bits)
        unused->stencil = NULL;
}

static void load_buffer_clear(task *t, const clear_keys *keys, clear_keys *unused, clearing *c)
{
    const buffer *b = c->part.buffer;
    buffer_need_plain(t, b, c->part.at);
    c->value = keys->value ? scalar_read(t, b->scalar, keys->value) : 0;
    unused->value = NULL;
}

static void refuse_unused(task *t, const node *value, const char *key, const char *subject)
{
    if (value)
        fail_at(t, value, "%s is for %s, and this pass clears none", key, subject);
}

void clear_load(task *t, const pipeline_file *file, pass *p)
{
    clear_keys keys = {0};
    schema_read(t, &clear_schema, p->at, &keys);
    clear_keys unused = keys;
    node_run subjects = node_one_or_many(keys.subjects);
    FOR_EACH (subject, subjects) {
        clearing *c = APPEND(t, p->clearings);
        c->part = part_read(t, file, subject);
        c->is_texture = c->part.buffer->extent.width || c->part.at->count > 2;
        (c->is_texture ? load_texture_clear : load_buffer_clear)(t, &keys, &unused, c);
    }
    refuse_unused(t, unused.color, "Color", "a colour texture");
    refuse_unused(t, unused.depth, "Depth", "a texture of a depth format");
    refuse_unused(t, unused.stencil, "Stencil", "a texture with stencil");
    refuse_unused(t, unused.rect, "Rect", "a texture");
    refuse_unused(t, unused.value, "Value", "a buffer without OutputProps");
}

/* ---- Copy and Resolve ---- */

typedef struct transfer_keys {
    const node *at;
    const node *source, *dest, *size;
    uint32_t layers;
    rf_resolve_mode mode;
} transfer_keys;

static const choice resolve_modes[] = {
    {"Average", RF_RESOLVE_AVERAGE}, {"Min", RF_RESOLVE_MIN}, {"Max", RF_RESOLVE_MAX}, {0}};

/* clang-format off */
SCHEMA(copy_schema, transfer_keys, "a Copy",
    {KEY(transfer_keys, "Copy", NODE, source)},
    {KEY(transfer_keys, "To", NODE, dest), .required = true},
    {KEY(transfer_keys, "Size", NODE, size)},
    {KEY(transfer_keys, "ArraySlices", U32, layers)});

SCHEMA(buffer_end_schema, copy_end, "a buffer of a Copy",
    {KEY(copy_end, "Name", NODE, name), .required = true},
    {KEY(copy_end, "Offset", U64, place.offset)});

SCHEMA(texture_end_schema, copy_end, "a texture of a Copy",
    {KEY(copy_end, "Name", NODE, name), .required = true},
    {KEY(copy_end, "Mip", U32, place.mip)},
    {KEY(copy_end, "FirstSlice", U32, place.layer)},
    {KEY(copy_end, "At", NODE, corner)});

SCHEMA(resolve_schema, transfer_keys, "a Resolve",
    {KEY(transfer_keys, "Resolve", NODE, source)},
    {KEY(transfer_keys, "To", NODE, dest), .required = true},
    {KEY(transfer_keys, "Mode", CHOICE, mode), .choices = resolve_modes});
/* clang-format on */

static void read_corner(task *t, const node *numbers, rf_copy_place *place)
{
    uint32_t corner[3];
    extents_read(t, numbers, corner);
    place->x = corner[0];
    place->y = numbers->count > 1 ? corner[1] : 0;
    place->z = numbers->count > 2 ? corner[2] : 0;
}

static copy_end read_end(task *t, const pipeline_file *file, const node *value)
{
    const node *map = node_as_map(t, value, "Name"), *name = node_find(map, "Name");
    copy_end end = {.buffer = name ? pipeline_buffer(t, file, name) : NULL};
    end.is_texture = !name || end.buffer->extent.width;
    schema_read(t, end.is_texture ? &texture_end_schema : &buffer_end_schema, map, &end);
    if (end.is_texture)
        check_range(t, end.buffer, (rf_subresources){end.place.mip, end.place.layer}, map);
    if (end.corner)
        read_corner(t, end.corner, &end.place);
    return end;
}

static bool have_one_shape(const extent *a, const extent *b)
{
    bool same_size = a->width == b->width && mip_extent(a->height, 0) == mip_extent(b->height, 0) &&
                     mip_extent(a->depth, 0) == mip_extent(b->depth, 0);
    return same_size && a->mips == b->mips && a->layers == b->layers;
}

/* As Direct3D's CopyResource. */
static void load_whole_copy(task *t, const pass *p, copying *c)
{
    const buffer *from = c->source.buffer, *to = c->dest.buffer;
    bool are_textures = c->source.is_texture && c->dest.is_texture;
    if (are_textures ? !have_one_shape(&from->extent, &to->extent) : from->size != to->size)
        fail_at(t, p->at, "'%s' and '%s' differ in size; to copy a part, give a Size, or the place in either",
                from->name, to->name);
    if (are_textures)
        c->mip_count = from->extent.mips;
    else if (from->extent.mips > 1 || to->extent.mips > 1)
        fail_at(t, p->at, "a Copy between a buffer and a texture takes one mip; give its Mip");
}

void copy_load(task *t, const pipeline_file *file, pass *p)
{
    transfer_keys keys = {0};
    schema_read(t, &copy_schema, p->at, &keys);
    copying *c = NEW(t, copying, 1);
    c->source = read_end(t, file, keys.source);
    c->dest = read_end(t, file, keys.dest);
    c->mip_count = 1;
    c->desc = *RF_DESC(rf_copy_region_desc, c->source.place, c->dest.place, .layers = keys.layers);
    p->copying = c;
    if (keys.source->kind == NODE_SCALAR && keys.dest->kind == NODE_SCALAR && !keys.size && !keys.layers)
        load_whole_copy(t, p, c);
    if (!keys.size)
        return;
    uint32_t size[3] = {1, 1, 1};
    if (c->source.is_texture || c->dest.is_texture) {
        extents_read(t, keys.size, size);
        c->desc.width = size[0];
        c->desc.height = size[1];
        c->desc.depth = size[2];
    } else {
        c->desc.size = node_integer(t, keys.size, 64, false);
    }
    if (!size[0] || !size[1] || !size[2] || !(c->desc.size || c->desc.width))
        fail_at(t, keys.size, "a Size cannot be 0; leave it out to copy all the rest");
}

void resolve_load(task *t, const pipeline_file *file, pass *p)
{
    transfer_keys keys = {0};
    schema_read(t, &resolve_schema, p->at, &keys);
    resolving *r = NEW(t, resolving, 1);
    r->source = texture_part_read(t, file, keys.source);
    r->dest = texture_part_read(t, file, keys.dest);
    r->mode = keys.mode;
    p->resolving = r;
}
