/* The processors that we generate code for, and the passes that bring a module to the emitter's form. */
#include "base/number.h"
#include "targets/cpu/cpu.h"

#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

/* The first that the host has is its default. So avx512fp16, which no processor has yet run, must be asked for.
 *
 * Without mask registers, LLVM packs and widens a vector of i1 at each block's edge. With a word for each lane, the
 * smallest divergent loop takes 6 AVX2 instructions in place of 12. A kernel clears the upper halves of the registers
 * itself: LLVM would also do so in a function that has promised to keep them. */
static const cpu_arch arches[] = {
#ifdef __x86_64__
    {"avx512", "x86-64-v4", "-vzeroupper", 16, true, true},
    {"avx512fp16", "x86-64-v4", "-vzeroupper,+avx512fp16", 16, true, true, true},
    {"avx2", "x86-64-v3", "-vzeroupper,+fast-gather", 8, false, true},
#endif
    {"generic", "", "", 4, false, false},
};

static bool host_has(const cpu_arch *arch)
{
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
    if (arch->halves) {
        enum { EXTENDED_FEATURES = 7, FP16 = 1 << 23 };
        unsigned eax, ebx, ecx, edx;
        return avx512 && __get_cpuid_count(EXTENDED_FEATURES, 0, &eax, &ebx, &ecx, &edx) && edx & FP16;
    }
    return arch->lanes == 16 ? avx512 : arch->lanes != 8 || avx2;
#else
    return arch == arches;
#endif
}

const cpu_arch *cpu_find_arch(rf_job *job, const char *name, bool to_run)
{
    rf_text known = {0};
    for (const cpu_arch *arch = arches; arch < arches + RF_COUNT(arches); arch++) {
        if (name ? strcmp(name, arch->name) != 0 : !host_has(arch)) {
            rf_appendf(job, &known, "%s%s", known.count ? ", " : "", arch->name);
            continue;
        }
        if (to_run && !host_has(arch))
            rf_fail(job, RF_ERR_UNSUPPORTED, "this processor cannot run %s code", name);
        return arch;
    }
    rf_fail(job, RF_ERR_ARGUMENT, "'%.100s' is no CPU architecture; there are %s", name, known.at);
}

/* ---- Addresses: constants move to the end of a sum, where they become displacements. ---- */

static bool split_constant(const rf_builder *b, rf_val value, rf_val *rest, rf_val *constant)
{
    const ir_function *fn = ir_builder_function(b);
    const ir_inst *in = &fn->insts[value];
    if (in->op != RF_OP_iadd || fn->insts[in->src[1]].op != RF_OP_constant)
        return false;
    *rest = in->src[0];
    *constant = in->src[1];
    return true;
}

static rf_val add(rf_builder *b, rf_val x, rf_val y)
{
    rf_val first = rf_u32(b, 0), second = first;
    split_constant(b, x, &x, &first);
    split_constant(b, y, &y, &second);
    rf_val constant = rf_iadd(b, first, second);
    return rf_iadd(b, rf_iadd(b, x, y), constant);
}

static rf_val tidy_sum(rf_builder *b, const ir_inst *in, const rf_val *src)
{
    const ir_function *fn = ir_builder_function(b);
    uint64_t c;
    rf_val rest, constant;
    if (in->op == RF_OP_iadd)
        return add(b, src[0], src[1]);
    if (!ir_get_constant(fn, src[1], &c))
        return RF_NONE;
    if (in->op == RF_OP_ior && !(c >> ir_low_zeros(fn, src[0])))
        return rf_iadd(b, src[0], src[1]);
    if (in->op == RF_OP_iand && !((c ^ UINT32_MAX) >> ir_low_zeros(fn, src[0])))
        return src[0];
    if ((in->op == RF_OP_imul || in->op == RF_OP_ishl) && split_constant(b, src[0], &rest, &constant)) {
        constant = ir_build_like(b, in, (rf_val[]){constant, src[1]});
        return rf_iadd(b, ir_build_like(b, in, (rf_val[]){rest, src[1]}), constant);
    }
    return RF_NONE;
}

/* ---- Accesses: several components only if they are 32 bits wide. Narrow ones travel in words where they fit. ---- */

static rf_val component_of_word(rf_builder *b, rf_val word, rf_type type, uint32_t k)
{
    return rf_bitcast(b, type, rf_u2u(b, ir_int_type(type), rf_ushr(b, word, rf_u32(b, k * ir_bits(type) % 32))));
}

static rf_val word_of_components(rf_builder *b, const rf_val *values, rf_type type)
{
    rf_val word = rf_u32(b, 0);
    for (uint32_t k = 0; k < 4 / ir_bytes(type); k++) {
        rf_val bits = rf_u2u(b, RF_I32, rf_bitcast(b, ir_int_type(type), values[k]));
        word = rf_ior(b, word, rf_ishl(b, bits, rf_u32(b, k * ir_bits(type))));
    }
    return word;
}

static bool split_access(const ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    rf_builder *b = r->b;
    const ir_access access = ir_get_access(r->old, in, src);
    const bool stores = in->op == RF_OP_global_store;
    const rf_type type = access.type;
    const uint32_t count = access.count;
    const uint32_t size = ir_bytes(type);
    if (count == 1 || (size == 4 && count <= CPU_MAX_WORDS))
        return false;
    const uint32_t per_unit = size < 4 && count * size % 4 == 0 ? 4 / size : 1;
    const uint32_t step = size * per_unit == 4 ? CPU_MAX_WORDS * per_unit : 1;
    for (uint32_t first = 0; first < count; first += step) {
        const uint32_t units = RF_MIN(step, count - first) / per_unit;
        rf_val offset = rf_iadd(b, access.offset, rf_u32(b, first * size)), values[CPU_MAX_WORDS];
        rf_attrs attrs = {.struct_size = sizeof attrs, .access = IR_ATTR(in, access)};
        if (stores) {
            const rf_val *given = access.values + first;
            for (uint32_t i = 0; i < units; i++)
                values[i] = per_unit > 1 ? word_of_components(b, &given[i * per_unit], type) : given[i];
            rf_global_store(b, access.base, offset, access.enable, values, units, &attrs);
            continue;
        }
        attrs.type = per_unit > 1 ? RF_I32 : type;
        attrs.count = units;
        rf_val loaded = rf_global_load(b, access.base, offset, access.enable, &attrs);
        for (uint32_t k = 0; k < units * per_unit; k++)
            out[first + k] = per_unit > 1 ? component_of_word(b, loaded + k / per_unit, type, k) : loaded + k;
    }
    return true;
}

static bool normalise(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    if (in->op == RF_OP_global_load || in->op == RF_OP_global_store)
        return split_access(r, in, src, out);
    if (ir_is_alu(in->op) && in->type == RF_I32 && in->n_src == 2)
        *out = tidy_sum(r->b, in, src);
    return *out != RF_NONE;
}

/* ---- The plan ---- */

cpu_plan cpu_prepare(ir_module *module, const cpu_options *options)
{
    cpu_plan plan = {module, options->arch};
    cpu_yield_in_waits(module);
    /* Asked now, since ray queries become wave ops that give the same at every width. */
    const ir_usage as_written = ir_find_usage(module->job, module);
    const cpu_wave_needs needs = cpu_find_wave_needs(module, &as_written);

    const bool can_flush = RF_HOST_CAN_FLUSH && options->arch->gathers;
    pass_op_set native = {.has[RF_OP_pack_half] = options->arch->gathers};
    const bool will_flush = can_flush && as_written.flush && !as_written.doubles;
    native.has[RF_OP_fexp2] = native.has[RF_OP_flog2] = options->arch->mask_registers && will_flush;
    const pass_target target = {
        .facts = options->facts,
        .native = &native,
        .flush_mode = can_flush ? PASS_FLUSHES_ALL : PASS_FLUSHES_NONE,
        .ray_packets = true,
        .texel_quads = true,
        .unpacks_srgb = options->arch->mask_registers,
    };
    plan.flush = pass_prepare_ops(module, &target);
    ir_sweep_module(module);

    const ir_usage lowered = ir_find_usage(module->job, module);
    plan.coherent = lowered.coherent || lowered.yields;
    cpu_choose_layout(&plan, options, &lowered, needs);
    const pass_lanes lanes = {
        .wave_size = plan.width,
        .fused = plan.fused,
        .interleaved = plan.width,
        .lay_out_variables = cpu_split_into_planes,
    };
    pass_prepare_lanes(module, lanes);

    if (!plan.arch->halves)
        cpu_widen_halves(module);
    ir_rewrite_module(module, normalise, NULL);
    pass_merge_accesses(module);
    cpu_look_ahead(module);
    ir_sweep_module(module);
    return plan;
}
