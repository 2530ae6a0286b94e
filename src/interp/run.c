/* The interpreter's control flow: lane masks, calls, barriers, and the order in which waves and groups run.
 *
 * The waves of a group take turns. Each runs until it finishes or reaches a barrier, or, if it may be spinning on
 * another wave's write, for a slice of instructions. */
#include "interp/observer.h"

#include "ir/quads.h"
#include "ir/usage.h"

#include <string.h>

enum { SLICE = 4096, MOST_CALLS = 256, MOST_VARIABLE_BYTES = 1 << 28 };

static void activate(machine *m, lane_mask lanes)
{
    if (lanes == m->active)
        return;
    m->active = lanes;
    unsigned count = 0;
    for (unsigned half = 0; half < RF_MAX_WAVE_SIZE; half += 64)
        for (uint64_t rest = (uint64_t)(lanes >> half); rest; rest &= rest - 1)
            m->active_lanes[count++] = (uint8_t)(half + (unsigned)__builtin_ctzll(rest));
    m->active_count = count;
}

/* ---- Variables and frames ---- */

static interp_object create_object(machine *m, uint32_t variable)
{
    const rf_variable_desc *desc = &m->module->variables.at[variable];
    bool one = desc->space == RF_SPACE_SHARED || desc->space == RF_SPACE_CONSTANT;
    size_t size = desc->space == RF_SPACE_RAY_QUERY ? desc->size * sizeof(interp_query) : desc->size;
    size_t stride = (size_t)rf_align_up(size, 8), copies = one ? 1 : m->width;
    m->variable_bytes += copies * stride;
    if (m->variable_bytes > MOST_VARIABLE_BYTES)
        rf_fail(m->job, RF_ERR_LIMIT, "with '%.100s', the variables of a group take more than the limit of %d bytes",
                desc->name, MOST_VARIABLE_BYTES);
    return (interp_object){
        .bytes = rf_alloc(m->job, copies * stride),
        .lane_stride = one ? 0 : stride,
        .size = (uint32_t)size,
        .number = m->object_count++,
        .desc = desc,
    };
}

static void reset_object(const machine *m, const interp_object *object)
{
    const void *initial = object->desc->initial;
    size_t copies = object->lane_stride ? m->width : 1;
    memset(object->bytes, 0, interp_object_bytes(m, object));
    for (size_t i = 0; initial && i < copies; i++)
        memcpy(object->bytes + i * object->lane_stride, initial, object->size);
    INTERP_TELL(m, reset, object);
}

static interp_object *create_objects(machine *m, rf_space space, rf_space or_space)
{
    interp_object *objects = RF_NEW(m->job, interp_object, m->module->variables.count);
    for (uint32_t i = 0; i < m->module->variables.count; i++)
        if (m->module->variables.at[i].space == space || m->module->variables.at[i].space == or_space)
            objects[i] = create_object(m, i);
    return objects;
}

static void reset_objects(const machine *m, const interp_object *objects, rf_space space)
{
    for (uint32_t i = 0; i < m->module->variables.count; i++)
        if (m->module->variables.at[i].space == space)
            reset_object(m, &objects[i]);
}

static interp_frame *create_frame(machine *m, const interp_code *code)
{
    interp_frame *frame = RF_NEW(m->job, interp_frame, 1);
    frame->code = code;
    frame->rows = RF_NEW(m->job, uint64_t, (size_t)code->rows * m->width);
    frame->first_row = m->row_count;
    m->row_count += code->rows;
    frame->holders = RF_NEW(m->job, interp_holders, code->rows);
    frame->scopes = RF_NEW(m->job, interp_scope, code->depth);
    frame->locals = RF_NEW(m->job, interp_object, code->locals.count);
    for (uint32_t i = 0; i < code->locals.count; i++)
        frame->locals[i] = create_object(m, code->locals.at[i]);
    return frame;
}

static interp_frame *enter_function(machine *m, uint32_t function, interp_frame *caller)
{
    const interp_code *code = &m->program->codes[function];
    if (caller && caller->calls == MOST_CALLS)
        rf_fail(m->job, RF_ERR_SHADER, "function %s: calls nest more than %d deep", code->fn->desc.name, MOST_CALLS);
    interp_frame *frame = m->free_frames[function] ? m->free_frames[function] : create_frame(m, code);
    m->free_frames[function] = frame->caller;
    frame->caller = caller;
    frame->calls = caller ? caller->calls + 1 : 0;
    frame->pc = 1;
    frame->entered = m->active;
    for (uint32_t i = 0; i < code->locals.count; i++)
        reset_object(m, &frame->locals[i]);
    INTERP_TELL(m, call, frame);
    return frame;
}

/* Past an instruction that has left its results in the active lanes and in `helpers`. */
static void advance(machine *m, lane_mask helpers)
{
    const interp_step *step = &m->frame->code->steps[m->frame->pc];
    if (step->feeds_quad)
        interp_hold_results(m, helpers);
    m->frame->pc += RF_MAX(step->results, 1u);
}

static void leave_function(machine *m)
{
    interp_frame *frame = m->frame, **free_list = &m->free_frames[frame->code - m->program->codes];
    m->frame = frame->caller;
    frame->caller = *free_list;
    *free_list = frame;
    activate(m, frame->entered);
    if (m->frame)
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
    interp_frame *callee = enter_function(m, IR_ATTR(in, index), m->frame);
    for (uint32_t k = 0; k < in->n_src; k++)
        move(m, cell_at(m, callee, k), cell_of(m, m->frame, in->src[k]));
    m->frame = callee;
}

/* ---- Scopes ---- */

static lane_mask lanes_where(const machine *m, rf_val condition)
{
    const uint64_t *row = interp_row(m, condition);
    uint64_t halves[2] = {0, 0};
    FOR_LANES (m, lane)
        halves[lane / 64] |= row[lane] << lane % 64;
    return (lane_mask)halves[1] << 64 | halves[0];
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
    } else if (frame->caller) {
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
static void compute(machine *m, const ir_inst *in)
{
    const rf_val last = in->src[in->n_src - 1];
    const uint64_t *a = interp_row(m, in->src[0]), *b = interp_row(m, in->n_src > 1 ? in->src[1] : RF_NONE);
    const uint64_t *c = interp_row(m, in->n_src > 2 ? last : RF_NONE);
    uint64_t *out = interp_result(m, 0);
    unsigned span = m->active_lanes[m->active_count - 1] - m->active_lanes[0] + 1u;
    bool at_once = span <= m->active_count * (ir_ops[in->op].flags & IR_APPROX ? 1 : 4);
    for (unsigned i = 0; i < (at_once ? 1 : m->active_count); i++) {
        unsigned lane = m->active_lanes[i];
        ir_evaluate_lanes((rf_op)in->op, (rf_type)in->type, interp_type(m, last),
                          (const uint64_t *const[]){a + lane, b + lane, c + lane}, m->flush, out + lane,
                          at_once ? span : 1);
    }
}

static void execute(machine *m, const ir_inst *in)
{
    (ir_is_alu(in->op) ? compute : interp_handlers[in->op])(m, in);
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

static void step(machine *m)
{
    interp_frame *frame = m->frame;
    if (frame->pc >= frame->code->fn->n_insts) {
        leave_function(m);
        return;
    }
    const ir_inst *in = &frame->code->fn->insts[frame->pc];
    if (in->op == RF_OP_constant || in->op == RF_OP_nop || in->op == RF_OP_param) {
        frame->pc++;
        return;
    }
    m->wave->steps++;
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
        execute(m, in);
        INTERP_TELL(m, after, in);
        advance(m, serve_quads(m, in));
    }
}

/* ---- Waves and groups ---- */

static void take_turn(machine *m, interp_wave *wave)
{
    m->wave = wave;
    m->frame = wave->frame;
    wave->listens = false;
    activate(m, wave->active);
    for (uint64_t slice_end = wave->steps + SLICE; m->frame && !wave->waiting && !m->stopped;) {
        step(m);
        if (!m->until_poll--) {
            m->until_poll = SLICE;
            m->launch->poll(m->job, m->launch->context);
            INTERP_TELL(m, progress);
        }
        if (wave->steps >= slice_end && wave->listens)
            break;
    }
    wave->frame = m->frame;
    wave->active = m->active;
}

static void start_wave(machine *m, interp_wave *wave)
{
    activate(m, wave->threads);
    reset_objects(m, wave->privates, RF_SPACE_PRIVATE);
    wave->active = wave->threads;
    wave->frame = enter_function(m, m->module->entries.at[0].function, NULL);
    wave->steps = 0;
}

/* Returns whether any wave has more to do. */
static bool pass_barrier(machine *m)
{
    bool waiting = false;
    for (uint32_t i = 0; i < m->wave_count; i++) {
        if (m->waves[i].frame && !m->waves[i].waiting)
            return true;
        waiting |= m->waves[i].waiting;
    }
    if (waiting)
        INTERP_TELL(m, barrier);
    for (uint32_t i = 0; i < m->wave_count; i++)
        m->waves[i].waiting = false;
    return waiting;
}

bool interp_run_group(machine *m, uint64_t group_index)
{
    const uint32_t *groups = m->launch->arguments->groups;
    m->group_index = group_index;
    m->group[0] = (uint32_t)(group_index % groups[0]);
    m->group[1] = (uint32_t)(group_index / groups[0] % groups[1]);
    m->group[2] = (uint32_t)(group_index / groups[0] / groups[1]);
    reset_objects(m, m->objects, RF_SPACE_SHARED);
    INTERP_TELL(m, group_start);
    for (uint32_t i = 0; i < m->wave_count; i++) {
        start_wave(m, &m->waves[i]);
        take_turn(m, &m->waves[i]);
    }
    while (!m->stopped && pass_barrier(m))
        for (uint32_t i = 0; i < m->wave_count; i++)
            take_turn(m, &m->waves[i]);
    INTERP_TELL(m, group_end);
    return !m->stopped;
}

static void create_waves(machine *m)
{
    const ir_entry *entry = &m->module->entries.at[0];
    m->group_threads = ir_group_threads(&entry->info);
    m->wave_count = (m->group_threads + m->width - 1) / m->width;
    m->waves = RF_NEW(m->job, interp_wave, m->wave_count);
    m->local_ids = rf_zalloc(m->job, m->group_threads, sizeof *m->local_ids);
    for (uint32_t i = 0; i < m->group_threads; i++) {
        ir_local_id(entry, i, m->local_ids[i]);
        m->waves[i / m->width].threads |= lane_bit(i % m->width);
    }
    for (uint32_t i = 0; i < m->wave_count; i++) {
        m->waves[i].index = i;
        m->waves[i].privates = create_objects(m, RF_SPACE_PRIVATE, RF_SPACE_PRIVATE);
    }
}

machine *interp_create_machine(rf_job *job, const interp_program *program, const interp_launch *launch)
{
    const ir_module *module = program->module;
    machine *m = RF_NEW(job, machine, 1);
    *m = (machine){
        .job = job,
        .program = program,
        .module = module,
        .launch = launch,
        .observers = launch->observers,
        .width = launch->wave_size,
        .flush = ir_flushes_denormals(module),
        .free_frames = RF_NEW(job, interp_frame *, module->functions.count),
        .constants = RF_NEW(job, uint64_t, (size_t)program->constants.count * launch->wave_size),
        .scratch = RF_NEW(job, uint64_t, (size_t)program->most_moves * launch->wave_size),
        .row_count = program->most_moves,
    };
    for (size_t i = 0; i < (size_t)program->constants.count * m->width; i++)
        m->constants[i] = program->constants.at[i / m->width];
    m->objects = create_objects(m, RF_SPACE_SHARED, RF_SPACE_CONSTANT);
    create_waves(m);
    INTERP_TELL(m, start);
    reset_objects(m, m->objects, RF_SPACE_CONSTANT);
    return m;
}

typedef struct whole_run {
    const interp_program *program;
    const interp_launch *launch;
} whole_run;

static void run_groups(rf_job *job, void *arg)
{
    const whole_run *run = arg;
    const uint32_t *groups = run->launch->arguments->groups;
    machine *m = interp_create_machine(job, run->program, run->launch);
    for (uint64_t i = 0; i < (uint64_t)groups[0] * groups[1] * groups[2]; i++)
        if (!interp_run_group(m, i))
            break;
}

void interp_run(rf_job *job, const interp_program *program, const interp_launch *launch)
{
    rf_error error;
    rf_check(job, rf_run_job(job->file, &error, run_groups, &(whole_run){program, launch}), &error);
}
