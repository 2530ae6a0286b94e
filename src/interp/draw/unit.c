/* A shader of a draw as a stage of the interpreter: its threads, its inputs and outputs, and its faults. */
#include "interp/draw/pipeline.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- The names of threads ---- */

/* An observer may ask for the name of any thread that has run. It grows while another job than its owner is running,
 * and so is not in an arena. */
typedef struct name_log {
    interp_thread *threads;
    size_t *ends; /* of each group's threads */
    size_t thread_room, groups, group_room;
} name_log;

typedef struct draw_stage {
    interp_stage stage;
    name_log *log; /* NULL if nobody will ask */
} draw_stage;

static void free_log(void *object)
{
    name_log *log = object;
    free(log->threads);
    free(log->ends);
}

static void *grow(rf_job *job, void *array, size_t *room, size_t needed, size_t size)
{
    if (needed <= *room)
        return array;
    void *grown = realloc(array, 2 * needed * size);
    if (!grown)
        rf_fail(job, RF_ERR_MEMORY, "out of memory");
    *room = 2 * needed;
    return grown;
}

static void log_group(const draw_unit *unit, name_log *log, uint32_t count)
{
    rf_job *job = unit->m->job;
    if ((log->groups + 1) * (uint64_t)unit->m->group_threads >= UINT32_MAX)
        rf_fail(job, RF_ERR_LIMIT, "the checker can follow only %zu groups of a draw's %s shader", log->groups,
                rf_stage_name(unit->shader->info->stage));
    const size_t start = log->groups ? log->ends[log->groups - 1] : 0;
    log->threads = grow(job, log->threads, &log->thread_room, start + count, sizeof *log->threads);
    log->ends = grow(job, log->ends, &log->group_room, log->groups + 1, sizeof *log->ends);
    memcpy(log->threads + start, unit->threads, count * sizeof *log->threads);
    log->ends[log->groups++] = start + count;
}

static interp_thread name_thread(const interp_stage *stage, uint64_t group_index, uint32_t position)
{
    const name_log *log = ((const draw_stage *)stage)->log;
    if (group_index < log->groups) {
        const size_t at = (group_index ? log->ends[group_index - 1] : 0) + position;
        if (at < log->ends[group_index])
            return log->threads[at];
    }
    return (interp_thread){.id = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
}

/* ---- Faults ---- */

port_name interp_name_port(interp_port port)
{
    const rf_element_info *element = port.element;
    const uint32_t index = element->semantic_index + port.row;
    port_name name;
    int length = snprintf(name.text, sizeof name.text, "%.80s", element->semantic);
    if (index || element->rows > 1 || element->system_value == RF_SEMANTIC_TARGET)
        length += snprintf(name.text + length, sizeof name.text - length, "%u", index);
    if (element->columns > 1)
        snprintf(name.text + length, sizeof name.text - length, ".%c", "xyzw"[port.column % 4]);
    return name;
}

void draw_fault(const draw_unit *unit, interp_fault fault, const char *format, ...)
{
    const machine *m = unit->m;
    if (!m->observers)
        return;
    char message[320];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fault.message = message;
    if (!fault.site)
        fault.site = m->frame->code->first_site + m->frame->pc;
    INTERP_TELL(m, fault, &fault);
}

void draw_check_record(const draw_unit *unit, rf_signature signature, const draw_word *record, uint32_t position,
                       uint32_t stream)
{
    const draw_layout *layout = &unit->shader->layouts[signature];
    for (uint32_t i = 0; unit->m->observers && !unit->p->stopped && i < layout->words; i++) {
        const draw_slot *slot = &layout->slots[i];
        if (!slot->is_final || record[i].state != WORD_UNWRITTEN || slot->port.element->stream != stream)
            continue;
        const interp_fault fault = {
            .kind = RF_FINDING_UNWRITTEN_OUTPUT,
            .is_error = true,
            .site = slot->site,
            .position = position,
            .action = "output",
            .advice = "On a GPU it holds whatever was there before. Write it on every path.",
        };
        draw_fault(unit, fault, "the %s shader does not write %s, which the pipeline uses",
                   rf_stage_name(unit->shader->info->stage), interp_name_port(slot->port).text);
    }
}

/* Returns whether the index is below the count. */
static bool check_index(const draw_unit *unit, const draw_request *r, const char *what, uint32_t index, uint32_t count)
{
    if (index < count)
        return true;
    const bool stores = r->in->op == RF_OP_store_output;
    const bool of_mesh = r->in->src[1] && stores && unit->shader->info->stage == RF_STAGE_MESH;
    const interp_fault fault = {
        .kind = of_mesh ? RF_FINDING_MESH_OUTPUT : RF_FINDING_OUT_OF_BOUNDS,
        .is_error = true,
        .position = r->position,
        .action = stores ? "write" : "read",
        .advice = of_mesh ? "Write only below the counts of SetMeshOutputCounts(). The result is undefined."
                          : "Outside an array, the result is undefined.",
    };
    draw_fault(unit, fault, "%s of %.80s in %s %u is out of bounds: the count is %u", fault.action,
               r->port.element->semantic, what, index, count);
    return false;
}

/* ---- Inputs and outputs ---- */

draw_word draw_read(const draw_shader *writer, const draw_primitive *primitive, uint32_t vertex, raster_source source,
                    uint32_t column)
{
    column += source.component;
    if (!source.given || column >= writer->info->elements[source.signature][source.element].columns)
        return word_of(0);
    const draw_word *record = source.signature == RF_SIGNATURE_PATCH ? primitive->own : primitive->vertices[vertex];
    return record[slot_of_port(writer, source.signature, source.element, source.row, column)];
}

static uint32_t system_value(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component)
{
    if (which == RF_SV_view_id)
        return unit->p->draw->view_id;
    return unit->kind->value(unit, position, which, component);
}

/* A signature may list what DXC reads with an op of its own. */
static draw_word generated_input(draw_unit *unit, const draw_request *r)
{
    const rf_stage stage = unit->shader->info->stage;
    switch (r->port.element->system_value) {
    case RF_SEMANTIC_VIEW_ID: return word_of(system_value(unit, r->position, RF_SV_view_id, 0));
    case RF_SEMANTIC_PRIMITIVE_ID: return word_of(system_value(unit, r->position, RF_SV_primitive_id, 0));
    case RF_SEMANTIC_DOMAIN_LOCATION:
        if (stage == RF_STAGE_DOMAIN)
            return word_of(system_value(unit, r->position, RF_SV_domain_location, r->port.column));
        return word_of(0);
    default: return word_of(0);
    }
}

draw_word draw_linked_input(draw_unit *unit, const draw_request *r)
{
    const draw_shader *shader = unit->shader;
    const bool is_own = r->signature != RF_SIGNATURE_INPUT && shader->info->stage == RF_STAGE_HULL;
    if (is_own) {
        if (!check_index(unit, r, "control point", r->vertex, unit->room[r->signature]))
            return word_of(0);
        const uint32_t slot = slot_of_port(shader, r->signature, r->element, r->port.row, r->port.column);
        return draw_record(unit, r->signature, r->vertex)[slot];
    }
    const raster_source source = shader->links->of[r->signature][r->element][r->port.row];
    if (!source.given)
        return generated_input(unit, r);
    if (source.signature != RF_SIGNATURE_PATCH && !check_index(unit, r, "vertex", r->vertex, unit->input->count))
        return word_of(0);
    return draw_read(shader->before, unit->input, r->vertex, source, r->port.column);
}

static draw_request request_of(const draw_unit *unit, const ir_inst *in, unsigned lane)
{
    const machine *m = unit->m;
    const rf_signature signature = IR_ATTR(in, signature);
    return (draw_request){
        .in = in,
        .lane = lane,
        .position = draw_position(m, lane),
        .signature = signature,
        .element = IR_ATTR(in, index),
        .port.element = &unit->shader->info->elements[signature][IR_ATTR(in, index)],
        .port.row = draw_operand(m, in->src[0], lane),
        .port.column = IR_ATTR(in, component),
        .vertex = in->op == RF_OP_interpolate ? 0 : draw_operand(m, in->src[1], lane),
    };
}

static uint64_t narrow(rf_type type, uint32_t bits)
{
    if (type == RF_F16)
        return ir_evaluate(RF_OP_f2f, RF_F16, RF_F32, (uint64_t[3]){bits}, false);
    return type == RF_BOOL ? bits != 0 : bits & rf_low_bits(ir_bits(type));
}

static uint32_t widen(rf_type type, uint64_t bits, bool is_signed)
{
    if (type == RF_F16)
        return rf_float_bits(rf_half_to_float((uint16_t)bits));
    return (uint32_t)(is_signed && type != RF_BOOL ? (uint64_t)rf_sign_extend(bits, ir_bits(type)) : bits);
}

static void load_input(draw_unit *unit, const ir_inst *in)
{
    machine *m = unit->m;
    FOR_LANES (m, lane) {
        const draw_request r = request_of(unit, in, lane);
        draw_word word = word_of(0);
        if (check_index(unit, &r, "row", r.port.row, r.port.element->rows))
            word = (unit->kind->input ? unit->kind->input : draw_linked_input)(unit, &r);
        interp_result(m, 0)[lane] = narrow((rf_type)in->type, word.bits);
        INTERP_TELL(m, transfer, in, &(interp_transfer){r.port, lane, .is_unset = word.state != WORD_SET});
    }
}

static word_state state_of(const machine *m, rf_val value, unsigned lane)
{
    for (const interp_observer *watcher = m->observers; watcher; watcher = watcher->next)
        if (watcher->doubts && watcher->doubts(watcher->context, m, value, lane))
            return WORD_UNDEFINED;
    return WORD_SET;
}

static void store_output(draw_unit *unit, const ir_inst *in)
{
    machine *m = unit->m;
    const rf_val value = in->src[2];
    FOR_LANES (m, lane) {
        const draw_request r = request_of(unit, in, lane);
        const bool of_patch = r.signature == RF_SIGNATURE_PATCH;
        const uint32_t index = in->src[1] || of_patch ? r.vertex : r.position;
        if (!check_index(unit, &r, "row", r.port.row, r.port.element->rows) ||
            !check_index(unit, &r, of_patch ? "primitive" : "vertex", index, unit->room[r.signature]))
            continue;
        const uint32_t slot = slot_of_port(unit->shader, r.signature, r.element, r.port.row, r.port.column);
        const uint32_t bits = widen(interp_type(m, value), interp_row(m, value)[lane], r.port.element->is_signed);
        draw_record(unit, r.signature, index)[slot] = (draw_word){bits, state_of(m, value, lane)};
        const bool is_final = unit->shader->layouts[r.signature].slots[slot].is_final;
        INTERP_TELL(m, transfer, in, &(interp_transfer){r.port, lane, .is_final = is_final});
    }
}

static void run_op(machine *m, const ir_inst *in)
{
    draw_unit *unit = m->stage_state;
    switch (in->op) {
    case RF_OP_load_input:
    case RF_OP_interpolate: load_input(unit, in); break;
    case RF_OP_store_output: store_output(unit, in); break;
    case RF_OP_sysval:
        FOR_LANES (m, lane)
            interp_result(m, 0)[lane] =
                system_value(unit, draw_position(m, lane), IR_ATTR(in, sysval), IR_ATTR(in, component));
        break;
    default: unit->kind->op(unit, in);
    }
}

void draw_create_outputs(draw_unit *unit, rf_signature signature, uint32_t count)
{
    unit->outputs[signature] = RF_NEW(unit->p->job, draw_word, (size_t)count * unit->shader->layouts[signature].words);
    unit->room[signature] = count;
}

void draw_clear_outputs(draw_unit *unit, rf_signature signature, uint32_t first, uint32_t count)
{
    const size_t words = (size_t)count * unit->shader->layouts[signature].words;
    memset(draw_record(unit, signature, first), 0, words * sizeof(draw_word));
}

/* ---- Groups ---- */

static void start_wave(machine *m)
{
    if (m->active)
        interp_start_shader(m, ((const draw_unit *)m->stage_state)->entry);
}

const interp_stage *draw_create_stage(rf_job *job, const draw_program *program, uint32_t index, bool observed)
{
    const rf_entry_info *info = program->shaders[index].info;
    draw_stage *s = RF_NEW(job, draw_stage, 1);
    s->stage = (interp_stage){
        .group_threads = rf_stage_describe(info->stage)->has_groups ? ir_group_threads(info) : DRAW_GROUP,
        .start_wave = start_wave,
        .run_op = run_op,
        .name_thread = name_thread,
    };
    if (observed) {
        s->log = RF_NEW(job, name_log, 1);
        rf_defer(job, free_log, s->log);
    }
    return &s->stage;
}

draw_unit *draw_create_unit(draw_pipeline *p, const draw_shader *shader, const interp_launch *launch)
{
    static const draw_kind *const kinds[] = {
        [RF_STAGE_VERTEX] = &draw_vertex_kind, [RF_STAGE_HULL] = &draw_hull_kind,
        [RF_STAGE_DOMAIN] = &draw_domain_kind, [RF_STAGE_GEOMETRY] = &draw_geometry_kind,
        [RF_STAGE_MESH] = &draw_mesh_kind,     [RF_STAGE_AMPLIFICATION] = &draw_amplification_kind,
        [RF_STAGE_PIXEL] = &draw_pixel_kind,
    };
    draw_unit *unit = RF_NEW(p->job, draw_unit, 1);
    *unit = (draw_unit){
        .p = p,
        .shader = shader,
        .kind = kinds[shader->info->stage],
        .m = interp_create_machine(p->job, shader->code, launch),
        .threads = RF_NEW(p->job, interp_thread, launch->stage->group_threads),
    };
    unit->m->stage_state = unit;
    unit->kind->start(unit);
    return unit;
}

/* The positions below `count`, from `first` on, that fit a wave. */
static lane_mask lanes_from(const machine *m, uint32_t first, uint32_t count)
{
    const uint32_t lanes = count > first ? RF_MIN(count - first, m->width) : 0;
    return lanes ? ~(lane_mask)0 >> (RF_MAX_WAVE_SIZE - lanes) : 0;
}

void draw_run_group(draw_unit *unit, uint32_t count)
{
    machine *m = unit->m;
    name_log *log = ((const draw_stage *)m->launch->stage)->log;
    if (unit->p->stopped || !count)
        return;
    if (log && unit->groups == log->groups)
        log_group(unit, log, count);
    for (uint32_t i = 0; i < m->wave_count; i++) {
        interp_wave *wave = &m->waves[i];
        wave->threads = lanes_from(m, i * m->width, count);
        wave->helpers = unit->helpers ? unit->helpers >> i * m->width & wave->threads : 0;
        if (!unit->shader->needs_helpers)
            wave->threads &= ~wave->helpers;
    }
    unit->p->stopped = !interp_run_group(m, unit->groups++);
    draw_poll(unit->p);
}
