/* The checks on each memory access: its bounds and its alignment. It then goes on to races.c. */
#include "observers/check/checker.h"

#include "ir/node_kernel.h"

#include <stdio.h>
#include <string.h>

const char *action_at(const machine *m, uint32_t site)
{
    const ir_inst *in = inst_at_site(m->program, site);
    if (ir_is(in, IR_WRITES))
        return ir_is(in, IR_READS) ? "atomic" : "write";
    return ir_is(in, IR_ACCESS) ? "read" : "sample";
}

/* ---- Bounds and alignment ---- */

value_text show_elements(uint32_t count)
{
    value_text out;
    snprintf(out.text, sizeof out.text, "%u elements", count);
    return out;
}

value_text show_extent(const machine *m, const ir_inst *in, const interp_access *access)
{
    const rf_view_descriptor *view = access->view;
    value_text out;
    uint32_t stride = view && interp_operands(m, in).element ? interp_binding(m, in->src[0])->stride : 0;
    if (access->object)
        out = show_elements(access->object->size / access->size);
    else if (access->miss == MISS_STRIDE)
        snprintf(out.text, sizeof out.text, "elements of %u bytes", stride);
    else if (stride || view->kind == RF_KIND_TYPED_BUFFER)
        out = show_elements(stride ? view->size / stride : view->width);
    else if (view->kind == RF_KIND_RAW_BUFFER)
        snprintf(out.text, sizeof out.text, "%u bytes", view->size);
    else
        snprintf(out.text, sizeof out.text, "%ux%ux%u texels, %u layer(s) and %u mip(s)", view->width, view->height,
                 view->depth, view->layers, view->mips);
    return out;
}

void explain_bounds(const checker *c, rf_finding *finding, const spot_name *name, const char *advice,
                    const char *extent)
{
    explain(c, finding, name, advice, "%s of %s%s is out of bounds: it has %s", finding->side->action, name->resource,
            name->element, extent);
}

static void report_bounds(checker *c, const ir_inst *in, const interp_access *access, bool is_error, const char *advice)
{
    const machine *m = c->m;
    const party side = this_party(c, action_at(m, current_site(m)), access->lane);
    rf_finding *finding = report(c, RF_FINDING_OUT_OF_BOUNDS, is_error, side, (party){0});
    if (!finding)
        return;
    const spot_name name = name_access(m, c->dispatch, in, access);
    explain_bounds(c, finding, &name, advice, show_extent(m, in, access).text);
}

/* A read outside an array only gives an undefined value, while a write there spoils all groupshared memory (Direct3D
 * 11.3, 22.4.10 and 22.4.11). Through a root descriptor, even a read may fault. */
static void check_miss(checker *c, const ir_inst *in, const interp_access *access)
{
    const machine *m = c->m;
    const bool in_root = !access->object && c->dispatch->bindings[IR_ATTR(interp_inst(m, in->src[0]), index)].in_root;
    const bool fetches = access->written && in->type != RF_VOID && result_is_used(m, 0);
    origin read = {.kind = RF_FINDING_OUT_OF_BOUNDS};
    if (access->object || access->miss == MISS_STRIDE) {
        read.advice = access->object ? "Outside an array, the result is undefined."
                                     : "Past the end of a structure, the result is undefined.";
        if (access->written)
            report_bounds(c, in, access, true, read.advice);
        else
            doubt_access(c, in, access, read, 0);
    } else if (in_root) {
        report_bounds(c, in, access, true,
                      "What is bound in the root signature has no bounds: the result is undefined.");
    } else if (fetches) {
        read.advice = "The result of an atomic outside its view is undefined.";
        doubt_access(c, in, access, read, 0);
    } else {
        report_bounds(c, in, access, false,
                      access->written ? "Direct3D drops such a write." : "Direct3D gives zero for such a read.");
    }
}

/* 11.3 functional spec, 7.5: any data may come from between the declared end and that of the view. */
static void check_declared_size(checker *c, const ir_inst *in, const interp_access *access)
{
    const uint64_t offset = (uintptr_t)access->address - access->view->address;
    if (offset + access->size > c->declared_bytes)
        doubt_access(c, in, access, (origin){.kind = RF_FINDING_OUT_OF_BOUNDS, .size = c->declared_bytes}, 0);
}

static void check_alignment(checker *c, const ir_inst *in, const interp_access *access)
{
    uint32_t needed = in->op == RF_OP_buf_atomic ? access->size : RF_MIN(access->size, 4u);
    uint32_t offset = (uint32_t)interp_row(c->m, c->operands.offset)[access->lane];
    if (!(offset & (needed - 1)))
        return;
    party side = this_party(c, action_at(c->m, current_site(c->m)), access->lane);
    rf_finding *finding = report(c, RF_FINDING_MISALIGNED, true, side, (party){0});
    if (!finding)
        return;
    spot_name name = name_access(c->m, c->dispatch, in, access);
    explain(c, finding, &name,
            "A byte address counts bytes, not elements. GPUs differ in what they do with its low bits.",
            "%s of %s%s is not aligned to %u bytes", side.action, name.resource, name.element, needed);
}

/* ---- Resources ---- */

static rf_format typed_format(const ir_inst *in, const interp_access *access)
{
    return ir_is(in, IR_TEXTURE) || in->op == RF_OP_write_feedback ? (rf_format)access->view->format : (rf_format)0;
}

static void note_watched(const checker *c, const ir_inst *in, const interp_access *access, watch *w)
{
    const machine *m = c->m;
    if (access->written && w->address >= access->address && w->address < access->address + access->size)
        *w = (watch){w->address,
                     current_site(m),
                     thread_of(c, access->lane),
                     name_access(m, c->dispatch, in, access),
                     interp_operands(m, in).type,
                     typed_format(in, access),
                     access->size,
                     access->address};
}

static void note_store(const checker *c, const ir_inst *in, const interp_access *access, uint32_t index)
{
    const observed_memory *memory = &c->dispatch->memories[index];
    memory_effects *effects = &c->effects[index];
    const uint64_t offset = (uint64_t)(access->address - memory->bytes);
    for (uint64_t block = offset / BACKUP_BLOCK; block * BACKUP_BLOCK < offset + access->size; block++)
        if (!effects->copied[block])
            back_up_block(memory, effects, block);
    effects->atomics |= c->survey->sites[current_site(c->m)].atomics;
    effects->format = typed_format(in, access);
    effects->floats |= in->op != RF_OP_write_feedback && interp_type(c->m, in->src[in->n_src - 1]) == RF_F32;
}

/* Its position in the dispatch's memories. */
static uint32_t memory_of(checker *c, const ir_inst *in, const rf_view_descriptor *view)
{
    if (view != c->last_view) {
        c->last_view = view;
        c->last_slot = slot_of(c->m, c->dispatch, view, IR_ATTR(interp_inst(c->m, in->src[0]), index));
    }
    return c->last_slot->memory - 1;
}

static uint32_t granule_of(const checker *c, const observed_memory *memory, uint32_t access_size)
{
    return memory->format ? access_size : RF_MIN(c->survey->granule, memory->texel_alignment);
}

static void check_resource_access(checker *c, const ir_inst *in, const interp_access *access)
{
    const uint32_t index = memory_of(c, in, access->view);
    const observed_memory *memory = &c->dispatch->memories[index];
    if (!c->survey->written[index])
        return;
    if (access->written && c->effects)
        note_store(c, in, access, index);
    if (c->watches)
        note_watched(c, in, access, &c->watches[index]);
    else
        check_races(c, in, access, index, (uint64_t)(access->address - memory->bytes),
                    granule_of(c, memory, access->size));
}

bool check_texel(void *context, const machine *m, const ir_inst *in, const interp_access *access)
{
    checker *c = context;
    if (!has_lane(m->wave->helpers, access->lane) &&
        (in->op == RF_OP_tex_sample || result_is_used(m, access->component)))
        check_resource_access(c, in, access);
    return c->survey->written[memory_of(c, in, access->view)];
}

/* A node's kernel tests its own counts, and uses this buffer only to tell of a fault. */
static void check_node_fault(checker *c, const ir_inst *in, const interp_access *access)
{
    const machine *m = c->m;
    const rf_binding_info *binding = &m->module->bindings.at[IR_ATTR(interp_inst(m, in->src[0]), index)];
    if (binding->space != NODE_SPACE || binding->reg != NODE_FAULT)
        return;
    rf_finding *finding = report(c, RF_FINDING_NODE_OUTPUT, true, this_party(c, "records", access->lane), (party){0});
    if (!finding)
        return;
    const uint32_t code = (uint32_t)interp_row(m, interp_operands(m, in).values[0])[access->lane];
    explain(c, finding, NULL,
            "Direct3D leaves this undefined. Raise the maximum, or test the count or IsValid() first.",
            "in node '%.100s', %s", m->module->entries.at[0].info.name, node_fault_text(m->job, code));
}

void check_access(void *context, const machine *m, const ir_inst *in, const interp_access *access)
{
    checker *c = context;
    const interp_object *object = access->object;
    if (!access->written && !ir_is(in, IR_TEXTURE) && !result_is_used(m, access->component))
        return;
    if (!object && has_lane(m->wave->helpers, access->lane)) /* its inputs lie outside the primitive */
        return;
    if ((access->miss == MISS_BOUNDS || access->miss == MISS_STRIDE) && !has_lane(m->wave->helpers, access->lane))
        check_miss(c, in, access);
    if (in->op == RF_OP_write_feedback) { /* no operand is its offset or its value */
        if (access->address)
            check_resource_access(c, in, access);
        return;
    }
    if (access->view && !ir_is(in, IR_TEXTURE))
        check_alignment(c, in, access);
    if (!access->address)
        return;
    if (in->op == RF_OP_buf_atomic)
        check_node_fault(c, in, access);
    if (c->declared_bytes && in->op == RF_OP_buf_load)
        check_declared_size(c, in, access);
    if (access->view && access->written && c->stores_doubts)
        doubts_store(c, in, access);
    if (access->view)
        check_resource_access(c, in, access);
    if (!object || !c->byte_doubts.at[object->number])
        return;
    if (!object->lane_stride && !c->watches)
        check_races(c, in, access, c->dispatch->memory_count + object->number,
                    (uint64_t)(access->address - object->bytes), c->survey->granule);
    doubts_access(c, in, access);
}

/* For these, all that is left of check_access is the search for races. */
bool check_loads(void *context, const machine *m, const ir_inst *in, const interp_accesses *all)
{
    checker *c = context;
    const interp_object *object = all->object;
    if (object) {
        if (!c->byte_doubts.at[object->number])
            return true;
        if (doubts_in_loads(c, all))
            return false;
        if (!object->lane_stride && !c->watches)
            check_races_of_loads(c, in, all, c->dispatch->memory_count + object->number, object->bytes,
                                 c->survey->granule);
        return true;
    }
    if (in->op == RF_OP_buf_load && c->declared_bytes && all->end > c->declared_bytes)
        return false;
    const uint32_t index = memory_of(c, in, all->view);
    const observed_memory *memory = &c->dispatch->memories[index];
    if (!c->survey->written[index] || c->watches)
        return true;
    if (m->active & m->wave->helpers)
        return false;
    check_races_of_loads(c, in, all, index, memory->bytes, granule_of(c, memory, all->size));
    return true;
}
