/* How a shader's threads are laid over the lanes of vectors. Two shortcuts depart from the waves and groups that the
 * caller asked for, and each is taken only where no result can show it. tests/unit/targets/cpu_shortcuts.c has, for
 * each thing that forbids one, a shader that would show it. */
#include "base/number.h"
#include "targets/cpu/cpu.h"

/* The first shortcut is another width than the wave size. It assumes that the shader neither counts lanes nor cares
 * which threads run in lockstep. One that states its wave size is taken to care. */
cpu_wave_needs cpu_find_wave_needs(const ir_module *module, const ir_usage *usage)
{
    if (usage->observes_wave_size)
        return CPU_NEEDS_WAVE_SIZE;
    /* A fence orders the threads of one wave, and a thread may wait only for one of another wave. */
    if (module->entries.at[0].info.wave_min || usage->lanes.fences || usage->yields)
        return CPU_NEEDS_SAME_WAVES;
    return CPU_NEEDS_NOTHING;
}

/* The second is to fuse neighbouring groups into one. It assumes that threads share nothing with their own group, and
 * never wait for another: fused groups run in lockstep. Atomics alone cannot tell, as their order is open anyway. */
static bool has_independent_threads(const ir_usage *usage)
{
    const bool share_values = usage->lanes.exchanges || usage->needs_quads || usage->groupshared;
    return !share_values && !usage->barriers && !usage->coherent;
}

/* How many groups side by side have rows that fill whole vectors. */
static uint32_t groups_for_rows(const ir_module *module, uint32_t width)
{
    uint32_t groups = 1;
    while (module->entries.at[0].info.group_size[0] * groups % width)
        groups *= 2;
    return groups;
}

/* The most lanes for a shader without barriers. */
static uint32_t widest_fused(const cpu_arch *arch)
{
    return arch->gathers ? 32 : 2 * arch->lanes;
}

uint32_t cpu_most_fused(const ir_module *module, const ir_usage *usage, const cpu_arch *arch)
{
    const bool may_fuse = cpu_find_wave_needs(module, usage) == CPU_NEEDS_NOTHING && has_independent_threads(usage);
    return may_fuse ? groups_for_rows(module, widest_fused(arch)) : 1;
}

typedef struct bulk {
    uint64_t all, shuffles; /* in instructions */
    bool samples;
} bulk;

static bulk measure(const ir_module *module)
{
    enum { EXTRA_WORD = 8 /* what transposing a component adds */, APPROXIMATION = 10, TABLE_LOOKUP = 30 };
    bulk size = {0};
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++)
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            uint32_t words = in->op == RF_OP_global_store ? ir_get_access(fn, in, in->src).count : IR_ATTR(in, count);
            size.shuffles += words > 1 ? EXTRA_WORD * words : 0;
            size.shuffles += in->op == RF_OP_unpack_srgb ? TABLE_LOOKUP : 0;
            size.samples |= in->op == RF_OP_texel_quad;
            size.all += ir_is(in, IR_APPROX) ? APPROXIMATION : 1;
        }
    size.all += size.shuffles;
    return size;
}

/* More registers to a value hide latency and share the scalar work, but the compile time grows with them. They pay in
 * a small shader, and in a middling one that waits, for samples or in a loop, unless structs already fill its
 * registers. The most pay where a tiny shader's waves take turns in a loop. */
static uint32_t best_width(const ir_module *module, const ir_usage *usage, const cpu_arch *arch)
{
    enum { TINY_SHADER = 250, SMALL_SHADER = 400, MIDDLING_SHADER = 1200, LARGE_SHADER = 2000 };
    const bulk size = measure(module);
    const bool has_room = size.all <= MIDDLING_SHADER && 3 * size.shuffles <= size.all;
    if (size.all <= TINY_SHADER && usage->barriers && usage->loops)
        return 4 * arch->lanes;
    if (size.samples && has_room)
        return widest_fused(arch);
    if (arch->lanes < 16)
        return arch->lanes * (size.all <= LARGE_SHADER ? 2 : 1);
    return arch->lanes * (size.all <= SMALL_SHADER || (usage->loops && has_room) ? 2 : 1);
}

/* A row of threads has contiguous addresses, but a tile of them diverges less in a loop. Where rows would take more
 * groups than the dispatch can fill, only as many are fused as share one vector. */
static uint32_t choose_fused(const ir_module *module, const ir_usage *usage, uint32_t width, uint32_t most_for_rows)
{
    const uint32_t threads = ir_group_threads(&module->entries.at[0].info);
    const uint32_t for_rows = groups_for_rows(module, width);
    const bool prefers_rows = !usage->loops && !usage->group_id_x;
    if ((prefers_rows || threads < width) && for_rows <= most_for_rows)
        return for_rows;
    uint32_t groups = 1;
    while (2 * groups * threads <= width)
        groups *= 2;
    return groups;
}

void cpu_choose_layout(cpu_plan *plan, const cpu_options *options, const ir_usage *usage, cpu_wave_needs needs)
{
    const ir_module *module = plan->module;
    if (options->fixed)
        needs = CPU_NEEDS_WAVE_SIZE;
    plan->width = needs == CPU_NEEDS_NOTHING ? best_width(module, usage, plan->arch) : options->wave_size;
    plan->fused = 1;
    if (needs == CPU_NEEDS_WAVE_SIZE)
        return;
    if (needs == CPU_NEEDS_NOTHING && has_independent_threads(usage))
        plan->fused = choose_fused(module, usage, plan->width, options->most_for_rows);
    /* Lanes that no thread would ever fill. */
    const uint32_t threads = ir_group_threads(&module->entries.at[0].info) * plan->fused;
    while (plan->width > RF_MIN_WAVE_SIZE && threads <= plan->width / 2)
        plan->width /= 2;
}
