/* Sampler state. Vulkan numbers filters, address modes, reductions and comparisons in the order that Refract does. */
#include "devices/vulkan/program.h"

#include <math.h>
#include <string.h>

static VkBorderColor border_colour(const rf_sampler *s)
{
    const float *c = s->border;
    bool used = false, grey = c[0] == c[1] && c[1] == c[2];
    for (int axis = 0; axis < 3; axis++)
        used |= s->address[axis] == RF_ADDRESS_BORDER;
    if (!used || (grey && c[0] == 0 && c[3] == 0))
        return VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
    if (grey && (c[0] == 0 || c[0] == 1) && c[3] == 1)
        return c[0] == 0 ? VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK : VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
    return VK_BORDER_COLOR_FLOAT_CUSTOM_EXT;
}

static VkSampler create_sampler(rf_job *job, vk_context *vk, const rf_sampler *sampler)
{
    const rf_sampler *s = sampler ? sampler : &(const rf_sampler){0};
    float most_bias = vk->limits->maxSamplerLodBias;
    VkSamplerCreateInfo info = {
        VK_TYPE(SAMPLER_CREATE_INFO),
        .magFilter = (VkFilter)s->mag_filter,
        .minFilter = (VkFilter)s->min_filter,
        .mipmapMode = (VkSamplerMipmapMode)s->mip_filter,
        .addressModeU = (VkSamplerAddressMode)s->address[0],
        .addressModeV = (VkSamplerAddressMode)s->address[1],
        .addressModeW = (VkSamplerAddressMode)s->address[2],
        .mipLodBias = fminf(fmaxf(s->lod_bias, -most_bias), most_bias),
        .anisotropyEnable = s->max_anisotropy > 1 && vk->has.core.features.samplerAnisotropy,
        .maxAnisotropy = fminf((float)s->max_anisotropy, vk->limits->maxSamplerAnisotropy),
        .compareEnable = s->compare != RF_COMPARE_NONE,
        .compareOp = vk_compare(s->compare),
        .minLod = s->min_lod,
        .maxLod = fmaxf(s->min_lod, s->max_lod), /* in Direct3D the lower clamp comes last */
        .borderColor = border_colour(s),
    };
    for (int axis = 0; axis < 3; axis++)
        if (s->address[axis] == RF_ADDRESS_MIRROR_ONCE)
            vk_need(job, vk, vk->has.v12.samplerMirrorClampToEdge, "samplerMirrorClampToEdge");

    VkSamplerCustomBorderColorCreateInfoEXT border = {VK_TYPE(SAMPLER_CUSTOM_BORDER_COLOR_CREATE_INFO_EXT)};
    if (info.borderColor == VK_BORDER_COLOR_FLOAT_CUSTOM_EXT) {
        vk_need(job, vk, vk->has.border.customBorderColorWithoutFormat, "customBorderColorWithoutFormat");
        memcpy(border.customBorderColor.float32, s->border, sizeof s->border);
        info.pNext = &border;
    }
    VkSamplerReductionModeCreateInfo reduction = {VK_TYPE(SAMPLER_REDUCTION_MODE_CREATE_INFO), .pNext = info.pNext,
                                                  .reductionMode = (VkSamplerReductionMode)s->reduction};
    if (s->reduction != RF_REDUCE_AVERAGE && !s->compare) {
        vk_need(job, vk, vk->has.v12.samplerFilterMinmax, "samplerFilterMinmax");
        info.pNext = &reduction;
    }
    return vk_create_Sampler(job, vk, &info);
}

VkSampler vk_sampler(rf_job *owner, vk_context *vk, vk_sampler_pool *pool, const rf_sampler *sampler)
{
    static const rf_sampler any; /* no other has a struct_size of 0 */
    const void *state = sampler ? sampler : &any;
    uint64_t hash = rf_hash_bytes(0, state, sizeof any);
    for (uint32_t number; (number = rf_map_get(&pool->index, hash)); hash++)
        if (!memcmp((const char *)&pool->states.at[number - 1], state, sizeof any))
            return pool->handles.at[number - 1];

    RF_RESERVE(owner, &pool->states, 1);
    RF_RESERVE(owner, &pool->handles, 1);
    VkSampler handle = create_sampler(owner, vk, sampler);
    uint32_t *number = rf_map_slot(owner, &pool->index, hash);
    memcpy(&pool->states.at[pool->states.count++], state, sizeof any);
    *number = 1 + RF_PUSH(owner, &pool->handles, handle);
    return handle;
}

typedef struct heap_samplers {
    heap_form form;
    vk_sampler_pool pool;
} heap_samplers;

static void update_samplers(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    (void)key;
    vk_sampler_pool *pool = &((heap_samplers *)form)->pool;
    vk_context *vk = changes.heap->device->state;
    vk_sampler(owner, vk, pool, NULL);
    while (heap_next_change(&changes))
        for (uint32_t i = changes.first; i < changes.end; i++)
            vk_sampler(owner, vk, pool, changes.heap->slots.at[i].sampler);
}

vk_sampler_pool *vk_heap_samplers(rf_job *job, const rf_heap *heap)
{
    static const heap_form_type type = {sizeof(heap_samplers), 0, update_samplers};
    heap_samplers *kept = heap_find_form(job, heap, &type, NULL);
    return &kept->pool;
}
