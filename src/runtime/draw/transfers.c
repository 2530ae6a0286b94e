/* Clears, copies and resolves. They run on the host, so that every device gives the same bytes. */
#include "base/arguments.h"
#include "base/number.h"
#include "devices/linear.h"
#include "runtime/draw/parts.h"
#include "runtime/draw/state.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- Bytes of a resource on the host ---- */

typedef struct window {
    rf_resource *resource;
    uint64_t offset, size;
    uint8_t *bytes;
    bool is_copy;
} window;

typedef enum window_use { IN_PLACE, COPIED, OVERWRITTEN } window_use;

/* Unless it must be COPIED, the window is the resource's own memory where that is plain. Otherwise it holds the
 * resource's bytes, unless all are to be OVERWRITTEN. */
static window open_window(rf_job *job, rf_resource *resource, uint64_t offset, uint64_t size, window_use use)
{
    const rf_resource_desc *desc = &resource->desc;
    device_refuse_orphan(job, resource->device);
    if (use != COPIED && resource->device->ops->write == host_write && !texel_format(desc->format)->is_compressed &&
        device_mapped_bytes(desc) == desc->size)
        return (window){resource, offset, size, (uint8_t *)(uintptr_t)resource->address + offset};
    window w = {resource, offset, size, rf_alloc(job, size), true};
    rf_error error;
    if (use != OVERWRITTEN)
        rf_check(job, rf_resource_read(resource, offset, w.bytes, size, &error), &error);
    return w;
}

static void write_back(rf_job *job, const window *w)
{
    rf_error error;
    if (w->is_copy)
        rf_check(job, rf_resource_write(w->resource, w->offset, w->bytes, w->size, &error), &error);
}

static window open_part(rf_job *job, const texture_part *part, bool replaces_all)
{
    const bool has_gaps = part_span(part) > part->slice_pitch * part->depth * part->layers;
    return open_window(job, part->at.resource, part->at.offset, part_span(part),
                       replaces_all && !has_gaps ? OVERWRITTEN : IN_PLACE);
}

static void check_same_device(rf_job *job, const rf_resource *source, const rf_resource *dest)
{
    if (source->device != dest->device)
        rf_fail(job, RF_ERR_ARGUMENT, "the source, %s, and the dest, %s, are of different devices", source->job.file,
                dest->job.file);
}

/* The byte of a depth format's texel that holds the stencil. */
static uint32_t stencil_byte(const rf_format_info *format)
{
    return format->bits[0] / 8u;
}

/* ---- Clears ---- */

static uint32_t color_word(const rf_format_info *format, double value)
{
    if (!format->is_integer)
        return rf_float_bits((float)value);
    if (isnan(value))
        return 0;
    if (format->encoding == RF_ENCODING_SINT)
        return (uint32_t)(int32_t)fmin(fmax(value, INT32_MIN), INT32_MAX);
    return (uint32_t)fmin(fmax(value, 0), UINT32_MAX);
}

static void make_texel(rf_job *job, const rf_clear_desc *desc, const rf_format_info *format, uint8_t *texel)
{
    uint32_t words[4] = {0};
    if (format->is_depth && !desc->keep_depth && !(desc->depth >= 0 && desc->depth <= 1))
        rf_fail(job, RF_ERR_ARGUMENT, "depth is %g, but must be from 0 to 1", (double)desc->depth);
    for (int i = 0; i < 4; i++) {
        if (format->is_depth && desc->color[i] != 0)
            rf_fail(job, RF_ERR_ARGUMENT, "color is set, but %s is cleared to depth and stencil", format->name);
        words[i] = color_word(format, desc->color[i]);
    }
    if (!format->is_depth && (desc->depth != 0 || desc->stencil || desc->keep_depth || desc->keep_stencil))
        rf_fail(job, RF_ERR_ARGUMENT, "a field for depth or stencil is set, but %s is cleared to color", format->name);
    if (format->is_depth && !desc->keep_depth)
        words[0] = color_word(format, desc->depth);
    rf_texel_write(format, words, texel);
    if (format->stencil_bits)
        texel[stencil_byte(format)] = desc->stencil;
}

static void fill_row(uint8_t *row, size_t size, const device_clear *clear, const rf_format_info *format)
{
    if (clear->keep_depth || clear->keep_stencil) {
        const uint32_t first = clear->keep_depth ? stencil_byte(format) : 0;
        const uint32_t count = clear->keep_depth ? 1 : stencil_byte(format);
        for (size_t at = first; at < size; at += format->bytes)
            memcpy(row + at, clear->texel + first, count);
        return;
    }
    memcpy(row, clear->texel, format->bytes);
    for (size_t done = format->bytes; done < size; done *= 2)
        memcpy(row + done, row, RF_MIN(done, size - done));
}

static void clear_bytes(rf_job *job, const texture_part *part, const device_clear *clear, const rf_format_info *format)
{
    const uint32_t left = (uint32_t)clear->rect.left, width = (uint32_t)clear->rect.right - left;
    const uint32_t top = (uint32_t)clear->rect.top, height = (uint32_t)clear->rect.bottom - top;
    const bool keeps = clear->keep_depth || clear->keep_stencil;
    const window w = open_part(job, part, !keeps && width == part->width && height == part->height);
    const size_t row_size = (size_t)width * part->element_bytes;
    uint8_t *first = w.bytes + top * part->at.row_pitch + (size_t)left * part->element_bytes;
    for (uint32_t slice = 0; slice < part->layers * part->depth; slice++) {
        uint8_t *row = first + slice / part->depth * part->at.layer_pitch + slice % part->depth * part->slice_pitch;
        for (uint32_t y = 0; y < height; y++, row += part->at.row_pitch) {
            if (keeps || row == first)
                fill_row(row, row_size, clear, format);
            else
                memcpy(row, first, row_size);
        }
    }
    write_back(job, &w);
}

static void run_clear(rf_job *job, void *arg)
{
    const rf_clear_desc *desc = arg;
    const texture_part part = part_locate(job, "texture", desc->texture, desc->part);
    const rf_format_info *format = texel_format(desc->texture->desc.format);
    job->file = desc->texture->job.file;
    if (format->is_compressed)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is block-compressed, and so cannot be cleared", format->name);
    const rf_rect whole = {0, 0, (int32_t)part.width, (int32_t)part.height};
    device_clear clear = {part.at,
                          part.layers,
                          desc->rect ? rect_intersect(*desc->rect, whole) : whole,
                          .depth = desc->keep_depth ? 0 : desc->depth,
                          .keep_depth = desc->keep_depth,
                          .keep_stencil = desc->keep_stencil && format->stencil_bits};
    make_texel(job, desc, format, clear.texel);
    if (!clear.rect.right || (clear.keep_depth && (clear.keep_stencil || !format->stencil_bits)))
        return;
    const device_raster_ops *raster = desc->texture->device->ops->raster;
    device_refuse_orphan(job, desc->texture->device);
    if (!raster || !raster->clear || !raster->clear(job, &clear))
        clear_bytes(job, &part, &clear, format);
}

rf_status rf_clear(const rf_clear_desc *desc, rf_error *error)
{
    rf_clear_desc ours;
    rf_status status = RF_COPY_DESC(error, rf_clear_desc, &ours, desc);
    return status == RF_OK ? rf_run_job(NULL, error, run_clear, &ours) : status;
}

/* ---- Copies ---- */

enum { X, Y, Z, LAYER, AXES };

/* One end of a copy. A step along an axis is to the next texel or block, row, slice or layer. */
typedef struct copy_end {
    const char *name;
    rf_copy_place place;
    bool is_texture;
    uint32_t block;      /* the texels on each side of an element */
    uint32_t room[AXES]; /* in texels, from the place on */
    uint64_t offset, pitch[AXES];
} copy_end;

static copy_end locate_end(rf_job *job, const char *name, rf_copy_place at)
{
    if (!at.resource || at.resource->desc.kind == RF_KIND_ACCELERATION_STRUCTURE)
        rf_fail(job, RF_ERR_ARGUMENT, "%s.resource must be a buffer or a texture", name);
    copy_end end = {name, at, at.resource->desc.kind != RF_KIND_NONE, .offset = at.offset};
    if (end.is_texture ? at.offset : at.mip | at.layer | at.x | at.y | at.z)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is %s, which has no %s", name, at.resource->job.file,
                end.is_texture ? "offset" : "mip, layer, x, y or z");
    if (!end.is_texture)
        return end;
    const texture_part part = part_locate(job, name, at.resource, (rf_subresources){at.mip, at.layer});
    const uint32_t block = (uint32_t)texel_format(at.resource->desc.format)->block_extent;
    if (at.x >= part.width || at.y >= part.height || at.z >= part.depth)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is at (%u, %u, %u), outside the %ux%ux%u of mip %u of %s", name, at.x, at.y,
                at.z, part.width, part.height, part.depth, at.mip, at.resource->job.file);
    if (at.x % block || at.y % block)
        rf_fail(job, RF_ERR_ARGUMENT, "%s is at (%u, %u), inside a block of %s", name, at.x, at.y,
                at.resource->job.file);
    return (copy_end){
        name,
        at,
        true,
        block,
        .room = {part.width - at.x, part.height - at.y, part.depth - at.z, part.layers},
        .offset = part.at.offset + at.z * part.slice_pitch + at.y / block * part.at.row_pitch +
                  (uint64_t)(at.x / block) * part.element_bytes,
        .pitch = {part.element_bytes, part.at.row_pitch, part.slice_pitch, part.at.layer_pitch},
    };
}

static const char *const axis_names[AXES] = {"width", "height", "depth", "layers"};

static uint32_t elements_in(const copy_end *end, int axis, uint32_t texels)
{
    return axis <= Y ? (texels + end->block - 1) / end->block : texels;
}

/* In elements. The desc counts the texels of `texture`. */
static void measure_copy(rf_job *job, const rf_copy_region_desc *desc, const copy_end *texture, uint64_t counts[AXES])
{
    const uint32_t given[AXES] = {desc->width, desc->height, desc->depth, desc->layers};
    if (desc->size)
        rf_fail(job, RF_ERR_ARGUMENT, "size is set, but a texture's part has a width, height, depth and layers");
    for (int axis = X; axis < AXES; axis++) {
        const uint32_t room = texture->room[axis], texels = given[axis] ? given[axis] : room;
        if (texels > room)
            rf_fail(job, RF_ERR_ARGUMENT, "%s is %u, but the %s, %s, has only %u from there", axis_names[axis], texels,
                    texture->name, texture->place.resource->job.file, room);
        if (axis <= Y && texels % texture->block && texels != room)
            rf_fail(job, RF_ERR_ARGUMENT, "%s is %u, which ends inside a block of %s", axis_names[axis], texels,
                    texture->place.resource->job.file);
        counts[axis] = elements_in(texture, axis, texels);
    }
}

static void check_textures_agree(rf_job *job, const copy_end *source, const copy_end *dest, const uint64_t counts[AXES])
{
    const rf_resource_desc *from = &source->place.resource->desc, *to = &dest->place.resource->desc;
    if (source->pitch[X] != dest->pitch[X] || from->samples != to->samples)
        rf_fail(job, RF_ERR_ARGUMENT, "the source is %s with %u samples, which cannot be copied to %s with %u",
                texel_format(from->format)->name, from->samples, texel_format(to->format)->name, to->samples);
    for (int axis = X; axis < AXES; axis++)
        if (counts[axis] > elements_in(dest, axis, dest->room[axis]))
            rf_fail(job, RF_ERR_ARGUMENT, "the copy's %s is too large for the dest, %s, which has %u from there",
                    axis_names[axis], dest->place.resource->job.file, dest->room[axis]);
}

static uint64_t span_of(const copy_end *end, const uint64_t counts[AXES])
{
    uint64_t span = end->pitch[X];
    for (int axis = X; axis < AXES; axis++)
        span += (counts[axis] - 1) * end->pitch[axis];
    return span;
}

static void pack_tightly(rf_job *job, copy_end *buffer, uint64_t element_bytes, const uint64_t counts[AXES])
{
    buffer->pitch[X] = element_bytes;
    for (int axis = Y; axis < AXES; axis++)
        buffer->pitch[axis] = buffer->pitch[axis - 1] * counts[axis - 1];
    const rf_resource *resource = buffer->place.resource;
    const uint64_t size = span_of(buffer, counts);
    if (buffer->offset > resource->desc.size || size > resource->desc.size - buffer->offset)
        rf_fail(job, RF_ERR_ARGUMENT, "the %s is %" PRIu64 " bytes from offset %" PRIu64 " of %s, which has %" PRIu64,
                buffer->name, size, buffer->offset, resource->job.file, resource->desc.size);
}

static void copy_rows(rf_job *job, const copy_end *source, const copy_end *dest, const uint64_t counts[AXES])
{
    const uint64_t row_size = counts[X] * source->pitch[X], span = span_of(dest, counts);
    const bool has_gaps = span > row_size * counts[Y] * counts[Z] * counts[LAYER];
    const window from = open_window(job, source->place.resource, source->offset, span_of(source, counts),
                                    source->place.resource == dest->place.resource ? COPIED : IN_PLACE);
    const window to = open_window(job, dest->place.resource, dest->offset, span, has_gaps ? IN_PLACE : OVERWRITTEN);
    for (uint64_t layer = 0; layer < counts[LAYER]; layer++)
        for (uint64_t z = 0; z < counts[Z]; z++)
            for (uint64_t y = 0; y < counts[Y]; y++)
                memmove(to.bytes + layer * dest->pitch[LAYER] + z * dest->pitch[Z] + y * dest->pitch[Y],
                        from.bytes + layer * source->pitch[LAYER] + z * source->pitch[Z] + y * source->pitch[Y],
                        row_size);
    write_back(job, &to);
}

static void run_copy(rf_job *job, void *arg)
{
    const rf_copy_region_desc *desc = arg;
    copy_end source = locate_end(job, "source", desc->source), dest = locate_end(job, "dest", desc->dest);
    check_same_device(job, desc->source.resource, desc->dest.resource);
    uint64_t counts[AXES] = {1, 1, 1, 1};
    uint64_t element_bytes = 1;
    if (source.is_texture || dest.is_texture) {
        const copy_end *texture = source.is_texture ? &source : &dest;
        measure_copy(job, desc, texture, counts);
        element_bytes = texture->pitch[X];
    } else if (desc->width | desc->height | desc->depth | desc->layers) {
        rf_fail(job, RF_ERR_ARGUMENT, "a copy between buffers has a size, but no width, height, depth or layers");
    } else {
        const uint64_t all = desc->source.resource->desc.size;
        counts[X] = desc->size ? desc->size : all - RF_MIN(source.offset, all);
    }
    if (source.is_texture && dest.is_texture)
        check_textures_agree(job, &source, &dest, counts);
    if (!source.is_texture)
        pack_tightly(job, &source, element_bytes, counts);
    if (!dest.is_texture)
        pack_tightly(job, &dest, element_bytes, counts);
    copy_rows(job, &source, &dest, counts);
}

rf_status rf_copy_region(const rf_copy_region_desc *desc, rf_error *error)
{
    rf_copy_region_desc ours;
    rf_status status = RF_COPY_DESC(error, rf_copy_region_desc, &ours, desc);
    return status == RF_OK ? rf_run_job(NULL, error, run_copy, &ours) : status;
}

/* ---- Resolves ---- */

static double word_value(const rf_format_info *format, uint32_t word)
{
    if (format->is_integer)
        return format->encoding == RF_ENCODING_SINT ? (double)(int32_t)word : (double)word;
    return rf_bits_float(word);
}

static double combine(rf_resolve_mode mode, double so_far, double value)
{
    if (mode == RF_RESOLVE_AVERAGE)
        return so_far + value;
    return mode == RF_RESOLVE_MIN ? fmin(so_far, value) : fmax(so_far, value);
}

/* On the values that a shader reads, so sRGB is averaged in linear light. */
static void resolve_texel(const rf_format_info *format, rf_resolve_mode mode, const uint8_t *samples, uint32_t count,
                          uint8_t *texel)
{
    double values[4] = {0}, stencil = format->stencil_bits ? samples[stencil_byte(format)] : 0;
    uint32_t words[4];
    for (uint32_t s = 0; s < count; s++, samples += format->bytes) {
        rf_texel_read(format, samples, words);
        for (int i = 0; i < 4; i++)
            values[i] = s ? combine(mode, values[i], word_value(format, words[i])) : word_value(format, words[i]);
        if (format->stencil_bits && mode != RF_RESOLVE_AVERAGE)
            stencil = combine(mode, stencil, samples[stencil_byte(format)]);
    }
    for (int i = 0; i < 4; i++)
        words[i] = color_word(format, mode == RF_RESOLVE_AVERAGE ? values[i] / count : values[i]);
    rf_texel_write(format, words, texel);
    if (format->stencil_bits)
        texel[stencil_byte(format)] = (uint8_t)stencil;
}

/* The usual case needs no floats. Halves round up, as Direct3D's conversion to UNORM does. */
static inline void average_bytes(const uint8_t *samples, uint32_t count, size_t bytes, uint8_t *texel)
{
    for (size_t i = 0; i < bytes; i++) {
        uint32_t sum = count / 2;
        for (uint32_t s = 0; s < count; s++)
            sum += samples[s * bytes + i];
        texel[i] = (uint8_t)(sum >> __builtin_ctz(count));
    }
}

/* The samples of most texels are equal. `bytes` is a constant where this is inlined, and then nothing is called. */
static inline void resolve_layer(const rf_format_info *format, rf_resolve_mode mode, uint32_t samples, size_t bytes,
                                 size_t texels, const uint8_t *from, uint8_t *to)
{
    const bool of_bytes = mode == RF_RESOLVE_AVERAGE && format->encoding == RF_ENCODING_UNORM && format->bits[0] == 8;
    for (size_t i = 0; i < texels; i++, from += samples * bytes, to += bytes) {
        uint32_t equal = 1;
        while (equal < samples && !memcmp(from, from + equal * bytes, bytes))
            equal++;
        if (equal == samples)
            memcpy(to, from, bytes);
        else if (of_bytes)
            average_bytes(from, samples, bytes, to);
        else
            resolve_texel(format, mode, from, samples, to);
    }
}

static void check_resolve(rf_job *job, const rf_resolve_desc *desc, const texture_part *source,
                          const texture_part *dest)
{
    const rf_resource_desc *from = &desc->source->desc, *to = &desc->dest->desc;
    const rf_format_info *format = texel_format(from->format);
    check_same_device(job, desc->source, desc->dest);
    state_check_enum(job, "mode", desc->mode, RF_RESOLVE_MAX);
    if (!rf_kind_describe(from->kind)->is_multisampled)
        rf_fail(job, RF_ERR_ARGUMENT, "the source, %s, is not multisampled", desc->source->job.file);
    if (rf_kind_describe(to->kind)->is_multisampled || rf_kind_describe(to->kind)->dimensions != 2)
        rf_fail(job, RF_ERR_ARGUMENT, "the dest, %s, is a %s, but must be 2D and not multisampled",
                desc->dest->job.file, rf_kind_name(to->kind));
    if (from->format != to->format || source->width != dest->width || source->height != dest->height ||
        source->layers != dest->layers)
        rf_fail(job, RF_ERR_ARGUMENT, "the source has %u layers of %ux%u in %s, but the dest has %u of %ux%u in %s",
                source->layers, source->width, source->height, format->name, dest->layers, dest->width, dest->height,
                texel_format(to->format)->name);
    if (format->is_integer && desc->mode == RF_RESOLVE_AVERAGE)
        rf_fail(job, RF_ERR_ARGUMENT, "%s has no average: mode must be the minimum or the maximum", format->name);
}

static void run_resolve(rf_job *job, void *arg)
{
    const rf_resolve_desc *desc = arg;
    const texture_part source = part_locate(job, "source", desc->source, desc->source_part);
    const texture_part dest = part_locate(job, "dest", desc->dest, desc->dest_part);
    check_resolve(job, desc, &source, &dest);
    const rf_format_info *format = texel_format(desc->source->desc.format);
    const uint32_t samples = desc->source->desc.samples;
    const size_t texels = (size_t)dest.width * dest.height;
    const window from = open_part(job, &source, false), to = open_part(job, &dest, true);
    for (uint32_t layer = 0; layer < dest.layers; layer++) {
        const uint8_t *in = from.bytes + layer * source.at.layer_pitch;
        uint8_t *out = to.bytes + layer * dest.at.layer_pitch;
        switch (format->bytes) {
        case 4: resolve_layer(format, desc->mode, samples, 4, texels, in, out); break;
        case 8: resolve_layer(format, desc->mode, samples, 8, texels, in, out); break;
        default: resolve_layer(format, desc->mode, samples, format->bytes, texels, in, out); break;
        }
    }
    write_back(job, &to);
}

rf_status rf_resolve(const rf_resolve_desc *desc, rf_error *error)
{
    rf_resolve_desc ours;
    rf_status status = RF_COPY_DESC(error, rf_resolve_desc, &ours, desc);
    return status == RF_OK ? rf_run_job(NULL, error, run_resolve, &ours) : status;
}
