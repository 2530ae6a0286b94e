/* texel_quad where a run of lanes walks along one row of the texture, as in a pass that filters or scales a picture.
 * Down to half the size, the run's texels lie in a window of twice its length. Loading that and permuting it is
 * quicker and shorter than loading lane by lane. */
#include "targets/cpu/emit/memory/footprints.h"

enum { DEPTH = 6, SHORTEST_RUN = 8 };

/* For how many lanes the terms of a sum that stand for its row stay the same. The column is the term that has no factor
 * but constants. The recursion is bounded by DEPTH. */
static uint32_t run_of_row(const cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    const cpu_shape *shape = &e->shapes.values[value];
    if (shape->run > 1)
        return shape->run;
    if (!depth)
        return 1;
    if (in->op == RF_OP_iadd)
        return RF_MIN(run_of_row(e, in->src[0], depth - 1), run_of_row(e, in->src[1], depth - 1));
    if (in->op != RF_OP_imul && in->op != RF_OP_ishl)
        return e->width;
    return e->fn->insts[in->src[1]].op == RF_OP_constant ? run_of_row(e, in->src[0], depth - 1) : 1;
}

uint32_t cpu_quad_run(const cpu_emitter *e, const cpu_quad *q)
{
    const cpu_shapes *shapes = &e->shapes;
    const uint32_t lanes = e->plan->arch->lanes;
    /* Larger texels gained nothing, and nor did AVX2, which cannot permute two registers at once. */
    if (q->texel_bytes != 4 || lanes != 16 || e->width < lanes || !cpu_quad_has_one_texture(e, q))
        return 0;
    if (!shapes->values[q->src[QUAD_OFFSET]].nearby || !cpu_is_uniform(shapes, q->src[QUAD_DOWN]))
        return 0;
    const uint32_t run = run_of_row(e, q->src[QUAD_OFFSET], DEPTH);
    return run < SHORTEST_RUN ? 0 : RF_MIN(run, lanes);
}

typedef struct windows {
    LLVMValueRef starts[CPU_MAX_WIDTH / SHORTEST_RUN]; /* as offsets in the first row */
    LLVMValueRef places;                               /* of each lane's pair in its window, in bytes */
    LLVMValueRef fit;
} windows;

/* A window ends with the texels of its run's first or last lane, and all memory before those can be read. */
static windows find_windows(cpu_emitter *e, const cpu_quad *q, uint32_t run)
{
    const llvm_unit *u = e->u;
    const uint32_t last_place = 2 * q->texel_bytes * (run - 1);
    LLVMValueRef offsets = cpu_get_vector(e, q->src[QUAD_OFFSET]), down = cpu_get(e, q->src[QUAD_DOWN]);
    LLVMValueRef parts[CPU_MAX_WIDTH / SHORTEST_RUN], signs = llvm_i32(u, 0);
    windows w;
    for (uint32_t r = 0; r < e->width / run; r++) {
        LLVMValueRef ends[2];
        for (uint32_t i = 0; i < 2; i++)
            ends[i] = llvm.BuildExtractElement(u->builder, offsets, llvm_i32(u, r * run + i * (run - 1)), "");
        LLVMValueRef farther = llvm_alu(u, RF_OP_umax, RF_I32, RF_I32, false, ends);
        w.starts[r] = llvm_binary(u, LLVMSub, farther, llvm_i32(u, last_place));
        signs = llvm_binary(u, LLVMOr, signs, w.starts[r]);
        signs = llvm_binary(u, LLVMOr, signs, llvm_binary(u, LLVMAdd, w.starts[r], down));
        parts[r] = cpu_splat(e, w.starts[r], run);
    }
    w.places = llvm_binary(u, LLVMSub, offsets, cpu_concat(e, parts, e->width / run));
    LLVMValueRef inside = llvm_compare(u, LLVMIntULE, w.places, llvm_int(u, llvm.TypeOf(offsets), last_place));
    w.fit = cpu_mask_and(e, llvm_compare(u, LLVMIntSGE, signs, llvm_i32(u, 0)), cpu_all(e, cpu_to_mask(e, inside)));
    return w;
}

/* The windows of one register's runs make one table for each row. */
static void permute_windows(cpu_emitter *e, const cpu_quad *q, uint32_t run, const windows *w, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    const uint32_t lanes = e->plan->arch->lanes, runs = lanes / run, words = run * q->row_words;
    LLVMValueRef rows[2] = {llvm_cast(u, LLVMIntToPtr, cpu_get(e, q->src[QUAD_BASE]), u->pointer)};
    rows[1] = llvm_offset(u, rows[0], cpu_get(e, q->src[QUAD_DOWN]));
    LLVMValueRef indices = llvm_binary(u, LLVMLShr, w->places, llvm_int(u, llvm.TypeOf(w->places), 2));
    LLVMValueRef own = llvm_binary(u, LLVMSub, cpu_ramp(e, lanes, q->row_words), cpu_ramp(e, run, q->row_words));
    indices = llvm_binary(u, LLVMAdd, indices, own);
    for (uint32_t k = 0; k < q->count; k++) {
        LLVMValueRef word = llvm_binary(u, LLVMAdd, indices, llvm_int(u, llvm.TypeOf(indices), k % q->row_words));
        LLVMValueRef registers[CPU_MAX_WIDTH / SHORTEST_RUN];
        for (uint32_t r = 0; r < e->width / lanes; r++) {
            LLVMValueRef parts[2];
            for (uint32_t i = 0; i < runs; i++) {
                LLVMValueRef start = llvm_offset(u, rows[k / q->row_words], w->starts[r * runs + i]);
                parts[i] = llvm_read(u, llvm.VectorType(u->types[RF_I32], words), start, 1);
            }
            registers[r] = cpu_permute(e, cpu_concat(e, parts, runs), cpu_slice(e, word, r * lanes, 1, lanes));
        }
        values[k] = cpu_concat(e, registers, e->width / lanes);
    }
}

/* The short code for anything else: a gather for each row, or where its texels may lie apart, for each texel. */
static void load_apart(cpu_emitter *e, const cpu_quad *q, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    uint64_t right;
    const bool in_pairs = ir_get_constant(e->fn, q->src[QUAD_RIGHT], &right) && right == q->texel_bytes;
    const uint32_t words = in_pairs ? 2 : 1;
    cpu_scatter s = {.type = in_pairs ? RF_I64 : RF_I32, .count = 1};
    s.base = llvm_cast(u, LLVMIntToPtr, cpu_get(e, q->src[QUAD_BASE]), u->pointer);
    s.mask = cpu_quad_lanes(e, q);
    for (uint32_t k = 0; k < q->count; k += words) {
        s.offsets = cpu_get_vector(e, q->src[QUAD_OFFSET]);
        if (k % q->row_words)
            s.offsets = llvm_binary(u, LLVMAdd, s.offsets, cpu_get_vector(e, q->src[QUAD_RIGHT]));
        if (k / q->row_words)
            s.offsets = llvm_binary(u, LLVMAdd, s.offsets, cpu_get_vector(e, q->src[QUAD_DOWN]));
        LLVMValueRef texels;
        cpu_scattered_load(e, &s, &texels, true);
        texels = llvm_cast(u, LLVMBitCast, texels, llvm.VectorType(u->types[RF_I32], words * e->width));
        for (uint32_t i = 0; i < words; i++)
            values[k + i] = cpu_slice(e, texels, i, words, e->width);
    }
}

/* Runs that do not fit mostly shrink the picture further, and then they wait for memory. This fetches all of a later
 * wave's texels down to a quarter of the size. */
static void fetch_ahead(cpu_emitter *e, const cpu_quad *q, uint32_t run, const windows *w)
{
    const llvm_unit *u = e->u;
    const uint32_t spread = 4 * q->texel_bytes;
    LLVMValueRef row = llvm_cast(u, LLVMIntToPtr, cpu_get(e, q->src[QUAD_BASE]), u->pointer);
    for (uint32_t i = 0; i < q->rows; i++) {
        for (uint32_t lane = 0; lane < e->width; lane += CPU_LINE_BYTES / spread) {
            LLVMValueRef start = llvm_offset(u, row, w->starts[lane / run]);
            cpu_prefetch_texels(e, llvm_offset(u, start, llvm_i32(u, lane % run * spread)), spread);
        }
        row = llvm_offset(u, row, cpu_get(e, q->src[QUAD_DOWN]));
    }
}

void cpu_quad_by_runs(cpu_emitter *e, const cpu_quad *q, uint32_t run, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    LLVMValueRef others[CPU_MAX_WORDS];
    cpu_anchor_values(e);
    const windows w = find_windows(e, q, run);
    LLVMBasicBlockRef otherwise = cpu_begin_if(e, cpu_mask_and(e, w.fit, cpu_quad_is_direct(e, q)), true);
    permute_windows(e, q, run, &w, values);
    LLVMBasicBlockRef ways[2] = {llvm.GetInsertBlock(u->builder)}, done = llvm_block(u);
    cpu_end_way(e, done, otherwise);
    if (cpu_is_first_to_fetch(e, q->src[QUAD_BASE]))
        fetch_ahead(e, q, run, &w);
    load_apart(e, q, others);
    ways[1] = llvm.GetInsertBlock(u->builder);
    cpu_end_way(e, done, done);
    for (uint32_t k = 0; k < q->count; k++)
        values[k] = cpu_either(e, values[k], others[k], ways);
}
