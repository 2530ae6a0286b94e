/* texel_quad: a lane loads the two texels of a row at once, without a branch or a gather instruction. A lane whose two
 * are not neighbours, as at the seam of a texture that wraps, is first given a copy in which they are. */
#include "targets/cpu/emit/emit.h"

/* The scratch areas. */
#define COPIES CPU_SPILL_VALUES
#define FIRST_ROW CPU_SPILL_OFFSETS /* and the next for the second row */
#define RIGHTS CPU_SPILL_EXPECTED

enum { BASE, OFFSET, ENABLE, RIGHT, DOWN }; /* the operands */

/* x86 builds a vector from cells of 16 bytes. The largest pair has two. */
enum { CELL_BYTES = 16, MOST_CELLS = 2 };

typedef struct quad {
    const ir_inst *in;
    uint32_t texel_bytes, row_words, rows;
    LLVMValueRef places[2]; /* for each row, where the lanes' pointers are, or their offsets */
    LLVMValueRef bases[2];  /* NULL with pointers */
} quad;

static LLVMValueRef item_at(const cpu_emitter *e, LLVMValueRef array, LLVMValueRef lane, uint32_t bytes)
{
    return llvm_offset(e->u, array, llvm_binary(e->u, LLVMMul, lane, llvm_i32(e->u, bytes)));
}

static bool is_uniform(const cpu_emitter *e, const quad *q, unsigned operand)
{
    return cpu_is_uniform(&e->shapes, q->in->src[operand]);
}

/* Then even the offsets of inactive lanes are good. */
static bool has_one_texture(const cpu_emitter *e, const quad *q)
{
    return is_uniform(e, q, BASE) && e->shapes.values[q->in->src[ENABLE]].always_true;
}

static bool has_only_neighbours(const cpu_emitter *e, const quad *q)
{
    uint64_t right;
    return ir_get_constant(e->fn, q->in->src[RIGHT], &right) && right == q->texel_bytes;
}

static void place_by_offsets(cpu_emitter *e, quad *q)
{
    const rf_val *src = q->in->src;
    q->places[0] = q->places[1] = cpu_spill(e, FIRST_ROW, cpu_get_vector(e, src[OFFSET]));
    q->bases[0] = llvm_cast(e->u, LLVMIntToPtr, cpu_get(e, src[BASE]), e->u->pointer);
    q->bases[1] = llvm_offset(e->u, q->bases[0], cpu_get(e, src[DOWN]));
}

/* Lanes outside `live` point at zeros. */
static void place_by_pointers(cpu_emitter *e, quad *q, LLVMValueRef live)
{
    const llvm_unit *u = e->u;
    LLVMValueRef base = cpu_get_vector(e, q->in->src[BASE]), offsets = cpu_get_vector(e, q->in->src[OFFSET]);
    for (uint32_t row = 0; row < q->rows; row++) {
        if (row)
            offsets = llvm_binary(u, LLVMAdd, offsets, cpu_get_vector(e, q->in->src[DOWN]));
        LLVMValueRef pointers = llvm_binary(u, LLVMAdd, base, llvm_cast(u, LLVMZExt, offsets, llvm.TypeOf(base)));
        if (live) {
            LLVMValueRef zeros = cpu_splat(e, llvm_cast(u, LLVMPtrToInt, e->zeros, u->types[RF_I64]), e->width);
            pointers = llvm_select(u, cpu_to_bools(e, live), pointers, zeros);
        }
        q->places[row] = cpu_spill(e, FIRST_ROW + row, pointers);
    }
}

/* The loop is scalar, so it costs the code around it no vector registers. */
static void join_parted_texels(cpu_emitter *e, const quad *q, LLVMValueRef live)
{
    const llvm_unit *u = e->u;
    LLVMValueRef right = cpu_get_vector(e, q->in->src[RIGHT]);
    LLVMValueRef parted = llvm_compare(u, LLVMIntNE, right, llvm_int(u, llvm.TypeOf(right), q->texel_bytes));
    LLVMValueRef rights = cpu_spill(e, RIGHTS, right), copies = cpu_spill(e, COPIES, NULL);
    LLVMTypeRef texel = llvm.VectorType(u->types[RF_I8], q->texel_bytes);
    cpu_anchor_values(e);
    cpu_lane_loop loop = cpu_begin_lanes(e, cpu_mask_and(e, live, cpu_to_mask(e, parted)));
    LLVMValueRef distance = llvm_read(u, u->types[RF_I32], item_at(e, rights, loop.lane, 4), 4);
    LLVMValueRef own = item_at(e, copies, loop.lane, 2 * MOST_CELLS * CELL_BYTES);
    for (uint32_t row = 0; row < q->rows; row++) {
        LLVMValueRef place = item_at(e, q->places[row], loop.lane, 8), left = llvm_read(u, u->pointer, place, 8);
        LLVMValueRef copy = llvm_offset(u, own, llvm_i32(u, row * MOST_CELLS * CELL_BYTES));
        llvm_write(u, llvm_read(u, texel, left, 1), copy, 1);
        LLVMValueRef second = llvm_read(u, texel, llvm_offset(u, left, distance), 1);
        llvm_write(u, second, llvm_offset(u, copy, llvm_i32(u, q->texel_bytes)), 1);
        llvm_write(u, copy, place, 8);
    }
    cpu_end_lanes(e, &loop);
}

static void find_lane(const cpu_emitter *e, const quad *q, uint32_t lane, LLVMValueRef pointers[2])
{
    const llvm_unit *u = e->u;
    LLVMValueRef item = NULL;
    for (uint32_t row = 0; row < q->rows; row++) {
        if (!row || !q->bases[0]) {
            LLVMValueRef at = item_at(e, q->places[row], llvm_i32(u, lane), q->bases[0] ? 4 : 8);
            item = llvm_read(u, q->bases[0] ? u->types[RF_I32] : u->pointer, at, 4);
            llvm.SetVolatile(item, true); /* or LLVM would take it out of the register, which is slower */
        }
        pointers[row] =
            q->bases[0] ? llvm_offset(u, q->bases[row], llvm_cast(u, LLVMZExt, item, u->types[RF_I64])) : item;
    }
}

/* Puts one lane's pair, or 16 bytes of it, into a cell. Two words come as a double, which x86 loads straight into
 * either half of a register. */
static LLVMValueRef fill_cell(const cpu_emitter *e, const quad *q, LLVMValueRef cell, uint32_t slot, LLVMValueRef from)
{
    const llvm_unit *u = e->u;
    if (q->row_words >= 4)
        return llvm_read(u, llvm.VectorType(u->types[RF_F32], 4), from, 1);
    const rf_type piece = q->texel_bytes == 1 ? RF_I16 : q->texel_bytes == 2 ? RF_I32 : RF_F64;
    if (!cell)
        cell = llvm.ConstNull(llvm.VectorType(u->types[piece], CELL_BYTES / ir_bytes(piece)));
    LLVMValueRef index = llvm_i32(u, piece == RF_I16 ? 2 * slot : slot);
    return llvm.BuildInsertElement(u->builder, cell, llvm_read(u, u->types[piece], from, 1), index, "");
}

/* The last 16 bytes of a pair may overlap the first. */
static uint32_t first_word(const quad *q, uint32_t part)
{
    return part ? q->row_words - 4 : 0;
}

/* Vector `which` of each row and part. Its cell c has lanes from 4c on, so no word has to leave its cell later. */
static void load_vectors(const cpu_emitter *e, const quad *q, uint32_t which, LLVMValueRef vectors[2][MOST_CELLS][4])
{
    const llvm_unit *u = e->u;
    const uint32_t slots = 4 / RF_MIN(q->row_words, 4u), parts = (q->row_words + 3) / 4;
    LLVMValueRef cells[2][MOST_CELLS][CPU_MAX_WIDTH / 4] = {0};
    for (uint32_t i = 0; i < e->width / 4 * slots; i++) {
        const uint32_t cell = i / slots, slot = i % slots;
        LLVMValueRef pointers[2];
        find_lane(e, q, 4 * cell + which * slots + slot, pointers);
        for (uint32_t k = 0; k < q->rows * parts; k++) {
            LLVMValueRef from = llvm_offset(u, pointers[k / parts], llvm_i32(u, 4 * first_word(q, k % parts)));
            LLVMValueRef *filled = &cells[k / parts][k % parts][cell];
            *filled = fill_cell(e, q, *filled, slot, from);
        }
    }
    for (uint32_t k = 0; k < q->rows * parts; k++) {
        LLVMValueRef whole = cpu_concat(e, cells[k / parts][k % parts], e->width / 4);
        vectors[k / parts][k % parts][which] =
            cpu_opaque(e, llvm_cast(u, LLVMBitCast, whole, cpu_vector_type(e, RF_F32)));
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

void cpu_emit_texel_quad(cpu_emitter *e, const ir_inst *in)
{
    const uint32_t count = IR_ATTR(in, count), bytes = IR_ATTR(in, index), row_words = (bytes + 1) / 2;
    quad q = {.in = in, .texel_bytes = bytes, .row_words = row_words, .rows = count > row_words ? 2 : 1};
    if (has_one_texture(e, &q) && has_only_neighbours(e, &q) && is_uniform(e, &q, DOWN)) {
        place_by_offsets(e, &q);
    } else {
        LLVMValueRef live =
            has_one_texture(e, &q) ? NULL : cpu_mask_and(e, e->mask, cpu_get_vector(e, in->src[ENABLE]));
        place_by_pointers(e, &q, live);
        if (!has_only_neighbours(e, &q))
            join_parted_texels(e, &q, live ? live : e->mask);
    }
    const uint32_t words = RF_MIN(row_words, 4u);
    LLVMValueRef vectors[2][MOST_CELLS][4] = {0};
    for (uint32_t which = 0; which < words; which++)
        load_vectors(e, &q, which, vectors);
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t word = k % row_words, part = word / 4;
        LLVMValueRef *sorted = vectors[k / row_words][part];
        if (word % 4 == 0)
            sort_words(e, words, sorted);
        LLVMValueRef value =
            llvm_cast(e->u, LLVMBitCast, sorted[word - first_word(&q, part)], cpu_vector_type(e, RF_I32));
        if (cpu_is_uniform(&e->shapes, e->at))
            value = llvm.BuildExtractElement(e->u->builder, value, llvm_i32(e->u, 0), "");
        cpu_set(e, e->at + k, value);
    }
}
