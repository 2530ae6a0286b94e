/* Accesses in which each lane of a run is a few components after the one before, as whole vectors. */
#include "targets/cpu/emit/memory/access.h"

uint32_t cpu_pitch_of(const cpu_emitter *e, const cpu_access *a)
{
    const uint32_t pitch = a->shape.stride / a->size;
    bool dense = a->shape.stride % a->size == 0 && pitch >= a->ir.count && pitch <= CPU_MAX_WORDS;
    return dense && a->shape.run >= 4 && cpu_is_uniform(&e->shapes, a->ir.base) ? pitch : 0;
}

/* The two tests below go down to where a value's parts come from, at most this deep, so that neighbouring accesses
 * share them. They give NULL for what is known to hold. */
enum { TEST_DEPTH = 4 };

static bool can_look_inside(const cpu_emitter *e, rf_val value, int depth)
{
    return depth && cpu_has_operands(e, value);
}

static bool rises_to_a_limit(const cpu_emitter *e, const ir_inst *in)
{
    if (in->op != RF_OP_ult || !cpu_is_uniform(&e->shapes, in->src[1]))
        return false;
    const cpu_shape *x = &e->shapes.values[in->src[0]];
    return (int32_t)x->stride > 0 && !x->guess && x->run >= e->plan->arch->lanes;
}

/* Asks about the last lane of each run, in 64 bits, so that nothing wraps. */
static LLVMValueRef is_all_below(cpu_emitter *e, rf_val value, rf_val limit)
{
    const llvm_unit *u = e->u;
    const cpu_shape shape = e->shapes.values[value];
    LLVMValueRef span = llvm_constant(u, RF_I64, (uint64_t)shape.stride * (shape.run - 1u)), test = NULL;
    for (uint32_t lane = 0; lane < e->width; lane += shape.run) {
        LLVMValueRef first = llvm_cast(u, LLVMZExt, cpu_get_lane(e, value, lane), u->types[RF_I64]);
        LLVMValueRef last = llvm_binary(u, LLVMAdd, first, span);
        LLVMValueRef most = llvm_cast(u, LLVMZExt, cpu_get(e, limit), u->types[RF_I64]);
        test = cpu_mask_and(e, test, llvm_compare(u, LLVMIntULT, last, most));
    }
    return test;
}

/* The tests of uniform values go to `scalars`, apart from those of vectors: of a tile of loads, those in one row share
 * the first sort, and those in one column the second. */
static LLVMValueRef is_all_true(cpu_emitter *e, rf_val value, int depth, LLVMValueRef *scalars)
{
    const ir_inst *in = &e->fn->insts[value];
    if (e->shapes.values[value].always_true)
        return NULL;
    if (cpu_is_uniform(&e->shapes, value)) {
        *scalars = cpu_mask_and(e, *scalars, cpu_get(e, value));
        return NULL;
    }
    if (can_look_inside(e, value, depth) && rises_to_a_limit(e, in))
        return is_all_below(e, in->src[0], in->src[1]);
    if (in->op != RF_OP_iand || !can_look_inside(e, value, depth))
        return cpu_all(e, cpu_get(e, value));
    LLVMValueRef first = is_all_true(e, in->src[0], depth - 1, scalars);
    return cpu_mask_and(e, first, is_all_true(e, in->src[1], depth - 1, scalars));
}

static LLVMValueRef has_its_shape(cpu_emitter *e, rf_val value, int depth)
{
    const ir_inst *in = &e->fn->insts[value];
    const cpu_shape shape = e->shapes.values[value];
    if (!shape.guess)
        return NULL;
    const bool scales = (in->op == RF_OP_imul || in->op == RF_OP_ishl) && e->fn->insts[in->src[1]].op == RF_OP_constant;
    if ((scales || in->op == RF_OP_iadd || in->op == RF_OP_isub) && can_look_inside(e, value, depth)) {
        LLVMValueRef first = has_its_shape(e, in->src[0], depth - 1);
        return cpu_mask_and(e, first, has_its_shape(e, in->src[1], depth - 1));
    }
    LLVMValueRef starts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < e->width / shape.run; r++)
        starts[r] = cpu_splat(e, cpu_get_lane(e, value, r * shape.run), shape.run);
    LLVMValueRef expected = cpu_concat(e, starts, e->width / shape.run);
    expected = llvm_binary(e->u, LLVMAdd, expected, cpu_ramp(e, shape.run, shape.stride));
    return cpu_all(e, cpu_to_mask(e, llvm_compare(e->u, LLVMIntEQ, expected, cpu_get(e, value))));
}

LLVMValueRef cpu_is_regular(cpu_emitter *e, const cpu_access *a)
{
    LLVMValueRef test = cpu_executing(e, a) ? cpu_all(e, e->mask) : NULL, scalars = NULL;
    test = cpu_mask_and(e, test, is_all_true(e, a->ir.enable, TEST_DEPTH, &scalars));
    test = cpu_mask_and(e, test, has_its_shape(e, a->ir.offset, TEST_DEPTH));
    return cpu_mask_and(e, test, scalars);
}

static void find_starts(cpu_emitter *e, const cpu_access *a, LLVMValueRef *starts)
{
    for (uint32_t r = 0; r < e->width / a->shape.run; r++)
        starts[r] = cpu_lane_address(e, a, r * a->shape.run);
}

static void find_rows(const cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts, LLVMValueRef *pointers)
{
    for (uint32_t lane = 0; lane < e->width; lane++) {
        LLVMValueRef within = llvm_i32(e->u, lane % a->shape.run * a->shape.stride);
        pointers[lane] = llvm_offset(e->u, starts[lane / a->shape.run], within);
    }
}

/* One vector for each run. `bools` says which of its items to touch, or is NULL for all. */
static LLVMValueRef load_vectors(const cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts,
                                 LLVMValueRef bools)
{
    const uint32_t runs = e->width / a->shape.run, length = a->shape.run * cpu_pitch_of(e, a);
    LLVMTypeRef types[] = {llvm.VectorType(e->u->types[a->ir.type], length), e->u->pointer};
    LLVMValueRef parts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < runs; r++) {
        LLVMValueRef args[] = {starts[r], NULL, llvm.ConstNull(types[0])};
        args[1] = bools ? cpu_slice(e, bools, r * length, 1, length) : NULL;
        parts[r] =
            bools ? llvm_intrinsic(e->u, "llvm.masked.load", types, 2, args, 3) : llvm_read(e->u, types[0], args[0], 1);
    }
    return cpu_concat(e, parts, runs);
}

static void store_vectors(const cpu_emitter *e, const cpu_access *a, const LLVMValueRef *starts, LLVMValueRef items,
                          LLVMValueRef bools)
{
    const uint32_t length = a->shape.run * cpu_pitch_of(e, a);
    for (uint32_t r = 0; r < e->width / a->shape.run; r++) {
        LLVMValueRef args[3] = {cpu_slice(e, items, r * length, 1, length), starts[r]};
        args[2] = bools ? cpu_slice(e, bools, r * length, 1, length) : NULL;
        if (bools)
            llvm_intrinsic(e->u, "llvm.masked.store", (LLVMTypeRef[]){llvm.TypeOf(args[0]), e->u->pointer}, 2, args, 3);
        else
            llvm_write(e->u, args[0], args[1], 1);
    }
}

/* The items of the runs that belong to the access: all of them, or only where no lane follows in the run. */
static LLVMValueRef own_items(const cpu_emitter *e, const cpu_access *a, uint32_t pitch, bool only_trim_ends)
{
    if (a->ir.count == pitch)
        return NULL;
    LLVMValueRef *bools = RF_NEW(e->u->job, LLVMValueRef, (size_t)e->width * pitch);
    for (uint32_t i = 0; i < e->width * pitch; i++)
        bools[i] =
            llvm_constant(e->u, RF_BOOL, i % pitch < a->ir.count || (only_trim_ends && (i / pitch + 1) % a->shape.run));
    return llvm.ConstVector(bools, e->width * pitch);
}

/* Whether to move each lane's components as a row of their own, and not shuffle whole vectors. */
static bool goes_by_rows(const cpu_emitter *e, const cpu_access *a, uint32_t pitch)
{
    const bool shuffles_badly = !e->plan->arch->mask_registers && !a->packed && pitch > 2;
    return a->ir.count > 1 && (pitch > 4 || shuffles_badly);
}

void cpu_strided_load(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, LLVMValueRef *values)
{
    const uint32_t pitch = cpu_pitch_of(e, a);
    LLVMValueRef starts[CPU_MAX_WIDTH], pointers[CPU_MAX_WIDTH];
    find_starts(e, a, starts);
    cpu_prefetch(e, a, starts);
    if (goes_by_rows(e, a, pitch)) {
        find_rows(e, a, starts, pointers);
        cpu_load_rows(e, pointers, a->ir.type, a->ir.count, a->packed, values);
        return;
    }
    LLVMValueRef items = load_vectors(e, a, starts, live ? cpu_to_bools(e, live) : own_items(e, a, pitch, true));
    values[0] = items;
    for (uint32_t k = 0; k < a->ir.count && !a->packed; k++)
        values[k] =
            a->ir.count > 2 && pitch == 4 ? cpu_component(e, items, k) : cpu_slice(e, items, k, pitch, e->width);
}

static LLVMValueRef items_of(const cpu_emitter *e, const cpu_access *a, const LLVMValueRef *values)
{
    return a->packed ? values[0] : cpu_interleave(e, values, a->ir.count, cpu_pitch_of(e, a));
}

void cpu_strided_store(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, const LLVMValueRef *values)
{
    const uint32_t pitch = cpu_pitch_of(e, a);
    const bool by_rows = goes_by_rows(e, a, pitch);
    LLVMValueRef starts[CPU_MAX_WIDTH] = {0}, pointers[CPU_MAX_WIDTH];
    find_starts(e, a, starts);
    LLVMValueRef items = by_rows ? NULL : items_of(e, a, values);
    /* Putting wider structs in order costs more than streaming saves. Without mask registers, a whole wave has had a
     * way of its own. */
    const bool may_stream = pitch <= 4 && (!live || e->plan->arch->mask_registers);
    LLVMValueRef streams = may_stream ? cpu_may_stream(e, a, live, starts) : NULL;
    LLVMBasicBlockRef done = streams ? llvm_block(e->u) : NULL;
    if (streams) {
        LLVMBasicBlockRef cached = cpu_begin_if(e, streams, false);
        cpu_stream(e, a, starts, items ? items : items_of(e, a, values));
        cpu_end_way(e, done, cached);
    }
    cpu_prefetch(e, a, starts);
    if (by_rows) {
        find_rows(e, a, starts, pointers);
        cpu_store_rows(e, pointers, a->ir.count, values);
    } else {
        store_vectors(e, a, starts, items, live ? cpu_to_bools(e, live) : own_items(e, a, pitch, false));
    }
    if (streams)
        cpu_end_way(e, done, done);
}
