/* The observer that counts, from the notes with which the lowering marks each start of a line and each arm of a branch.
 *
 * Code goes back and forth between the lines of a statement, and returns to a line from the functions that it calls. So
 * each lane remembers where it is at each depth of inlining. A line counts when the lane comes to it from another, but
 * only once in a statement; and again for each iteration of a loop that never leaves it. */
#include "observers/coverage/coverage.h"

#include <string.h>

enum { MOST_DEPTH = 64 }; /* calls that are inlined deeper share the last level */

/* ---- The table ---- */

static bool counts_the_same(const counter *a, const counter *b)
{
    return a->kind == b->kind && a->file == b->file && a->info.line == b->info.line && a->column == b->column &&
           a->arm == b->arm && !strcmp(a->name, b->name);
}

counter *tally_find(rf_job *job, tally *all, const counter *key)
{
    const uint32_t words[] = {key->kind, key->file, key->info.line, key->column, key->arm};
    uint64_t hash = rf_hash_string(rf_hash_bytes(0, words, sizeof words), key->name);
    for (uint32_t position; (position = rf_map_get(&all->positions, hash)); hash++)
        if (counts_the_same(all->counters.at[position - 1], key))
            return all->counters.at[position - 1];

    counter *made = rf_memdup(job, key, sizeof *key);
    made->name = rf_strdup(job, key->name);
    made->info.count = made->info.lanes = made->active = 0;
    const uint32_t position = 1 + RF_PUSH(job, &all->counters, made);
    *rf_map_slot(job, &all->positions, hash) = position;
    return made;
}

/* ---- Before a run: a counter for all that the module has ---- */

/* What a note means to us. */
typedef struct mark {
    counter *counted;  /* its line or its arm; NULL if there is nothing to count */
    counter *function; /* NULL if it marks no line */
    const source_place *call;
    uint32_t depth;
    covered_statement statement;
} mark;

typedef struct position {
    const source_place *call;
    const counter *function, *line;
    uint32_t statement;
    uint32_t visits; /* to lines in this iteration, up to 2 */
    bool repeats;    /* the same line is to count again */
    uint64_t seen;   /* the statement's lines that have counted */
} position;

typedef struct lane_path {
    uint32_t depth;
    position *levels;
} lane_path;

typedef struct counting {
    rf_job *job; /* the run's */
    rf_coverage *coverage;
    const ir_module *module;
    mark *marks; /* by note */
    uint32_t levels;
    rf_map slot_by_file;    /* by the address of an ir_file */
    uint32_t *file_numbers; /* by that slot: from 1, once it is known */
    RF_ARRAY(lane_path *) paths;
    rf_map path_by_frame; /* from 1, by the frame's address */
} counting;

static uint32_t add_file(rf_job *job, rf_coverage *coverage, const covered_file *file)
{
    for (uint32_t i = 0; i < coverage->files.count; i++)
        if (coverage->files.at[i]->digest == file->digest && !strcmp(coverage->files.at[i]->path, file->path))
            return i;
    return RF_PUSH(job, &coverage->files, file);
}

static uint32_t file_number(rf_job *job, counting *c, const ir_file *file)
{
    uint32_t *known = &c->file_numbers[rf_map_get(&c->slot_by_file, (uintptr_t)file)];
    if (*known)
        return *known - 1;
    const char *text = file->text ? file->text : "";
    const uint64_t hash = rf_hash_string(rf_hash_string(0, file->name), text);
    uint32_t *number = rf_map_slot(job, &c->coverage->file_by_name, hash);
    if (!*number)
        *number = 1 + add_file(job, c->coverage, coverage_read_source(job, file, c->job->file ? c->job->file : ""));
    *known = *number;
    return *number - 1;
}

static counter *find_line(rf_job *job, rf_coverage *coverage, const counter *key)
{
    RF_RESERVE(job, &coverage->lines, 1);
    const uint32_t before = coverage->counts.counters.count;
    counter *line = tally_find(job, &coverage->counts, key);
    if (coverage->counts.counters.count > before)
        RF_PUSH(job, &coverage->lines, line);
    return line;
}

/* The instances of a template are one function. LCOV parts its fields with commas. */
static counter *find_function(rf_job *job, counting *c, const source_scope *scope)
{
    while (scope->outer)
        scope = scope->outer;
    char name[256];
    const bool is_operator = !strncmp(scope->function, "operator", strlen("operator"));
    const size_t length = RF_MIN(strcspn(scope->function, is_operator ? ",@\r\n" : ",@\r\n<"), sizeof name - 1);
    memcpy(name, scope->function, length);
    name[length] = 0;
    const counter key = {.info.line = scope->function_line,
                         .kind = COUNTS_FUNCTION,
                         .file = file_number(job, c, scope->file),
                         .name = length ? name : "?"};
    return tally_find(job, &c->coverage->counts, &key);
}

/* A name in angle brackets is no file: the kit's call of a function has one. */
static bool is_generated(const ir_file *file)
{
    const char *slash = strrchr(file->name, '/');
    return (slash ? slash[1] : file->name[0]) == '<';
}

static mark make_mark(rf_job *job, counting *c, const source_note *note)
{
    const source_place *place = note->place;
    mark made = {.call = place->call, .depth = RF_MIN(place->depth, (uint32_t)MOST_DEPTH)};
    if (is_generated(place->scope->file))
        return made;
    counter key = {.info.line = place->line, .file = file_number(job, c, place->scope->file), .name = ""};
    const covered_file *file = c->coverage->files.at[key.file];
    key.info.file = file->path;
    if (note->kind == NOTE_ARM) {
        key.kind = COUNTS_BRANCH;
        key.column = place->column;
        key.arm = note->arm;
        made.counted = tally_find(job, &c->coverage->counts, &key);
        return made;
    }
    key.kind = COUNTS_LINE;
    made.function = find_function(job, c, place->scope);
    made.statement = coverage_find_statement(file, place->line, place->column);
    made.counted = made.statement.is_closing_brace ? NULL : find_line(job, c->coverage, &key);
    return made;
}

static void survey(rf_job *job, void *arg)
{
    counting *c = arg;
    const ir_module *module = c->module;
    bool has_lines = false;
    for (const ir_function *fn = module->functions.at; fn < module->functions.at + module->functions.count; fn++) {
        for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
            const source_note *note = in->op == RF_OP_note ? &module->notes.at[IR_ATTR(in, index)] : NULL;
            if (!note || note->variable)
                continue;
            const mark made = c->marks[IR_ATTR(in, index)] = make_mark(job, c, note);
            c->levels = RF_MAX(c->levels, made.depth + 1);
            has_lines = true;
        }
    }
    if (!has_lines && !c->coverage->without_lines)
        c->coverage->without_lines = rf_strdup(job, c->job->file ? c->job->file : "a shader");
}

/* ---- The run ---- */

static lane_path *paths_of(const counting *c, const interp_frame *frame)
{
    return c->paths.at[rf_map_get(&c->path_by_frame, (uintptr_t)frame) - 1];
}

typedef struct new_frame {
    counting *counting;
    const interp_frame *frame;
    unsigned width;
} new_frame;

static void add_paths(rf_job *job, void *arg)
{
    const new_frame *n = arg;
    counting *c = n->counting;
    lane_path *paths = RF_NEW(job, lane_path, n->width);
    for (unsigned lane = 0; lane < n->width; lane++)
        paths[lane].levels = RF_NEW(job, position, c->levels);
    const uint32_t number = 1 + RF_PUSH(job, &c->paths, paths);
    *rf_map_slot(job, &c->path_by_frame, (uintptr_t)n->frame) = number;
}

static void on_call(void *context, const machine *m, const interp_frame *callee)
{
    counting *c = context;
    rf_error error;
    if (!rf_map_get(&c->path_by_frame, (uintptr_t)callee)) /* it is the machine's job that must fail */
        rf_check(m->job, rf_try(c->job, &error, add_paths, &(new_frame){c, callee, m->width}), &error);
    lane_path *paths = paths_of(c, callee);
    FOR_LANES (m, lane) {
        paths[lane].depth = 0;
        paths[lane].levels[0] = (position){0};
    }
}

/* Returns whether the lane has just entered the mark's function. */
static bool descend(lane_path *path, const mark *to)
{
    for (; path->depth < to->depth; path->depth++)
        path->levels[path->depth + 1] = (position){0};
    path->depth = to->depth;
    position *here = &path->levels[to->depth];
    if (here->function == to->function && here->call == to->call)
        return false;
    *here = (position){.call = to->call, .function = to->function};
    return true;
}

/* Returns whether the line counts. */
static bool arrive(position *here, const mark *to)
{
    const uint32_t offset = to->counted->info.line - to->statement.first_line;
    const uint64_t bit = offset < 64 ? (uint64_t)1 << offset : 0;
    const bool moves = here->line != to->counted;
    if (here->statement != to->statement.number)
        here->seen = 0;
    const bool counts = here->repeats || (moves && !(here->seen & bit));
    here->line = to->counted;
    here->statement = to->statement.number;
    here->seen |= bit;
    here->visits += !here->visits || (moves && here->visits < 2);
    here->repeats = false;
    return counts;
}

static void add(counter *to, const machine *m, uint32_t threads)
{
    if (!to || !threads)
        return;
    to->info.count += threads;
    to->active += threads;
    to->info.lanes += m->width;
}

/* A helper lane of a pixel shader is no thread, and so shows as idle. */
static void on_note(void *context, const machine *m, const ir_inst *in)
{
    counting *c = context;
    const source_note *note = &c->module->notes.at[IR_ATTR(in, index)];
    const mark *to = &c->marks[IR_ATTR(in, index)];
    const lane_mask threads = m->active & ~m->wave->helpers;
    if (note->variable)
        return;
    if (note->kind == NOTE_ARM) {
        add(to->counted, m, count_lanes(threads));
        return;
    }
    lane_path *paths = paths_of(c, m->frame);
    uint32_t calls = 0, arrivals = 0;
    FOR_MASK (threads, lane) {
        calls += descend(&paths[lane], to);
        arrivals += to->counted && arrive(&paths[lane].levels[to->depth], to);
    }
    add(to->function, m, calls);
    add(to->counted, m, arrivals);
}

static void on_instruction(void *context, const machine *m, const ir_inst *in)
{
    if (in->op != RF_OP_loop && in->op != RF_OP_continue)
        return;
    lane_path *paths = paths_of(context, m->frame);
    FOR_LANES (m, lane) {
        position *here = &paths[lane].levels[paths[lane].depth];
        here->repeats |= in->op == RF_OP_continue && here->visits < 2;
        here->visits = 0;
        here->seen = in->op == RF_OP_continue ? 0 : here->seen;
    }
}

/* Beforehand, since the survey runs in the coverage's job, which must not grow with every run. */
static void make_file_slots(counting *c)
{
    uint32_t slots = 0;
    for (const source_note *note = c->module->notes.at; note < c->module->notes.at + c->module->notes.count; note++) {
        for (const source_scope *scope = note->variable ? NULL : note->place->scope; scope; scope = scope->outer) {
            uint32_t *slot = rf_map_slot(c->job, &c->slot_by_file, (uintptr_t)scope->file);
            *slot = *slot ? *slot : ++slots;
        }
    }
    c->file_numbers = RF_NEW(c->job, uint32_t, slots + 1);
}

static interp_observer begin(rf_job *job, void *context, const observed_dispatch *dispatch)
{
    counting *c = RF_NEW(job, counting, 1);
    const ir_module *module = dispatch->program->module;
    *c = (counting){.job = job, .coverage = context, .module = module, .levels = 1};
    c->marks = RF_NEW(job, mark, module->notes.count);
    make_file_slots(c);
    rf_error error;
    rf_check(job, rf_try(&c->coverage->job, &error, survey, c), &error);
    return (interp_observer){.context = c, .call = on_call, .note = on_note, .before = on_instruction};
}

observer coverage_observer(rf_coverage *coverage)
{
    return (observer){.context = coverage, .begin = begin};
}
