/* The bytes start with one for each state, which is a micromap of a single triangle. Each geometry's data follow,
 * unless an earlier one has the same. */
#include "bvh/micromaps.h"

#include "abi/descriptor.h"
#include "base/map.h"

#include <string.h>

bvh_micromaps bvh_place_micromaps(rf_job *job, const bvh_geometry *geometries, uint32_t count)
{
    bvh_micromaps maps = {geometries, count, RF_NEW(job, uint32_t, count)};
    rf_map earlier = {0};
    for (uint32_t g = 0; g < count; g++) {
        if (!geometries[g].micromap_indices)
            continue;
        maps.size = RF_MAX(maps.size, (size_t)MICROMAP_STATES);
        uint32_t *same = rf_map_slot(job, &earlier, (uintptr_t)geometries[g].micromap_data);
        if (*same && geometries[*same - 1].micromap_data_size >= geometries[g].micromap_data_size) {
            maps.starts[g] = maps.starts[*same - 1];
            continue;
        }
        if (geometries[g].micromap_data_size > RF_MAX_VIEW_BYTES - maps.size)
            rf_fail(job, RF_ERR_LIMIT, "its micromaps take more than %u bytes", RF_MAX_VIEW_BYTES);
        *same = g + 1;
        maps.starts[g] = (uint32_t)maps.size;
        maps.size += geometries[g].micromap_data_size;
    }
    return maps;
}

void bvh_write_micromaps(const bvh_micromaps *maps, char *states)
{
    if (!maps->size)
        return;
    for (int state = 0; state < MICROMAP_STATES; state++)
        states[state] = (char)state;
    for (uint32_t g = 0, end = MICROMAP_STATES; g < maps->count; g++) {
        const bvh_geometry *geometry = &maps->geometries[g];
        if (maps->starts[g] != end || !geometry->micromap_data_size)
            continue;
        memcpy(states + end, geometry->micromap_data, geometry->micromap_data_size);
        end += (uint32_t)geometry->micromap_data_size;
    }
}

rf_micromap bvh_micromap_of(const bvh_micromaps *maps, uint32_t geometry, uint32_t triangle)
{
    const int32_t index = maps->geometries[geometry].micromap_indices[triangle];
    if (index < 0)
        return (rf_micromap){(uint32_t)~index, .level = 0, .bits = 2};
    rf_micromap map = maps->geometries[geometry].micromaps[index];
    map.offset += maps->starts[geometry];
    return map;
}
