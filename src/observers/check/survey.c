/* What the checker learns from the code alone: which loads are the reading half of lock-free code, what can tell the
 * wave size, and what depends on the order of atomics. These facts only choose between findings, so they follow values
 * within a function and through whole variables, and are not exact. */
#include "observers/check/checker.h"

#include "ir/analysis/quads.h"
#include "ir/analysis/usage.h"

/* All that is passed by reference, such as payloads, counts as one object. The variables and the bindings take turns.
 */
enum { PASSED_OBJECT = 1, FIRST_VARIABLE, FIRST_BINDING, OBJECT_STEP = 2 };

static uint32_t variable_object(const ir_inst *variable)
{
    return FIRST_VARIABLE + OBJECT_STEP * IR_ATTR(variable, index);
}

/* The variable or binding that a memory op uses, as a number; 0 if that is not known. */
static uint32_t object_of(const ir_function *fn, const ir_inst *in)
{
    if (in->op == RF_OP_constant || !in->n_src || !(ir_ops[in->op].flags & (IR_READS | IR_WRITES)))
        return 0;
    if (ir_is(in, IR_INVOKES))
        return 0;
    const ir_inst *base = &fn->insts[in->src[0]];
    if (base->type == RF_HANDLE)
        return FIRST_BINDING + OBJECT_STEP * IR_ATTR(base, index);
    if (base->op == RF_OP_param && base->type == RF_REF)
        return PASSED_OBJECT;
    return base->op == RF_OP_variable ? variable_object(base) : 0;
}

/* The first of the values that a jump or a loop's start fills with its operands, or 0. */
static rf_val destination(const interp_code *code, uint32_t at)
{
    const ir_inst *in = &code->fn->insts[at];
    switch (in->op) {
    case RF_OP_loop: return at;
    case RF_OP_continue: return IR_ATTR(in, index);
    case RF_OP_break: return code->steps[IR_ATTR(in, index)].partner;
    default: return 0;
    }
}

/* For each instruction, the latest if or switch that decides whether it runs, or 0: one around it, or one before it
 * whose last arm jumps away. */
static uint32_t *find_branches(rf_job *job, const ir_function *fn)
{
    uint32_t *branch = RF_NEW(job, uint32_t, fn->n_insts), current = 0;
    const uint32_t *match = ir_match_scopes(job, fn);
    for (uint32_t i = 1; i < fn->n_insts; i++) {
        const ir_inst *in = &fn->insts[i];
        if (ir_starts_arm(in))
            current = match[i];
        else if (in->op == RF_OP_end)
            current =
                ir_is_branch(&fn->insts[match[i]]) && ir_ops[in[-1].op].flags & IR_ENDS ? match[i] : branch[match[i]];
        branch[i] = current;
        if (ir_is_branch(in))
            current = i;
    }
    return branch;
}

static void feed(site_facts *source, const site_facts *user)
{
    source->steers |= user->steers;
    source->guards = source->guards ? source->guards : user->guards;
}

static void follow_backward(const interp_code *code, const uint32_t *branch, site_facts *sites)
{
    const ir_function *fn = code->fn;
    for (uint32_t i = fn->n_insts; --i;) {
        const ir_inst *in = &fn->insts[i];
        uint32_t object = object_of(fn, in), to = destination(code, i);
        sites[i].steers |= ir_is_branch(in);
        sites[i].peeks = object && sites[i].guards == object;
        if (ir_is(in, IR_ATOMIC)) {
            sites[branch[i]].guards = object;
            sites[ir_get_access(fn, in, in->src).expected].guards = object;
        }
        if (in->op == RF_OP_result)
            feed(&sites[i - 1], &sites[i]);
        for (uint32_t k = 0; in->op != RF_OP_constant && !object && k < in->n_src; k++)
            feed(&sites[in->src[k]], &sites[to ? to + k : i]);
    }
}

static void inherit(site_facts *user, const site_facts *source)
{
    user->atomics |= source->atomics;
    user->wave_origin = user->wave_origin ? user->wave_origin : source->wave_origin;
}

static void pass_references(const ir_function *fn, const ir_inst *in, site_facts *variables)
{
    for (uint32_t k = 0; k < in->n_src; k++) {
        const ir_inst *operand = &fn->insts[in->src[k]];
        if (operand->op != RF_OP_variable)
            continue;
        site_facts *passed = &variables[variable_object(operand)];
        inherit(&variables[PASSED_OBJECT], passed);
        inherit(passed, &variables[PASSED_OBJECT]);
    }
}

static void follow_forward(const interp_code *code, const uint32_t *branch, site_facts *sites, site_facts *variables)
{
    const ir_function *fn = code->fn;
    for (uint32_t i = 1; i < fn->n_insts; i++) {
        const ir_inst *in = &fn->insts[i];
        uint32_t object = object_of(fn, in), to = destination(code, i);
        if (in->op == RF_OP_constant)
            continue;
        if (ir_observes_wave_size(in))
            sites[i].wave_origin = code->first_site + i;
        for (uint32_t k = in->n_src; k--;) /* a stored value before its address, and both before the branch */
            inherit(&sites[to ? to + k : i], &sites[in->src[k]]);
        for (uint32_t k = 0; k < in->n_src && (to || ir_ops[in->op].flags & (IR_WRITES | IR_FLOW)); k++)
            inherit(&sites[to ? to + k : i], &sites[branch[i]]);
        if (in->op == RF_OP_result)
            inherit(&sites[i], &sites[i - 1]);
        if (gives_ticket(in) && code->steps[i].used)
            sites[i].atomics |= (uint64_t)1 << sites[i].atomic;
        if (object && ir_ops[in->op].flags & IR_WRITES)
            inherit(&variables[object], &sites[i]);
        if (object && ir_ops[in->op].flags & IR_READS)
            inherit(&sites[i], &variables[object]);
        if (ir_is(in, IR_INVOKES))
            pass_references(fn, in, variables);
    }
}

static void note_granule(survey *s, const ir_module *module, const ir_function *fn, const ir_inst *in)
{
    if (!ir_is(in, IR_LOAD | IR_STORE) || !ir_is(in, IR_VARIABLE | IR_BUFFER))
        return;
    const ir_access access = ir_get_access(fn, in, in->src);
    const uint32_t stride = access.element ? ir_binding_of(module, fn, access.base)->stride : 0;
    const uint32_t sizes = ir_bytes(access.type) | stride;
    s->granule = RF_MIN(s->granule, sizes & -sizes);
}

static void note_waves(survey *s, const interp_code *code, uint32_t at)
{
    const ir_inst *in = &code->fn->insts[at];
    if (ir_observes_wave_size(in) && !s->first_observer)
        s->first_observer = code->first_site + at;
    bool sums = IR_ATTR(in, op) == RF_OP_fadd || IR_ATTR(in, op) == RF_OP_fmul;
    if (sums && (s->summed_type == RF_VOID || in->type < s->summed_type))
        s->summed_type = (rf_type)in->type;
    bool promises_uniform = in->op == RF_OP_handle && code->fn->insts[in->src[0]].op != RF_OP_constant &&
                            !(IR_ATTR(in, access) & RF_ACCESS_NONUNIFORM);
    s->wave_sensitive |= s->first_observer || ir_is_fence(in) || promises_uniform;
}

/* The reader extends an i16 for a variable without knowing its sign, and for a buffer it may mask the extension. */
static void note_precision(survey *s, const interp_code *code, uint32_t at)
{
    const ir_inst *in = &code->fn->insts[at];
    s->has_min_floats |= in->op == RF_OP_relax && in->type == RF_F32;
    s->has_min_integers |= in->op == RF_OP_relax && in->type == RF_I16;
    for (uint32_t k = 0; k < in->n_src; k++) {
        const unsigned extension = code->fn->insts[in->src[k]].op;
        if ((in->op == RF_OP_store && k > 1 && extension == RF_OP_u2u) ||
            (in->op == RF_OP_iand && extension == RF_OP_i2i))
            s->sites[code->first_site + in->src[k]].sign_unknown = true;
    }
}

static void number_atomics(const interp_program *program, site_facts *sites)
{
    uint32_t count = 0;
    for (const interp_code *code = program->codes; code < program->codes + program->module->functions.count; code++)
        for (uint32_t i = 1; i < code->fn->n_insts; i++)
            if (gives_ticket(&code->fn->insts[i]) && code->steps[i].used)
                sites[code->first_site + i].atomic = count++ % 64;
}

static bool is_given_to_all(const ir_function *fn, const ir_inst *in)
{
    if (in->op != RF_OP_load_input && in->op != RF_OP_interpolate)
        return in->op == RF_OP_sysval;
    for (uint32_t k = 0; k < in->n_src; k++)
        if (in->src[k] && fn->insts[in->src[k]].op != RF_OP_constant)
            return false;
    return true;
}

static void note_quads(rf_job *job, const ir_function *fn, const uint32_t *branch, site_facts *sites)
{
    const bool *uniform = ir_find_quad_uniform(job, fn);
    const uint32_t *match = ir_match_scopes(job, fn);
    uint32_t loop_end = 0;
    for (uint32_t i = 1; i < fn->n_insts; i++) {
        if (fn->insts[i].op == RF_OP_loop)
            loop_end = RF_MAX(loop_end, match[i]);
        sites[i].conditional = branch[i] || i < loop_end;
        sites[i].everywhere = uniform[i] || is_given_to_all(fn, &fn->insts[i]);
    }
}

static void find_first_copies(rf_job *job, const interp_program *program, const interp_code *code, site_facts *sites)
{
    rf_map by_place = {0};
    for (uint32_t site = code->first_site; site < code->first_site + code->fn->n_insts; site++) {
        const ir_inst *in = &code->fn->insts[site - code->first_site];
        const ir_location *at = ir_is_branch(in) || ir_takes_derivatives(in) ? location_of(program, site) : NULL;
        if (!at)
            continue;
        uint32_t *first = rf_map_slot(job, &by_place, rf_hash_bytes(in->op, at, sizeof *at));
        *first = *first ? *first : site;
        sites[site].first_copy = *first;
        sites[*first].unrolled = site != *first;
    }
}

static bool *find_written(rf_job *job, const observed_dispatch *dispatch, const bool *writes)
{
    const ir_module *module = dispatch->program->module;
    const rf_descriptor_range *ranges = dispatch->launch->arguments->ranges;
    bool *written = RF_NEW(job, bool, dispatch->memory_count + 1);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        for (uint32_t k = 0; writes[i] && k < ranges[i].count; k++)
            written[dispatch->bindings[i].slots[k].memory] = written[dispatch->bindings[i].slots[k].counter] = true;
    for (uint32_t i = 0; i < dispatch->memory_count; i++)
        written[1 + i] |= dispatch->memories[i].drawn;
    return written + 1;
}

/* A first round, after which each shader finds what the others leave in payloads. */
static void follow_between_shaders(rf_job *job, const interp_program *program, site_facts *sites, site_facts *variables)
{
    for (uint32_t i = 0; i < program->module->entries.count; i++) {
        const interp_code *code = &program->codes[program->module->entries.at[i].function];
        follow_forward(code, find_branches(job, code->fn), sites + code->first_site, variables);
    }
}

static bool sees_address(const ir_inst *in)
{
    const bool is_raw_access = ir_is(in, IR_LOWERED) && ir_is(in, IR_ACCESS);
    return is_raw_access || in->op == RF_OP_handle_to_bits || in->op == RF_OP_argument_block;
}

survey survey_program(rf_job *job, const observed_dispatch *dispatch)
{
    const interp_program *program = dispatch->program;
    const ir_module *module = program->module;
    survey s = {.sites = RF_NEW(job, site_facts, program->sites), .granule = 4};
    const ir_usage usage = ir_find_usage(job, module);
    s.takes_derivatives = usage.takes_derivatives;
    const size_t objects =
        FIRST_BINDING + OBJECT_STEP * (size_t)RF_MAX(module->variables.count, module->bindings.count);
    site_facts *variables = RF_NEW(job, site_facts, objects);
    number_atomics(program, s.sites);
    if (module->entries.count > 1)
        follow_between_shaders(job, program, s.sites, variables);
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const interp_code *code = &program->codes[f];
        if (!code->fn->n_insts)
            continue;
        const uint32_t *branch = find_branches(job, code->fn);
        for (int round = 0; round < 2; round++) { /* the second carries facts around loops */
            follow_backward(code, branch, s.sites + code->first_site);
            follow_forward(code, branch, s.sites + code->first_site, variables);
        }
        if (s.takes_derivatives) {
            note_quads(job, code->fn, branch, s.sites + code->first_site);
            find_first_copies(job, program, code, s.sites);
        }
        for (uint32_t i = 1; i < code->fn->n_insts; i++) {
            note_granule(&s, module, code->fn, &code->fn->insts[i]);
            note_waves(&s, code, i);
            note_precision(&s, code, i);
            s.sees_addresses |= sees_address(&code->fn->insts[i]);
            s.uses_atomic_results |= s.sites[code->first_site + i].atomics != 0;
        }
    }
    s.may_race = usage.groupshared;
    for (uint32_t i = 0; i < module->bindings.count; i++)
        s.may_race |= usage.written[i];
    s.written = find_written(job, dispatch, usage.written);
    for (uint32_t i = 0; i < dispatch->memory_count; i++)
        s.writes_textures |= s.written[i] && dispatch->memories[i].format;
    return s;
}
