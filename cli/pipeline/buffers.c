/* The Buffers of a pipeline file: their formats, shapes and first contents. */
#include "formats/obj.h"
#include "pipeline/pipeline.h"

#include <inttypes.h>
#include <string.h>

#define LARGEST_BUFFER (UINT64_C(1) << 32)

/* clang-format off */
SCHEMA(extent_schema, extent, "OutputProps",
    {KEY(extent, "Height", U32, height), .shown = true},
    {KEY(extent, "Width", U32, width), .shown = true},
    {KEY(extent, "Depth", U32, depth), .shown = true},
    {KEY(extent, "MipLevels", U32, mips), .fallback = "1"},
    {KEY(extent, "ArraySlices", U32, layers), .fallback = "1"},
    {KEY(extent, "SampleCount", U32, samples), .fallback = "1"});

PUBLIC_SCHEMA(buffer_schema, buffer, "a buffer",
    {KEY(buffer, "Name", TEXT, name), .required = true},
    {KEY(buffer, "Format", NODE, format_key)},
    {KEY(buffer, "Channels", U32, channels), .fallback = "1"},
    {KEY(buffer, "Stride", U32, stride)},
    {KEY(buffer, "ArraySize", U32, array_size), .fallback = "1"},
    {KEY(buffer, "Counter", NODE, counter_key)},
    {KEY(buffer, "Counters", NODE, counters_key)},
    {KEY(buffer, "Data", NODE, data_key)},
    {KEY(buffer, "FillSize", U64, fill_size)},
    {KEY(buffer, "FillValue", NODE, fill_value_key)},
    {KEY(buffer, "File", NODE, file_key)},
    {KEY(buffer, "Members", NODE, members)},
    {KEY(buffer, "InputLayout", NODE, input_layout_key)},
    {KEY(buffer, "Feedback", NODE, feedback_key)},
    {KEY(buffer, "OutputProps", RECORD, extent), .schema = &extent_schema});
/* clang-format on */

/* A DXGI format's Data has a number for each channel where they are whole bytes alike, else for each texel, and
 * otherwise for each byte of a block. */
static void use_texel_format(task *t, buffer *b, const rf_format_info *info)
{
    uint32_t channels = (uint32_t)strlen(info->channels);
    if (b->channels != 1 && b->channels != channels)
        fail_at(t, key_or_map(b->at, "Channels"), "%s does not have %u channels", info->name, b->channels);
    bool alike = info->bits[0] * channels == info->bytes * 8 && info->bits[0] % 8 == 0;
    notation how = info->encoding == RF_ENCODING_FLOAT                                         ? NOTATION_FLOAT
                   : info->encoding == RF_ENCODING_SINT || info->encoding == RF_ENCODING_SNORM ? NOTATION_SIGNED
                                                                                               : NOTATION_UNSIGNED;
    b->scalar = alike ? scalar_format_of(how, info->bits[0] / 8u)
                      : scalar_format_of(NOTATION_HEX, info->is_compressed ? 1 : info->bytes);
    b->format_name = info->name;
    b->texel = info->format;
    b->element_size = info->bytes;
}

static void read_format(task *t, buffer *b)
{
    if (b->stride && b->channels != 1)
        fail_at(t, key_or_map(b->at, "Stride"), "buffer '%s' cannot have both a Stride and several Channels", b->name);
    if (b->channels < 1 || b->channels > UINT16_MAX)
        fail_at(t, key_or_map(b->at, "Channels"), "buffer '%s' has %u Channels", b->name, b->channels);
    b->scalar = scalar_format_find(b->format_key->text);
    if (b->scalar) {
        b->format_name = b->scalar->name;
        b->texel = b->channels <= 4 ? b->scalar->texels[b->channels - 1] : RF_FORMAT_NONE;
        b->element_size = b->scalar->size * b->channels;
    } else {
        use_texel_format(t, b, texel_format_read(t, b->format_key, b->name));
    }
    if (b->stride)
        b->element_size = b->stride;
}

static void allocate_parts(task *t, buffer *b, uint64_t size)
{
    if (size > LARGEST_BUFFER / b->array_size)
        fail_in(t, RF_ERR_LIMIT, place_of(t, b->at), "buffer '%s' is larger than 4 GiB", b->name);
    b->size = size;
    b->data = allocate(t, b->array_size, size);
}

static void read_data(task *t, buffer *b)
{
    const node *data = node_list(t, b->data_key), *parts = b->array_size > 1 ? data->items : data;
    if (b->array_size > 1 && data->count != b->array_size)
        fail_at(t, data, "buffer '%s' has an ArraySize of %u, so its Data must be %u lists, not %u items", b->name,
                b->array_size, b->array_size, data->count);
    size_t width = b->scalar->size;
    allocate_parts(t, b, node_list(t, parts)->count * width);
    uint8_t *out = b->data;
    for (const node *part = parts; part < parts + b->array_size; part++) {
        if (node_list(t, part)->count != parts->count)
            fail_at(t, part, "this list of buffer '%s' has %u values, but the first has %u", b->name, part->count,
                    parts->count);
        for (uint32_t i = 0; i < part->count; i++, out += width)
            memcpy(out, &(uint64_t){scalar_read(t, b->scalar, &part->items[i])}, width);
    }
}

static void fill(task *t, buffer *b, uint64_t size)
{
    uint64_t bits = b->fill_value_key ? scalar_read(t, b->scalar, b->fill_value_key) : 0;
    allocate_parts(t, b, size);
    for (size_t i = 0; bits && i < b->size; i++)
        b->data[i] = (uint8_t)(bits >> (i & (b->scalar->size - 1)) * 8);
    for (size_t part = 1; bits && part < b->array_size; part++)
        memcpy(b->data + part * b->size, b->data, b->size);
}

/* Each channel of a picture stays that channel, whatever the Format. */
static rf_resource_desc picture_as_format(task *t, const buffer *b, rf_resource_desc picture, const char *path,
                                          const char *held)
{
    const rf_format_info *have = rf_format_describe(picture.format), *want = rf_format_describe(b->texel);
    bool is_png = b->origin == FILE_PNG;
    bool joins_channels = b->scalar->size == 8 && !have->is_integer;
    if (!want || joins_channels || (is_png ? want->is_compressed : !picture_retype(&picture, b->texel)))
        fail_at(t, b->format_key, "%s holds %s, which buffer '%s' cannot take as %s%s", path, held ? held : have->name,
                b->name, b->format_name, b->channels > 1 ? text_of(t, " with %u Channels", b->channels) : "");
    if (is_png && (b->texel != picture.format || b->extent.mips > 1))
        return picture_convert(t, &picture, b->texel, b->extent.mips, path);
    return picture;
}

OWNER(rf_dds, rf_dds_destroy)

static const rf_dds *read_dds(task *t, bytes file, const char *path)
{
    rf_dds *dds;
    must_in(t, path, rf_dds_decode(file.data, file.size, NULL, &dds, task_error(t)));
    own_rf_dds(t, dds);
    return dds;
}

/* Takes the buffer's shape, and unless it names one its format, from a PNG or DDS file. */
static void read_image(task *t, buffer *b, bytes file, const char *path)
{
    const rf_dds *dds = b->origin == FILE_DDS ? read_dds(t, file, path) : NULL;
    rf_resource_desc texture = dds ? *dds->texture : png_decode(t, file, path);
    const char *typeless = dds ? dds->typeless : NULL;
    const rf_format_info *have = rf_format_describe(texture.format);
    texture.name = b->name;
    if (!b->format_key && typeless)
        fail_at(t, b->file_key, "%s holds %s, so buffer '%s' needs a Format that gives its type, such as %s", path,
                typeless, b->name, have->name);
    if (!b->format_key)
        use_texel_format(t, b, have);
    if (b->array_size > 1)
        fail_at(t, b->file_key, "buffer '%s' has an ArraySize, but a picture fills only one resource", b->name);
    texture = picture_as_format(t, b, texture, path, typeless);
    extent found = {b->extent.at, texture.height, texture.width, texture.depth, texture.mips, texture.layers, 1};
    for (const field *f = extent_schema.fields; f->key; f++) {
        const node *given = node_find(b->extent.at, f->key);
        uint32_t value = *(const uint32_t *)((const char *)&found + f->offset);
        if (given && node_integer(t, given, 32, false) != value)
            fail_at(t, given, "buffer '%s' has a %s of %s, but that of %s is %u", b->name, f->key, given->text, path,
                    value);
    }
    b->extent = found;
    b->data = (uint8_t *)texture.data;
    b->size = texture.size;
}

/* Text is taken as it is only by a buffer of bytes. */
static void check_file_type(task *t, const buffer *b, const char *path)
{
    const file_type *type = file_type_of(path);
    if (type->is == FILE_FOREIGN)
        fail_at(t, b->file_key,
                "%s is %s, which Refract does not read; convert it to .png, .dds, .npy or .csv, or name it .bin to "
                "take its bytes",
                path, type->what);
    if (type->is == FILE_OBJ && scalar_is_float(b->scalar) && b->scalar->size != sizeof(float))
        fail_at(t, b->format_key, "the corners of %s are Float32, not %s", path, b->format_name);
    if (type->is == FILE_TEXT && b->scalar->size > 1)
        fail_at(t, b->file_key, "%s is text; name it .csv to take the numbers in it, or .bin to take its bytes", path);
}

static void read_file(task *t, buffer *b)
{
    const char *place = place_of(t, b->file_key), *path = node_path(t, b->file_key);
    check_file_type(t, b, path);
    bytes file = file_read(t, path, place);
    file_type_confirm(t, path, file, place);
    array_layout layout = buffer_layout(b);
    switch (b->origin) {
    case FILE_PNG:
    case FILE_DDS: read_image(t, b, file, path); return;
    case FILE_OBJ: file = obj_decode(t, file, path); break;
    case FILE_NPY: file = npy_decode(t, &layout, file, path); break;
    case FILE_CSV: file = csv_decode(t, &layout, file, path); break;
    default: break;
    }
    if (file.size % ((size_t)b->scalar->size * b->array_size))
        fail_at(t, b->file_key, "%s has %zu bytes, but buffer '%s' needs a multiple of %zu", path, file.size, b->name,
                (size_t)b->scalar->size * b->array_size);
    b->data = file.data;
    b->size = file.size / b->array_size;
}

/* The bytes that OutputProps call for. */
static uint64_t extent_size(task *t, const buffer *b)
{
    const extent *e = &b->extent;
    const rf_format_info *info = rf_format_describe(b->texel);
    if (e->mips < 1 || e->mips > 32 || !e->layers || !e->samples)
        fail_at(t, e->at, "buffer '%s' needs 1 to 32 MipLevels, and at least one slice and sample", b->name);
    double size = 0; /* exact up to the limit, and cannot overflow past it */
    for (uint32_t mip = 0; mip < e->mips; mip++) {
        uint32_t block = info ? (uint32_t)info->block_extent : 1;
        uint32_t across = (mip_extent(e->width, mip) - 1) / block + 1,
                 down = (mip_extent(e->height, mip) - 1) / block + 1;
        size += (double)across * down * mip_extent(e->depth, mip) * e->layers * e->samples * b->element_size;
    }
    if (size > (double)LARGEST_BUFFER)
        fail_in(t, RF_ERR_LIMIT, place_of(t, e->at), "buffer '%s' is larger than 4 GiB", b->name);
    return (uint64_t)size;
}

uint32_t *counters_read(task *t, const buffer *b, const node *numbers)
{
    if (numbers->kind == NODE_LIST && numbers->count != b->array_size)
        fail_at(t, numbers, "buffer '%s' has %u counters, not %u", b->name, b->array_size, numbers->count);
    uint32_t *counters = NEW(t, uint32_t, b->array_size);
    for (uint32_t i = 0; i < b->array_size; i++)
        counters[i] = (uint32_t)node_integer(t, numbers->kind == NODE_LIST ? &numbers->items[i] : numbers, 32, false);
    return counters;
}

static void read_contents(task *t, buffer *b)
{
    int sources = !!b->data_key + !!b->fill_size + !!b->file_key + !!b->members;
    if (sources > 1 || (sources == 0 && !b->extent.width))
        fail_at(t, b->at, "buffer '%s' needs exactly one of Data, FillSize, File and Members", b->name);
    if (b->fill_value_key && sources && !b->fill_size && (!b->scalar || scalar_read(t, b->scalar, b->fill_value_key)))
        fail_at(t, b->fill_value_key, "buffer '%s' has a FillValue but no FillSize", b->name);
    if (b->data_key)
        read_data(t, b);
    else if (b->file_key)
        read_file(t, b);
    else
        fill(t, b, sources ? b->fill_size : extent_size(t, b));
}

static void lay_out_corners(task *t, buffer *b)
{
    static const rf_vertex_attribute corner[] = {
        {"POSITION", 0, RF_FORMAT_R32G32B32_FLOAT, 0, offsetof(obj_corner, position)},
        {"NORMAL", 0, RF_FORMAT_R32G32B32_FLOAT, 0, offsetof(obj_corner, normal)},
        {"TEXCOORD", 0, RF_FORMAT_R32G32_FLOAT, 0, offsetof(obj_corner, uv)},
    };
    for (size_t i = 0; i < COUNT_OF(corner); i++)
        *APPEND(t, b->input_layout) = corner[i];
}

void buffer_load(task *t, buffer *b)
{
    static const node words = {.text = "Hex32"}, floats = {.text = "Float32"};
    if (b->array_size < 1 || b->array_size > RF_MAX_DESCRIPTORS)
        fail_at(t, key_or_map(b->at, "ArraySize"), "buffer '%s' needs an ArraySize from 1 to %d", b->name,
                RF_MAX_DESCRIPTORS);
    if (b->counter_key && b->counters_key)
        fail_at(t, b->counters_key, "buffer '%s' has both Counter and Counters; remove one", b->name);
    if (b->file_key)
        b->origin = file_type_of(node_path(t, b->file_key))->is;
    if (b->members && !b->format_key)
        b->format_key = &words;
    if (b->origin == FILE_OBJ && !b->format_key)
        b->format_key = &floats;
    if (b->format_key)
        read_format(t, b);
    else if (!(b->origin & FILE_PICTURE))
        fail_at(t, b->at, "buffer '%s' needs the key 'Format'", b->name);
    read_contents(t, b);
    b->input_layout = input_layout_read(t, b->input_layout_key);
    if (b->origin == FILE_OBJ && !b->input_layout_key)
        lay_out_corners(t, b);
    if (b->counter_key || b->counters_key)
        b->counters = counters_read(t, b, b->counter_key ? b->counter_key : b->counters_key);
    if (b->extent.width && b->size != extent_size(t, b))
        fail_at(t, key_or_map(b->at, "OutputProps"),
                "Buffer '%s' size (%zu) does not match OutputProps dimensions (%" PRIu64 ")", b->name, b->size,
                extent_size(t, b));
}

uint32_t buffer_stride(const buffer *b)
{
    return b->channels > 1 ? b->element_size : b->stride;
}

rf_resource_desc buffer_describe(const buffer *b, rf_kind kind)
{
    const extent *e = &b->extent;
    if (kind == RF_KIND_NONE)
        return *RF_DESC(rf_resource_desc, .name = b->name, .size = b->size, .data = b->data);
    return *RF_DESC(rf_resource_desc, .name = b->name, .size = b->size, .data = b->data, .kind = kind,
                    .format = b->texel, .width = e->width, .height = mip_extent(e->height, 0),
                    .depth = mip_extent(e->depth, 0), .layers = e->layers, .mips = e->mips, .samples = e->samples);
}

array_layout buffer_layout(const buffer *b)
{
    const rf_format_info *info = rf_format_describe(b->texel);
    bool has_blocks = info && info->is_compressed;
    return (array_layout){.name = b->name,
                          .format_name = b->format_name,
                          .file_key = b->file_key,
                          .scalar = b->scalar,
                          .element_size = b->element_size,
                          .array_size = b->array_size,
                          .extent = b->extent,
                          .is_grid = b->extent.width && b->extent.mips == 1 && !has_blocks};
}
