/* Writes buffers as pictures, arrays or bytes. */
#include "output/exports.h"
#include "files/types.h"
#include "formats/arrays.h"

#include <string.h>

static file_class class_of(const buffer_export *e)
{
    return strcmp(e->path, "-") ? file_type_of(e->path)->is : FILE_PNG;
}

static void check_picture(task *t, const buffer *b, file_class wanted)
{
    if (!b->texel || !b->extent.width)
        fail_at(t, b->at, "'%s' needs a texel format and OutputProps to be a picture; write it as .bin or .npy",
                b->name);
    if (b->element_size != rf_format_describe(b->texel)->bytes)
        fail_at(t, b->at, "'%s' has a Stride, not Channels, so it is no picture", b->name);
    if (wanted == FILE_DDS && b->extent.samples > 1)
        fail_at(t, b->at, "a DDS file cannot hold the multisampled '%s'; write it as .bin", b->name);
    if (wanted == FILE_PNG && b->scalar->size == 8)
        fail_at(t, b->at, "a PNG cannot hold the 64-bit numbers of '%s'; write it as .npy or .bin", b->name);
}

static void check_export(task *t, const buffer_export *e)
{
    const buffer *b = e->buffer;
    file_class wanted = class_of(e);
    if (b->members)
        fail_at(t, b->at, "'%s' is filled by Members, so it has no bytes of its own to write", b->name);
    if (wanted & FILE_PICTURE)
        check_picture(t, b, wanted);
    if (wanted & (FILE_NPY | FILE_CSV) && b->size % b->scalar->size)
        fail_at(t, b->at, "the %zu bytes of '%s' are no whole count of %s; write it as .bin", b->size, b->name,
                b->format_name);
    if (wanted == FILE_TEXT && b->scalar->size > 1)
        fail(t, RF_ERR_ARGUMENT, "%s names text, but '%s' is %s; write its numbers as .csv, or its bytes as .bin",
             e->path, b->name, b->format_name);
}

exports exports_read(task *t, const arguments *args, const pipeline_file *file)
{
    exports list = {0};
    FOR_EACH (given, args->options) {
        if (strcmp(given->option->name, "r"))
            continue;
        *APPEND(t, list) = (buffer_export){buffer_named_by_option(t, file, given->value), "-"};
    }
    size_t paths = 0;
    FOR_EACH (given, args->options)
        if (!strcmp(given->option->name, "o") && paths++ < list.count)
            list.items[paths - 1].path = given->value;
    if ((list.count > 1 || paths > 1) && paths != list.count)
        fail(t, RF_ERR_ARGUMENT, "each -r needs an -o of its own");
    FOR_EACH (e, list)
        check_export(t, e);
    return list;
}

/* The parts of a resource array become further layers. */
static rf_resource_desc as_texture(const session *s, const buffer *b)
{
    rf_kind seen = name_book_uses(s->names)[b->index].texture_kind;
    rf_kind kind = seen ? seen : b->extent.depth > 1 ? RF_KIND_3D : RF_KIND_2D;
    rf_resource_desc texture = buffer_describe(b, kind);
    texture.data = s->contents[b->index].data;
    texture.layers *= b->array_size;
    texture.size *= b->array_size;
    return texture;
}

/* A DDS file does not tell a texture from an array of one, so the kind that has room for layers serves for both. */
static bytes encode_dds(task *t, rf_resource_desc texture)
{
    const rf_kind_info *kind = rf_kind_describe(texture.kind);
    if (kind->is_cube)
        texture.kind = RF_KIND_CUBE_ARRAY;
    else if (kind->dimensions < 3)
        texture.kind = kind->dimensions == 1 ? RF_KIND_1D_ARRAY : RF_KIND_2D_ARRAY;
    rf_blob *file;
    must(t, rf_dds_encode(&texture, &file, task_error(t)));
    own_rf_blob(t, file);
    return (bytes){(uint8_t *)file->data, file->size};
}

static bytes encode(const session *s, const buffer_export *e)
{
    task *t = s->task;
    rf_resource_desc texture = as_texture(s, e->buffer);
    array_layout layout = buffer_layout(e->buffer);
    bytes all = {(uint8_t *)texture.data, texture.size};
    switch (class_of(e)) {
    case FILE_PNG: return png_encode(t, &texture);
    case FILE_DDS: return encode_dds(t, texture);
    case FILE_NPY: return npy_encode(t, &layout, all);
    case FILE_CSV: return csv_encode(t, &layout, all, has_extension(e->path, ".tsv") ? '\t' : ',');
    default: return all;
    }
}

/* Nothing is written until all have been encoded. */
void exports_write(const session *s, exports list)
{
    bytes *files = NEW(s->task, bytes, list.count);
    for (size_t i = 0; i < list.count; i++)
        files[i] = encode(s, &list.items[i]);
    for (size_t i = 0; i < list.count; i++)
        file_write(s->task, list.items[i].path, files[i].data, files[i].size);
}
