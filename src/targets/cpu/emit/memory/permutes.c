/* Moving words between lanes by indices that are known only at run time. Threads that exchange values in a butterfly,
 * or look them up in a small table, stay within a few registers' worth of a variable: its window. Loading that and
 * permuting it takes a tenth of a gather's time. */
#include "targets/cpu/emit/memory/access.h"

enum { MOST_TABLES = 4 }; /* registers that one register's lanes may choose from */

bool cpu_can_permute(const cpu_emitter *e, rf_type type, uint32_t words)
{
    const cpu_arch *arch = e->plan->arch;
    return arch->gathers && e->width >= arch->lanes && ir_bits(type) == 32 && words <= MOST_TABLES * arch->lanes;
}

static LLVMValueRef register_of(const cpu_emitter *e, LLVMValueRef x, uint32_t index)
{
    return cpu_slice(e, x, index * e->plan->arch->lanes, 1, e->plan->arch->lanes);
}

/* One register of words, from a power of two of them. The indices' higher bits do not count. */
static LLVMValueRef look_up(const cpu_emitter *e, const LLVMValueRef *tables, uint32_t count, LLVMValueRef indices)
{
    const llvm_unit *u = e->u;
    const uint32_t lanes = e->plan->arch->lanes;
    if (count == 1) {
        const char *name = lanes == 16 ? "llvm.x86.avx512.permvar.si.512" : "llvm.x86.avx2.permd";
        return llvm_intrinsic(u, name, NULL, 0, (LLVMValueRef[]){tables[0], indices}, 2);
    }
    if (count == 2 && lanes == 16) {
        LLVMValueRef args[] = {tables[0], indices, tables[1]};
        return llvm_intrinsic(u, "llvm.x86.avx512.vpermi2var.d.512", NULL, 0, args, 3);
    }
    /* The recursion is bounded by MOST_TABLES. */
    LLVMValueRef low = look_up(e, tables, count / 2, indices);
    LLVMValueRef high = look_up(e, tables + count / 2, count / 2, indices);
    LLVMTypeRef type = llvm.TypeOf(indices);
    LLVMValueRef top = llvm_binary(u, LLVMShl, indices, llvm_int(u, type, __builtin_clz(count / 2 * lanes)));
    return llvm_select(u, llvm_compare(u, LLVMIntSLT, top, llvm.ConstNull(type)), high, low);
}

LLVMValueRef cpu_permute(const cpu_emitter *e, LLVMValueRef table, LLVMValueRef indices)
{
    const uint32_t lanes = e->plan->arch->lanes, count = llvm_lanes(llvm.TypeOf(table)) / lanes;
    const uint32_t registers = llvm_lanes(llvm.TypeOf(indices)) / lanes;
    LLVMValueRef words = llvm_cast(e->u, LLVMBitCast, table, llvm_type_like(e->u, table, RF_I32));
    LLVMValueRef tables[MOST_TABLES], parts[CPU_MAX_WIDTH];
    for (uint32_t i = 0; i < count; i++)
        tables[i] = register_of(e, words, i);
    for (uint32_t r = 0; r < registers; r++)
        parts[r] = look_up(e, tables, count, register_of(e, indices, r));
    LLVMTypeRef type = llvm.VectorType(llvm.GetElementType(llvm.TypeOf(table)), registers * lanes);
    return llvm_cast(e->u, LLVMBitCast, cpu_concat(e, parts, registers), type);
}

static const rf_variable_desc *variable_of(const cpu_emitter *e, const cpu_access *a)
{
    return &e->plan->module->variables.at[IR_ATTR(&e->fn->insts[a->ir.base], index)];
}

static bool is_small_table(const cpu_emitter *e, const cpu_access *a)
{
    return a->in->op == RF_OP_global_load && cpu_can_permute(e, a->ir.type, (variable_of(e, a)->size + 3) / 4);
}

bool cpu_suits_window(const cpu_emitter *e, const cpu_access *a)
{
    if (!a->is_variable || a->ir.count > 1 || !cpu_can_permute(e, a->ir.type, 1))
        return false;
    const rf_space space = variable_of(e, a)->space;
    if ((space != RF_SPACE_SHARED && space != RF_SPACE_CONSTANT) || !variable_of(e, a)->size)
        return false;
    return is_small_table(e, a) || (a->shape.nearby && e->inline_budget);
}

typedef struct window {
    LLVMValueRef starts[CPU_MAX_WIDTH]; /* for each register's lanes */
    LLVMValueRef indices;               /* of each lane's word in its window */
} window;

static LLVMValueRef in_all_lanes(const cpu_emitter *e, uint32_t word)
{
    return llvm_int(e->u, cpu_vector_type(e, RF_I32), word);
}

static LLVMValueRef word_indices(const cpu_emitter *e, LLVMValueRef offsets)
{
    return llvm_binary(e->u, LLVMLShr, offsets, in_all_lanes(e, 2));
}

/* A window starts at the aligned register in which its first lane's word is. It may end in the variable's padding. */
static window find_window(cpu_emitter *e, const cpu_access *a)
{
    const llvm_unit *u = e->u;
    const uint32_t lanes = e->plan->arch->lanes;
    window w;
    LLVMValueRef offsets = cpu_get_vector(e, a->ir.offset), firsts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < e->width / lanes; r++) {
        LLVMValueRef limits[] = {cpu_get_lane(e, a->ir.offset, r * lanes), llvm_i32(u, variable_of(e, a)->size - 1)};
        LLVMValueRef first = llvm_alu(u, RF_OP_umin, RF_I32, RF_I32, false, limits);
        first = llvm_binary(u, LLVMAnd, first, llvm_i32(u, ~(4 * lanes - 1)));
        w.starts[r] = llvm_offset(u, cpu_base_pointer(e, a, 0), first);
        firsts[r] = cpu_splat(e, first, lanes);
    }
    w.indices = word_indices(e, llvm_binary(u, LLVMSub, offsets, cpu_concat(e, firsts, e->width / lanes)));
    return w;
}

/* Goes on if none of the lanes is a misfit, and gives the block for when one is. */
static LLVMBasicBlockRef unless_any(const cpu_emitter *e, LLVMValueRef lanes, LLVMValueRef misfits)
{
    LLVMBasicBlockRef fits = llvm_block(e->u), fails = llvm_block(e->u);
    llvm.BuildCondBr(e->u->builder, cpu_any(e, cpu_mask_and(e, cpu_to_mask(e, misfits), lanes)), fails, fits);
    llvm_enter(e->u, fits);
    return fails;
}

static LLVMValueRef read_words(const cpu_emitter *e, const cpu_access *a, LLVMValueRef pointer, uint32_t words)
{
    return llvm_read(e->u, llvm.VectorType(e->u->types[a->ir.type], words), pointer, 4);
}

LLVMBasicBlockRef cpu_window_load(cpu_emitter *e, const cpu_access *a, LLVMValueRef *value)
{
    const uint32_t lanes = e->plan->arch->lanes;
    LLVMValueRef enabled = cpu_live_lanes(e, a);
    LLVMBasicBlockRef fails = NULL;
    if (is_small_table(e, a)) {
        uint32_t words = lanes;
        while (4 * words < variable_of(e, a)->size)
            words *= 2;
        LLVMValueRef table = read_words(e, a, cpu_base_pointer(e, a, 0), words);
        *value = cpu_permute(e, table, word_indices(e, cpu_get_vector(e, a->ir.offset)));
    } else {
        const window w = find_window(e, a);
        LLVMValueRef outside = llvm_compare(e->u, LLVMIntUGE, w.indices, in_all_lanes(e, 2 * lanes));
        fails = unless_any(e, cpu_mask_and(e, enabled, e->mask), outside);
        LLVMValueRef parts[CPU_MAX_WIDTH];
        for (uint32_t r = 0; r < e->width / lanes; r++)
            parts[r] = cpu_permute(e, read_words(e, a, w.starts[r], 2 * lanes), register_of(e, w.indices, r));
        *value = cpu_concat(e, parts, e->width / lanes);
    }
    if (enabled)
        *value = llvm_select(e->u, cpu_to_bools(e, enabled), *value, llvm.ConstNull(llvm.TypeOf(*value)));
    return fails;
}

static LLVMValueRef within_registers(const cpu_emitter *e, LLVMValueRef x, LLVMValueRef indices)
{
    LLVMValueRef parts[CPU_MAX_WIDTH];
    for (uint32_t r = 0; r < e->width / e->plan->arch->lanes; r++)
        parts[r] = cpu_permute(e, register_of(e, x, r), register_of(e, indices, r));
    return cpu_concat(e, parts, e->width / e->plan->arch->lanes);
}

/* A store needs the inverse of its permutation. An exchange of pairs, as by xor, is its own. */
LLVMBasicBlockRef cpu_window_store(cpu_emitter *e, const cpu_access *a, LLVMValueRef live, LLVMValueRef value)
{
    const llvm_unit *u = e->u;
    const uint32_t lanes = e->plan->arch->lanes;
    const window w = find_window(e, a);
    LLVMValueRef twice = within_registers(e, w.indices, w.indices);
    LLVMBasicBlockRef fails = unless_any(e, NULL, llvm_compare(u, LLVMIntNE, twice, cpu_ramp(e, lanes, 1)));
    LLVMValueRef written = NULL;
    if (live) {
        written = within_registers(e, llvm_cast(u, LLVMSExt, live, cpu_vector_type(e, RF_I32)), w.indices);
        written = llvm_compare(u, LLVMIntSLT, written, in_all_lanes(e, 0));
    }
    value = within_registers(e, value, w.indices);
    for (uint32_t r = 0; r < e->width / lanes; r++) {
        LLVMValueRef words = register_of(e, value, r);
        if (written)
            words = llvm_select(u, register_of(e, written, r), words, read_words(e, a, w.starts[r], lanes));
        llvm_write(u, words, w.starts[r], 4);
    }
    return fails;
}
