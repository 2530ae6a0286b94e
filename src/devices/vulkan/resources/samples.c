/* Vulkan cannot copy between a buffer and a multisampled image, so shaders move the samples. Colours go as integers.
 * A compute shader reads them, and writes them where the image has storage; otherwise they are drawn. */
#include "base/number.h"
#include "devices/vulkan/draw/draw.h"
#include "ir/emit.h"
#include "passes/passes.h"
#include "passes/stages/pixels.h"

enum { TILE = 8, STENCILS = 256 };
enum { BYTES, TEXTURE, STENCIL, BINDINGS };

typedef struct copying {
    rf_job *job;
    rf_resource *texture;
    const rf_format_info *format; /* the texture's */
    bool as_bits;                 /* the depths are read from a copy, as integers of 24 bits */
    const vk_buffer *bytes;
    device_range ranges[BINDINGS];
    ir_module *module;
    rf_builder *b;
} copying;

static void add_binding(const copying *c, rf_kind kind, rf_type type, bool is_written)
{
    rf_add_binding(c->b, RF_DESC(rf_binding_info, .name = "", .reg_class = is_written ? RF_CLASS_UAV : RF_CLASS_SRV,
                                 .kind = kind, .count = 1, .type = type, .channels = 4));
}

static void begin_shader(const copying *c, rf_entry_info entry)
{
    entry.struct_size = sizeof entry;
    entry.name = "copy_samples";
    const uint32_t function = rf_add_function(c->b, RF_DESC(rf_function_desc, .name = entry.name));
    rf_add_entry(c->b, function, &entry);
    rf_begin_function(c->b, function);
}

static const ir_module *end_shader(const copying *c)
{
    rf_end_function(c->b);
    pass_select_entry(c->module, 0);
    return c->module;
}

static rf_val handle_of(rf_builder *b, uint32_t binding)
{
    return rf_handle(b, rf_u32(b, 0), RF_WITH(.index = binding));
}

/* Where a sample of the texture is in the buffer. */
static rf_tex_args place_in_buffer(const copying *c, const rf_tex_args *sample)
{
    const rf_resource_desc *desc = &c->texture->desc;
    rf_val row = scaled_sum(c->b, sample->layer, desc->height, sample->coord[1]);
    rf_val texel = scaled_sum(c->b, row, desc->width, sample->coord[0]);
    rf_val index = scaled_sum(c->b, texel, desc->samples, sample->level);
    return (rf_tex_args){handle_of(c->b, BYTES), .coord = {index}};
}

/* ---- By a compute shader, with a thread for each texel ---- */

static rf_val thread_id(rf_builder *b, uint32_t axis)
{
    return rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id, .component = axis));
}

static rf_type texel_type(const copying *c)
{
    return c->format->is_depth && !c->as_bits ? RF_F32 : RF_I32;
}

/* The bits of n / (2^24 - 1), which is between a half and a whole unit in the last place above n / 2^24. */
static rf_val float_of_d24(rf_builder *b, rf_val word)
{
    rf_val below = bits_of(b, FLOAT_OP(b, fmul, rf_u2f(b, RF_F32, INT_OP(b, iand, word, 0xffffff)), 0x1p-24));
    return rf_iadd(b, below, INT_OP(b, umin, below, 1));
}

static void move_sample(const copying *c, rf_tex_args sample, bool to_texture)
{
    rf_builder *b = c->b;
    rf_tex_args in_buffer = place_in_buffer(c, &sample);
    rf_tex_args *from = to_texture ? &in_buffer : &sample, *to = to_texture ? &sample : &in_buffer;
    rf_val value = rf_tex_load(b, from, RF_WITH(.type = texel_type(c)));
    for (uint32_t k = 0; k < 4; k++)
        to->value[k] = c->format->is_depth ? rf_u32(b, 0) : value + k;
    if (c->format->is_depth) {
        to->value[0] = c->as_bits ? float_of_d24(b, value) : bits_of(b, value);
        sample.texture = handle_of(b, STENCIL);
        to->value[1] = c->format->stencil_bits ? rf_tex_load(b, &sample, RF_WITH(.type = RF_I32)) : rf_u32(b, 0);
    }
    rf_tex_store(b, to, NULL);
}

static void compute_samples(const copying *c, bool to_texture)
{
    const rf_resource_desc *desc = &c->texture->desc;
    rf_builder *b = c->b;
    add_binding(c, RF_KIND_TYPED_BUFFER, RF_I32, !to_texture);
    add_binding(c, RF_KIND_2D_MS_ARRAY, texel_type(c), to_texture);
    add_binding(c, RF_KIND_2D_MS_ARRAY, RF_I32, false);
    begin_shader(c, (rf_entry_info){.stage = RF_STAGE_COMPUTE, .group_size = {TILE, TILE, 1}});
    rf_val x = thread_id(b, 0);
    rf_val y = thread_id(b, 1);
    rf_val layer = thread_id(b, 2);
    rf_val in_row = INT_OP(b, ult, x, desc->width);
    rf_if(b, rf_iand(b, in_row, INT_OP(b, ult, y, desc->height)));
    rf_val texture = handle_of(b, TEXTURE);
    for (uint32_t s = 0; s < desc->samples; s++)
        move_sample(c, (rf_tex_args){texture, .coord = {x, y}, .layer = layer, .level = rf_u32(b, s)}, to_texture);
    rf_end(b, NULL);

    rf_device *device = c->texture->device;
    device_kernel kernel = {.device = device, .shader.module = end_shader(c), .wave_size = device->info.wave_default};
    device_dispatch dispatch = {{(desc->width + TILE - 1) / TILE, (desc->height + TILE - 1) / TILE, desc->layers},
                                c->ranges};
    vk_create_kernel(c->job, &kernel);
    ((vk_program *)kernel.state)->is_transfer = true;
    vk_launch(c->job, &kernel, &dispatch);
}

/* ---- By a pixel shader, which runs for each sample ----
 *
 * Few drivers let it write the stencil. So there is a draw for each value that a layer has, which leaves out the
 * samples with another. The view's id is STENCILS * layer + that value. */

static rf_val read_input(rf_builder *b, rf_type type, uint32_t element, uint32_t component)
{
    return rf_load_input(b, rf_u32(b, 0), RF_NONE, RF_WITH(.type = type, .index = element, .component = component));
}

static void write_output(rf_builder *b, uint32_t component, rf_val value)
{
    rf_store_output(b, rf_u32(b, 0), RF_NONE, value, RF_WITH(.signature = RF_SIGNATURE_OUTPUT, .component = component));
}

static const ir_module *build_pixel_shader(const copying *c)
{
    static const rf_element_info inputs[] = {
        {"SV_Position", .system_value = RF_SEMANTIC_POSITION, .type = RF_F32, .rows = 1, .columns = 4},
        {"SV_SampleIndex", .system_value = RF_SEMANTIC_SAMPLE_INDEX, .type = RF_I32, .rows = 1, .columns = 1},
    };
    static const rf_element_info colour = {"SV_Target", .system_value = RF_SEMANTIC_TARGET, .type = RF_I32, .rows = 1,
                                           .columns = 4};
    static const rf_element_info depth = {"SV_Depth", .system_value = RF_SEMANTIC_DEPTH, .type = RF_F32, .rows = 1,
                                          .columns = 1};
    rf_builder *b = c->b;
    add_binding(c, RF_KIND_TYPED_BUFFER, RF_I32, false);
    begin_shader(c, (rf_entry_info){.stage = RF_STAGE_PIXEL,
                                    .element_count = {RF_COUNT(inputs), 1},
                                    .elements = {inputs, c->format->is_depth ? &depth : &colour}});
    rf_val id = rf_sysval(b, RF_WITH(.sysval = RF_SV_view_id));
    rf_tex_args sample = {.layer = INT_OP(b, udiv, id, STENCILS)};
    sample.level = read_input(b, RF_I32, 1, 0);
    for (uint32_t axis = 0; axis < 2; axis++)
        sample.coord[axis] = rf_f2u(b, RF_I32, read_input(b, RF_F32, 0, axis));
    const rf_tex_args in_buffer = place_in_buffer(c, &sample);
    rf_val value = rf_tex_load(b, &in_buffer, RF_WITH(.type = RF_I32));
    if (c->format->is_depth) {
        write_output(b, 0, as_f32(b, value));
        rf_if(b, INT_OP(b, ine, INT_OP(b, urem, rf_ixor(b, id, value + 1), STENCILS), 0));
        rf_demote(b, NULL);
        rf_end(b, NULL);
    } else {
        for (uint32_t k = 0; k < 4; k++)
            write_output(b, k, value + k);
    }
    return end_shader(c);
}

static vk_program *create_program(const copying *c, raster_state *state)
{
    const ir_module *pixel = build_pixel_shader(c);
    *state = (raster_state){
        .desc.samples = c->texture->desc.samples,
        .stage_count = 2,
        .stages = {{pass_covering_triangle(c->job, &pixel->entries.at[0].info)}, {pixel}},
        .primitive = RF_PRIMITIVE_TRIANGLE,
        .rasterizes = true,
        .stencil_test = c->format->stencil_bits != 0,
    };
    if (c->format->is_depth) {
        state->desc.depth_format = c->format->format;
        state->desc.depth_compare = RF_COMPARE_ALWAYS;
        state->desc.stencil_front = (rf_stencil_face){.compare = RF_COMPARE_ALWAYS, .pass = RF_STENCIL_REPLACE};
    } else {
        state->desc.target_formats[0] = vk_integer_format(c->format->format);
    }
    vk_program *program = vk_create_raster_program(c->job, c->texture->device, state);
    program->is_transfer = true;
    return program;
}

/* Which stencil values a layer has. Colours count as 0. */
static void survey_layer(const copying *c, uint32_t layer, bool has[STENCILS])
{
    has[0] = !c->format->is_depth;
    if (!c->format->is_depth)
        return;
    const uint64_t count = c->bytes->size / c->texture->desc.layers / sizeof(uint32_t);
    const uint32_t *words = (const uint32_t *)c->bytes->mapped + layer * count;
    for (uint64_t i = 0; i < count; i += 2) {
        const float depth = rf_bits_float(words[i]);
        if (!(depth >= 0 && depth <= 1))
            rf_fail(c->job, RF_ERR_UNSUPPORTED, "vulkan: a multisampled depth must be from 0 to 1, not %g",
                    (double)depth);
        has[words[i + 1] % STENCILS] = true;
    }
}

static void draw_samples(const copying *c)
{
    const rf_resource_desc *desc = &c->texture->desc;
    vk_program *program = create_program(c, RF_NEW(c->job, raster_state, 1));
    device_draw draw = {
        .desc = {.vertex_count = 3, .instance_count = 1},
        .width = desc->width,
        .height = desc->height,
        .layers = desc->layers,
        .viewports = {{.width = (float)desc->width, .height = (float)desc->height, .max_depth = 1}},
        .scissors = {{.right = (int32_t)desc->width, .bottom = (int32_t)desc->height}},
        .ranges = c->ranges,
    };
    (c->format->is_depth ? &draw.depth : draw.targets)->resource = c->texture;
    for (uint32_t layer = 0; layer < desc->layers; layer++) {
        bool has[STENCILS] = {0};
        survey_layer(c, layer, has);
        draw.view.layer = layer;
        for (uint32_t stencil = 0; stencil < STENCILS; stencil++) {
            draw.view_id = STENCILS * layer + stencil;
            draw.desc.stencil_reference_front = (uint8_t)stencil;
            if (has[stencil])
                vk_raster_ops.draw(c->job, program, &draw);
        }
    }
}

/* A driver's own conversion of D24 to floats may be off by a step, but maintenance8 can copy the bits to colours. */
static rf_resource *copy_depth_bits(rf_job *job, const rf_resource *texture)
{
    const rf_resource_desc *desc = &texture->desc;
    rf_resource *copy = RF_NEW(job, rf_resource, 1);
    *copy = (rf_resource){.job.file = texture->job.file, .device = texture->device, .desc = *desc};
    copy->desc.format = RF_FORMAT_R32_UINT;
    vk_texture_create(job, copy);
    const VkImageCopy all = {.srcSubresource = {VK_IMAGE_ASPECT_DEPTH_BIT, .layerCount = desc->layers},
                             .dstSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = desc->layers},
                             .extent = {desc->width, desc->height, 1}};
    const vk_resource *from = texture->state, *to = copy->state;
    const vk_batch batch = vk_begin(job, texture->device->state);
    batch.vk->CmdCopyImage(batch.commands, from->image, VK_IMAGE_LAYOUT_GENERAL, to->image, VK_IMAGE_LAYOUT_GENERAL, 1,
                           &all);
    vk_finish(&batch);
    return copy;
}

void vk_copy_samples(rf_job *job, rf_resource *texture, rf_format format, const vk_buffer *bytes, bool to_texture)
{
    const rf_format_info *own = texel_format(texture->desc.format);
    rf_resource buffer = {.device = texture->device, .desc.size = bytes->size, .state = &(vk_resource){*bytes}};
    rf_view views[BINDINGS] = {
        [BYTES] = {.resource = &buffer,
                   .kind = RF_KIND_TYPED_BUFFER,
                   .format = vk_integer_format(format),
                   .size = bytes->size},
        [TEXTURE] = {.resource = texture,
                     .kind = RF_KIND_2D_MS_ARRAY,
                     .format = own->is_depth ? own->format : vk_integer_format(own->format),
                     .mip_count = 1,
                     .layer_count = texture->desc.layers},
    };
    views[STENCIL] = views[TEXTURE];
    views[STENCIL].format = VK_STENCIL_VIEW;
    const vk_context *vk = texture->device->state;
    const bool reads_d24 = !to_texture && vk_kept_format(vk, own->format) == RF_FORMAT_D24_UNORM_S8_UINT;
    const bool as_bits = reads_d24 && vk->has.maintenance8.on;
    vk_need(job, vk, as_bits || !reads_d24 || !vk_is_lavapipe(vk), "maintenance8, to read multisampled D24 exactly");
    if (as_bits) {
        views[TEXTURE].resource = copy_depth_bits(job, texture);
        views[TEXTURE].format = RF_FORMAT_R32_UINT;
    }
    device_slot slots[BINDINGS] = {{&views[BYTES]}, {&views[TEXTURE]}, {own->stencil_bits ? &views[STENCIL] : NULL}};
    copying c = {job, texture, own, as_bits, bytes, .module = ir_module_create(job)};
    c.b = ir_builder_create(c.module);
    for (uint32_t i = 0; i < BINDINGS; i++)
        c.ranges[i] = (device_range){1, &slots[i]};
    if (to_texture && !(((const vk_resource *)texture->state)->usage & VK_IMAGE_USAGE_STORAGE_BIT))
        draw_samples(&c);
    else
        compute_samples(&c, to_texture);
}
