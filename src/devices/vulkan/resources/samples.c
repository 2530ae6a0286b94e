/* Vulkan cannot copy between a buffer and a multisampled image, so a compute shader moves the samples, as integers. */
#include "devices/raster.h"
#include "devices/vulkan/program.h"
#include "ir/builder.h"
#include "passes/passes.h"

enum { TILE = 8, TEXTURE = 0, BYTES = 1 };

static rf_val thread_id(rf_builder *b, uint32_t axis)
{
    return rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id, .component = axis));
}

/* One thread for each texel of each layer. A layer of `layer_stride` samples is followed by the next. */
static ir_module *build_copy(rf_job *job, const rf_resource_desc *desc, uint32_t layer_stride, bool to_texture)
{
    ir_module *module = ir_module_create(job);
    rf_builder *b = ir_builder_create(module);
    for (uint32_t i = TEXTURE; i <= BYTES; i++)
        rf_add_binding(b, RF_DESC(rf_binding_info, .name = "",
                                  .reg_class = (i == TEXTURE) == to_texture ? RF_CLASS_UAV : RF_CLASS_SRV,
                                  .kind = i == TEXTURE ? RF_KIND_2D_MS_ARRAY : RF_KIND_TYPED_BUFFER, .count = 1,
                                  .type = RF_I32, .channels = 4));
    uint32_t function = rf_add_function(b, RF_DESC(rf_function_desc, .name = "copy_samples"));
    rf_add_entry(
        b, function,
        RF_DESC(rf_entry_info, .name = "copy_samples", .stage = RF_STAGE_COMPUTE, .group_size = {TILE, TILE, 1}));
    rf_begin_function(b, function);
    rf_val x = thread_id(b, 0), y = thread_id(b, 1), layer = thread_id(b, 2);
    rf_val in_row = rf_ult(b, x, rf_u32(b, desc->width)), in_column = rf_ult(b, y, rf_u32(b, desc->height));
    rf_if(b, rf_iand(b, in_row, in_column));
    rf_val texel = rf_iadd(b, rf_imul(b, y, rf_u32(b, desc->width)), x);
    rf_val layer_start = rf_imul(b, layer, rf_u32(b, layer_stride));
    rf_val first = rf_iadd(b, layer_start, rf_imul(b, texel, rf_u32(b, desc->samples)));
    rf_val texture = rf_handle(b, rf_u32(b, 0), RF_WITH(.index = TEXTURE));
    rf_val bytes = rf_handle(b, rf_u32(b, 0), RF_WITH(.index = BYTES));
    for (uint32_t s = 0; s < desc->samples; s++) {
        rf_val sample = rf_u32(b, s);
        rf_tex_args places[] = {[TEXTURE] = {texture, .coord = {x, y}, .layer = layer, .level = sample},
                                [BYTES] = {bytes, .coord = {rf_iadd(b, first, sample)}}};
        rf_tex_args *from = &places[to_texture ? BYTES : TEXTURE], *to = &places[to_texture ? TEXTURE : BYTES];
        rf_val value = rf_tex_load(b, from, RF_WITH(.type = RF_I32));
        for (uint32_t c = 0; c < 4; c++)
            to->value[c] = value + c;
        rf_tex_store(b, to, NULL);
    }
    rf_end(b, NULL);
    rf_end_function(b);
    pass_select_entry(module, 0);
    return module;
}

void vk_copy_samples(rf_job *job, rf_resource *texture, const vk_buffer *bytes, bool to_texture)
{
    const rf_resource_desc *desc = &texture->desc;
    if (texel_format(desc->format)->is_depth)
        rf_fail(job, RF_ERR_UNSUPPORTED, "vulkan: only a shader can read a multisampled depth texture");
    uint32_t sample_bytes = rf_format_describe(desc->format)->bytes;
    rf_format format = vk_integer_format(desc->format);

    rf_resource buffer = {.device = texture->device, .desc.size = bytes->size, .state = &(vk_resource){*bytes}};
    rf_view views[] = {
        [TEXTURE] = {.resource = texture,
                     .kind = RF_KIND_2D_MS_ARRAY,
                     .format = format,
                     .mip_count = 1,
                     .layer_count = desc->layers},
        [BYTES] = {.resource = &buffer, .kind = RF_KIND_TYPED_BUFFER, .format = format, .size = bytes->size},
    };
    device_range ranges[] = {{1, &(device_slot){&views[TEXTURE]}}, {1, &(device_slot){&views[BYTES]}}};
    device_kernel kernel = {
        .device = texture->device,
        .shader.module = build_copy(job, desc, (uint32_t)(bytes->size / desc->layers / sample_bytes), to_texture),
        .wave_size = texture->device->info.wave_default,
    };
    device_dispatch dispatch = {{(desc->width + TILE - 1) / TILE, (desc->height + TILE - 1) / TILE, desc->layers},
                                ranges};
    vk_create_kernel(job, &kernel);
    ((vk_program *)kernel.state)->is_transfer = true;
    vk_launch(job, &kernel, &dispatch);
}
