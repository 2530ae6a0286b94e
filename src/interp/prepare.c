/* Prepares a module for the interpreter: where control goes when no lane is active, and a row for each value. */
#include "interp/stage.h"

#include "base/map.h"

static void link_scopes(rf_job *job, interp_code *code)
{
    const ir_function *fn = code->fn;
    rf_words outer = {0};
    uint32_t next = fn->n_insts, work = fn->n_insts;
    for (uint32_t i = fn->n_insts; i--;) {
        const ir_inst *in = &fn->insts[i];
        code->steps[i].resume = next;
        if (in->op == RF_OP_note)
            code->steps[i].partner = work;
        else if (in->op != RF_OP_constant && in->op != RF_OP_nop)
            work = i;
        if (in->op == RF_OP_end)
            RF_PUSH(job, &outer, next);
        code->steps[i].depth = outer.count - 1;
        code->depth = RF_MAX(code->depth, outer.count);
        if (in->op == RF_OP_end || ir_starts_arm(in))
            next = i;
        else if (ir_opens_scope(in))
            next = outer.at[--outer.count];
    }
}

static void plan_steps(interp_code *code)
{
    const ir_function *fn = code->fn;
    uint32_t next = fn->n_insts;
    for (uint32_t i = fn->n_insts; i--;) {
        const ir_inst *in = &fn->insts[i];
        const unsigned op = in->op;
        interp_step *step = &code->steps[i];
        step->next = next;
        step->is_uniform = i == RF_NONE || op == RF_OP_constant || op == RF_OP_variable ||
                           (op == RF_OP_handle && code->steps[in->src[0]].row < 0);
        step->is_plain = ir_is_alu(op) && op != RF_OP_relax && !step->feeds_quad;
        for (uint32_t k = 0; ir_is_alu(op) && k < RF_COUNT(step->operands); k++)
            step->operands[k] = code->steps[k < in->n_src ? in->src[k] : RF_NONE].row;
        if (ir_is_alu(op))
            step->operand_type = fn->insts[in->src[in->n_src - 1]].type;
        if (op != RF_OP_result && op != RF_OP_constant && op != RF_OP_nop)
            next = i;
    }
}

/* The outermost of the open loops that started after a value was made, or 0. */
static uint32_t loop_after(const rf_words *loops, rf_val value)
{
    uint32_t low = 0, high = loops->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (loops->at[middle] > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low < loops->count ? loops->at[low] : 0;
}

/* For each value, the last position at which some lane may still need it. */
static uint32_t *find_deaths(rf_job *job, interp_code *code, const uint32_t *match)
{
    const ir_function *fn = code->fn;
    uint32_t *death = RF_NEW(job, uint32_t, fn->n_insts);
    rf_words loops = {0};
    for (uint32_t i = 1; i < fn->n_insts; i++) {
        const ir_inst *in = &fn->insts[i];
        death[i] = RF_MAX(death[i], i);
        for (uint32_t k = 0; in->op != RF_OP_constant && k < in->n_src; k++) {
            uint32_t loop = loop_after(&loops, in->src[k]);
            uint32_t needed = loop ? match[loop] : in->op == RF_OP_switch ? match[i] : i;
            death[in->src[k]] = RF_MAX(death[in->src[k]], needed);
            code->steps[in->src[k]].used |= in->op != RF_OP_note;
            if (fn->insts[in->src[k]].op == RF_OP_handle) { /* observers name it by its index */
                rf_val element = fn->insts[in->src[k]].src[0];
                death[element] = RF_MAX(death[element], needed);
            }
        }
        if (in->op == RF_OP_loop) {
            RF_PUSH(job, &loops, i);
            for (uint32_t k = 0; k < in->n_src; k++)
                death[i + k] = match[i];
        } else if (in->op == RF_OP_end && fn->insts[match[i]].op == RF_OP_loop) {
            loops.count--;
        }
    }
    return death;
}

/* A linear scan. The parameters keep the first rows, and a block's results have theirs from where it opens. What
 * is computed early gets a row that nothing has used before. */
static void assign_rows(rf_job *job, interp_program *program, interp_code *code)
{
    const ir_function *fn = code->fn;
    const uint32_t *match = ir_match_scopes(job, fn), *death = find_deaths(job, code, match);
    uint32_t *dying = RF_NEW(job, uint32_t, fn->n_insts), *also_dying = RF_NEW(job, uint32_t, fn->n_insts);
    rf_words free_rows = {0};
    code->rows = fn->desc.param_count;
    code->steps[RF_NONE].row = ~0;
    for (uint32_t i = 1; i < fn->n_insts; i++) {
        const ir_inst *in = &fn->insts[i];
        interp_step *step = &code->steps[i];
        if (in->op == RF_OP_block)
            step->partner = match[i];
        if (in->op == RF_OP_constant) {
            step->row = ~(int32_t)RF_PUSH(job, &program->constants, in->bits);
        } else if (in->op == RF_OP_param) {
            step->row = (int32_t)IR_ATTR(in, index);
        } else if (in->op != RF_OP_end) {
            uint32_t first = in->op == RF_OP_block ? match[i] : i;
            for (rf_val v = first; v < first + code->steps[first].results; v++) {
                const bool reuses = free_rows.count && !step->early;
                code->steps[v].row = (int32_t)(reuses ? free_rows.at[--free_rows.count] : code->rows++);
                also_dying[v] = dying[death[v]];
                dying[death[v]] = v;
            }
        }
        for (rf_val v = dying[i]; v; v = also_dying[v])
            RF_PUSH(job, &free_rows, (uint32_t)code->steps[v].row);
    }
}

/* `position` is scratch space, by variable: 1 + its position, or 0. It keeps those of the private variables. */
static void find_variables(rf_job *job, interp_program *program, interp_code *code, uint32_t *position)
{
    rf_map listed = {0};
    for (uint32_t i = 0; i < code->fn->n_insts; i++) {
        const ir_inst *in = &code->fn->insts[i];
        if (in->op != RF_OP_variable)
            continue;
        const uint32_t variable = IR_ATTR(in, index);
        const rf_space space = program->module->variables.at[variable].space;
        if (!position[variable] && (space == RF_SPACE_LOCAL || space == RF_SPACE_RAY_QUERY))
            position[variable] = 1 + RF_PUSH(job, &code->locals, variable);
        if (!position[variable] && space == RF_SPACE_PRIVATE)
            position[variable] = 1 + RF_PUSH(job, &program->privates, variable);
        if (space == RF_SPACE_PRIVATE && !(*rf_map_slot(job, &listed, variable))++)
            RF_PUSH(job, &code->privates, position[variable] - 1);
        code->steps[i].partner = position[variable] - 1;
    }
    for (uint32_t i = 0; i < code->locals.count; i++)
        position[code->locals.at[i]] = 0;
}

/* Calls that are not inlined are rare, so a shader that has one just gets all the private variables. */
static void complete_entry(rf_job *job, const interp_program *program, interp_code *code, rf_denormals if_any)
{
    const ir_function *fn = code->fn;
    const rf_denormals denormals = fn->desc.denormals == RF_DENORMALS_ANY ? if_any : fn->desc.denormals;
    code->flush = denormals != RF_DENORMALS_PRESERVE;
    for (uint32_t i = 0; i < fn->n_insts; i++) {
        if (fn->insts[i].op != RF_OP_call)
            continue;
        code->privates.count = 0;
        for (uint32_t k = 0; k < program->privates.count; k++)
            RF_PUSH(job, &code->privates, k);
        return;
    }
}

const interp_program *interp_prepare(rf_job *job, const ir_module *module)
{
    interp_program *program = RF_NEW(job, interp_program, 1);
    uint32_t *positions = RF_NEW(job, uint32_t, module->variables.count);
    program->module = module;
    program->codes = RF_NEW(job, interp_code, module->functions.count);
    RF_PUSH(job, &program->constants, 0);
    for (uint32_t f = 0; f < module->functions.count; f++) {
        const ir_function *fn = &module->functions.at[f];
        interp_code *code = &program->codes[f];
        *code = (interp_code){fn, RF_NEW(job, interp_step, fn->n_insts), .first_site = program->sites};
        if (!fn->n_insts)
            continue;
        program->sites += fn->n_insts;
        for (uint32_t i = 0; i < fn->n_insts; i++) {
            const ir_inst *in = &fn->insts[i];
            code->steps[i].results = in->op == RF_OP_result ? 0 : ir_result_count(fn, i);
            if (in->op == RF_OP_continue)
                program->most_moves = RF_MAX(program->most_moves, in->n_src);
        }
        link_scopes(job, code);
        interp_find_quad_values(job, code);
        assign_rows(job, program, code);
        plan_steps(code);
        find_variables(job, program, code, positions);
    }
    const rf_denormals if_any = ir_common_denormals(module);
    for (uint32_t i = 0; i < module->entries.count; i++)
        complete_entry(job, program, &program->codes[module->entries.at[i].function], if_any);
    return program;
}
