/* A resource is always where the file says: at its DirectXBinding or its HeapIndex, or at the register of its root
 * parameter. Those addresses are its claims, and two claims on one address are an error.
 *
 * As in offloader, the entries with a DirectXBinding also fill the heaps in order, and a root signature's tables point
 * at runs of them. That order tells which stages see an entry, and gives it further addresses, which yield to claims.
 */
#include "matching/placement.h"

#include <stdlib.h>
#include <string.h>

/* One part of an entry with a DirectXBinding, and what the tables make of it. */
typedef struct slot {
    placement claim;
    bool at_home; /* a table has it at its DirectXBinding */
    uint32_t table_stages;
    placements elsewhere;
} slot;

typedef LIST(slot) slot_list;

typedef struct placer {
    task *task;
    const pipeline_file *file;
    const dispatch *dispatch;
    stage_range stages;
    uint32_t all_stages;
    const rf_root_signature *root; /* that of the first stage with one */
    slot_list slots[2];            /* of resources and of samplers */
    LIST(size_t) set_starts;       /* the first resource slot of each set */
    placements claims, extras;
} placer;

const char *address_name(task *t, rf_class reg_class, address at)
{
    if (at.space == RF_HEAP)
        return text_of(t, "slot %u of the %s heap", at.reg, reg_class == RF_CLASS_SAMPLER ? "sampler" : "resource");
    return text_of(t, "register %c%u%s", register_letter(reg_class), at.reg,
                   at.space ? text_of(t, " of space %u", at.space) : "");
}

static const char *part_name(task *t, const placement *p)
{
    if (p->entry->null_count)
        return "a null descriptor";
    return text_of(t, "'%s%s'", p->entry->name->text, p->entry->part_count > 1 ? text_of(t, "[%u]", p->part) : "");
}

static bool same_address(address a, address b)
{
    return a.space == b.space && a.reg == b.reg;
}

/* ---- Sets ---- */

static void add_entry(placer *p, const entry *e, bool of_dispatch)
{
    address first = e->binding.at ? (address){e->binding.space, e->binding.reg} : (address){RF_HEAP, e->heap_index};
    uint32_t stages = e->visibility_key ? stage_bit(e->visibility) : p->all_stages;
    for (uint32_t part = 0; part < e->part_count; part++) {
        address at = {first.space, first.reg + part};
        placement claim = {
            .entry = e, .part = part, .at = at, .home = at, .stages = stages, .of_dispatch = of_dispatch};
        if (e->binding.at)
            *APPEND(p->task, p->slots[entry_is_sampler(e)]) = (slot){claim};
        else
            *APPEND(p->task, p->claims) = claim;
    }
}

static void add_set(placer *p, const descriptor_set *set, bool of_dispatch)
{
    size_t start = p->slots[0].count, samplers = 0;
    FOR_EACH (e, set->entries) {
        add_entry(p, e, of_dispatch);
        samplers += entry_is_sampler(e);
    }
    if (!samplers || samplers < set->entries.count)
        *APPEND(p->task, p->set_starts) = start;
}

static void fill_heap(placer *p, const slot_list *slots)
{
    FOR_EACH (s, *slots) {
        placement extra = s->claim;
        extra.at = (address){RF_HEAP, (uint32_t)(s - slots->items)};
        extra.stages = p->all_stages;
        *APPEND(p->task, p->extras) = extra;
    }
}

/* ---- The root signature ---- */

static const rf_root_signature *signature_of(const stage *st)
{
    return rf_shader_reflect(st->shader)->root_signature;
}

static bool same_parameter(const rf_root_parameter *a, const rf_root_parameter *b)
{
    if (a->kind != b->kind || a->visibility != b->visibility || a->count != b->count)
        return false;
    if (a->kind != RF_ROOT_TABLE)
        return a->space == b->space && a->reg == b->reg;
    for (uint32_t i = 0; i < a->count; i++)
        if (memcmp(&a->ranges[i], &b->ranges[i], offsetof(rf_root_range, flags)))
            return false;
    return true;
}

static bool same_parameters(const rf_root_signature *a, const rf_root_signature *b)
{
    if (a->parameter_count != b->parameter_count)
        return false;
    for (uint32_t i = 0; i < a->parameter_count; i++)
        if (!same_parameter(&a->parameters[i], &b->parameters[i]))
            return false;
    return true;
}

/* Direct3D makes no pipeline of a stage that disagrees with the signature. A library lists the resources of all its
 * entry points, so it is not held to them. */
static void check_stage(const placer *p, const stage *st, const stage *carrier)
{
    const rf_shader_info *info = rf_shader_reflect(st->shader);
    const char *carrier_name = rf_shader_reflect(carrier->shader)->name;
    const node *at = key_or_map(p->file->at, "Shaders");
    const rf_root_signature *own = info->root_signature;
    if (own && !same_parameters(own, p->root))
        fail_at(p->task, at, "%s and %s have different root signatures; give them one, or set BindByRegister",
                carrier_name, info->name);
    if (own || info->stage == RF_STAGE_LIBRARY)
        return;
    for (uint32_t i = 0; i < info->binding_count; i++) {
        const rf_binding_info *b = info->bindings[i];
        rf_root_location found = rf_root_locate(p->root, st->entry->stage, b->reg_class, b->space, b->reg);
        if (!found.parameter && !found.static_sampler && !b->in_heap && !rf_binding_is_log(b))
            fail_at(p->task, at, "the %s shader uses %s, which the root signature of %s does not make visible to it",
                    rf_stage_name(st->entry->stage), address_name(p->task, b->reg_class, (address){b->space, b->reg}),
                    carrier_name);
    }
}

static uint32_t stages_that_see(const placer *p, const rf_root_parameter *parameter)
{
    uint32_t stages = 0;
    for (rf_stage which = 0; rf_stage_describe(which); which++)
        if (rf_root_is_visible(p->root, parameter->visibility, which))
            stages |= stage_bit(which);
    return stages & p->all_stages;
}

static void put_in_table(placer *p, slot *s, address at, uint32_t stages)
{
    bool for_its_stage = !s->claim.entry->visibility_key || stages & s->claim.stages;
    if (same_address(at, s->claim.home) && for_its_stage) {
        s->at_home = true;
        s->table_stages |= stages;
        return;
    }
    placement extra = s->claim;
    extra.at = at;
    extra.stages = stages;
    *APPEND(p->task, s->elsewhere) = extra;
}

/* Lays a table over the slots from `start`, and returns how many descriptors its ranges hold. */
static uint64_t lay_table(placer *p, const rf_root_parameter *table, const slot_list *slots, uint64_t start)
{
    uint32_t stages = stages_that_see(p, table);
    uint64_t total = 0;
    for (const rf_root_range *range = table->ranges; range < table->ranges + table->count; range++) {
        uint64_t first = start + range->offset;
        for (uint32_t i = 0; i < range->count && first + i < slots->count; i++) {
            slot *s = &slots->items[first + i];
            if (s->claim.entry->reg_class == range->reg_class)
                put_in_table(p, s, (address){range->space, range->reg + i}, stages);
        }
        total += range->count;
    }
    return total;
}

static bool is_argument_of(const root_argument *argument, rf_root_kind kind)
{
    if (argument->kind == ROOT_TABLE)
        return kind == RF_ROOT_TABLE;
    if (argument->kind == ROOT_CONSTANT)
        return kind == RF_ROOT_CONSTANTS;
    return kind != RF_ROOT_TABLE && kind != RF_ROOT_CONSTANTS && rf_root_class(kind) == argument->resource.reg_class;
}

static void add_root_argument(placer *p, const rf_root_parameter *parameter, const root_argument *argument)
{
    static const char *const wanted[] = {"a DescriptorTable", "a Constant", "a RootDescriptor of a ConstantBuffer",
                                         "a RootDescriptor of a read-only buffer", "a RootDescriptor of an RW buffer"};
    const entry *e = &argument->resource;
    if (!is_argument_of(argument, parameter->kind))
        fail_at(p->task, argument->at, "the shader's root signature has %s here", wanted[parameter->kind]);
    if (parameter->kind == RF_ROOT_TABLE)
        return;
    address at = {parameter->space, parameter->reg};
    address bound = {e->binding.space, e->binding.reg};
    if (e->binding.at && !same_address(at, bound))
        fail_at(p->task, e->binding.at,
                "the DirectXBinding of '%s' is %s, but its parameter of the root signature is %s", e->name->text,
                address_name(p->task, e->reg_class, bound), address_name(p->task, e->reg_class, at));
    *APPEND(p->task, p->claims) = (placement){.entry = e,
                                              .at = at,
                                              .home = at,
                                              .stages = stages_that_see(p, parameter),
                                              .of_dispatch = p->dispatch->settings.at != NULL};
}

/* With RootParameters each table of resources takes the next set; without, it starts where the last one ended. */
static void lay_root(placer *p, const directx_settings *settings)
{
    const root_argument *given = settings->root_arguments.count ? settings->root_arguments.items : NULL;
    if (given && settings->root_arguments.count != p->root->parameter_count)
        fail_at(p->task, settings->at, "the shader's root signature has %u parameters, but RootParameters has %zu",
                p->root->parameter_count, settings->root_arguments.count);
    uint64_t next[2] = {0, 0};
    size_t set = 0;
    for (uint32_t i = 0; i < p->root->parameter_count; i++) {
        const rf_root_parameter *parameter = &p->root->parameters[i];
        if (given)
            add_root_argument(p, parameter, &given[i]);
        else if (parameter->kind != RF_ROOT_TABLE)
            fail_at(p->task, key_or_map(p->file->at, "DescriptorSets"),
                    "parameter %u of the shader's root signature is not a table, so the file needs "
                    "RootParameters or BindByRegister under RuntimeSettings.DirectX",
                    i);
        if (parameter->kind != RF_ROOT_TABLE)
            continue;
        bool samplers = parameter->count && parameter->ranges->reg_class == RF_CLASS_SAMPLER;
        if (given && !samplers && set >= p->set_starts.count)
            fail_at(p->task, given[i].at, "no descriptor set is left for this table");
        if (given && !samplers)
            next[0] = p->set_starts.items[set++];
        next[samplers] += lay_table(p, parameter, &p->slots[samplers], next[samplers]);
    }
}

/* ---- Claims ---- */

/* The file's own sets may be meant for another of its compute shaders. */
static bool may_be_for_another(const placer *p, const placement *claim)
{
    return !claim->of_dispatch && p->stages.count < p->file->shaders.count;
}

bool has_static_sampler(stage_range stages, const stage *viewer, address at)
{
    const rf_root_signature *root = signature_of(viewer);
    FOR_EACH (st, stages)
        root = root ? root : signature_of(st);
    return rf_root_locate(root, viewer->entry->stage, RF_CLASS_SAMPLER, at.space, at.reg).static_sampler != NULL;
}

static void leave_to_static_samplers(const placer *p, placement *claim)
{
    uint32_t fixed = 0;
    FOR_EACH (st, p->stages)
        if (has_static_sampler(p->stages, st, claim->at))
            fixed |= stage_bit(st->entry->stage);
    if (claim->stages && !(claim->stages & ~fixed) && !may_be_for_another(p, claim))
        fail_at(p->task, claim->entry->binding.at,
                "the DirectXBinding of '%s' is %s, but the root signature has a static sampler there; remove one",
                claim->entry->name->text, address_name(p->task, RF_CLASS_SAMPLER, claim->at));
    claim->stages &= ~fixed;
}

/* offloader would follow the table, and a reader the DirectXBinding. It runs no file that has Dispatches, whose sets
 * could not be in the order of every shader's tables anyway. */
static void check_order(const placer *p, const slot *s)
{
    if (s->at_home || !s->elsewhere.count || p->dispatch != &p->file->parameters)
        return;
    task *t = p->task;
    const entry *e = s->claim.entry;
    address other = s->elsewhere.items[0].at;
    bool other_stage = same_address(other, s->claim.home);
    fail_at(t, e->binding.at,
            "the DirectXBinding of %s is %s, but in the order of the file the root signature's tables put it at %s%s; "
            "list the resources in the tables' order, or set BindByRegister under RuntimeSettings.DirectX",
            part_name(t, &s->claim), address_name(t, e->reg_class, s->claim.home), address_name(t, e->reg_class, other),
            other_stage ? " of another stage than its Visibility" : "");
}

static void claim_slots(placer *p, const slot_list *slots)
{
    FOR_EACH (s, *slots) {
        check_order(p, s);
        if (s->at_home) {
            s->claim.stages &= s->table_stages;
            FOR_EACH (extra, s->elsewhere)
                *APPEND(p->task, p->extras) = *extra;
        }
        if (entry_is_sampler(s->claim.entry) && p->root)
            leave_to_static_samplers(p, &s->claim);
        *APPEND(p->task, p->claims) = s->claim;
    }
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* The resource heap holds every class but samplers. A dispatch's claims come after the file's. */
static int compare_addresses(const placement *a, const placement *b)
{
    bool heap = a->at.space == RF_HEAP;
    int order = compare(a->at.space, b->at.space);
    if (!order)
        order = heap ? compare(entry_is_sampler(a->entry), entry_is_sampler(b->entry))
                     : compare(a->entry->reg_class, b->entry->reg_class);
    if (!order)
        order = compare(a->at.reg, b->at.reg);
    return order ? order : compare(a->of_dispatch, b->of_dispatch);
}

static int compare_claims(const void *first, const void *second)
{
    const placement *a = first, *b = second;
    int order = compare_addresses(a, b);
    if (!order)
        order = compare(a->entry->at->line, b->entry->at->line);
    return order ? order : compare(a->entry->at->column, b->entry->at->column);
}

/* One buffer may be a root argument for some shaders of a file, and in a set for the others. */
static bool are_one_binding(const placer *p, const placement *a, const placement *b)
{
    return may_be_for_another(p, a) && a->entry->in_root != b->entry->in_root && a->entry->buffer == b->entry->buffer;
}

static void check_claim(const placer *p, const placement *claim)
{
    task *t = p->task;
    for (size_t i = (size_t)(claim - p->claims.items); i > 0; i--) {
        const placement *earlier = &p->claims.items[i - 1];
        if (compare_addresses(earlier, claim))
            return;
        if (earlier->stages & claim->stages && !are_one_binding(p, earlier, claim))
            fail_at(t, claim->entry->at, "%s is given twice: to %s here, and to %s on line %u",
                    address_name(t, claim->entry->reg_class, claim->at), part_name(t, claim), part_name(t, earlier),
                    earlier->entry->at->line);
    }
}

static bool any_has_signature(const pipeline_file *file, const stage *stages)
{
    for (size_t i = 0; i < file->shaders.count; i++)
        if (signature_of(&stages[i]))
            return true;
    return false;
}

stage_range pass_stages(task *t, const pass *p, const stage *file_stages)
{
    stage_range stages = {0};
    FOR_EACH (index, p->shaders)
        *APPEND(t, stages) = file_stages[*index];
    return stages;
}

placements placements_find(task *t, const pipeline_file *file, const pass *running, const stage *file_stages)
{
    const dispatch *d = running->dispatch;
    placer p = {t, file, d, pass_stages(t, running, file_stages)};
    const stage *carrier = NULL;
    bool uses_heap = running->kind == PASS_RAYS; /* local root arguments are heap slots */
    FOR_EACH (st, p.stages) {
        const rf_shader_info *info = rf_shader_reflect(st->shader);
        if (!carrier && info->root_signature)
            carrier = st;
        uses_heap |= info->uses_resource_heap || info->uses_sampler_heap;
        p.all_stages |= stage_bit(st->entry->stage);
    }
    FOR_EACH (set, file->sets)
        add_set(&p, set, false);
    FOR_EACH (set, d->sets)
        add_set(&p, set, true);

    const directx_settings *settings = d->settings.at ? &d->settings.directx : &file->settings.directx;
    p.root = carrier ? signature_of(carrier) : NULL;
    bool by_register = settings->by_register || (pipeline_binds_by_name(file) && !settings->root_arguments.count);
    if (carrier && !by_register) {
        FOR_EACH (st, p.stages)
            check_stage(&p, st, carrier);
        lay_root(&p, settings);
    } else if (settings->root_arguments.count && (d->settings.at || !any_has_signature(file, file_stages))) {
        fail_at(t, settings->at, "there are RootParameters, but the shader has no root signature");
    }

    for (size_t i = 0; i < COUNT_OF(p.slots); i++) {
        if (uses_heap)
            fill_heap(&p, &p.slots[i]);
        claim_slots(&p, &p.slots[i]);
    }
    if (p.claims.count)
        qsort(p.claims.items, p.claims.count, sizeof(placement), compare_claims);
    FOR_EACH (claim, p.claims) {
        check_claim(&p, claim);
        *APPEND(t, p.extras) = *claim;
    }
    return p.extras;
}
