/* Finds the uses of descriptors, and puts guards before them. */
#include "passes/guard.h"

#include "base/map.h"
#include "ir/emit.h"

#include <string.h>

/* One of the register spaces that Direct3D reserves. */
#define GUARD_SPACE 0xfffffff1u

typedef struct surveyor {
    rf_job *job;
    const ir_module *module;
    guard_survey made;
    rf_map needs; /* a need's bytes to its number, from 1 */
    uint32_t need_count;
    rf_map checks; /* a binding and a need's number, to 1 + the check's number */

    /* Of the function in hand. An arm of a scope is known by the position of its bracket, and the function by 0. */
    uint32_t function;
    rf_map guarded; /* a handle and a check, to 1 + the arm of their latest site */
    rf_words open_arms;
    bool *closed;
    bool all_threads; /* each thread runs the code outside scopes, as far as here */
} surveyor;

static uint32_t find_check(surveyor *s, guard_check check)
{
    uint64_t need = 0;
    memcpy(&need, &check.need, sizeof check.need);
    uint32_t *need_number = rf_map_slot(s->job, &s->needs, need);
    if (!*need_number)
        *need_number = ++s->need_count;
    uint32_t *number = rf_map_slot(s->job, &s->checks, (uint64_t)check.binding << 32 | *need_number);
    if (*number)
        return *number - 1;
    if (s->module->bindings.at[check.binding].count == RF_UNBOUNDED)
        check.buffer = ++s->made.last_buffer;
    *number = 1 + RF_PUSH(s->job, &s->made.checks, check);
    return *number - 1;
}

/* Code asks for null by naming the element UINT32_MAX, as a dynamic call does for bits that are no handle. Where that
 * number comes from data, it is a slot like any other that holds nothing. */
static bool may_ask_for_null(const ir_function *fn, rf_val index)
{
    const ir_inst *in = &fn->insts[index];
    uint64_t otherwise;
    return in->op == RF_OP_select && ir_get_constant(fn, in->src[2], &otherwise) && otherwise == UINT32_MAX;
}

static void note_use(surveyor *s, const ir_function *fn, uint32_t at, rf_val handle)
{
    const ir_inst *maker = &fn->insts[handle];
    uint64_t element = GUARD_NO_ELEMENT;
    uint32_t count = ir_binding_of(s->module, fn, handle)->count;
    if (ir_get_constant(fn, maker->src[0], &element) && element >= count)
        return;
    ir_need need = ir_need_of(s->module, fn, &fn->insts[at], handle);
    uint32_t check = find_check(s, (guard_check){.binding = IR_ATTR(maker, index), .need = need});
    uint32_t *arm = rf_map_slot(s->job, &s->guarded, (uint64_t)handle << 32 | check);
    if (*arm && !s->closed[*arm - 1])
        return;
    *arm = 1 + s->open_arms.at[s->open_arms.count - 1];
    guard_site site = {
        .function = s->function,
        .at = at,
        .check = check,
        .index = maker->src[0],
        .element = (uint32_t)element,
        .has_end = count != RF_UNBOUNDED || may_ask_for_null(fn, maker->src[0]),
        .certain = s->all_threads && s->open_arms.count == 1,
    };
    RF_PUSH(s->job, &s->made.sites, site);
}

static void survey_function(surveyor *s)
{
    const ir_function *fn = &s->module->functions.at[s->function];
    const ir_entry *entry = &s->module->entries.at[0];
    s->all_threads = entry->function == s->function && entry->info.stage == RF_STAGE_COMPUTE;
    s->guarded = (rf_map){0};
    s->closed = RF_NEW(s->job, bool, fn->n_insts);
    s->open_arms.count = 0;
    RF_PUSH(s->job, &s->open_arms, 0);
    for (uint32_t at = 1; at < fn->n_insts; at++) {
        const ir_inst *in = &fn->insts[at];
        if (ir_starts_arm(in) || in->op == RF_OP_end)
            s->closed[s->open_arms.at[--s->open_arms.count]] = true;
        if (ir_starts_arm(in) || ir_opens_scope(in))
            RF_PUSH(s->job, &s->open_arms, at);
        if (in->op == RF_OP_return)
            s->all_threads = false;
        for (uint32_t i = 0; i < in->n_src; i++)
            if (fn->insts[in->src[i]].op == RF_OP_handle)
                note_use(s, fn, at, in->src[i]);
    }
}

guard_survey guard_survey_module(rf_job *job, const ir_module *module)
{
    surveyor s = {.job = job, .module = module};
    for (; s.function < module->functions.count; s.function++)
        survey_function(&s);
    return s.made;
}

/* ---- The pass ---- */

typedef struct guarding {
    const guard_survey *survey;
    uint32_t binding; /* of the buffers */
    uint32_t function;
    uint32_t next; /* site */
} guarding;

static rf_val load_word(rf_builder *b, rf_val buffer, rf_val offset)
{
    return rf_buf_load(b, buffer, RF_NONE, offset, RF_WITH(.type = RF_I32, .access = RF_ACCESS_CAN_REORDER));
}

static void update_word(rf_builder *b, rf_val buffer, rf_val offset, rf_atomic_op op, rf_val value)
{
    rf_buf_atomic(b, buffer, RF_NONE, offset, value, RF_NONE, RF_WITH(.atomic = op, .memory_scope = RF_SCOPE_DEVICE));
}

static rf_val field_offset(rf_builder *b, uint32_t check, size_t field)
{
    return rf_u32(b, (uint32_t)(check * sizeof(guard_record) + field));
}

#define RECORD_FIELD(b, buffer, check, field) \
    load_word(b, buffer, field_offset(b, check, offsetof(guard_record, field)))

static rf_val open_buffer(rf_builder *b, const guarding *g, uint32_t which)
{
    return rf_handle(b, rf_u32(b, which), RF_WITH(.index = g->binding));
}

static rf_val suits(rf_builder *b, const guarding *g, uint32_t check, rf_val element)
{
    rf_val records = open_buffer(b, g, 0);
    rf_val clamped = rf_umin(b, element, RECORD_FIELD(b, records, check, count));
    rf_val bit = rf_iadd(b, clamped, RECORD_FIELD(b, records, check, bits));
    rf_val bits = open_buffer(b, g, g->survey->checks.at[check].buffer);
    rf_val word = load_word(b, bits, INT_OP(b, ishl, INT_OP(b, ushr, bit, 5), 2));
    rf_val shifted = rf_ushr(b, word, INT_OP(b, iand, bit, 31));
    return INT_OP(b, ine, INT_OP(b, iand, shifted, 1), 0);
}

static void build_guard(rf_builder *b, const guarding *g, const guard_site *site, rf_val element,
                        uint32_t declared_count)
{
    const uint32_t check = site->check;
    rf_val buffer = open_buffer(b, g, 0);
    rf_val into_run = rf_isub(b, element, RECORD_FIELD(b, buffer, check, first));
    rf_val length = RECORD_FIELD(b, buffer, check, length);
    rf_if(b, rf_ule(b, length, into_run));
    rf_val declared = site->has_end ? INT_OP(b, ult, element, declared_count) : rf_imm(b, RF_BOOL, 1);
    rf_if(b, and_not(b, declared, suits(b, g, check, element)));
    update_word(b, buffer, field_offset(b, check, offsetof(guard_record, misused)), RF_ATOMIC_UMIN, element);
    rf_val yes = rf_u32(b, 1);
    update_word(b, buffer, field_offset(b, check, offsetof(guard_record, found)), RF_ATOMIC_UMAX, yes);
    rf_end(b, NULL);
    rf_end(b, NULL);
}

static bool guard_sites(ir_rewrite *r, const ir_inst *in, const rf_val *src, rf_val *out)
{
    (void)in, (void)src, (void)out;
    guarding *g = r->context;
    for (; g->next < g->survey->sites.count; g->next++) {
        const guard_site *site = &g->survey->sites.at[g->next];
        if (site->function != g->function || site->at != r->at)
            break;
        uint32_t count = r->module->bindings.at[g->survey->checks.at[site->check].binding].count;
        if (count != 1)
            build_guard(r->b, g, site, r->map[site->index], count);
    }
    return false;
}

void pass_guard_descriptors(ir_module *module, const guard_survey *survey)
{
    guarding g = {.survey = survey};
    g.binding =
        rf_add_binding(ir_builder_create(module),
                       RF_DESC(rf_binding_info, .name = "guards", .reg_class = RF_CLASS_UAV, .kind = RF_KIND_RAW_BUFFER,
                               .space = GUARD_SPACE, .count = 1 + survey->last_buffer));
    for (; g.function < module->functions.count; g.function++)
        ir_rewrite_function(module, g.function, guard_sites, &g);
}
