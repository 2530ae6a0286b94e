/* PNG files. Their values are taken and written as they are stored, with no gamma: the texture's format says what
 * they mean. */
#include "formats/image.h"

#include <math.h>
#include <png.h>
#include <string.h>

typedef struct codec {
    task *task;
    const char *path;
    bytes unread;
    png_structp reader, writer;
    png_infop info;
} codec;

static void codec_close(codec *c)
{
    if (c->reader)
        png_destroy_read_struct(&c->reader, &c->info, NULL);
    else
        png_destroy_write_struct(&c->writer, &c->info);
}
OWNER(codec, codec_close)

static void on_error(png_structp png, const char *message)
{
    const codec *c = png_get_error_ptr(png);
    fail_in(c->task, RF_ERR_MALFORMED, c->path, "PNG: %s", message);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

static void on_read(png_structp png, png_bytep out, size_t size)
{
    codec *c = png_get_io_ptr(png);
    if (size > c->unread.size)
        png_error(png, "the file ends too soon");
    memcpy(out, c->unread.data, size);
    c->unread = (bytes){c->unread.data + size, c->unread.size - size};
}

/* A reader of the file at `path`, or without one a writer. */
static codec *codec_open(task *t, const char *path)
{
    codec *c = NEW(t, codec, 1);
    *c = (codec){t, path};
    own_codec(t, c);
    if (path)
        c->reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, c, on_error, on_warning);
    else
        c->writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, c, on_error, on_warning);
    c->info = png_create_info_struct(path ? c->reader : c->writer);
    if (!c->info)
        fail(t, RF_ERR_MEMORY, "out of memory");
    return c;
}

rf_resource_desc png_decode(task *t, bytes file, const char *path)
{
    codec *c = codec_open(t, path);
    png_structp png = c->reader;
    c->unread = file;
    png_set_read_fn(png, c, on_read);
    png_read_info(png, c->info);
    uint32_t width = png_get_image_width(png, c->info), height = png_get_image_height(png, c->info);
    if (width > RF_MAX_EXTENT || height > RF_MAX_EXTENT)
        fail_in(t, RF_ERR_LIMIT, path, "the picture is %u x %u, but a texture is at most %d each way", width, height,
                RF_MAX_EXTENT);
    rf_format format = png_get_bit_depth(png, c->info) > 8 ? RF_FORMAT_R16G16B16A16_UNORM : RF_FORMAT_R8G8B8A8_UNORM;
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xFFFF, PNG_FILLER_AFTER);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, c->info);
    size_t pitch = slice_size(format, width, 1);
    uint8_t *texels = allocate(t, height, pitch);
    while (passes--)
        for (uint32_t y = 0; y < height; y++)
            png_read_row(png, texels + y * pitch, NULL);
    return *RF_DESC(rf_resource_desc, .size = height * pitch, .kind = RF_KIND_2D, .format = format, .width = width,
                    .height = height, .depth = 1, .layers = 1, .mips = 1, .samples = 1, .data = texels);
}

/* One channel is drawn grey. Integers are kept, up to the largest that fits. */
static void pack_row(const rf_format_info *info, const float *rgba, size_t width, size_t samples, bool deep,
                     uint8_t *row)
{
    float most = deep ? 65535 : 255, scale = info->is_integer ? 1 : most;
    bool grey = !strcmp(info->channels, "R") || !strcmp(info->channels, "RX"), opaque = !strchr(info->channels, 'A');
    for (size_t i = 0; i < width * 4; i++) {
        size_t channel = i % 4;
        float value = rgba[i / 4 * samples * 4 + (grey ? 0 : channel)] * scale;
        long code = lrintf(channel == 3 && opaque ? most : fminf(fmaxf(value, 0), most));
        if (deep)
            *row++ = (uint8_t)(code >> 8);
        *row++ = (uint8_t)code;
    }
}

bytes png_encode(task *t, const rf_resource_desc *texture)
{
    const rf_format_info *info = rf_format_describe(texture->format);
    bool deep = info->bits[0] > 8 && (info->encoding == RF_ENCODING_UNORM || (info->is_integer && info->bits[0] == 16));
    uint32_t width = texture->width, height = texture->height, stored_width = width * texture->samples;
    memory_stream *stream = stream_open(t);
    codec *c = codec_open(t, NULL);
    png_init_io(c->writer, stream->file);
    png_set_IHDR(c->writer, c->info, width, height * texture->depth * texture->layers, deep ? 16 : 8,
                 PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(c->writer, c->info);
    uint8_t *row = allocate(t, width, 8);
    float *rgba = NEW(t, float, (size_t)stored_width *height * 4);
    rf_format stored = format_without_srgb(t, texture->format);
    for (size_t slice = 0; slice < (size_t)texture->depth * texture->layers; slice++) {
        const uint8_t *layer =
            (const uint8_t *)texture->data + slice / texture->depth * (texture->size / texture->layers);
        const uint8_t *texels = layer + slice % texture->depth * slice_size(stored, stored_width, height);
        must(t, rf_format_decode(stored, stored_width, height, texels, rgba, task_error(t)));
        for (size_t y = 0; y < height; y++) {
            pack_row(info, rgba + y * stored_width * 4, width, texture->samples, deep, row);
            png_write_row(c->writer, row);
        }
    }
    png_write_end(c->writer, NULL);
    return stream_bytes(t, stream);
}
