/* Where each resource is: the default answers, the callback, and the Vulkan layout that results. */
#include "spec/root.h"
#include "targets/spirv/writer.h"

#include <stdlib.h>

/* The default bindings in the heaps' set. A heap's is its descriptor type, but for acceleration structures. */
enum { SCENE_HEAP = 1, COUNTER_HEAP = 8, STATE_HEAP, STATES_OF_SPACE, FIRST_FREE_BINDING = 16 };
enum { CLASSES_AND_COUNTER = 5, MAX_ROOT_WORDS = RF_MAX_RECORD_BYTES / 4 };

static const char *describe(spirv_writer *w, const rf_binding_info *info)
{
    const char *name = info->name ? info->name : "";
    if (info->in_heap)
        return rf_sprintf(w->job, "a %s in the descriptor heap", rf_kind_name(info->kind));
    return rf_sprintf(w->job, "%s%s%c%u in space %u", name, *name ? " at " : "", ir_register_letter(info->reg_class),
                      info->reg, info->space);
}

static _Noreturn void fail_at(spirv_writer *w, const spirv_binding *binding, const char *cause)
{
    rf_fail(w->job, RF_ERR_ARGUMENT, "%s: %s", describe(w, binding->resource.binding), cause);
}

static rf_spirv_descriptor_type buffer_type(rf_spirv_form form, rf_class reg_class)
{
    if (form == RF_SPIRV_AS_TEXEL_BUFFER)
        return reg_class == RF_CLASS_UAV ? RF_SPIRV_STORAGE_TEXEL_BUFFER : RF_SPIRV_UNIFORM_TEXEL_BUFFER;
    if (form == RF_SPIRV_AS_NATIVE)
        return reg_class == RF_CLASS_CBV ? RF_SPIRV_UNIFORM_BUFFER : RF_SPIRV_STORAGE_BUFFER;
    bool uniform = form == RF_SPIRV_AS_UNIFORM_BUFFER || form == RF_SPIRV_AS_FAR_ADDRESS;
    return uniform ? RF_SPIRV_UNIFORM_BUFFER : RF_SPIRV_STORAGE_BUFFER;
}

static rf_spirv_descriptor_type descriptor_type(const rf_binding_info *info, rf_spirv_form form)
{
    if (rf_kind_describe(info->kind)->is_untyped || spirv_is_address(form))
        return buffer_type(form, info->reg_class);
    switch (info->kind) {
    case RF_KIND_SAMPLER: return RF_SPIRV_SAMPLER;
    case RF_KIND_ACCELERATION_STRUCTURE: return RF_SPIRV_ACCELERATION_STRUCTURE;
    case RF_KIND_TYPED_BUFFER: return buffer_type(RF_SPIRV_AS_TEXEL_BUFFER, info->reg_class);
    default: return info->reg_class == RF_CLASS_UAV ? RF_SPIRV_STORAGE_IMAGE : RF_SPIRV_SAMPLED_IMAGE;
    }
}

/* ---- The default answers ---- */

static void place_in_heap(const spirv_writer *w, const rf_binding_info *info, rf_spirv_place *place)
{
    rf_spirv_descriptor_type type = descriptor_type(info, place->form);
    place->location = RF_SPIRV_AT_HEAP;
    place->set = place->counter_set = w->desc->heap_set;
    place->binding = type == RF_SPIRV_ACCELERATION_STRUCTURE ? SCENE_HEAP : type;
    place->counter_binding = COUNTER_HEAP;
}

static bool has_no_register(const rf_binding_info *info)
{
    return info->reg == UINT32_MAX && !info->in_heap;
}

/* A library leaves a resource without register() for the linker. Such ones follow the last register of their class. */
static const uint64_t *assign_registers(spirv_writer *w)
{
    const rf_binding_info *bindings = w->module->bindings.at;
    const uint32_t count = w->module->bindings.count;
    uint64_t next[RF_CLASS_SAMPLER + 1] = {0};
    uint64_t *registers = rf_alloc(w->job, count * sizeof *registers);
    for (uint32_t i = 0; i < count; i++)
        if (!has_no_register(&bindings[i]) && !bindings[i].in_heap)
            next[bindings[i].reg_class] = RF_MAX(next[bindings[i].reg_class], bindings[i].reg + UINT64_C(1));
    for (uint32_t i = 0; i < count; i++)
        registers[i] = has_no_register(&bindings[i]) ? next[bindings[i].reg_class]++ : bindings[i].reg;
    return registers;
}

static uint32_t binding_number(spirv_writer *w, const spirv_binding *binding, uint64_t reg, uint32_t reg_class)
{
    uint64_t number = w->desc->shifted ? reg + w->desc->shifts[reg_class]
                                       : FIRST_FREE_BINDING + CLASSES_AND_COUNTER * reg + reg_class;
    if (number > UINT32_MAX && !w->desc->bind)
        fail_at(w, binding, "its binding number does not fit 32 bits");
    return (uint32_t)number;
}

static uint32_t first_word(const rf_root_signature *signature, const rf_root_parameter *parameter, bool in_record)
{
    uint64_t words = 0;
    for (const rf_root_parameter *p = signature->parameters; p < parameter; p++)
        root_pack_argument(p, in_record, &words);
    uint64_t first = root_pack_argument(parameter, in_record, &words);
    return (uint32_t)RF_MIN(first, (uint64_t)UINT32_MAX);
}

static bool place_in_signature(const spirv_writer *w, bool in_record, const rf_binding_info *info,
                               rf_spirv_place *place)
{
    const rf_root_signature *global = w->desc->root_signature;
    const rf_root_signature *signature = in_record ? w->desc->local_root_signature : global;
    if (!signature || (in_record && !stage_is_of_rays(w->stage)))
        return false;
    rf_root_location found = rf_root_locate(signature, w->stage, info->reg_class, info->space, info->reg);
    if (found.static_sampler) {
        uint32_t before = in_record && global ? global->static_sampler_count : 0;
        place->set = w->desc->heap_set;
        place->binding = FIRST_FREE_BINDING + before + (uint32_t)(found.static_sampler - signature->static_samplers);
        place->state = found.static_sampler->sampler;
        return true;
    }
    if (!found.parameter)
        return false;
    if (found.parameter->kind == RF_ROOT_TABLE) {
        place_in_heap(w, info, place);
        place->location = RF_SPIRV_AT_TABLE;
        place->offset = (uint32_t)found.offset;
    } else if (found.parameter->kind == RF_ROOT_CONSTANTS) {
        *place = (rf_spirv_place){RF_SPIRV_AT_CONSTANTS, .word_count = found.parameter->count};
    } else {
        *place = (rf_spirv_place){RF_SPIRV_AT_ADDRESS};
    }
    place->word = first_word(signature, found.parameter, in_record);
    place->in_record = in_record;
    return true;
}

static bool place_by_default(spirv_writer *w, spirv_binding *binding, uint64_t reg)
{
    const rf_binding_info *info = binding->resource.binding;
    rf_spirv_place *place = &binding->place;
    if (rf_kind_describe(info->kind)->is_untyped && binding->resource.uses_residency)
        place->form = RF_SPIRV_AS_TEXEL_BUFFER;
    if (info->in_heap) {
        place_in_heap(w, info, place);
        return true;
    }
    if (place_in_signature(w, true, info, place) || place_in_signature(w, false, info, place))
        return true;
    if (w->desc->root_signature)
        return false;
    place->set = place->counter_set = info->space == UINT32_MAX ? 0 : info->space;
    place->binding = binding_number(w, binding, reg, info->reg_class);
    place->counter_binding = binding_number(w, binding, reg, RF_SPIRV_SHIFT_COUNTER);
    return true;
}

/* Without shifts, the samplers of a space share one table, in which their registers count. */
static void place_states(spirv_writer *w, spirv_binding *binding, uint64_t reg)
{
    rf_spirv_place *place = &binding->place;
    if (!binding->resource.uses_state || place->state)
        return;
    place->has_states = true;
    place->states_set = place->set;
    if (place->location != RF_SPIRV_AT_BINDING) {
        place->states_binding = STATE_HEAP;
    } else if (w->desc->shifted) {
        place->states_binding = place->counter_binding;
    } else {
        place->states_binding = STATES_OF_SPACE;
        place->first_state = (uint32_t)reg;
    }
}

/* ---- Checking an answer ---- */

static bool has_descriptor(const rf_spirv_place *place)
{
    return place->location <= RF_SPIRV_AT_TABLE;
}

static const char *find_fault(const spirv_writer *w, const spirv_binding *binding)
{
    const rf_spirv_resource *resource = &binding->resource;
    const rf_binding_info *info = resource->binding;
    const rf_spirv_place *place = &binding->place;
    bool is_buffer = rf_kind_describe(info->kind)->is_untyped;
    bool is_array = info->count != 1 && !place->is_single;
    bool in_heap = place->location == RF_SPIRV_AT_HEAP || place->location == RF_SPIRV_AT_TABLE;
    bool by_address = place->location == RF_SPIRV_AT_ADDRESS || spirv_is_address(place->form);
    if (place->location > RF_SPIRV_AT_ADDRESS || place->form > RF_SPIRV_AS_FAR_ADDRESS ||
        place->counter_form > RF_SPIRV_AS_FAR_ADDRESS || place->clamp > RF_SPIRV_CLAMP_TO_LENGTH)
        return "the location, the form or the clamp is unknown";
    if (place->location == RF_SPIRV_AT_CONSTANTS && info->kind != RF_KIND_CONSTANT_BUFFER)
        return "only a constant buffer can be root constants";
    if (!is_buffer && (by_address ? info->kind != RF_KIND_ACCELERATION_STRUCTURE : place->form != RF_SPIRV_AS_NATIVE))
        return "a texture, a sampler or a typed buffer must be a descriptor of its own kind";
    if (!has_descriptor(place) && (is_array || resource->uses_counter || place->has_offsets))
        return "a root argument cannot be an array, nor have a counter or offsets";
    if (place->has_offsets && !is_buffer && info->kind != RF_KIND_TYPED_BUFFER)
        return "only a buffer can have offsets";
    if ((resource->written && place->form == RF_SPIRV_AS_UNIFORM_BUFFER) ||
        place->counter_form == RF_SPIRV_AS_UNIFORM_BUFFER)
        return "a uniform buffer cannot be written";
    if (is_buffer && resource->uses_residency && has_descriptor(place) && place->form != RF_SPIRV_AS_TEXEL_BUFFER)
        return "CheckAccessFullyMapped needs it to be a texel buffer";
    if (place->in_record && !stage_is_of_rays(w->stage))
        return "only a ray tracing shader has a shader record";
    if (place->word > MAX_ROOT_WORDS || place->word_count > MAX_ROOT_WORDS)
        return "its root words are past the 1024th";
    if (place->is_single && in_heap)
        return "what is in a heap cannot be single";
    if (place->word_shift > 31)
        return "its word_shift is above 31";
    if (place->clamp && !in_heap)
        return "only an index into a heap can be clamped";
    if (place->clamp == RF_SPIRV_CLAMP_TO_LENGTH && (!place->clamp_value || place->clamp_value % 8))
        return "its clamp_value, the bytes of a slot, must be a multiple of 8";
    if (resource->uses_state && !place->state && !place->has_states)
        return "sampler feedback needs its state, a table of states, or guess_samplers";
    return NULL;
}

static void count_root_words(spirv_writer *w, const rf_spirv_place *place)
{
    uint32_t count = place->location == RF_SPIRV_AT_CONSTANTS ? RF_MAX(place->word_count, 1u)
                     : place->location == RF_SPIRV_AT_ADDRESS ? 2
                                                              : place->location == RF_SPIRV_AT_TABLE;
    uint32_t *words = place->in_record ? &w->record_words : &w->root_words;
    if (count)
        *words = RF_MAX(*words, place->word + count);
}

static const rf_sampler_descriptor *constant_state(spirv_writer *w, const rf_sampler *given)
{
    rf_sampler sampler;
    RF_READ_DESC(w->job, rf_sampler, &sampler, given);
    const rf_sampler_descriptor state = descriptor_of_sampler(&sampler);
    return rf_memdup(w->job, &state, sizeof state);
}

/* Shifts can send two registers, or a register and a heap, to one binding. */
static void claim(spirv_writer *w, rf_map *owners, const spirv_binding *binding, uint32_t set, uint32_t number)
{
    uint32_t *owner = rf_map_slot(w->job, owners, (uint64_t)set << 32 | number);
    const rf_binding_info *info = binding->resource.binding;
    const char *companion = binding->resource.uses_state ? "its table of states" : "its counter";
    const rf_binding_info *other = *owner ? &w->module->bindings.at[*owner - 1] : NULL;
    if (other && !(other->in_heap && info->in_heap) &&
        (other == info || other->in_heap != info->in_heap || other->reg_class != info->reg_class ||
         other->reg != info->reg))
        fail_at(w, binding,
                rf_sprintf(w->job, "the register shifts give %s the same binding, %u of set %u",
                           other == info ? companion : describe(w, other), number, set));
    *owner = binding->resource.index + 1;
}

static bool is_same_location(const rf_spirv_place *a, const rf_spirv_place *b)
{
    if (a->location == RF_SPIRV_AT_BINDING && (a->set != b->set || a->binding != b->binding))
        return false;
    return a->location == b->location && a->word == b->word && a->offset == b->offset && a->in_record == b->in_record;
}

bool spirv_place_bindings(spirv_writer *w)
{
    bool has_pieces = false;
    const rf_spirv_desc *desc = w->desc;
    rf_map owners = {0};
    const uint64_t *registers = assign_registers(w);
    for (uint32_t i = 0; i < w->module->bindings.count; i++) {
        spirv_binding *binding = w->bindings[i];
        if (!binding || binding->resource.place)
            continue;
        rf_spirv_resource *resource = &binding->resource;
        rf_spirv_place *place = &binding->place;
        bool placed = place_by_default(w, binding, registers[i]);
        if (placed)
            place_states(w, binding, registers[i]);
        const rf_spirv_place by_default = *place;
        if (desc->bind ? !desc->bind(desc->context, resource, place) : !placed)
            fail_at(w, binding,
                    desc->bind ? "the binding callback has no place for it" : "the root signature does not bind it");
        binding->in_pieces = placed && !place->is_single && !w->origins.count && is_same_location(place, &by_default) &&
                             spirv_is_in_pieces(w, resource->binding);
        has_pieces |= binding->in_pieces;
        if (binding->in_pieces)
            continue;
        const char *fault = find_fault(w, binding);
        if (fault)
            fail_at(w, binding, fault);
        if (desc->shifted && !desc->bind && !desc->root_signature && has_descriptor(place)) {
            claim(w, &owners, binding, place->set, place->binding);
            if (resource->uses_counter)
                claim(w, &owners, binding, place->counter_set, place->counter_binding);
            if (place->has_states)
                claim(w, &owners, binding, place->states_set, place->states_binding);
        }
        if (resource->uses_state && place->state)
            binding->state = constant_state(w, place->state);
        count_root_words(w, place);
        resource->place = place;
        resource->type = descriptor_type(resource->binding, place->form);
        resource->counter_type = buffer_type(place->counter_form, RF_CLASS_UAV);
    }
    return has_pieces;
}

/* ---- The layout ---- */

static int compare_descriptors(const void *left, const void *right)
{
    const rf_spirv_descriptor *a = left;
    const rf_spirv_descriptor *b = right;
    const uint32_t keys[][2] = {{a->set, b->set}, {a->binding, b->binding}, {a->type, b->type}, {b->count, a->count}};
    for (size_t i = 0; i < RF_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static rf_spirv_descriptor *add_descriptors(rf_spirv_descriptor *next, const spirv_binding *binding)
{
    const rf_spirv_resource *resource = &binding->resource;
    const rf_spirv_place *place = &binding->place;
    uint32_t count = spirv_descriptor_count(binding);
    if (has_descriptor(place))
        *next++ = (rf_spirv_descriptor){place->set, place->binding, resource->type,
                                        spirv_is_address(place->form) ? 1 : count};
    if (resource->uses_counter)
        *next++ = (rf_spirv_descriptor){place->counter_set, place->counter_binding, resource->counter_type,
                                        spirv_is_address(place->counter_form) ? 1 : count};
    if (place->has_offsets)
        *next++ = (rf_spirv_descriptor){place->offsets_set, place->offsets_binding, RF_SPIRV_STORAGE_BUFFER, 1};
    if (place->clamp == RF_SPIRV_CLAMP_TO_WORD)
        *next++ = (rf_spirv_descriptor){place->clamp_set, place->clamp_binding, RF_SPIRV_UNIFORM_BUFFER, 1};
    if (place->clamp == RF_SPIRV_CLAMP_TO_LENGTH)
        *next++ = (rf_spirv_descriptor){place->clamp_set, place->clamp_binding, RF_SPIRV_STORAGE_BUFFER, 1};
    if (resource->uses_state && !binding->state)
        *next++ = (rf_spirv_descriptor){place->states_set, place->states_binding, RF_SPIRV_STORAGE_BUFFER, 1};
    return next;
}

void spirv_describe_layout(spirv_writer *w, rf_spirv_translation *result)
{
    enum { MOST_OF_BINDING = 5 };
    size_t most = w->module->bindings.count;
    const rf_spirv_resource **resources = rf_alloc(w->job, most * sizeof(rf_spirv_resource *));
    rf_spirv_descriptor *descriptors = rf_alloc(w->job, (MOST_OF_BINDING * most + 1) * sizeof *descriptors);
    rf_spirv_descriptor *end = descriptors;
    for (uint32_t i = 0; i < most; i++) {
        if (w->bindings[i]) {
            resources[result->resource_count++] = &w->bindings[i]->resource;
            end = add_descriptors(end, w->bindings[i]);
        }
    }
    if (w->root_words && w->desc->root_in_buffer)
        *end++ = (rf_spirv_descriptor){w->desc->root_set, w->desc->root_binding, RF_SPIRV_UNIFORM_BUFFER, 1};
    qsort(descriptors, (size_t)(end - descriptors), sizeof *descriptors, compare_descriptors);
    uint32_t count = 0;
    for (const rf_spirv_descriptor *d = descriptors; d < end; d++) {
        const rf_spirv_descriptor *last = count ? &descriptors[count - 1] : NULL;
        if (!last || last->set != d->set || last->binding != d->binding || last->type != d->type)
            descriptors[count++] = *d;
    }
    result->resources = resources;
    result->descriptors = descriptors;
    result->descriptor_count = count;
    result->root_size = 4 * w->root_words;
    result->record_size = 4 * w->record_words;
}
