/* Memory at unrelated addresses in each lane. Loads go without branches, by gathering or by pointing dead lanes at
 * harmless memory; stores loop over the live lanes in ascending order, which on AMD's processors takes a third of the
 * time of a scatter instruction. */
#include "targets/cpu/emit/memory/access.h"

#include <string.h>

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
    return has_one_base(s) ? cpu_spill(e, CPU_SPILL_OFFSETS, s->offsets)
                           : cpu_spill(e, CPU_SPILL_BASES, addresses(e, s));
}

static LLVMValueRef lane_pointer(const cpu_emitter *e, const cpu_scatter *s, LLVMValueRef spilled, LLVMValueRef lane)
{
    const llvm_unit *u = e->u;
    rf_type type = has_one_base(s) ? RF_I32 : RF_I64;
    LLVMValueRef word = llvm_read(u, u->types[type], cpu_element_at(e, spilled, lane, ir_bytes(type)), 4);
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

/* The address of each lane's row: from `pointers`, or else read from `spilled` when it is wanted, as there are not
 * registers enough for all. */
typedef struct row_source {
    const LLVMValueRef *pointers;
    const cpu_scatter *scatter;
    LLVMValueRef spilled;
} row_source;

static LLVMValueRef row_at(const cpu_emitter *e, const row_source *from, uint32_t lane)
{
    return from->pointers ? from->pointers[lane] : lane_pointer(e, from->scatter, from->spilled, llvm_i32(e->u, lane));
}

/* For each chunk of four components, a vector of those of the lanes `first`, `first + step`... */
static void load_chunks(const cpu_emitter *e, const row_source *from, rf_type type, uint32_t count, uint32_t first,
                        uint32_t step, LLVMValueRef *chunks)
{
    LLVMValueRef parts[CPU_MAX_WORDS / 4][CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < e->width / step; i++) {
        LLVMValueRef row = row_at(e, from, first + i * step);
        for (uint32_t done = 0; done < count; done += 4) {
            LLVMValueRef at = llvm_offset(e->u, row, llvm_i32(e->u, 4 * chunk_start(done, count)));
            parts[done / 4][i] = load_row(e, at, type, RF_MIN(count, 4u));
        }
    }
    for (uint32_t done = 0; done < count; done += 4)
        chunks[done / 4] = cpu_concat(e, parts[done / 4], e->width / step);
}

static void load_rows(const cpu_emitter *e, const row_source *from, rf_type type, uint32_t count, bool packed,
                      LLVMValueRef *values)
{
    if (packed) {
        load_chunks(e, from, type, count, 0, 1, values);
        return;
    }
    LLVMValueRef chunks[4][CPU_MAX_WORDS / 4];
    for (uint32_t r = 0; r < 4; r++)
        load_chunks(e, from, type, count, r, 4, chunks[r]);
    for (uint32_t done = 0; done < count; done += 4) {
        LLVMValueRef rows[4] = {chunks[0][done / 4], chunks[1][done / 4], chunks[2][done / 4], chunks[3][done / 4]};
        cpu_transpose(e, rows);
        memcpy(values + chunk_start(done, count), rows, RF_MIN(count, 4u) * sizeof(LLVMValueRef));
    }
}

void cpu_load_rows(const cpu_emitter *e, const LLVMValueRef *pointers, rf_type type, uint32_t count, bool packed,
                   LLVMValueRef *values)
{
    load_rows(e, &(row_source){.pointers = pointers}, type, count, packed, values);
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

static LLVMValueRef gather(const cpu_emitter *e, const cpu_scatter *s)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef types[] = {cpu_vector_type(e, s->type), llvm.VectorType(u->pointer, e->width)};
    LLVMValueRef pointers =
        has_one_base(s) ? llvm_offset(u, s->base, s->offsets) : llvm_cast(u, LLVMIntToPtr, addresses(e, s), types[1]);
    LLVMValueRef args[] = {pointers, cpu_to_bools(e, s->mask), llvm.ConstNull(types[0])};
    return llvm_intrinsic(u, "llvm.masked.gather", types, 2, args, 3);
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

/* The same access with no mask: its dead lanes read zeros. */
static cpu_scatter with_zeros(const cpu_emitter *e, cpu_scatter s)
{
    const llvm_unit *u = e->u;
    if (has_one_base(&s))
        s.base = cpu_splat(e, llvm_cast(u, LLVMPtrToInt, s.base, u->types[RF_I64]), e->width);
    LLVMValueRef zeros = cpu_splat(e, llvm_cast(u, LLVMPtrToInt, e->zeros, u->types[RF_I64]), e->width);
    s.base = llvm_select(u, cpu_to_bools(e, s.mask), addresses(e, &s), zeros);
    s.offsets = llvm.ConstNull(llvm.TypeOf(s.offsets));
    s.mask = NULL;
    return s;
}

static void load_lane_by_lane(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    cpu_scatter safe = *s;
    LLVMValueRef live = cpu_to_bools(e, s->mask);
    /* Whole addresses cost twice what offsets do, but then no lane has to be cleared. */
    if (s->mask && (!has_one_base(s) || s->packed)) {
        safe = with_zeros(e, *s);
    } else if (s->mask) {
        safe.offsets = llvm_select(u, live, s->offsets, llvm.ConstNull(llvm.TypeOf(s->offsets)));
        safe.base = llvm_select(u, cpu_any(e, s->mask), s->base, e->zeros);
    }
    LLVMValueRef spilled = spill_addresses(e, &safe), none = llvm.ConstNull(cpu_vector_type(e, s->type));
    const row_source from = {.scatter = &safe, .spilled = spilled};
    values[0] = none;
    if (s->count == 2)
        load_pairs(e, &safe, spilled, values);
    if (s->count > 2)
        load_rows(e, &from, s->type, s->count, s->packed, values);
    for (uint32_t lane = 0; s->count == 1 && lane < e->width; lane++) {
        LLVMValueRef value = llvm_read(u, u->types[s->type], row_at(e, &from, lane), 1);
        values[0] = llvm.BuildInsertElement(u->builder, values[0], value, llvm_i32(u, lane), "");
    }
    for (uint32_t k = 0; safe.mask && k < s->count; k++)
        values[k] = llvm_select(u, live, values[k], none);
}

typedef struct lane_loop {
    LLVMValueRef bits, lane;
    LLVMBasicBlockRef body, done;
} lane_loop;

static lane_loop begin_lanes(const cpu_emitter *e, LLVMValueRef mask)
{
    const llvm_unit *u = e->u;
    LLVMValueRef bits = cpu_mask_bits(e, mask);
    LLVMBasicBlockRef before = llvm.GetInsertBlock(u->builder);
    lane_loop loop;
    loop.done = cpu_begin_if(e, llvm_compare(u, LLVMIntNE, bits, llvm.ConstNull(llvm.TypeOf(bits))), false);
    loop.body = llvm.GetInsertBlock(u->builder);
    loop.bits = llvm.BuildPhi(u->builder, llvm.TypeOf(bits), "");
    llvm.AddIncoming(loop.bits, &bits, &before, 1);
    loop.lane = cpu_lowest_bit(e, loop.bits);
    return loop;
}

static void end_lanes(const cpu_emitter *e, lane_loop *loop)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef type = llvm.TypeOf(loop->bits);
    LLVMValueRef rest = llvm_binary(u, LLVMAnd, loop->bits, llvm_binary(u, LLVMSub, loop->bits, llvm_int(u, type, 1)));
    LLVMBasicBlockRef latch = llvm.GetInsertBlock(u->builder);
    llvm.AddIncoming(loop->bits, &rest, &latch, 1);
    llvm.BuildCondBr(u->builder, llvm_compare(u, LLVMIntNE, rest, llvm.ConstNull(type)), loop->body, loop->done);
    llvm_enter(u, loop->done);
}

static void visit_all_lanes(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef spilled, cpu_lane_visitor *visit,
                            const void *context)
{
    enum { UNROLLED = 8 };
    const uint32_t step = RF_MIN(e->width, (uint32_t)UNROLLED);
    const cpu_count steps = cpu_begin_count(e, llvm_i32(e->u, 0));
    LLVMValueRef first = llvm_cast(e->u, LLVMZExt, steps.i, e->u->types[RF_I64]);
    for (uint32_t i = 0; i < step; i++) {
        LLVMValueRef lane = llvm_binary(e->u, LLVMAdd, first, llvm_constant(e->u, RF_I64, i));
        visit(e, context, lane, lane_pointer(e, s, spilled, lane));
    }
    cpu_end_count(e, steps, step, llvm_i32(e->u, e->width));
}

void cpu_visit_lanes(cpu_emitter *e, const cpu_scatter *s, bool unrolled, cpu_lane_visitor *visit, const void *context)
{
    LLVMValueRef spilled = spill_addresses(e, s);
    LLVMBasicBlockRef done = llvm_block(e->u);
    if (unrolled) {
        LLVMBasicBlockRef some = cpu_begin_if(e, cpu_all(e, s->mask), false);
        visit_all_lanes(e, s, spilled, visit, context);
        cpu_end_way(e, done, some);
    }
    lane_loop loop = begin_lanes(e, s->mask);
    visit(e, context, loop.lane, lane_pointer(e, s, spilled, loop.lane));
    end_lanes(e, &loop);
    cpu_end_way(e, done, done);
}

static void store_lane(cpu_emitter *e, const void *context, LLVMValueRef lane, LLVMValueRef to)
{
    const llvm_unit *u = e->u;
    const cpu_scatter *s = context;
    const uint32_t vector_bytes = 4 * e->width;
    LLVMValueRef area = cpu_spill(e, CPU_SPILL_VALUES, NULL), column = lane;
    if (s->count > 1) {
        area = cpu_element_at(e, area, llvm_binary(u, LLVMAnd, lane, llvm_i32(u, 3)), vector_bytes);
        column = llvm_binary(u, LLVMAnd, lane, llvm_i32(u, ~3u));
    }
    LLVMValueRef from = cpu_element_at(e, area, column, ir_bytes(s->type));
    LLVMTypeRef row = llvm.VectorType(u->types[ir_int_type(s->type)], RF_MIN(s->count, 4u));
    for (uint32_t done = 0; done < s->count; done += 4) {
        LLVMValueRef value = llvm_read(u, row, llvm_offset(u, from, llvm_i32(u, done * vector_bytes)), 1);
        llvm_write(u, value, llvm_offset(u, to, llvm_i32(u, 4 * chunk_start(done, s->count))), 1);
    }
}

static void store_lane_by_lane(cpu_emitter *e, const cpu_scatter *s, const LLVMValueRef *values)
{
    const llvm_unit *u = e->u;
    LLVMValueRef area = cpu_spill(e, CPU_SPILL_VALUES, s->count == 1 ? values[0] : NULL);
    for (uint32_t done = 0; s->count > 1 && done < s->count; done += 4) {
        LLVMValueRef rows[4];
        rows_of_chunk(e, values, done, s->count, rows);
        for (uint32_t r = 0; r < 4; r++)
            llvm_write(u, rows[r], llvm_offset(u, area, llvm_i32(u, (done + r) * 4 * e->width)), 4);
    }
    cpu_visit_lanes(e, s, s->count == 1, store_lane, s);
}

static LLVMTypeRef vector_type_of(const cpu_emitter *e, const cpu_scatter *s)
{
    return s->packed ? cpu_packed_type(e, s->type) : cpu_vector_type(e, s->type);
}

/* The vectors of a shared function travel in a scratch area, one after another. */
static LLVMValueRef part_at(const cpu_emitter *e, const cpu_scatter *s, LLVMValueRef parts, uint32_t k)
{
    return llvm_offset(e->u, parts, llvm_i32(e->u, k * llvm_lanes(vector_type_of(e, s)) * ir_bytes(s->type)));
}

typedef struct lane_load {
    const cpu_scatter *scatter;
    LLVMValueRef parts;
} lane_load;

static void load_lane(cpu_emitter *e, const void *context, LLVMValueRef lane, LLVMValueRef from)
{
    const llvm_unit *u = e->u;
    const lane_load *load = context;
    const cpu_scatter *s = load->scatter;
    const uint32_t bytes = ir_bytes(s->type) * (s->packed ? CPU_BUNDLE : 1);
    LLVMTypeRef type = s->packed ? llvm.VectorType(u->types[s->type], CPU_BUNDLE) : u->types[ir_int_type(s->type)];
    LLVMValueRef first = cpu_element_at(e, load->parts, lane, bytes);
    for (uint32_t k = 0; k < cpu_vector_count(s->count, s->packed); k++)
        llvm_write(u, llvm_read(u, type, llvm_offset(u, from, llvm_i32(u, k * bytes)), 1), part_at(e, s, first, k), 1);
}

/* A loop takes a tenth of the code, and at worst twice the time. */
static void load_in_a_loop(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef parts)
{
    const uint32_t bytes = e->width * s->count * ir_bytes(s->type);
    cpu_zero_fill(e, parts, llvm_i32(e->u, (uint32_t)rf_align_up(bytes, CPU_LINE_BYTES)));
    cpu_visit_lanes(e, s, false, load_lane, &(lane_load){s, parts});
}

/* The kind of access that a shared function does. It holds nothing of LLVM's, as another unit may define it. */
typedef struct cpu_apart {
    rf_type type;
    uint32_t count;
    bool packed, is_rare, one_base, store;
} cpu_apart;

static const char *name_of(const cpu_emitter *e, const cpu_apart *a)
{
    return rf_sprintf(e->u->job, "rf.%s.%ux%s.%d%d%d", a->store ? "store" : "load", a->count, rf_type_name(a->type),
                      a->one_base, a->packed, a->is_rare);
}

/* A vector that is passed fills whole registers, for the reason that a mask does: see cpu_passed_mask_type. */
static LLVMTypeRef whole_type(const cpu_emitter *e, LLVMTypeRef type)
{
    const uint32_t lanes = RF_MAX(e->width, e->plan->arch->lanes);
    return llvm_lanes(type) ? llvm.VectorType(llvm.GetElementType(type), lanes) : type;
}

static LLVMValueRef to_whole(const cpu_emitter *e, LLVMValueRef x)
{
    while (llvm.TypeOf(x) != whole_type(e, llvm.TypeOf(x)))
        x = cpu_concat(e, (LLVMValueRef[]){x, x}, 2);
    return x;
}

static LLVMValueRef parameter(const cpu_emitter *e, LLVMValueRef function, uint32_t index)
{
    LLVMValueRef whole = llvm.GetParam(function, index);
    return llvm_lanes(llvm.TypeOf(whole)) ? cpu_slice(e, whole, 0, 1, e->width) : whole;
}

/* The function saves the registers that it uses, or its callers would spill theirs even where they do not call it. */
static LLVMValueRef declare_apart(const cpu_emitter *e, const cpu_apart *a)
{
    const llvm_unit *u = e->u;
    LLVMTypeRef base = a->one_base ? u->pointer : cpu_vector_type(e, RF_I64);
    LLVMTypeRef types[] = {base, cpu_vector_type(e, RF_I32), cpu_passed_mask_type(e), u->pointer};
    for (size_t i = 0; i < RF_COUNT(types); i++)
        types[i] = whole_type(e, types[i]);
    LLVMValueRef function = cpu_add_function(e, name_of(e, a), u->types[RF_VOID], types, 4);
    llvm_attribute(u, function, LLVMAttributeFunctionIndex, "no_caller_saved_registers", "");
    return function;
}

/* Gives a shared function its body: the access on its own parameters. */
static void define_apart(cpu_emitter *e, LLVMValueRef function, cpu_scatter s, bool store)
{
    const llvm_unit *u = e->u;
    cpu_emitter inner = *e;
    memset(inner.spills, 0, sizeof inner.spills);
    llvm_enter(u, llvm.AppendBasicBlockInContext(u->context, function, ""));
    s.base = parameter(e, function, 0);
    s.offsets = parameter(e, function, 1);
    s.mask = cpu_received_mask(e, parameter(e, function, 2));
    LLVMValueRef values[CPU_MAX_WORDS] = {0}, parts = llvm.GetParam(function, 3);
    const uint32_t vectors = cpu_vector_count(s.count, s.packed);
    if (store) {
        for (uint32_t k = 0; k < vectors; k++)
            values[k] = llvm_read(u, vector_type_of(e, &s), part_at(e, &s, parts, k), 1);
        store_lane_by_lane(&inner, &s, values);
    } else if (s.is_rare) {
        load_in_a_loop(&inner, &s, parts);
    } else {
        load_lane_by_lane(&inner, &s, values);
        for (uint32_t k = 0; k < vectors; k++)
            llvm_write(u, values[k], part_at(e, &s, parts, k), 1);
    }
    llvm.BuildRetVoid(u->builder);
}

void cpu_define_aparts(cpu_emitter *e)
{
    for (const cpu_apart *a = e->aparts.at; a < e->aparts.at + e->aparts.count; a++) {
        LLVMValueRef function = llvm.GetNamedFunction(e->u->module, name_of(e, a));
        if (!function)
            function = declare_apart(e, a);
        const cpu_scatter s = {.type = a->type, .count = a->count, .packed = a->packed, .is_rare = a->is_rare};
        if (!llvm.CountBasicBlocks(function))
            define_apart(e, function, s, a->store);
    }
}

static void call_apart(cpu_emitter *e, const cpu_scatter *s, bool store, LLVMValueRef parts)
{
    const llvm_unit *u = e->u;
    const cpu_apart apart = {s->type, s->count, s->packed, s->is_rare, has_one_base(s), store};
    LLVMValueRef function = llvm.GetNamedFunction(u->module, name_of(e, &apart));
    if (!function) {
        function = declare_apart(e, &apart);
        RF_PUSH(u->job, &e->aparts, apart);
    }
    LLVMValueRef args[] = {s->base, s->offsets, cpu_passed_mask(e, s->mask), parts};
    for (size_t i = 0; i < RF_COUNT(args); i++)
        args[i] = to_whole(e, args[i]);
    llvm_call(u, function, args, RF_COUNT(args));
}

void cpu_scattered_load(cpu_emitter *e, const cpu_scatter *s, LLVMValueRef *values, bool apart)
{
    if (s->count == 1 && ir_bytes(s->type) >= 4 && e->plan->arch->gathers) {
        values[0] = gather(e, s);
    } else if (!apart) {
        load_lane_by_lane(e, s, values);
    } else {
        LLVMValueRef parts = cpu_spill(e, CPU_SPILL_VALUES, NULL);
        call_apart(e, s, false, parts);
        for (uint32_t k = 0; k < cpu_vector_count(s->count, s->packed); k++)
            values[k] = llvm_read(e->u, vector_type_of(e, s), part_at(e, s, parts, k), 1);
    }
}

void cpu_scattered_store(cpu_emitter *e, const cpu_scatter *s, const LLVMValueRef *values, bool apart)
{
    if (!apart) {
        store_lane_by_lane(e, s, values);
        return;
    }
    LLVMValueRef parts = cpu_spill(e, CPU_SPILL_VALUES, NULL);
    for (uint32_t k = 0; k < s->count; k++)
        llvm_write(e->u, values[k], part_at(e, s, parts, k), 1);
    call_apart(e, s, true, parts);
}

bool cpu_spend_on_lanes(cpu_emitter *e)
{
    const bool affordable = e->inline_budget;
    e->inline_budget -= affordable;
    return affordable;
}
