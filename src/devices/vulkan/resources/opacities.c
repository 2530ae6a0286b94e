/* Builds the table of opacities.h. */
#include "devices/vulkan/resources/opacities.h"

#include "abi/descriptor.h"
#include "base/map.h"
#include "bvh/micromaps.h"
#include "devices/vulkan/resources/resources.h"

#include <string.h>

static void check_size(rf_job *job, uint64_t size)
{
    if (size > RF_MAX_VIEW_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "its micromaps take more than %u bytes", RF_MAX_VIEW_BYTES);
}

void vk_describe_opacities(rf_job *job, rf_resource *blas, const bvh_geometry *geometries, uint32_t count)
{
    const bvh_micromaps maps = bvh_place_micromaps(job, geometries, count);
    const uint32_t states = count * (uint32_t)sizeof(uint32_t);
    uint64_t list = rf_align_up(states + maps.size, sizeof(uint32_t)), size = list;
    for (uint32_t g = 0; g < count; g++)
        size += geometries[g].micromap_indices ? geometries[g].count * sizeof(rf_micromap) : 0;
    check_size(job, size);

    vk_resource *r = blas->state;
    uint32_t *words = RF_NEW(job, uint32_t, size / sizeof *words);
    r->opacities = (rf_words){words, (uint32_t)(size / sizeof *words)};
    r->has_micromaps = maps.size;
    bvh_write_micromaps(&maps, (char *)words + states);
    for (uint32_t g = 0; g < count; g++) {
        words[g] = geometries[g].opaque ? VK_GEOMETRY_IS_OPAQUE : 0;
        if (!geometries[g].micromap_indices)
            continue;
        words[g] += (uint32_t)list;
        for (uint32_t i = 0; i < geometries[g].count; i++, list += sizeof(rf_micromap)) {
            rf_micromap map = bvh_micromap_of(&maps, g, i);
            map.offset += states;
            memcpy((char *)words + list, &map, sizeof map);
        }
    }
}

void vk_gather_opacities(rf_job *job, rf_resource *tlas, const rf_instance *instances, uint32_t count)
{
    vk_resource *scene = tlas->state;
    for (uint32_t i = 0; i < count; i++)
        scene->has_micromaps |= instances[i].blas && ((const vk_resource *)instances[i].blas->state)->has_micromaps;
    if (!scene->has_micromaps)
        return;

    rf_map parts = {0};
    uint64_t size = (1 + (uint64_t)count) * sizeof(vk_opacity_instance);
    for (uint32_t i = 0; i < count; i++) {
        if (!instances[i].blas || rf_map_get(&parts, (uintptr_t)instances[i].blas))
            continue;
        *rf_map_slot(job, &parts, (uintptr_t)instances[i].blas) = (uint32_t)size;
        size += ((const vk_resource *)instances[i].blas->state)->opacities.count * sizeof(uint32_t);
        check_size(job, size);
    }
    vk_context *vk = tlas->device->state;
    VK_LIMIT(job, vk, size, vk->limits, maxStorageBufferRange);
    scene->table = vk_new_buffer(job, vk, size, VK_ON_HOST);

    vk_opacity_instance *entries = (vk_opacity_instance *)scene->table.mapped;
    uint32_t end = (1 + count) * (uint32_t)sizeof *entries;
    entries[0] = (vk_opacity_instance){end};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t part = instances[i].blas ? rf_map_get(&parts, (uintptr_t)instances[i].blas) : 0;
        entries[1 + i] = (vk_opacity_instance){part, instances[i].flags};
        if (part != end)
            continue;
        const rf_words *words = &((const vk_resource *)instances[i].blas->state)->opacities;
        memcpy(scene->table.mapped + end, words->at, words->count * sizeof *words->at);
        end += words->count * (uint32_t)sizeof *words->at;
    }
}
