/* The interpreter's control flow in one wave: lane masks, calls, and the shaders that a stage starts. */
#include "interp/observer.h"
#include "interp/stage.h"

#include "ir/analysis/quads.h"
#include "ir/analysis/usage.h"
#include "ir/evaluate.h"

#include <string.h>

enum { SLICE = 4096, MOST_CALLS = 256 };

static void activate(machine *m, lane_mask lanes)
{
    if (lanes == m->active)
        return;
    m->active = lanes;
    unsigned count = 0;
    for (unsigned first = 0; lanes; first += 8, lanes >>= 8) {
        if ((uint8_t)lanes == UINT8_MAX) { /* the eight numbers, as the bytes of one word */
            const uint64_t numbers = 0x0706050403020100u + 0x0101010101010101u * first;
            memcpy(&m->active_lanes[count], &numbers, sizeof numbers);
            count += 8;
            continue;
        }
        for (unsigned rest = (uint8_t)lanes; rest; rest &= rest - 1)
            m->active_lanes[count++] = (uint8_t)(first + (unsigned)__builtin_ctz(rest));
    }
    m->active_count = count;
}

/* ---- Frames ---- */

static interp_frame *create_frame(machine *m, const interp_code *code)
{
    interp_frame *frame = RF_NEW(m->job, interp_frame, 1);
    frame->code = code;
    frame->rows = interp_create_rows(m, code->rows);
    frame->first_row = m->row_count;
    m->row_count += code->rows;
    frame->holders = RF_NEW(m->job, interp_holders, code->rows);
    frame->scopes = RF_NEW(m->job, interp_scope, code->depth);
    frame->locals = RF_NEW(m->job, interp_object, code->locals.count);
    for (uint32_t i = 0; i < code->locals.count; i++)
        frame->locals[i] = interp_create_object(m, &m->module->variables.at[code->locals.at[i]]);
    return frame;
}

static interp_frame *enter_function(machine *m, uint32_t function, const ir_entry *entry)
{
    interp_frame *caller = m->frame;
    const interp_code *code = &m->program->codes[function];
    if (caller && caller->calls == MOST_CALLS)
        rf_fail(m->job, RF_ERR_SHADER, "function %s: calls nest more than %d deep", code->fn->desc.name, MOST_CALLS);
    interp_frame *frame = m->free_frames[function] ? m->free_frames[function] : create_frame(m, code);
    m->free_frames[function] = frame->caller;
    frame->caller = caller;
    frame->calls = caller ? caller->calls + 1 : 0;
    frame->entry = entry;
    frame->pc = 1;
    frame->entered = m->active;
    for (uint32_t i = 0; i < code->locals.count; i++)
        interp_reset_object(m, &frame->locals[i]);
    INTERP_TELL(m, call, frame);
    return frame;
}

/* Past an instruction that has left its results in the active lanes and in `helpers`. */
static void advance(machine *m, lane_mask helpers)
{
    const interp_step *step = &m->frame->code->steps[m->frame->pc];
    if (step->feeds_quad)
        interp_hold_results(m, helpers);
    m->frame->pc = step->next;
}

static void leave_function(machine *m)
{
    interp_frame *frame = m->frame, **free_list = &m->free_frames[frame->code - m->program->codes];
    m->frame = frame->caller;
    frame->caller = *free_list;
    *free_list = frame;
    activate(m, frame->entered);
    if (!frame->entry)
        advance(m, 0);
}

/* ---- Values that jumps and calls carry ---- */

typedef struct cell {
    uint64_t *row;
    uint32_t number;
} cell;

static cell cell_at(const machine *m, const interp_frame *frame, uint32_t row)
{
    return (cell){frame->rows + (size_t)row * m->width, frame->first_row + row};
}

static cell cell_of(const machine *m, const interp_frame *frame, rf_val value)
{
    int32_t row = frame->code->steps[value].row;
    return row < 0 ? (cell){frame_row(m, frame, value), INTERP_CONSTANT_ROW} : cell_at(m, frame, (uint32_t)row);
}

static cell scratch_cell(const machine *m, uint32_t k)
{
    return (cell){m->scratch + (size_t)k * m->width, k};
}

static void move(const machine *m, cell to, cell from)
{
    if (m->active_count == m->width)
        memcpy(to.row, from.row, m->width * sizeof *to.row);
    else
        FOR_LANES (m, lane)
            to.row[lane] = from.row[lane];
    INTERP_TELL(m, move, to.number, from.number);
}

static void move_operands(const machine *m, const ir_inst *in, const interp_frame *frame, rf_val first)
{
    for (uint32_t k = 0; k < in->n_src; k++)
        move(m, cell_of(m, frame, first + k), cell_of(m, m->frame, in->src[k]));
}

/* The new values may be the loop's own parameters, in another order. */
static void move_to_loop(const machine *m, const ir_inst *in, rf_val loop)
{
    for (uint32_t k = 0; k < in->n_src; k++)
        if (in->src[k] - loop < in->n_src)
            move(m, scratch_cell(m, k), cell_of(m, m->frame, in->src[k]));
    for (uint32_t k = 0; k < in->n_src; k++)
        move(m, cell_of(m, m->frame, loop + k),
             in->src[k] - loop < in->n_src ? scratch_cell(m, k) : cell_of(m, m->frame, in->src[k]));
}

static void call(machine *m, const ir_inst *in)
{
    interp_frame *callee = enter_function(m, IR_ATTR(in, index), NULL);
    for (uint32_t k = 0; k < in->n_src; k++)
        move(m, cell_at(m, callee, k), cell_of(m, m->frame, in->src[k]));
    m->frame = callee;
}

/* ---- Scopes ---- */

static lane_mask lanes_where(const machine *m, rf_val condition)
{
    const uint64_t *row = interp_row(m, condition);
    lane_mask lanes = 0;
    for (const uint64_t *quad = row + m->width - 4;; quad -= 4) { /* an inactive lane may hold anything */
        lanes = lanes << 4 | (quad[0] & 1) | (quad[1] & 1) << 1 | (quad[2] & 1) << 2 | (quad[3] & 1) << 3;
        if (quad == row)
            return lanes & m->active;
    }
}

static lane_mask lanes_of_case(const machine *m, const ir_inst *in, const interp_scope *scope)
{
    if (!in->n_src)
        return scope->pending;
    const uint64_t *selector = interp_row(m, interp_inst(m, scope->opener)->src[0]);
    lane_mask lanes = 0;
    for (lane_mask rest = scope->pending; rest; rest &= rest - 1)
        for (uint32_t k = 0, lane = lowest_lane(rest); k < in->n_src; k++)
            if (selector[lane] == interp_inst(m, in->src[k])->bits)
                lanes |= lane_bit(lane);
    return lanes;
}

static interp_scope *scope_at(const interp_frame *frame, uint32_t bracket)
{
    return &frame->scopes[frame->code->steps[bracket].depth];
}

static lane_mask open_scope(machine *m, const ir_inst *in)
{
    lane_mask lanes = in->op == RF_OP_if ? lanes_where(m, in->src[0]) : in->op == RF_OP_switch ? 0 : m->active;
    *scope_at(m->frame, m->frame->pc) = (interp_scope){.pending = m->active & ~lanes, .opener = m->frame->pc};
    if (in->op == RF_OP_loop)
        move_operands(m, in, m->frame, m->frame->pc);
    return lanes;
}

static lane_mask next_arm(machine *m, const ir_inst *in)
{
    interp_scope *scope = scope_at(m->frame, m->frame->pc);
    lane_mask lanes = lanes_of_case(m, in, scope);
    scope->leaving |= m->active;
    scope->pending &= ~lanes;
    return lanes;
}

static lane_mask close_scope(machine *m)
{
    interp_scope *scope = scope_at(m->frame, m->frame->pc);
    lane_mask pending = scope->pending;
    scope->leaving |= m->active;
    if (!pending || interp_inst(m, scope->opener)->op != RF_OP_loop)
        return scope->leaving | pending;
    scope->iterations++;
    for (const interp_observer *watcher = m->observers; watcher; watcher = watcher->next)
        m->stopped |= watcher->iteration && watcher->iteration(watcher->context, m);
    scope->pending = 0;
    m->frame->pc = scope->opener;
    return pending;
}

static void jump(machine *m, const ir_inst *in)
{
    interp_frame *frame = m->frame;
    uint32_t target = IR_ATTR(in, index);
    if (in->op == RF_OP_break) {
        scope_at(frame, target)->leaving |= m->active;
        move_operands(m, in, frame, frame->code->steps[target].partner);
    } else if (in->op == RF_OP_continue) {
        scope_at(frame, target)->pending |= m->active;
        scope_at(frame, target)->back_edge = frame->pc;
        move_to_loop(m, in, target);
    } else if (!frame->entry) {
        move_operands(m, in, frame->caller, frame->caller->pc);
    }
}

static void flow(machine *m, const ir_inst *in)
{
    lane_mask lanes = 0;
    if (ir_ops[in->op].flags & IR_ENDS)
        jump(m, in);
    else if (in->op == RF_OP_end)
        lanes = close_scope(m);
    else if (ir_starts_arm(in))
        lanes = next_arm(m, in);
    else
        lanes = open_scope(m, in);
    activate(m, lanes);
    if (lanes)
        advance(m, 0);
    else
        m->frame->pc = m->frame->code->steps[m->frame->pc].resume;
}

/* ---- Instructions ---- */

/* ALU ops are total, so it is harmless, and for the cheap ones faster, to compute the inactive lanes in between. */
static void compute_in_part(machine *m, const ir_inst *in, rf_type src_type, const uint64_t *const rows[3],
                            uint64_t *out)
{
    const rf_op op = (rf_op)in->op;
    const rf_type type = (rf_type)in->type;
    const unsigned first = m->active_lanes[0], span = m->active_lanes[m->active_count - 1] - first + 1u;
    if (span <= m->active_count * (ir_is(in, IR_APPROX) ? 1 : 8)) {
        const uint64_t *const operands[] = {rows[0] + first, rows[1] + first, rows[2] + first};
        ir_evaluate_rows(op, type, src_type, operands, m->flush, out + first, span);
        return;
    }
    FOR_LANES (m, lane)
        out[lane] =
            ir_evaluate(op, type, src_type, (uint64_t[]){rows[0][lane], rows[1][lane], rows[2][lane]}, m->flush);
}

static inline __attribute__((always_inline)) void compute(machine *m, const ir_inst *in)
{
    const interp_frame *frame = m->frame;
    const interp_step *step = &frame->code->steps[frame->pc];
    const uint64_t *const rows[] = {row_at(m, frame, step->operands[0]), row_at(m, frame, step->operands[1]),
                                    row_at(m, frame, step->operands[2])};
    uint64_t *out = row_at(m, frame, step->row);
    if (m->active_count == m->width)
        ir_evaluate_rows((rf_op)in->op, (rf_type)in->type, (rf_type)step->operand_type, rows, m->flush, out, m->width);
    else
        compute_in_part(m, in, (rf_type)step->operand_type, rows, out);
}

static void round_to_half(machine *m, const ir_inst *in)
{
    FOR_LANES (m, lane) {
        const uint64_t half =
            ir_evaluate(RF_OP_f2f, RF_F16, RF_F32, (uint64_t[3]){interp_row(m, in->src[0])[lane]}, m->flush);
        interp_result(m, 0)[lane] = ir_evaluate(RF_OP_f2f, RF_F32, RF_F16, (uint64_t[3]){half}, m->flush);
    }
}

static void execute(machine *m, const ir_inst *in)
{
    if (in->op == RF_OP_relax && in->type == RF_F32 && m->launch->rounds_relaxed) {
        round_to_half(m, in);
        return;
    }
    if (ir_is_alu(in->op))
        compute(m, in);
    else
        (interp_handlers[in->op] ? interp_handlers[in->op] : m->launch->stage->run_op)(m, in);
}

/* Runs an instruction in the idle lanes from which a derivative may want it, and gives those. The shader does not ask
 * for this, so no observer sees it. */
static lane_mask execute_in_helpers(machine *m, const ir_inst *in)
{
    const lane_mask active = m->active, helpers = interp_idle_helpers(m, in);
    if (!helpers)
        return 0;
    const interp_observer *observers = m->observers;
    m->observers = NULL;
    activate(m, helpers);
    execute(m, in);
    activate(m, active);
    m->observers = observers;
    return helpers;
}

/* Before a split: the mutable reads that derivatives behind it need, and their operands. Nor are these observed. */
static void run_errands(machine *m)
{
    interp_frame *frame = m->frame;
    const interp_step *steps = frame->code->steps;
    const uint32_t split = frame->pc;
    const interp_observer *observers = m->observers;
    m->observers = NULL;
    for (frame->pc = steps[split].errand; frame->pc; frame->pc = steps[frame->pc].errand) {
        const ir_inst *in = interp_inst(m, frame->pc);
        execute(m, in);
        interp_hold_results(m, execute_in_helpers(m, in));
    }
    frame->pc = split;
    m->observers = observers;
}

/* The lanes that have the results of the instruction that has just run, though they are idle. */
static lane_mask serve_quads(machine *m, const ir_inst *in)
{
    const interp_step *step = &m->frame->code->steps[m->frame->pc];
    if (!step->feeds_quad)
        return 0;
    if (step->early && ir_reads_mutable(in))
        return interp_holders_of(m, m->frame->pc).held;
    return execute_in_helpers(m, in);
}

static bool writes_resource(const machine *m, const ir_inst *in)
{
    return ir_is(in, IR_WRITES) && in->op != RF_OP_call && in->n_src && interp_type(m, in->src[0]) == RF_HANDLE;
}

static void operate(machine *m, const ir_inst *in)
{
    if (!m->rehearses || m->tries || !writes_resource(m, in))
        execute(m, in);
    if (!m->active_count) { /* the stage has ended them */
        m->frame->pc = m->frame->code->steps[m->frame->pc].resume;
        return;
    }
    INTERP_TELL(m, after, in);
    advance(m, serve_quads(m, in));
}

static bool parts_helpers(const machine *m, const ir_inst *in)
{
    if (ir_is(in, IR_WAVE))
        return !m->module->entries.at[0].helpers_in_waves;
    return writes_resource(m, in);
}

/* Helpers skip a write to a resource and get zeros from it, and have a wave op to themselves. Observers see only what
 * the other lanes do, and that the helpers have got results. */
static void operate_apart(machine *m, const ir_inst *in)
{
    const lane_mask active = m->active, helpers = active & m->wave->helpers;
    if (active != helpers) {
        activate(m, active & ~helpers);
        INTERP_TELL(m, before, in);
        execute(m, in);
        INTERP_TELL(m, after, in);
    }
    activate(m, helpers);
    for (uint32_t k = 0; k < m->frame->code->steps[m->frame->pc].results; k++)
        move(m, cell_of(m, m->frame, m->frame->pc + k), cell_of(m, m->frame, RF_NONE));
    if (ir_is(in, IR_WAVE))
        execute(m, in);
    activate(m, active);
    advance(m, 0);
}

static bool is_at_note(const interp_frame *frame)
{
    return frame->pc < frame->code->fn->n_insts && frame->code->fn->insts[frame->pc].op == RF_OP_note;
}

static void step(machine *m)
{
    interp_frame *frame = m->frame;
    if (frame->pc >= frame->code->fn->n_insts) {
        leave_function(m);
        return;
    }
    const ir_inst *in = &frame->code->fn->insts[frame->pc];
    if (frame->code->steps[frame->pc].is_plain) {
        m->wave->steps++;
        INTERP_TELL(m, before, in);
        compute(m, in);
        INTERP_TELL(m, after, in);
        frame->pc = frame->code->steps[frame->pc].next;
        return;
    }
    if (in->op == RF_OP_constant || in->op == RF_OP_nop || in->op == RF_OP_param) {
        frame->pc++;
        return;
    }
    if (in->op == RF_OP_note && m->rehearses) {
        const uint32_t *onward = m->observers->onward[frame->code - m->program->codes];
        for (frame->pc = onward[frame->pc]; is_at_note(frame); frame->pc = onward[frame->pc + 1])
            INTERP_TELL(m, note, interp_inst(m, frame->pc));
        return;
    }
    if (in->op == RF_OP_note) {
        INTERP_TELL(m, note, in);
        frame->pc = m->observers ? frame->pc + 1 : frame->code->steps[frame->pc].partner;
        return;
    }
    m->wave->steps++;
    if (m->wave->helpers & m->active && parts_helpers(m, in)) {
        operate_apart(m, in);
        return;
    }
    INTERP_TELL(m, before, in);
    if (ir_ops[in->op].flags & IR_FLOW) {
        if (frame->code->steps[frame->pc].errand)
            run_errands(m);
        flow(m, in);
    } else if (in->op == RF_OP_call) {
        call(m, in);
    } else if (in->op == RF_OP_barrier) {
        m->wave->waiting = IR_ATTR(in, exec_scope) >= RF_SCOPE_GROUP;
        frame->pc++;
    } else {
        operate(m, in);
    }
}

/* ---- Shaders and waves ---- */

void interp_poll(machine *m)
{
    m->until_poll = SLICE;
    m->launch->poll(m->job, m->launch->context);
    if (m->unattended)
        interp_attend(m);
    INTERP_TELL(m, progress);
}

/* Runs until `bottom` is the running frame, or the wave must wait. From `slice_end` on, a listening wave yields. */
static void run_down_to(machine *m, const interp_frame *bottom, uint64_t slice_end)
{
    const interp_wave *wave = m->wave;
    while (m->frame != bottom && !wave->waiting && !m->stopped) {
        step(m);
        if (!m->until_poll--)
            interp_poll(m);
        if (wave->steps >= slice_end && wave->listens)
            break;
    }
}

void interp_start_shader(machine *m, uint32_t entry)
{
    const ir_entry *shader = &m->module->entries.at[entry];
    const rf_words *variables = &m->program->privates;
    interp_frame *frame = m->frame = enter_function(m, shader->function, shader);
    const interp_code *code = frame->code;
    if (!frame->privates)
        frame->privates = RF_NEW(m->job, interp_object, variables->count);
    for (uint32_t i = 0; i < code->privates.count; i++) {
        const uint32_t position = code->privates.at[i];
        interp_object *object = &frame->privates[position];
        if (!object->desc)
            *object = interp_create_object(m, &m->module->variables.at[variables->at[position]]);
        interp_reset_object(m, object);
    }
    m->wave->privates = frame->privates;
    m->flush = code->flush;
}

void interp_run_shader(machine *m, uint32_t entry, lane_mask lanes, const interp_object *const params[2])
{
    interp_frame *caller = m->frame;
    interp_object *privates = m->wave->privates;
    const lane_mask active = m->active;
    const bool flush = m->flush;

    activate(m, lanes);
    interp_start_shader(m, entry);
    for (uint32_t k = 0; k < RF_MIN(m->frame->code->fn->desc.param_count, 2u); k++)
        FOR_LANES (m, lane)
            cell_at(m, m->frame, k).row[lane] = (uintptr_t)params[k];
    run_down_to(m, caller, UINT64_MAX);

    m->frame = caller; /* if the machine has stopped, it is not there yet */
    m->wave->privates = privates;
    m->flush = flush;
    activate(m, active);
}

void interp_end_lanes(machine *m, lane_mask lanes)
{
    activate(m, m->active & ~lanes);
}

static void go_on(machine *m, interp_wave *wave)
{
    wave->listens = false;
    run_down_to(m, NULL, wave->steps + SLICE);
    wave->frame = m->frame;
    wave->active = m->active;
}

void interp_start_wave(machine *m, interp_wave *wave)
{
    m->wave = wave;
    m->frame = NULL;
    wave->steps = 0;
    wave->waiting = false; /* a rehearsal may have ended anywhere */
    activate(m, wave->threads);
    m->launch->stage->start_wave(m);
    go_on(m, wave);
}

void interp_take_turn(machine *m, interp_wave *wave)
{
    m->wave = wave;
    m->frame = wave->frame;
    activate(m, wave->active);
    go_on(m, wave);
}
