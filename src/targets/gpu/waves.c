/* The wave ops that pass_lower_waves leaves, from a target's ballot and shuffle. No lane ever reads an inactive one. */
#include "targets/gpu/emit.h"

typedef struct wave {
    const gpu_emitter *e;
    const llvm_unit *u;
    LLVMValueRef mask, lane;
    rf_type type; /* of the operand */
    rf_op op;     /* that combines */
} wave;

bool gpu_needs_mask(const gpu_emitter *e, const ir_inst *in)
{
    return ir_is(in, IR_LANES) || ir_is_fence(in) || (in->op == RF_OP_call && gpu_callees_need_mask(e));
}

LLVMValueRef gpu_lane(const gpu_emitter *e)
{
    return llvm_binary(e->u, LLVMAnd, e->position, llvm_i32(e->u, e->k->target->wave_size - 1));
}

static LLVMValueRef low_lanes(const gpu_emitter *e, uint32_t count)
{
    return llvm_int(e->u, e->mask_type, count ? UINT64_MAX >> (64 - count) : 0);
}

LLVMValueRef gpu_launch_mask(const gpu_emitter *e)
{
    const uint32_t size = e->k->target->wave_size, in_last = e->k->threads % size;
    LLVMValueRef whole = llvm_compare(e->u, LLVMIntULT, e->position, llvm_i32(e->u, e->k->threads - in_last));
    return in_last ? llvm_select(e->u, whole, low_lanes(e, size), low_lanes(e, in_last)) : low_lanes(e, size);
}

/* ---- Lanes and masks ---- */

static LLVMValueRef shift_by_lane(const wave *w, LLVMValueRef bits, LLVMValueRef lane)
{
    return llvm_binary(w->u, LLVMShl, bits, llvm_cast(w->u, LLVMZExt, lane, w->e->mask_type));
}

static LLVMValueRef is_set(const wave *w, LLVMValueRef x)
{
    return llvm_compare(w->u, LLVMIntNE, x, llvm.ConstNull(llvm.TypeOf(x)));
}

/* The first or the last of the lanes; -1 if there is none. */
static LLVMValueRef find_lane(const wave *w, rf_op how, LLVMValueRef lanes)
{
    return llvm_alu(w->u, how, RF_I32, w->e->k->target->wave_size > 32 ? RF_I64 : RF_I32, false, &lanes);
}

/* A value of any type, a word at a time. */
static LLVMValueRef shuffle(const wave *w, LLVMValueRef x, rf_type type, LLVMValueRef lane)
{
    const llvm_unit *u = w->u;
    const gpu_kernel *k = w->e->k;
    LLVMTypeRef word = u->types[RF_I32], integer = u->types[ir_int_type(type)];
    x = llvm_cast(u, LLVMBitCast, x, integer);
    if (ir_bits(type) <= 32) {
        x = llvm_cast(u, LLVMTrunc, k->target->shuffle(k, w->mask, llvm_cast(u, LLVMZExt, x, word), lane), integer);
    } else {
        LLVMValueRef high = llvm_binary(u, LLVMLShr, x, llvm_int(u, integer, 32)), halves[2];
        halves[0] = k->target->shuffle(k, w->mask, llvm_cast(u, LLVMTrunc, x, word), lane);
        halves[1] = k->target->shuffle(k, w->mask, llvm_cast(u, LLVMTrunc, high, word), lane);
        x = llvm_alu(u, RF_OP_make_u64, RF_I64, RF_I32, false, halves);
    }
    return llvm_cast(u, LLVMBitCast, x, u->types[type]);
}

/* `x` of the lane if it `exists`, and else `otherwise`. */
static LLVMValueRef shuffle_if(const wave *w, LLVMValueRef x, rf_type type, LLVMValueRef exists, LLVMValueRef lane,
                               LLVMValueRef otherwise)
{
    return llvm_select(w->u, exists, shuffle(w, x, type, llvm_select(w->u, exists, lane, w->lane)), otherwise);
}

static LLVMValueRef read_lane(const wave *w, LLVMValueRef x, LLVMValueRef lane)
{
    const llvm_unit *u = w->u;
    LLVMValueRef last = llvm_i32(u, w->e->k->target->wave_size - 1), within = llvm_binary(u, LLVMAnd, lane, last);
    LLVMValueRef shifted = llvm_binary(u, LLVMLShr, w->mask, llvm_cast(u, LLVMZExt, within, w->e->mask_type));
    LLVMValueRef active = llvm_cast(u, LLVMTrunc, shifted, u->types[RF_BOOL]);
    active = llvm_binary(u, LLVMAnd, active, llvm_compare(u, LLVMIntULE, lane, last));
    return shuffle_if(w, x, w->type, active, lane, llvm.ConstNull(llvm.TypeOf(x)));
}

/* ---- Reductions and prefixes ---- */

static LLVMValueRef combine(const wave *w, LLVMValueRef x, LLVMValueRef y)
{
    return llvm_alu(w->u, w->op, w->type, w->type, true, (LLVMValueRef[]){x, y});
}

static LLVMValueRef has_lane(const wave *w, LLVMValueRef lane)
{
    return llvm_compare(w->u, LLVMIntSGE, lane, llvm_i32(w->u, 0));
}

static LLVMValueRef lane_before(const wave *w, LLVMValueRef lanes)
{
    LLVMValueRef one = low_lanes(w->e, 1), below = llvm_binary(w->u, LLVMSub, shift_by_lane(w, one, w->lane), one);
    return find_lane(w, RF_OP_find_msb, llvm_binary(w->u, LLVMAnd, lanes, below));
}

/* Combines each lane's value with those of the `lanes` below it, by pointer jumping (Wyllie's list ranking). */
static LLVMValueRef scan_some(const wave *w, LLVMValueRef x, LLVMValueRef lanes, uint32_t width)
{
    LLVMValueRef previous = lane_before(w, lanes);
    for (uint32_t span = 1; span < width; span *= 2) {
        LLVMValueRef exists = has_lane(w, previous), from = llvm_select(w->u, exists, previous, w->lane);
        x = llvm_select(w->u, exists, combine(w, shuffle(w, x, w->type, from), x), x);
        if (2 * span < width)
            previous = shuffle(w, previous, RF_I32, from);
    }
    return x;
}

static LLVMValueRef scan_all(const wave *w, LLVMValueRef x, uint32_t width)
{
    for (uint32_t span = 1; span < width; span *= 2) {
        LLVMValueRef from = llvm_binary(w->u, LLVMSub, w->lane, llvm_i32(w->u, span));
        LLVMValueRef exists = has_lane(w, from);
        from = llvm_binary(w->u, LLVMAnd, from, llvm_i32(w->u, width - 1));
        x = llvm_select(w->u, exists, combine(w, shuffle(w, x, w->type, from), x), x);
    }
    return x;
}

static LLVMValueRef reduce_some(const wave *w, LLVMValueRef x, uint32_t width)
{
    LLVMValueRef start = llvm_binary(w->u, LLVMAnd, w->lane, llvm_i32(w->u, ~(width - 1)));
    LLVMValueRef lanes = llvm_binary(w->u, LLVMAnd, w->mask, shift_by_lane(w, low_lanes(w->e, width), start));
    x = scan_some(w, x, lanes, width);
    return shuffle(w, x, w->type, find_lane(w, RF_OP_find_msb, lanes));
}

static LLVMValueRef reduce_all(const wave *w, LLVMValueRef x, uint32_t width)
{
    for (uint32_t span = 1; span < width; span *= 2)
        x = combine(w, x, shuffle(w, x, w->type, llvm_binary(w->u, LLVMXor, w->lane, llvm_i32(w->u, span))));
    return x;
}

/* A full wave takes half the shuffles. The test is the same in every active lane. */
static LLVMValueRef reduce_or_scan(const wave *w, LLVMValueRef x, bool reduces, uint32_t width)
{
    const llvm_unit *u = w->u;
    LLVMBasicBlockRef ways[2] = {llvm_block(u)};
    ways[1] = llvm_block(u);
    LLVMBasicBlockRef done = llvm_block(u);
    wave full = *w;
    full.mask = llvm.ConstAllOnes(w->e->mask_type);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntEQ, w->mask, full.mask), ways[0], ways[1]);
    LLVMValueRef results[2];
    llvm_enter(u, ways[0]);
    results[0] = reduces ? reduce_all(&full, x, width) : scan_all(&full, x, width);
    llvm.BuildBr(u->builder, done);
    llvm_enter(u, ways[1]);
    results[1] = reduces ? reduce_some(w, x, width) : scan_some(w, x, w->mask, width);
    llvm.BuildBr(u->builder, done);
    llvm_enter(u, done);
    LLVMValueRef result = llvm.BuildPhi(u->builder, llvm.TypeOf(x), "");
    llvm.AddIncoming(result, results, ways, 2);
    return result;
}

static LLVMValueRef prefix(const wave *w, LLVMValueRef x)
{
    LLVMValueRef inclusive = reduce_or_scan(w, x, false, w->e->k->target->wave_size);
    LLVMValueRef previous = lane_before(w, w->mask),
                 identity = llvm_constant(w->u, w->type, ir_identity(w->op, w->type));
    return shuffle_if(w, inclusive, w->type, has_lane(w, previous), previous, identity);
}

static void ballot_words(const wave *w, LLVMValueRef lanes, LLVMValueRef out[4])
{
    const llvm_unit *u = w->u;
    for (uint32_t i = 0; i < 4; i++)
        out[i] = 32 * i >= w->e->k->target->wave_size
                     ? llvm_i32(u, 0)
                     : llvm_cast(u, LLVMTrunc, llvm_binary(u, LLVMLShr, lanes, llvm_int(u, w->e->mask_type, 32ull * i)),
                                 u->types[RF_I32]);
}

void gpu_emit_wave_op(gpu_emitter *e, const ir_inst *in, const LLVMValueRef *src, LLVMValueRef *out)
{
    const gpu_target *target = e->k->target;
    wave w = {e, e->u, gpu_mask(e), .type = (rf_type)e->fn->insts[in->src[0]].type, .op = (rf_op)IR_ATTR(in, op)};
    w.lane = gpu_lane(e);
    const uint32_t cluster = IR_ATTR(in, cluster);
    switch (in->op) {
    case RF_OP_wave_any: *out = is_set(&w, target->ballot(e->k, w.mask, src[0])); break;
    case RF_OP_wave_ballot: ballot_words(&w, target->ballot(e->k, w.mask, src[0]), out); break;
    case RF_OP_wave_read_first: *out = shuffle(&w, src[0], w.type, find_lane(&w, RF_OP_find_lsb, w.mask)); break;
    case RF_OP_wave_read_lane: *out = read_lane(&w, src[0], src[1]); break;
    case RF_OP_wave_prefix: *out = prefix(&w, src[0]); break;
    default: *out = reduce_or_scan(&w, src[0], true, cluster ? RF_MIN(cluster, target->wave_size) : target->wave_size);
    }
}
