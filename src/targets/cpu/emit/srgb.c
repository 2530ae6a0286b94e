/* unpack_srgb, with AVX-512. One permute looks up 32 codes among 64 numbers of 16 bits, so the table is kept as its
 * floats' low halves and their high ones. That takes a third of the time of gathering, and is as exact. */
#include "targets/cpu/emit/emit.h"
#include "texel/format.h"

enum { CODES = 256, LANES = 16, HALVES = 2 * LANES, REGISTERS = CODES / HALVES };

static void fill_tables(const llvm_unit *u, LLVMValueRef tables[2][REGISTERS])
{
    LLVMValueRef halves[2][CODES];
    for (uint32_t code = 0; code < CODES; code++) {
        uint32_t words[4];
        rf_texel_read(rf_format_describe(RF_FORMAT_R8G8B8A8_UNORM_SRGB), (uint8_t[4]){(uint8_t)code}, words);
        halves[0][code] = llvm_constant(u, RF_I16, words[0] & 0xffff);
        halves[1][code] = llvm_constant(u, RF_I16, words[0] >> 16);
    }
    for (uint32_t i = 0; i < 2 * REGISTERS; i++)
        tables[i % 2][i / 2] = llvm.ConstVector(&halves[i % 2][i / 2 * HALVES], HALVES);
}

static LLVMValueRef has_bit(const llvm_unit *u, LLVMValueRef codes, uint32_t bit)
{
    LLVMTypeRef type = llvm.TypeOf(codes);
    return llvm_compare(u, LLVMIntNE, llvm_binary(u, LLVMAnd, codes, llvm_int(u, type, bit)), llvm.ConstNull(type));
}

static LLVMValueRef look_up(const llvm_unit *u, const LLVMValueRef table[REGISTERS], LLVMValueRef codes)
{
    LLVMValueRef quarters[4];
    for (uint32_t i = 0; i < 4; i++) {
        LLVMValueRef args[] = {table[2 * i], codes, table[2 * i + 1]};
        quarters[i] = llvm_intrinsic(u, "llvm.x86.avx512.vpermi2var.hi.512", NULL, 0, args, 3);
    }
    LLVMValueRef odd = has_bit(u, codes, CODES / 4);
    LLVMValueRef low = llvm_select(u, odd, quarters[1], quarters[0]);
    LLVMValueRef high = llvm_select(u, odd, quarters[3], quarters[2]);
    return llvm_select(u, has_bit(u, codes, CODES / 2), high, low);
}

/* The floats of one register's even codes, or of its odd ones. */
static LLVMValueRef join_halves(const cpu_emitter *e, const LLVMValueRef halves[2], uint32_t odd)
{
    uint32_t indices[HALVES];
    for (uint32_t i = 0; i < HALVES; i++)
        indices[i] = i % 2 * HALVES + (i & ~1u) + odd;
    LLVMValueRef joined = cpu_shuffle(e, halves[0], halves[1], indices, HALVES);
    return llvm_cast(e->u, LLVMBitCast, joined, llvm.VectorType(e->u->types[RF_F32], LANES));
}

void cpu_emit_unpack_srgb(cpu_emitter *e, const ir_inst *in)
{
    const llvm_unit *u = e->u;
    const bool is_uniform = cpu_is_uniform(&e->shapes, e->at);
    const uint32_t lanes = is_uniform ? 1 : e->width, registers = (lanes + LANES - 1) / LANES;
    LLVMValueRef words = cpu_get_vector(e, in->src[0]), tables[2][REGISTERS], floats[2][CPU_MAX_WIDTH / LANES];
    fill_tables(u, tables);
    for (uint32_t r = 0; r < registers; r++) {
        uint32_t indices[LANES];
        for (uint32_t i = 0; i < LANES; i++)
            indices[i] = (r * LANES + i) % e->width;
        LLVMValueRef codes = cpu_shuffle(e, words, NULL, indices, LANES), halves[2];
        codes = llvm_cast(u, LLVMBitCast, codes, llvm.VectorType(u->types[RF_I16], HALVES));
        for (uint32_t i = 0; i < 2; i++)
            halves[i] = look_up(u, tables[i], codes);
        for (uint32_t i = 0; i < 2; i++)
            floats[i][r] = join_halves(e, halves, i);
    }
    for (uint32_t i = 0; i < 2; i++) {
        LLVMValueRef all = cpu_slice(e, cpu_concat(e, floats[i], registers), 0, 1, lanes);
        cpu_set(e, e->at + i, is_uniform ? llvm.BuildExtractElement(u->builder, all, llvm_i32(u, 0), "") : all);
    }
}
