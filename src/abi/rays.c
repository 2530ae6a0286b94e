/* How the rays of a dispatch are dealt to groups. */
#include "abi/rays.h"

#include "base/job.h"

/* Tiles are as near to 4 by 16 as the dispatch lets them be full, so that each 16 rays are a square. */
ray_tiling ray_choose_tiling(const uint32_t size[3])
{
    static const uint32_t shifts[] = {2, 3, 4, 1, 5, 6, 0};
    ray_tiling best = {0};
    uint64_t fewest = UINT64_MAX;
    for (size_t i = 0; i < RF_COUNT(shifts); i++) {
        const uint32_t across = ((size[0] - 1) >> shifts[i]) + 1;
        const uint32_t down = ((size[1] - 1) >> (RAY_GROUP_SHIFT - shifts[i])) + 1;
        const uint64_t tiles = (uint64_t)across * down;
        if (tiles + tiles / 8 >= fewest)
            continue;
        fewest = tiles;
        best = (ray_tiling){.shift = shifts[i], .across = across, .down = down};
    }
    return best;
}
