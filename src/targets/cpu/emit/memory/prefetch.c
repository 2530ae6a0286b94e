/* Fetching ahead for strided accesses, and for texels. Groups take their turns along x, and each touches several rows
 * of memory in short bursts, which the processor's own prefetcher follows badly. So a load fetches what it will need in
 * a later group. */
#include "targets/cpu/emit/memory/access.h"

enum {
    DEPTH = 8,
    /* In bytes: far enough for memory to answer, and near enough for the first-level cache to hold it. */
    ROW_AHEAD = 2048,
    TILE_AHEAD = 256, /* where a wave has several rows */
    FARTHEST = 1 << 15,
    TEXELS_AHEAD = 32,
};

static bool is_sum_or_product(const ir_inst *in)
{
    return in->op == RF_OP_iadd || in->op == RF_OP_imul || in->op == RF_OP_ishl;
}

/* Stands for the row that an offset is in: its terms that are the same along a run, but for constants. The recursion is
 * bounded by DEPTH. */
static uint32_t row_of(const cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    if (!e->shapes.values[value].stride)
        return in->op == RF_OP_constant ? 0 : value;
    if (!depth || !is_sum_or_product(in))
        return 0;
    return row_of(e, in->src[0], depth - 1) + row_of(e, in->src[1], depth - 1);
}

/* How much a value grows from one group to the next, as far as constant factors show. The recursion is bounded by
 * DEPTH. */
static uint32_t growth_of(const cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    uint64_t c;
    if (in->op == RF_OP_sysval)
        return IR_ATTR(in, sysval) == RF_SV_group_id && !IR_ATTR(in, component);
    if (!depth)
        return 0;
    if (in->op == RF_OP_iadd || in->op == RF_OP_ior)
        return growth_of(e, in->src[0], depth - 1) + growth_of(e, in->src[1], depth - 1);
    if (!is_sum_or_product(in) || !ir_get_constant(e->fn, in->src[1], &c))
        return 0;
    return growth_of(e, in->src[0], depth - 1) * (in->op == RF_OP_imul ? (uint32_t)c : 1u << c % 32);
}

static void fetch(const cpu_emitter *e, LLVMValueRef pointer, uint32_t ahead)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef type = u->pointer;
    LLVMValueRef line = llvm_offset(u, pointer, llvm_i32(u, ahead));
    LLVMValueRef args[] = {line, llvm_i32(u, 0), llvm_i32(u, 3), llvm_i32(u, 1)}; /* to read, to keep, data */
    llvm_intrinsic(u, "llvm.prefetch", &type, 1, args, 4);
}

void cpu_prefetch(cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts)
{
    const llvm_unit *u = e->u;
    if (a->is_variable)
        return;
    const uint64_t row = (uint64_t)a->ir.base << 32 | row_of(e, a->ir.offset, DEPTH);
    uint32_t *fetched = rf_map_slot(u->job, &e->prefetched, row);
    if (*fetched)
        return;
    *fetched = true;
    const uint32_t runs = e->width / a->shape.run, growth = growth_of(e, a->ir.offset, DEPTH);
    /* The processor does better by itself where one group goes on just where the last one ended. */
    if (runs == 1 && growth == e->waves * e->width * a->shape.stride)
        return;
    uint32_t ahead = runs == 1 ? ROW_AHEAD : TILE_AHEAD;
    if (growth && growth <= FARTHEST)
        ahead = (ahead + growth - 1) / growth * growth;
    for (uint32_t r = 0; r < runs; r++)
        for (uint32_t at = 0; at < a->shape.run * a->shape.stride; at += CPU_LINE_BYTES)
            fetch(e, starts[r], ahead + at);
}

bool cpu_is_first_to_fetch(cpu_emitter *e, rf_val base)
{
    uint32_t *fetched = rf_map_slot(e->u->job, &e->prefetched, (uint64_t)base << 32 | UINT32_MAX);
    return !(*fetched)++;
}

/* One in half a line, so that none is missed at half the size. Texels under 8 bytes gain nothing. */
bool cpu_fetches_for_lane(uint32_t lane, uint32_t bytes)
{
    return bytes >= 8 && lane * bytes % (CPU_LINE_BYTES / 2) < bytes;
}

void cpu_prefetch_texels(const cpu_emitter *e, LLVMValueRef pointer, uint32_t bytes)
{
    fetch(e, pointer, TEXELS_AHEAD * bytes);
}

void cpu_prefetch_scattered(cpu_emitter *e, const cpu_access *a)
{
    const uint32_t bytes = a->size * a->ir.count;
    if (a->is_variable || !a->shape.nearby || bytes > 16 || !cpu_is_uniform(&e->shapes, a->ir.base))
        return;
    for (uint32_t lane = 0, is_first = cpu_is_first_to_fetch(e, a->ir.base); is_first && lane < e->width; lane++)
        if (cpu_fetches_for_lane(lane, bytes))
            cpu_prefetch_texels(e, cpu_lane_address(e, a, lane), bytes);
}
