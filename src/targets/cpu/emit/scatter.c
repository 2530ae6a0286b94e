/* Memory at unrelated addresses in each lane. Loads go without branches, by gathering or by pointing dead lanes at
 * harmless memory; stores and atomics loop over the live lanes in ascending order. */
#include "targets/cpu/emit/emit.h"

#include <string.h>

enum { VALUES, OFFSETS, BASES, EXPECTED }; /* the scratch areas */

static bool has_one_base(const cpu_scatter *s)
{
    return !llvm_lanes(llvm.TypeOf(s->base));
}

static LLVMValueRef addresses(const cpu_emitter *e, const cpu_scatter *s)
{
    return llvm_binary(e->u, LLVMAdd, s->base, llvm_cast(e->u, LLVMZExt, s->offsets, llvm.TypeOf(s->base)));
}

/* Puts the lanes' offsets, or their whole addresses, where lane_pointer finds them. */
static LLVMValueRef spill_addresses(cpu_emitter *e, const cpu_scatter *s)
{
    return has_one_base(s) ? cpu_spill(e, OFFSETS, s->offsets) : cpu_spill(e, BASES, addresses(e, s));
}

static LLVMValueRef element_at(const cpu_emitter *e, LLVMValueRef array, LLVMValueRef index, uint32_t bytes)
{
    index = llvm_cast(e->u, LLVMZExt, index, e->u->types[RF_I64]);
    return llvm_offset(e->u, array, llvm_binary(e->u, LLVMMul, index, llvm_constant(e->u, RF_I64, bytes)));
}

static LLVMValueRef lane_pointer(const cpu_emitter *e, const cpu_scatter *s, LLVMValueRef spilled, LLVMValueRef lane)
{
    const llvm_unit *u = e->u;
    rf_type type = has_one_base(s) ? RF_I32 : RF_I64;
    LLVMValueRef word = llvm_read(u, u->types[type], element_at(e, spilled, lane, ir_bytes(type)), 4);
    /* Or LLVM would take each lane out of the register, which is slower than reading it back. */
    llvm.SetVolatile(word, true);
    return has_one_base(s) ? llvm_offset(u, s->base, llvm_cast(u, LLVMZExt, word, u->types[RF_I64]))
                           : llvm_cast(u, LLVMIntToPtr, word, u->pointer);
}

/* Within each four lanes: two neighbours of x and two of y, from the low or the high half, `unit` lanes at a time. */
static LLVMValueRef unpack(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef y, uint32_t unit, bool high)
{
    uint32_t indices[CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < e->width; i++) {
        uint32_t from_y = unit == 1 ? i & 1 : i >> 1 & 1, within = unit == 1 ? i >> 1 & 1 : i & 1;
        indices[i] = from_y * e->width + (i & ~3u) + 2 * high + within;
    }
    return cpu_shuffle(e, x, y, indices, e->width);
}

void cpu_transpose(const cpu_emitter *e, LLVMValueRef rows[4])
{
    LLVMValueRef pairs[4];
    for (uint32_t k = 0; k < 4; k++)
        pairs[k] = unpack(e, rows[k & 2], rows[(k & 2) + 1], 1, k & 1);
    for (uint32_t k = 0; k < 4; k++)
        rows[k] = unpack(e, pairs[k >> 1], pairs[2 + (k >> 1)], 2, k & 1);
}

/* Components move four at a time; the last four may overlap those before. */
static uint32_t chunk_start(uint32_t done, uint32_t count)
{
    return RF_MIN(done, count - RF_MIN(count, 4u));
}

static void rows_of_chunk(const cpu_emitter *e, const LLVMValueRef *values, uint32_t done, uint32_t count,
                          LLVMValueRef rows[4])
{
    for (uint32_t k = 0; k < 4; k++)
        rows[k] = values[RF_MIN(chunk_start(done, count) + k, count - 1)];
    cpu_transpose(e, rows);
}

/* Four lanes, of which the first n come from memory. LLVM would put three together through integer registers. */
static LLVMValueRef load_row(const cpu_emitter *e, LLVMValueRef pointer, rf_type type, uint32_t n)
{
    const llvm_unit *u = e->u;
    if (n != 3 || !e->plan->arch->gathers)
        return cpu_slice(e, llvm_read(u, llvm.VectorType(u->types[type], n), pointer, 1), 0, 1, 4);
    LLVMTypeRef types[] = {llvm.VectorType(u->types[type], 4), u->pointer};
    LLVMValueRef yes = llvm_constant(u, RF_BOOL, 1), three[] = {yes, yes, yes, llvm_constant(u, RF_BOOL, 0)};
    LLVMValueRef args[] = {pointer, llvm.ConstVector(three, 4), llvm.ConstNull(types[0])};
    return llvm_intrinsic(u, "llvm.masked.load", types, 2, args, 3);
}

void cpu_load_rows(const cpu_emitter *e, const LLVMValueRef *pointers, rf_type type, uint32_t count,
                   LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    const uint32_t n = RF_MIN(count, 4u);
    for (uint32_t done = 0; done < count; done += 4) {
        const uint32_t first = chunk_start(done, count);
        LLVMValueRef rows[4], parts[CPU_MAX_WIDTH / 4];
        for (uint32_t r = 0; r < 4; r++) {
            for (uint32_t quad = 0; quad < e->width / 4; quad++) {
                LLVMValueRef at = llvm_offset(u, pointers[4 * quad + r], llvm_i32(u, 4 * first));
                parts[quad] = load_row(e, at, type, n);
            }
            rows[r] = cpu_concat(e, parts, e->width / 4);
        }
        cpu_transpose(e, rows);
        memcpy(values + first, rows, n * sizeof(LLVMValueRef));
    }
}

void cpu_store_rows(const cpu_emitter *e, const LLVMValueRef *pointers, uint32_t count, const LLVMValueRef *values)
{
    for (uint32_t done = 0; done < count; done += 4) {
        LLVMValueRef rows[4];
        rows_of_chunk(e, values, done, count, rows);
        for (uint32_t r = 0; r < 4; r++)
            rows[r] = cpu_opaque(e, rows[r]);
        for (uint32_t lane = 0; lane < e->width; lane++) {
            LLVMValueRef row = cpu_slice(e, rows[lane % 4], lane & ~3u, 1, RF_MIN(count, 4u));
            llvm_write(e->u, row, llvm_offset(e->u, pointers[lane], llvm_i32(e->u, 4 * chunk_start(done, count))), 1);
        }
    }
}

/* The processor's own scatter of `stored`, or its gather if that is NULL. */
static LLVMValueRef by_instruction(const cpu_emitter *e, const cpu_scatter *s, LLVMValueRef stored)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef types[] = {cpu_vector_type(e, s->type), llvm.VectorType(u->pointer, e->width)};
    LLVMValueRef pointers =
        has_one_base(s) ? llvm_offset(u, s->base, s->offsets) : llvm_cast(u, LLVMIntToPtr, addresses(e, s), types[1]);
    LLVMValueRef args[] = {stored, pointers, cpu_to_bools(e, s->mask), llvm.ConstNull(types[0])};
    return llvm_intrinsic(u, stored ? "llvm.masked.scatter" : "llvm.masked.gather", types, 2, args + !stored, 3);
}

/* Two words a lane. They come as doubles, which x86 loads straight into either half of a register. */
static void load_pairs(const cpu_emitter *e, const cpu_scatter *s, LLVMValueRef spilled, LLVMValueRef values[2])
{
    const llvm_unit *u = e->u;
    LLVMValueRef halves[2];
    uint32_t indices[2][CPU_MAX_WIDTH];
    for (uint32_t half = 0; half < 2; half++) {
        LLVMValueRef pairs = llvm.ConstNull(llvm.VectorType(u->types[RF_F64], e->width / 2));
        for (uint32_t i = 0; i < e->width / 2; i++) {
            const uint32_t lane = i / 2 * 4 + 2 * half + i % 2; /* so that no word has to leave its four lanes */
            LLVMValueRef pair = llvm_read(u, u->types[RF_F64], lane_pointer(e, s, spilled, llvm_i32(u, lane)), 1);
            pairs = llvm.BuildInsertElement(u->builder, pairs, pair, llvm_i32(u, i), "");
            indices[0][lane] = half * e->width + 2 * i;
            indices[1][lane] = indices[0][lane] + 1;
        }
        halves[half] = cpu_opaque(e, llvm_cast(u, LLVMBitCast, pairs, cpu_vector_type(e, s->type)));
    }
    for (uint32_t k = 0; k < 2; k++)
        values[k] = cpu_shuffle(e, halves[0], halves[1], indices[k], e->width);
}

static void load_lane_by_lane(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    cpu_scatter safe = *s;
    LLVMValueRef live = cpu_to_bools(e, s->mask), pointers[CPU_MAX_WIDTH];
    if (s->mask) {
        safe.offsets = llvm_select(u, live, s->offsets, llvm.ConstNull(llvm.TypeOf(s->offsets)));
        LLVMValueRef zeros =
            has_one_base(s) ? e->zeros : cpu_splat(e, llvm_cast(u, LLVMPtrToInt, e->zeros, u->types[RF_I64]), e->width);
        safe.base = llvm_select(u, has_one_base(s) ? cpu_any(e, s->mask) : live, s->base, zeros);
    }
    LLVMValueRef spilled = spill_addresses(e, &safe), none = llvm.ConstNull(cpu_vector_type(e, s->type));
    for (uint32_t lane = 0; s->count != 2 && lane < e->width; lane++)
        pointers[lane] = lane_pointer(e, &safe, spilled, llvm_i32(u, lane));
    values[0] = none;
    if (s->count == 2)
        load_pairs(e, &safe, spilled, values);
    if (s->count > 2)
        cpu_load_rows(e, pointers, s->type, s->count, values);
    for (uint32_t lane = 0; s->count == 1 && lane < e->width; lane++)
        values[0] = llvm.BuildInsertElement(u->builder, values[0], llvm_read(u, u->types[s->type], pointers[lane], 1),
                                            llvm_i32(u, lane), "");
    for (uint32_t k = 0; s->mask && k < s->count; k++)
        values[k] = llvm_select(u, live, values[k], none);
}

cpu_lane_loop cpu_begin_lanes(const cpu_emitter *e, LLVMValueRef mask)
{
    const llvm_unit *u = e->u;
    LLVMValueRef bits = cpu_mask_bits(e, mask);
    LLVMBasicBlockRef before = llvm.GetInsertBlock(u->builder);
    cpu_lane_loop loop = {.body = llvm_block(u)};
    loop.done = llvm_block(u);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntNE, bits, llvm.ConstNull(llvm.TypeOf(bits))), loop.body,
                     loop.done);
    llvm_enter(u, loop.body);
    loop.bits = llvm.BuildPhi(u->builder, llvm.TypeOf(bits), "");
    llvm.AddIncoming(loop.bits, &bits, &before, 1);
    loop.lane = cpu_lowest_bit(e, loop.bits);
    return loop;
}

void cpu_end_lanes(const cpu_emitter *e, cpu_lane_loop *loop)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef type = llvm.TypeOf(loop->bits);
    LLVMValueRef rest = llvm_binary(u, LLVMAnd, loop->bits, llvm_binary(u, LLVMSub, loop->bits, llvm_int(u, type, 1)));
    llvm.AddIncoming(loop->bits, &rest, &loop->body, 1);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntNE, rest, llvm.ConstNull(type)), loop->body, loop->done);
    llvm_enter(u, loop->done);
}

static void store_lane_by_lane(cpu_emitter *e, const cpu_scatter *s, const LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    const uint32_t vector_bytes = 4 * e->width;
    LLVMValueRef area = cpu_spill(e, VALUES, s->count == 1 ? values[0] : NULL), spilled = spill_addresses(e, s);
    for (uint32_t done = 0; s->count > 1 && done < s->count; done += 4) {
        LLVMValueRef rows[4];
        rows_of_chunk(e, values, done, s->count, rows);
        for (uint32_t r = 0; r < 4; r++)
            llvm_write(u, rows[r], llvm_offset(u, area, llvm_i32(u, (done + r) * vector_bytes)), 4);
    }
    cpu_lane_loop loop = cpu_begin_lanes(e, s->mask);
    LLVMValueRef to = lane_pointer(e, s, spilled, loop.lane), column = loop.lane;
    if (s->count > 1) {
        area = element_at(e, area, llvm_binary(u, LLVMAnd, loop.lane, llvm_i32(u, 3)), vector_bytes);
        column = llvm_binary(u, LLVMAnd, loop.lane, llvm_i32(u, ~3u));
    }
    LLVMValueRef from = element_at(e, area, column, ir_bytes(s->type));
    LLVMTypeRef row = llvm.VectorType(u->types[ir_int_type(s->type)], RF_MIN(s->count, 4u));
    for (uint32_t done = 0; done < s->count; done += 4) {
        LLVMValueRef value = llvm_read(u, row, llvm_offset(u, from, llvm_i32(u, done * vector_bytes)), 1);
        llvm_write(u, value, llvm_offset(u, to, llvm_i32(u, 4 * chunk_start(done, s->count))), 1);
    }
    cpu_end_lanes(e, &loop);
}

/* Gives a shared function its body: the access on its own parameters. */
static void define_apart(cpu_emitter *e, LLVMValueRef function, cpu_scatter s, bool store)
{
    const llvm_unit *u = e->u;
    LLVMBasicBlockRef caller = llvm.GetInsertBlock(u->builder);
    cpu_emitter inner = *e;
    memset(inner.spills, 0, sizeof inner.spills);
    llvm_enter(u, llvm.AppendBasicBlockInContext(u->context, function, ""));
    s.base = llvm.GetParam(function, 0);
    s.offsets = llvm.GetParam(function, 1);
    s.mask = llvm.GetParam(function, 2);
    LLVMValueRef values[CPU_MAX_WORDS] = {0}, parts = llvm.GetParam(function, 3);
    LLVMTypeRef type = cpu_vector_type(e, s.type);
    if (!store)
        load_lane_by_lane(&inner, &s, values);
    for (uint32_t k = 0; k < s.count; k++) {
        LLVMValueRef at = llvm_offset(u, parts, llvm_i32(u, k * e->width * ir_bytes(s.type)));
        if (store)
            values[k] = llvm_read(u, type, at, 1);
        else
            llvm_write(u, values[k], at, 1);
    }
    if (store)
        store_lane_by_lane(&inner, &s, values);
    llvm.BuildRetVoid(u->builder);
    llvm_enter(u, caller);
}

/* The components travel in a scratch area, one vector after another. */
static void call_apart(cpu_emitter *e, const cpu_scatter *s, bool store, LLVMValueRef parts)
{
    const llvm_unit *u = e->u;
    const char *name = rf_sprintf(u->job, "rf.%s.%ux%s.%d", store ? "store" : "load", s->count, rf_type_name(s->type),
                                  has_one_base(s));
    LLVMValueRef args[] = {s->base, s->offsets, s->mask ? s->mask : llvm.ConstAllOnes(e->mask_type), parts};
    LLVMValueRef function = llvm.GetNamedFunction(u->module, name);
    if (!function) {
        LLVMTypeRef types[] = {llvm.TypeOf(s->base), llvm.TypeOf(s->offsets), e->mask_type, u->pointer};
        function = cpu_add_function(e, name, u->types[RF_VOID], types, 4);
        llvm.SetLinkage(function, LLVMInternalLinkage);
        define_apart(e, function, *s, store);
    }
    llvm_call(u, function, args, 4);
}

void cpu_scattered_load(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef *values, bool apart)
{
    if (s->count == 1 && ir_bytes(s->type) >= 4 && e->plan->arch->gathers) {
        values[0] = by_instruction(e, s, NULL);
    } else if (!apart) {
        load_lane_by_lane(e, s, values);
    } else {
        LLVMValueRef parts = cpu_spill(e, VALUES, NULL);
        call_apart(e, s, false, parts);
        for (uint32_t k = 0; k < s->count; k++)
            values[k] = llvm_read(e->u, cpu_vector_type(e, s->type),
                                  llvm_offset(e->u, parts, llvm_i32(e->u, k * e->width * ir_bytes(s->type))), 1);
    }
}

void cpu_scattered_store(cpu_emitter *e, const cpu_scatter *s, const LLVMValueRef *values, bool apart)
{
    if (apart && s->count == 1 && ir_bytes(s->type) >= 4 && e->plan->arch->mask_registers) {
        by_instruction(e, s, values[0]);
        return;
    }
    if (!apart || s->count == 1) {
        store_lane_by_lane(e, s, values);
        return;
    }
    LLVMValueRef parts = cpu_spill(e, VALUES, NULL);
    for (uint32_t k = 0; k < s->count; k++)
        llvm_write(e->u, values[k], llvm_offset(e->u, parts, llvm_i32(e->u, k * e->width * ir_bytes(s->type))), 1);
    call_apart(e, s, true, parts);
}

static const struct {
    rf_op alu;
    LLVMAtomicRMWBinOp llvm;
} atomics[] = {
    [RF_ATOMIC_ADD] = {RF_OP_iadd, LLVMAtomicRMWBinOpAdd},      [RF_ATOMIC_AND] = {RF_OP_iand, LLVMAtomicRMWBinOpAnd},
    [RF_ATOMIC_OR] = {RF_OP_ior, LLVMAtomicRMWBinOpOr},         [RF_ATOMIC_XOR] = {RF_OP_ixor, LLVMAtomicRMWBinOpXor},
    [RF_ATOMIC_IMIN] = {RF_OP_imin, LLVMAtomicRMWBinOpMin},     [RF_ATOMIC_IMAX] = {RF_OP_imax, LLVMAtomicRMWBinOpMax},
    [RF_ATOMIC_UMIN] = {RF_OP_umin, LLVMAtomicRMWBinOpUMin},    [RF_ATOMIC_UMAX] = {RF_OP_umax, LLVMAtomicRMWBinOpUMax},
    [RF_ATOMIC_EXCHANGE] = {RF_OP_nop, LLVMAtomicRMWBinOpXchg}, [RF_ATOMIC_COMPARE_EXCHANGE] = {RF_OP_nop},
};

rf_op cpu_atomic_alu_op(rf_atomic_op op)
{
    return atomics[op].alu;
}

LLVMValueRef cpu_atomic(const cpu_emitter *e, rf_atomic_op op, bool exclusive, rf_type type, LLVMValueRef pointer,
                        LLVMValueRef value, LLVMValueRef expected)
{
    const llvm_unit *u = e->u;
    const LLVMAtomicOrdering order = LLVMAtomicOrderingSequentiallyConsistent;
    if (!exclusive && expected)
        return llvm.BuildExtractValue(
            u->builder, llvm.BuildAtomicCmpXchg(u->builder, pointer, expected, value, order, order, false), 0, "");
    if (!exclusive)
        return llvm.BuildAtomicRMW(u->builder, atomics[op].llvm, pointer, value, order, false);
    LLVMValueRef old = llvm_read(u, u->types[type], pointer, 4);
    if (expected)
        value = llvm_select(u, llvm_compare(u, LLVMIntEQ, old, expected), value, old);
    else if (atomics[op].alu)
        value = llvm_alu(u, atomics[op].alu, type, type, false, (LLVMValueRef[]){old, value});
    llvm_write(u, value, pointer, 4);
    return old;
}

static LLVMValueRef lane_of(const cpu_emitter *e, LLVMValueRef held, rf_type type, LLVMValueRef lane)
{
    if (!held || llvm.TypeOf(held) != e->u->pointer)
        return held;
    return llvm_read(e->u, e->u->types[type], element_at(e, held, lane, ir_bytes(type)), 4);
}

LLVMValueRef cpu_scattered_atomic(cpu_emitter *e, const cpu_scatter *s, rf_atomic_op op, bool exclusive, bool wanted,
                                  LLVMValueRef values, LLVMValueRef expected)
{
    const llvm_unit *u = e->u;
    if (wanted || llvm_lanes(llvm.TypeOf(values)))
        values = cpu_spill(e, VALUES, llvm_lanes(llvm.TypeOf(values)) ? values : cpu_splat(e, values, e->width));
    if (expected && llvm_lanes(llvm.TypeOf(expected)))
        expected = cpu_spill(e, EXPECTED, expected);
    LLVMValueRef spilled = spill_addresses(e, s);
    cpu_lane_loop loop = cpu_begin_lanes(e, s->mask);
    LLVMValueRef pointer = lane_pointer(e, s, spilled, loop.lane), value = lane_of(e, values, s->type, loop.lane);
    LLVMValueRef old = cpu_atomic(e, op, exclusive, s->type, pointer, value, lane_of(e, expected, s->type, loop.lane));
    if (wanted)
        llvm_write(u, old, element_at(e, values, loop.lane, ir_bytes(s->type)), 4);
    cpu_end_lanes(e, &loop);
    LLVMTypeRef type = cpu_vector_type(e, s->type);
    return wanted ? llvm_select(u, cpu_to_bools(e, s->mask), llvm_read(u, type, values, 64), llvm.ConstNull(type))
                  : NULL;
}
