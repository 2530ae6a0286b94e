/* An array of resources that a root signature binds in pieces: through root descriptors, root constants, static
 * samplers, or ranges that are not neighbours in one table. Each piece becomes a binding of its own, and each use of
 * the array picks one by its index. An element that no piece holds reads as zero and is not written. */
#include "targets/spirv/writer.h"

#include "ir/builder.h"
#include "spec/root.h"

#include <stdlib.h>

typedef struct piece {
    uint32_t first; /* of the array's elements */
    uint32_t count; /* may be RF_UNBOUNDED */
    const rf_root_parameter *table;
    uint32_t offset;  /* in that table */
    uint32_t binding; /* once the array is split */
} piece;

typedef RF_ARRAY(piece) piece_list;

/* Adds what the array has of the registers. */
static void add_piece(rf_job *job, piece_list *pieces, const rf_binding_info *array, const rf_root_range *registers,
                      const rf_root_parameter *table)
{
    const uint64_t endless = UINT64_MAX;
    uint64_t array_end = array->count == RF_UNBOUNDED ? endless : (uint64_t)array->reg + array->count;
    uint64_t range_end = registers->count == RF_UNBOUNDED ? endless : (uint64_t)registers->reg + registers->count;
    uint32_t start = RF_MAX(array->reg, registers->reg);
    uint64_t end = RF_MIN(array_end, range_end);
    if (registers->reg_class != array->reg_class || registers->space != array->space || start >= end)
        return;
    piece found = {.first = start - array->reg,
                   .count = end == endless ? RF_UNBOUNDED : (uint32_t)(end - start),
                   .table = table,
                   .offset = registers->offset + (start - registers->reg)};
    RF_PUSH(job, pieces, found);
}

static void add_pieces(spirv_writer *w, piece_list *pieces, const rf_binding_info *array, const rf_root_signature *root)
{
    const bool has_address = rf_kind_describe(array->kind)->is_untyped || array->kind == RF_KIND_ACCELERATION_STRUCTURE;
    root_walk walk = {root, w->stage};
    while (root_next(&walk)) {
        const rf_root_parameter *parameter = walk.first.parameter;
        if (parameter && parameter->kind == RF_ROOT_TABLE)
            add_piece(w->job, pieces, array, &walk.registers, parameter);
        else if (has_address || walk.first.static_sampler)
            add_piece(w->job, pieces, array, &walk.registers, NULL);
    }
}

static int compare_pieces(const void *left, const void *right)
{
    const piece *a = left;
    const piece *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return (a->count > b->count) - (a->count < b->count);
}

static bool is_continued_by(const piece *p, const piece *next)
{
    return p->table && p->table == next->table && next->first - p->first == p->count &&
           next->offset - p->offset == p->count;
}

/* In the order of their elements. */
static piece_list find_pieces(spirv_writer *w, const rf_binding_info *array)
{
    piece_list pieces = {0};
    if (w->desc->local_root_signature && stage_is_of_rays(w->stage))
        add_pieces(w, &pieces, array, w->desc->local_root_signature);
    if (w->desc->root_signature)
        add_pieces(w, &pieces, array, w->desc->root_signature);
    if (!pieces.count)
        return pieces;
    qsort(pieces.at, pieces.count, sizeof *pieces.at, compare_pieces);
    piece *last = pieces.at;
    for (const piece *next = last + 1; next < pieces.at + pieces.count; next++) {
        if (is_continued_by(last, next))
            last->count = (uint32_t)RF_MIN((uint64_t)last->count + next->count, (uint64_t)RF_UNBOUNDED);
        else
            *++last = *next;
    }
    pieces.count = (uint32_t)(last - pieces.at) + 1;
    return pieces;
}

bool spirv_is_in_pieces(spirv_writer *w, const rf_binding_info *array)
{
    if (array->count == 1 || array->in_heap)
        return false;
    piece_list pieces = find_pieces(w, array);
    return pieces.count && !pieces.at[0].first && (pieces.count > 1 || !pieces.at[0].table);
}

/* ---- Splitting ---- */

/* NULL unless the old value is a handle into an array that is in pieces. */
static const piece_list *pieces_of(const ir_rewrite *r, rf_val value)
{
    const ir_inst *in = &r->old->insts[value];
    if (in->op != RF_OP_handle)
        return NULL;
    const piece_list *pieces = (const piece_list *)r->context + IR_ATTR(in, index);
    return pieces->count ? pieces : NULL;
}

/* Builds the op for each choice of pieces for its operands from `operand` on, and leaves `done` with its results. */
// NOLINTNEXTLINE(misc-no-recursion): an op has at most two handles
static void build_choices(ir_rewrite *r, const ir_inst *in, rf_val *src, uint32_t operand, rf_label done)
{
    rf_builder *b = r->b;
    while (operand < in->n_src && !pieces_of(r, in->src[operand]))
        operand++;
    if (operand == in->n_src) {
        uint32_t count = ir_result_count(r->old, r->at);
        rf_val *results = RF_NEW(r->module->job, rf_val, count);
        rf_val first = ir_build_like(b, in, src);
        for (uint32_t k = 0; k < count; k++)
            results[k] = first + k;
        rf_break(b, done, results, count);
        return;
    }
    const ir_inst *handle = &r->old->insts[in->src[operand]];
    const piece_list *pieces = pieces_of(r, in->src[operand]);
    rf_val element = r->map[handle->src[0]];
    for (const piece *p = pieces->at; p < pieces->at + pieces->count; p++) {
        rf_val within = rf_isub(b, element, rf_u32(b, p->first));
        uint32_t count = RF_MIN(p->count, UINT32_MAX - p->first);
        rf_if(b, rf_ult(b, within, rf_u32(b, count)));
        src[operand] = rf_handle(b, within, RF_WITH(.index = p->binding, .access = IR_ATTR(handle, access)));
        build_choices(r, in, src, operand + 1, done);
        rf_end(b, NULL);
    }
}

static bool choose_piece(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    bool uses_pieces = false;
    for (uint32_t i = 0; i < in->n_src; i++)
        uses_pieces |= pieces_of(r, in->src[i]) != NULL;
    if (!uses_pieces)
        return false;
    uint32_t count = ir_result_count(r->old, r->at);
    for (uint32_t k = 0; k < count; k++)
        out[k] = rf_imm(r->b, (rf_type)in[k].type, 0);
    rf_label done = rf_block(r->b);
    build_choices(r, in, rf_memdup(r->module->job, src, in->n_src * sizeof *src), 0, done);
    rf_break(r->b, done, out, count);
    rf_end(r->b, out);
    return true;
}

const ir_module *spirv_split_arrays(spirv_writer *w)
{
    const uint32_t count = w->module->bindings.count;
    ir_module *module = ir_module_copy(w->job, w->module);
    piece_list *pieces = RF_NEW(w->job, piece_list, count);
    for (uint32_t i = 0; i < count; i++)
        RF_PUSH(w->job, &w->origins, i);
    for (uint32_t i = 0; i < count; i++) {
        if (!w->bindings[i] || !w->bindings[i]->in_pieces)
            continue;
        pieces[i] = find_pieces(w, &module->bindings.at[i]);
        for (uint32_t k = 0; k < pieces[i].count; k++) {
            rf_binding_info part = module->bindings.at[i];
            part.reg += pieces[i].at[k].first;
            part.count = pieces[i].at[k].count;
            pieces[i].at[k].binding = module->bindings.count;
            RF_PUSH(w->job, &module->bindings, part);
            RF_PUSH(w->job, &w->origins, i);
        }
    }
    ir_rewrite_module(module, choose_piece, pieces);
    return module;
}
