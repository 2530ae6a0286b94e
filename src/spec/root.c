/* The rules of "Shader visibility" in Direct3D 12's resource binding specification, and the packing of arguments. */
#include "spec/root.h"

enum { VISIBLE_TO_ALL = 0 };

bool rf_root_is_visible(const rf_root_signature *signature, uint32_t visibility, rf_stage stage)
{
    const rf_stage_info *info = rf_stage_describe(stage);
    if (!info)
        return visibility == VISIBLE_TO_ALL;
    if (signature && signature->flags & info->deny_flag)
        return false;
    return visibility == VISIBLE_TO_ALL || visibility == info->visibility;
}

const char *root_visibility_name(uint32_t visibility)
{
    if (visibility == VISIBLE_TO_ALL)
        return "all";
    for (rf_stage stage = 0; rf_stage_describe(stage); stage++)
        if (rf_stage_describe(stage)->visibility == visibility)
            return rf_stage_name(stage);
    return NULL;
}

static uint32_t visible_runs(const root_walk *walk, const rf_root_parameter *parameter)
{
    if (!rf_root_is_visible(walk->signature, parameter->visibility, walk->stage))
        return 0;
    if (parameter->kind == RF_ROOT_TABLE)
        return parameter->count;
    return (unsigned)parameter->kind <= RF_ROOT_UAV;
}

static bool next_in_parameters(root_walk *walk)
{
    for (; walk->next_parameter < walk->signature->parameter_count; walk->next_parameter++) {
        const rf_root_parameter *p = &walk->signature->parameters[walk->next_parameter];
        if (walk->next_range < visible_runs(walk, p)) {
            if (p->kind == RF_ROOT_TABLE)
                walk->registers = p->ranges[walk->next_range];
            else
                walk->registers = (rf_root_range){rf_root_class(p->kind), p->space, p->reg, .count = 1};
            walk->first = (rf_root_location){.parameter = p, .offset = walk->registers.offset};
            walk->next_range++;
            return true;
        }
        walk->next_range = 0;
    }
    return false;
}

static bool next_static_sampler(root_walk *walk)
{
    while (walk->next_sampler < walk->signature->static_sampler_count) {
        const rf_static_sampler *fixed = &walk->signature->static_samplers[walk->next_sampler++];
        if (!rf_root_is_visible(walk->signature, fixed->visibility, walk->stage))
            continue;
        walk->registers = (rf_root_range){RF_CLASS_SAMPLER, fixed->space, fixed->reg, .count = 1};
        walk->first = (rf_root_location){.static_sampler = fixed};
        return true;
    }
    return false;
}

bool root_next(root_walk *walk)
{
    return walk->signature && (next_in_parameters(walk) || next_static_sampler(walk));
}

rf_root_location rf_root_locate(const rf_root_signature *signature, rf_stage stage, rf_class reg_class, uint32_t space,
                                uint32_t reg)
{
    root_walk walk = {signature, stage};
    while (root_next(&walk)) {
        const rf_root_range *run = &walk.registers;
        if (run->reg_class != reg_class || run->space != space || reg < run->reg || reg - run->reg >= run->count)
            continue;
        rf_root_location found = walk.first;
        found.offset += reg - run->reg;
        return found;
    }
    return (rf_root_location){0};
}

bool root_holds_directly(const rf_root_signature *signature, rf_stage stage, const rf_binding_info *binding)
{
    if (binding->in_heap)
        return false;
    rf_root_location found = rf_root_locate(signature, stage, binding->reg_class, binding->space, binding->reg);
    return found.parameter && found.parameter->kind != RF_ROOT_TABLE;
}

/* A table takes one word and a root descriptor two. In a shader record, both are aligned 64-bit values. */
uint64_t root_pack_argument(const rf_root_parameter *parameter, bool in_record, uint64_t *words)
{
    uint64_t first = *words;
    if (parameter->kind == RF_ROOT_CONSTANTS) {
        *words += parameter->count;
        return first;
    }
    if (in_record)
        first += first % 2;
    *words = first + (parameter->kind == RF_ROOT_TABLE && !in_record ? 1 : 2);
    return first;
}
