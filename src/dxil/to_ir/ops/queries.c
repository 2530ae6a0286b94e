/* Finds the ray queries that DXC never allocated, as it does not for a member of a struct or a class. Their template
 * flags are lost, and two of them cannot be told apart, so no result could be trusted.
 *
 * Values fall into sets: whatever a phi, a select, an address, a load or a store connects is in one. A query is in
 * order if anything in its set is an allocation or comes from another function. */
#include "dxil/to_ir/lowering.h"

enum { ALLOCATED = 1, FOREIGN = 2, LEAVES_MODULE = 4 };

typedef struct origins {
    lowering *l;
    rf_map parent; /* a value to 1 + another of its set; the one that stands for the set has none */
    rf_map facts;  /* by the value that stands for a set */
} origins;

static uint32_t set_of(origins *o, uint32_t value)
{
    for (const dxil_value *source; (source = lower_source(o->l, value))->kind == DXIL_VALUE_EXPRESSION;)
        value = source->expression->args[0];
    uint32_t root = value;
    for (uint32_t up; (up = rf_map_get(&o->parent, root));)
        root = up - 1;
    while (value != root) {
        uint32_t *up = rf_map_slot(o->l->job, &o->parent, value);
        value = *up - 1;
        *up = root + 1;
    }
    return root;
}

/* Plain constants connect nothing. */
static bool can_hold_query(const lowering *l, uint32_t value)
{
    const dxil_value *source = lower_source(l, value);
    const bool is_pointer = l->module->types[source->type].kind == DXIL_TYPE_POINTER;
    return source->kind <= DXIL_VALUE_GLOBAL || (source->kind == DXIL_VALUE_EXPRESSION && is_pointer);
}

static void note(origins *o, uint32_t value, uint32_t fact)
{
    if (value != DXIL_NONE && can_hold_query(o->l, value))
        *rf_map_slot(o->l->job, &o->facts, set_of(o, value)) |= fact;
}

static void connect_values(origins *o, uint32_t value, uint32_t other)
{
    if (!can_hold_query(o->l, value) || !can_hold_query(o->l, other))
        return;
    const uint32_t kept = set_of(o, value), joined = set_of(o, other);
    if (kept == joined)
        return;
    note(o, kept, rf_map_get(&o->facts, joined));
    *rf_map_slot(o->l->job, &o->parent, joined) = kept + 1;
}

static bool allocates(const dxil_inst *in)
{
    return in->sub == DXIL_OP_AllocateRayQuery || in->sub == DXIL_OP_AllocateRayQuery2;
}

static void follow(origins *o, const dxil_inst *in)
{
    const dxil_module *module = o->l->module;
    switch (in->code) {
    case DXIL_INST_OP:
        if (allocates(in))
            note(o, in->result, ALLOCATED);
        break;
    case DXIL_INST_CALL: {
        const uint32_t facts = module->functions[in->callee].block_count ? FOREIGN : FOREIGN | LEAVES_MODULE;
        note(o, in->result, facts);
        for (uint32_t i = 0; i < in->count; i++)
            note(o, in->args[i], facts);
        break;
    }
    case DXIL_INST_PHI:
        for (uint32_t i = 0; i < in->count; i += 2)
            connect_values(o, in->args[i], in->result);
        break;
    case DXIL_INST_STORE: connect_values(o, in->args[0], in->args[1]); break;
    case DXIL_INST_SELECT:
        connect_values(o, in->args[1], in->result);
        connect_values(o, in->args[2], in->result);
        break;
    case DXIL_INST_INSERT_VALUE:
        connect_values(o, in->args[0], in->result);
        connect_values(o, in->args[1], in->result);
        break;
    case DXIL_INST_EXTRACT_VALUE:
    case DXIL_INST_CAST:
    case DXIL_INST_GEP:
    case DXIL_INST_LOAD: connect_values(o, in->args[0], in->result); break;
    default: break;
    }
}

void lower_check_queries(lowering *l)
{
    const dxil_module *module = l->module;
    const dxil_inst *const first = l->function->insts, *const end = first + l->function->inst_count;
    origins o = {l};
    for (uint32_t i = 0; i < module->types[l->function->type].count; i++)
        note(&o, module->value_count + i, FOREIGN);
    for (uint32_t i = 0; i < module->global_count && (l->self->calls || !l->self->entry); i++)
        note(&o, module->globals[i].value, FOREIGN);
    for (const dxil_inst *in = first; in < end; in++)
        follow(&o, in);

    for (const dxil_inst *in = first; in < end; in++) {
        l->place.inst = in;
        if (in->code != DXIL_INST_OP || !(dxil_ops[in->sub].flags & DXIL_OP_QUERY))
            continue;
        const uint32_t facts = rf_map_get(&o.facts, set_of(&o, allocates(in) ? in->result : in->args[0]));
        if (!facts)
            LOWER_FAIL(l, UNSUPPORTED,
                       "its ray query was never allocated: DXC loses a RayQuery that is a member of a struct, and its "
                       "flags with it; declare it as a local variable");
        if (facts & LEAVES_MODULE)
            LOWER_FAIL(l, UNSUPPORTED, "its ray query is passed to or from a function of another library");
    }
    l->place.inst = NULL;
}
