/* Chooses a wave size that the shader, the caller and the target all allow. */
#include "shader/shader.h"

static const char *sizes_text(rf_job *job, uint32_t least, uint32_t most)
{
    return least == most ? rf_sprintf(job, "%u", least) : rf_sprintf(job, "%u to %u", least, most);
}

uint32_t shader_wave_size(rf_job *job, const char *device, wave_sizes has, const rf_entry_info *entry, uint32_t asked)
{
    uint32_t least = ir_least_wave_size(entry), most = ir_most_wave_size(entry);
    if (asked && !ir_is_wave_size(asked))
        rf_fail(job, RF_ERR_ARGUMENT, "a wave size is a power of two from 4 to 128, not %u", asked);
    if (asked && (asked < least || asked > most))
        rf_fail(job, RF_ERR_ARGUMENT, "wave size %u is asked for, but the shader's [WaveSize] allows only %s", asked,
                sizes_text(job, least, most));
    if (asked)
        least = most = asked;
    const uint32_t choices[] = {entry->wave_preferred, has.usual, 32, 64, 16, 128, 8, 4};
    for (size_t i = 0; i < RF_COUNT(choices); i++) {
        uint32_t size = choices[i];
        if (size >= RF_MAX(least, has.least) && size <= RF_MIN(most, has.most) && ir_is_wave_size(size))
            return size;
    }
    rf_fail(job, RF_ERR_UNSUPPORTED, "wave size %s is needed, but the %s device has only %s",
            sizes_text(job, least, most), device, sizes_text(job, has.least, has.most));
}
