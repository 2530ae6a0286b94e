/* The rules of "Shader visibility" in Direct3D 12's resource binding specification. */
#include "base/job.h"

#include <refract/root.h>

enum { VISIBLE_TO_ALL = 0 };

/* A stage's D3D12_SHADER_VISIBILITY, and the D3D12_ROOT_SIGNATURE_FLAGS bit that denies it. */
static const struct {
    uint32_t visibility, deny_flag;
} stage_access[] = {
    [RF_STAGE_VERTEX] = {1, 0x2},    [RF_STAGE_HULL] = {2, 0x4},   [RF_STAGE_DOMAIN] = {3, 0x8},
    [RF_STAGE_GEOMETRY] = {4, 0x10}, [RF_STAGE_PIXEL] = {5, 0x20}, [RF_STAGE_AMPLIFICATION] = {6, 0x100},
    [RF_STAGE_MESH] = {7, 0x200},
};

bool rf_root_is_visible(const rf_root_signature *signature, uint32_t visibility, rf_stage stage)
{
    if ((size_t)stage >= RF_COUNT(stage_access))
        return visibility == VISIBLE_TO_ALL;
    if (signature && signature->flags & stage_access[stage].deny_flag)
        return false;
    return visibility == VISIBLE_TO_ALL || visibility == stage_access[stage].visibility;
}

static rf_root_location locate_in(const rf_root_parameter *parameter, rf_class reg_class, uint32_t space, uint32_t reg)
{
    static const rf_root_kind descriptor_kinds[] = {RF_ROOT_SRV, RF_ROOT_UAV, RF_ROOT_CBV};
    if (parameter->kind != RF_ROOT_TABLE) {
        rf_root_kind kind = parameter->kind == RF_ROOT_CONSTANTS ? RF_ROOT_CBV : parameter->kind;
        bool same_class = (size_t)reg_class < RF_COUNT(descriptor_kinds) && descriptor_kinds[reg_class] == kind;
        bool found = same_class && parameter->space == space && parameter->reg == reg;
        return (rf_root_location){.parameter = found ? parameter : NULL};
    }
    for (uint32_t i = 0; i < parameter->count; i++) {
        const rf_root_range *range = &parameter->ranges[i];
        if (range->reg_class != reg_class || range->space != space)
            continue;
        if (reg >= range->reg && reg - range->reg < range->count)
            return (rf_root_location){.parameter = parameter, .offset = (uint64_t)range->offset + (reg - range->reg)};
    }
    return (rf_root_location){0};
}

rf_root_location rf_root_locate(const rf_root_signature *signature, rf_stage stage, rf_class reg_class, uint32_t space,
                                uint32_t reg)
{
    if (!signature)
        return (rf_root_location){0};
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const rf_root_parameter *parameter = &signature->parameters[i];
        if (!rf_root_is_visible(signature, parameter->visibility, stage))
            continue;
        rf_root_location found = locate_in(parameter, reg_class, space, reg);
        if (found.parameter)
            return found;
    }
    if (reg_class != RF_CLASS_SAMPLER)
        return (rf_root_location){0};
    for (uint32_t i = 0; i < signature->static_sampler_count; i++) {
        const rf_static_sampler *fixed = &signature->static_samplers[i];
        if (fixed->space == space && fixed->reg == reg && rf_root_is_visible(signature, fixed->visibility, stage))
            return (rf_root_location){.static_sampler = fixed};
    }
    return (rf_root_location){0};
}
