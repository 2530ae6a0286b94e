/* The sampler's own loads, which do without gather instructions. For texel_quad, a lane loads the two texels of a row
 * at once. Where the two are not neighbours, as at the seam of a texture that wraps, the wave first makes copies in
 * which they are. */
#include "targets/cpu/emit/memory/footprints.h"

/* x86 builds a vector from cells of 16 bytes. The largest pair has two. */
enum { CELL_BYTES = 16, MOST_CELLS = 2, COPY_BYTES = MOST_CELLS * CELL_BYTES };

/* Where the pairs are. `down` is a scalar or a vector. */
typedef struct places {
    LLVMValueRef base, offsets, down;
} places;

typedef struct lane_loader {
    const cpu_quad *q;
    bool double_cells; /* a pair of 32 bytes is one load */
    bool prefetches;
    LLVMValueRef bases[2], offsets[2]; /* of each row */
} lane_loader;

LLVMValueRef cpu_quad_lanes(cpu_emitter *e, const cpu_quad *q)
{
    return cpu_mask_and(e, cpu_quad_has_one_texture(e, q) ? NULL : e->mask, cpu_get_vector(e, q->src[QUAD_ENABLE]));
}

static LLVMValueRef lefts_of(cpu_emitter *e, const cpu_quad *q)
{
    LLVMValueRef bases = cpu_get_vector(e, q->src[QUAD_BASE]), offsets = cpu_get_vector(e, q->src[QUAD_OFFSET]);
    return llvm_binary(e->u, LLVMAdd, bases, llvm_cast(e->u, LLVMZExt, offsets, llvm.TypeOf(bases)));
}

/* The loop is scalar, so it costs the code around it no vector registers. */
static places copy_texels(cpu_emitter *e, const cpu_quad *q)
{
    const llvm_unit *u = e->u;
    LLVMValueRef live = cpu_to_bools(e, cpu_quad_lanes(e, q));
    LLVMValueRef zeros = cpu_splat(e, llvm_cast(u, LLVMPtrToInt, e->zeros, u->types[RF_I64]), e->width);
    LLVMValueRef lefts = cpu_spill(e, CPU_SPILL_BASES, llvm_select(u, live, lefts_of(e, q), zeros));
    LLVMValueRef copies = cpu_spill(e, CPU_SPILL_VALUES, NULL), steps[2];
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef step = cpu_get_vector(e, q->src[QUAD_RIGHT + i]);
        steps[i] = cpu_spill(e, i ? CPU_SPILL_EXPECTED : CPU_SPILL_OFFSETS,
                             llvm_select(u, live, step, llvm.ConstNull(llvm.TypeOf(step))));
    }
    const cpu_count loop = cpu_begin_count(e, llvm_i32(u, 0));
    LLVMValueRef left = llvm_read(u, u->pointer, cpu_element_at(e, lefts, loop.i, 8), 8);
    for (unsigned i = 0; i < 2; i++)
        steps[i] = llvm_read(u, u->types[RF_I32], cpu_element_at(e, steps[i], loop.i, 4), 4);
    LLVMValueRef own = cpu_element_at(e, copies, loop.i, 2 * COPY_BYTES);
    LLVMTypeRef texel = llvm.VectorType(u->types[RF_I8], q->texel_bytes);
    for (uint32_t tap = 0; tap < 2 * q->rows; tap++) {
        LLVMValueRef from = tap / 2 ? llvm_offset(u, left, steps[1]) : left;
        LLVMValueRef value = llvm_read(u, texel, tap % 2 ? llvm_offset(u, from, steps[0]) : from, 1);
        llvm_write(u, value, llvm_offset(u, own, llvm_i32(u, tap / 2 * COPY_BYTES + tap % 2 * q->texel_bytes)), 1);
    }
    cpu_end_count(e, loop, 1, llvm_i32(u, e->width));
    const bool one_down = cpu_is_uniform(&e->shapes, q->src[QUAD_DOWN]);
    LLVMValueRef down = llvm_int(u, one_down ? u->types[RF_I32] : cpu_vector_type(e, RF_I32), COPY_BYTES);
    return (places){copies, cpu_ramp(e, e->width, 2 * COPY_BYTES), down};
}

bool cpu_quad_has_one_texture(const cpu_emitter *e, const cpu_quad *q)
{
    return cpu_is_uniform(&e->shapes, q->src[QUAD_BASE]) && cpu_is_uniform(&e->shapes, q->src[QUAD_ENABLE]);
}

LLVMValueRef cpu_quad_is_direct(cpu_emitter *e, const cpu_quad *q)
{
    const llvm_unit *u = e->u;
    LLVMValueRef right = cpu_get(e, q->src[QUAD_RIGHT]);
    LLVMValueRef beside = llvm_compare(u, LLVMIntEQ, right, llvm_int(u, llvm.TypeOf(right), q->texel_bytes));
    if (llvm_lanes(llvm.TypeOf(beside)))
        beside = cpu_all(e, cpu_to_mask(e, beside));
    return llvm_binary(u, LLVMAnd, beside, cpu_get(e, q->src[QUAD_ENABLE]));
}

static places find_pairs(cpu_emitter *e, const cpu_quad *q)
{
    const llvm_unit *u = e->u;
    if (!cpu_quad_has_one_texture(e, q))
        return copy_texels(e, q);
    places direct = {.base = llvm_cast(u, LLVMIntToPtr, cpu_get(e, q->src[QUAD_BASE]), u->pointer)};
    direct.offsets = cpu_get_vector(e, q->src[QUAD_OFFSET]);
    direct.down = cpu_get(e, q->src[QUAD_DOWN]);
    LLVMValueRef test = cpu_quad_is_direct(e, q);
    if (test == llvm_constant(u, RF_BOOL, 1))
        return direct;
    cpu_anchor_values(e);
    LLVMBasicBlockRef ways[] = {llvm.GetInsertBlock(u->builder), llvm_block(u)}, done = llvm_block(u);
    cpu_branch_likely(e, test, done, ways[1]);
    llvm_enter(u, ways[1]);
    const places copied = copy_texels(e, q);
    ways[1] = llvm.GetInsertBlock(u->builder);
    cpu_end_way(e, done, done);
    direct.base = cpu_either(e, direct.base, copied.base, ways);
    direct.offsets = cpu_either(e, direct.offsets, copied.offsets, ways);
    direct.down = cpu_either(e, direct.down, copied.down, ways);
    return direct;
}

/* Lanes leave a register two at a time, as a double that LLVM cannot look into. On Zen 4 that takes 7 cycles for 16
 * lanes, and reading them back from memory 20. */
static LLVMValueRef lane_of(const cpu_emitter *e, LLVMValueRef words, uint32_t lane)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef real = u->types[RF_F64], whole = u->types[RF_I64];
    LLVMValueRef pairs = llvm_cast(u, LLVMBitCast, words, llvm.VectorType(real, e->width / 2));
    LLVMValueRef pair = llvm.BuildExtractElement(u->builder, pairs, llvm_i32(u, lane / 2), "");
    pair = llvm_cast(u, LLVMBitCast, llvm_intrinsic(u, "llvm.arithmetic.fence", &real, 1, &pair, 1), whole);
    return lane % 2 ? llvm_binary(u, LLVMLShr, pair, llvm_int(u, whole, 32))
                    : llvm_binary(u, LLVMAnd, pair, llvm_int(u, whole, UINT32_MAX));
}

static void find_lane(const cpu_emitter *e, const lane_loader *l, uint32_t lane, LLVMValueRef pointers[2])
{
    LLVMValueRef offset = NULL;
    for (uint32_t row = 0; row < l->q->rows; row++) {
        if (!row || l->offsets[row] != l->offsets[0])
            offset = lane_of(e, l->offsets[row], lane);
        pointers[row] = llvm_offset(e->u, l->bases[row], offset);
        if (l->prefetches && cpu_fetches_for_lane(lane, l->q->texel_bytes))
            cpu_prefetch_texels(e, pointers[row], l->q->texel_bytes);
    }
}

/* Puts one lane's pair, or a part of it, into a cell. Two words come as a double, which x86 loads straight into either
 * half of a register. */
static LLVMValueRef fill_cell(const cpu_emitter *e, const lane_loader *l, LLVMValueRef cell, uint32_t slot,
                              LLVMValueRef from)
{
    const cpu_quad *q = l->q;
    const llvm_unit *u = e->u;
    if (q->row_words >= 4)
        return llvm_read(u, llvm.VectorType(u->types[RF_F32], l->double_cells ? 8 : 4), from, 1);
    const rf_type piece = q->texel_bytes == 1 ? RF_I16 : q->texel_bytes == 2 ? RF_I32 : RF_F64;
    if (!cell)
        cell = llvm.ConstNull(llvm.VectorType(u->types[piece], CELL_BYTES / ir_bytes(piece)));
    LLVMValueRef index = llvm_i32(u, piece == RF_I16 ? 2 * slot : slot);
    return llvm.BuildInsertElement(u->builder, cell, llvm_read(u, u->types[piece], from, 1), index, "");
}

/* The last 16 bytes of a pair may overlap the first. */
static uint32_t first_word(const cpu_quad *q, uint32_t part)
{
    return part ? q->row_words - 4 : 0;
}

static LLVMValueRef join_cells(const cpu_emitter *e, LLVMValueRef *cells, uint32_t words)
{
    LLVMValueRef whole = cpu_concat(e, cells, e->width / 4);
    return cpu_opaque(e, llvm_cast(e->u, LLVMBitCast, whole, llvm.VectorType(e->u->types[RF_F32], words)));
}

static void split_double_cells(const cpu_emitter *e, LLVMValueRef *cells, uint32_t which, LLVMValueRef parts[][4])
{
    LLVMValueRef both = join_cells(e, cells, 2 * e->width);
    for (uint32_t part = 0; part < 2; part++) {
        uint32_t indices[CPU_MAX_WIDTH];
        for (uint32_t i = 0; i < e->width; i++)
            indices[i] = i / 4 * 8 + 4 * part + i % 4;
        parts[part][which] = cpu_opaque(e, cpu_shuffle(e, both, NULL, indices, e->width));
    }
}

/* Vector `which` of each row and part. Its cell c has lanes from 4c on, so no word has to leave its cell later. */
static void load_vectors(const cpu_emitter *e, const lane_loader *l, uint32_t which,
                         LLVMValueRef vectors[2][MOST_CELLS][4])
{
    const cpu_quad *q = l->q;
    const llvm_unit *u = e->u;
    const uint32_t slots = 4 / RF_MIN(q->row_words, 4u), parts = l->double_cells ? 1 : (q->row_words + 3) / 4;
    LLVMValueRef cells[2][MOST_CELLS][CPU_MAX_WIDTH / 4] = {0};
    for (uint32_t i = 0; i < e->width / 4 * slots; i++) {
        const uint32_t cell = i / slots, slot = i % slots, lane = 4 * cell + which * slots + slot;
        LLVMValueRef pointers[2];
        find_lane(e, l, lane, pointers);
        for (uint32_t k = 0; k < q->rows * parts; k++) {
            LLVMValueRef from = llvm_offset(u, pointers[k / parts], llvm_i32(u, 4 * first_word(q, k % parts)));
            LLVMValueRef *filled = &cells[k / parts][k % parts][cell];
            *filled = fill_cell(e, l, *filled, slot, from);
        }
    }
    for (uint32_t k = 0; k < q->rows * parts; k++) {
        if (l->double_cells)
            split_double_cells(e, cells[k][0], which, vectors[k]);
        else
            vectors[k / parts][k % parts][which] = join_cells(e, cells[k / parts][k % parts], e->width);
    }
}

/* From vectors that hold lanes to vectors that hold words. */
static void sort_words(const cpu_emitter *e, uint32_t count, LLVMValueRef vectors[4])
{
    if (count == 4)
        cpu_transpose(e, vectors);
    if (count != 2)
        return;
    LLVMValueRef halves[2] = {vectors[0], vectors[1]};
    for (uint32_t word = 0; word < 2; word++) {
        uint32_t indices[CPU_MAX_WIDTH];
        for (uint32_t lane = 0; lane < e->width; lane++)
            indices[lane] = (lane >> 1 & 1) * e->width + (lane & ~3u) + 2 * (lane & 1) + word;
        vectors[word] = cpu_shuffle(e, halves[0], halves[1], indices, e->width);
    }
}

static lane_loader begin_lanes(cpu_emitter *e, const cpu_quad *q)
{
    const places found = find_pairs(e, q);
    lane_loader l = {.q = q, .bases = {found.base, found.base}, .offsets = {found.offsets, found.offsets}};
    l.double_cells = q->row_words == 8 && e->plan->arch->lanes == 16;
    const bool one_down = !llvm_lanes(llvm.TypeOf(found.down));
    if (one_down)
        l.bases[1] = llvm_offset(e->u, found.base, found.down);
    else
        l.offsets[1] = llvm_binary(e->u, LLVMAdd, found.offsets, found.down);
    /* The samples of one mip are mostly close to each other. */
    l.prefetches = !one_down || cpu_is_first_to_fetch(e, q->src[QUAD_BASE]);
    return l;
}

static void load_lane_by_lane(cpu_emitter *e, const cpu_quad *q, LLVMValueRef *values)
{
    const lane_loader l = begin_lanes(e, q);
    const uint32_t words = RF_MIN(q->row_words, 4u);
    LLVMValueRef vectors[2][MOST_CELLS][4] = {0};
    for (uint32_t which = 0; which < words; which++)
        load_vectors(e, &l, which, vectors);
    for (uint32_t k = 0; k < q->count; k++) {
        const uint32_t word = k % q->row_words, part = word / 4;
        LLVMValueRef *sorted = vectors[k / q->row_words][part];
        if (word % 4 == 0)
            sort_words(e, words, sorted);
        values[k] = llvm_cast(e->u, LLVMBitCast, sorted[word - first_word(q, part)], cpu_vector_type(e, RF_I32));
    }
}

void cpu_emit_texel_quad(cpu_emitter *e, const ir_inst *in)
{
    cpu_quad q = {.src = in->src, .texel_bytes = IR_ATTR(in, index), .count = IR_ATTR(in, count)};
    q.row_words = (q.texel_bytes + 1) / 2;
    q.rows = q.count > q.row_words ? 2 : 1;
    LLVMValueRef values[CPU_MAX_WORDS];
    const uint32_t run = cpu_quad_run(e, &q);
    if (run)
        cpu_quad_by_runs(e, &q, run, values);
    else
        load_lane_by_lane(e, &q, values);
    for (uint32_t k = 0; k < q.count; k++) {
        if (cpu_is_uniform(&e->shapes, e->at))
            values[k] = llvm.BuildExtractElement(e->u->builder, values[k], llvm_i32(e->u, 0), "");
        cpu_set(e, e->at + k, values[k]);
    }
}

void cpu_emit_pick_word(cpu_emitter *e, const ir_inst *in)
{
    enum { BASE, OFFSET, INDEX, WORDS = 16 };
    const llvm_unit *u = e->u;
    const bool one_base = cpu_is_uniform(&e->shapes, in->src[BASE]);
    LLVMValueRef base = cpu_get(e, in->src[BASE]), index = cpu_get_vector(e, in->src[INDEX]), word;
    if (one_base)
        base = llvm_cast(u, LLVMIntToPtr, base, u->pointer);
    const bool one_table = one_base && cpu_is_uniform(&e->shapes, in->src[OFFSET]);
    LLVMValueRef table = one_table ? llvm_offset(u, base, cpu_get(e, in->src[OFFSET])) : NULL;
    if (cpu_is_uniform(&e->shapes, e->at)) {
        word = llvm_read(u, u->types[RF_I32], cpu_element_at(e, table, cpu_get(e, in->src[INDEX]), 4), 4);
    } else if (one_table && cpu_can_permute(e, RF_I32, WORDS)) {
        word = cpu_permute(e, llvm_read(u, llvm.VectorType(u->types[RF_I32], WORDS), table, 4), index);
    } else {
        LLVMValueRef offsets = llvm_binary(u, LLVMMul, index, llvm_int(u, llvm.TypeOf(index), 4));
        offsets = llvm_binary(u, LLVMAdd, offsets, cpu_get_vector(e, in->src[OFFSET]));
        cpu_scattered_load(e, &(cpu_scatter){base, offsets, e->mask, RF_I32, 1}, &word, false);
    }
    cpu_set(e, e->at, word);
}
