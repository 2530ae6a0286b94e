/* Finds the register or the heap slot that a name means, and sees that none is given twice. */
#include "base/arguments.h"
#include "base/object.h"
#include "kit/names.h"

#include <stdlib.h>

static const char class_letters[] = "tubs"; /* by rf_class */

static const struct heap {
    const char *name;
    rf_class reg_class;
} heaps[] = {{"ResourceDescriptorHeap", RF_CLASS_SRV}, {"SamplerDescriptorHeap", RF_CLASS_SAMPLER}};

typedef struct claim {
    const char *name;
    rf_constants *constants;         /* NULL if the place was given whole */
    const rf_binding_info *declared; /* their latest declaration */
} claim;

/* What rf_binder_clear frees. */
typedef struct ledger {
    rf_job job;
    RF_ARRAY(claim) claims;
    rf_map claimed[RF_CLASS_SAMPLER + 1]; /* space and register to 1 + a position in claims */
} ledger;

/* The indices by name give positions in the reflection's bindings. */
struct rf_binder {
    rf_job job;
    const rf_shader_info *info;
    kit_index resources;
    kit_index holders;           /* by the root of a constant's name */
    kit_index structs;           /* the holders of the roots that a dot follows */
    kit_index rivals;            /* a second holder, where there is one */
    RF_ARRAY(kit_index) members; /* of each buffer that has been filled by name */
    rf_map indexed;              /* its declaration's address to 1 + a position in members */
    ledger given;
};

/* "lamps" of "lamps[1].power". */
static kit_name root_of(const char *name)
{
    return (kit_name){name, strcspn(name, ".[")};
}

static void index_binding(rf_binder *b, uint32_t position)
{
    const rf_binding_info *binding = b->info->bindings[position];
    if (*binding->name)
        kit_index_add(&b->job, &b->resources, kit_whole_name(binding->name), position);
    kit_name previous = {""};
    for (uint32_t i = 0; i < kit_constant_count(binding); i++) {
        kit_name root = root_of(kit_constant_name(binding, i));
        if (!root.length || kit_same_name(root, previous)) /* as all of an array of structs has */
            continue;
        previous = root;
        if (root.text[root.length] == '.')
            kit_index_add(&b->job, &b->structs, root, position);
        if (kit_index_add(&b->job, &b->holders, root, position) != position)
            kit_index_add(&b->job, &b->rivals, root, position);
    }
}

static void create(rf_job *job, void *shader)
{
    rf_binder *b = (rf_binder *)job;
    rf_error error;
    rf_check(job, rf_shader_try_reflect(shader, &b->info, &error), &error);
    for (uint32_t i = 0; i < b->info->binding_count; i++)
        if (!b->info->bindings[i]->in_heap)
            index_binding(b, i);
}

rf_status rf_binder_create(const rf_shader *shader, rf_binder **binder, rf_error *error)
{
    if (NO_RESULT(error, binder) || MISSING(error, shader))
        return RF_ERR_ARGUMENT;
    rf_status status;
    *binder = object_create(sizeof **binder, create, (void *)shader, &status, error);
    return status;
}

void rf_binder_clear(rf_binder *binder)
{
    if (!binder)
        return;
    for (uint32_t i = 0; i < binder->given.claims.count; i++)
        rf_constants_destroy(binder->given.claims.at[i].constants);
    rf_job_free(&binder->given.job);
    binder->given = (ledger){0};
}

void rf_binder_destroy(rf_binder *binder)
{
    rf_binder_clear(binder);
    object_destroy(binder);
}

/* ---- Reading names ---- */

/* These two move past what they expect, if it is next. */
static bool take_text(const char **at, const char *text)
{
    size_t length = strlen(text);
    if (strncmp(*at, text, length))
        return false;
    *at += length;
    return true;
}

static bool take_number(rf_job *job, const char **at, uint32_t *number)
{
    if (**at < '0' || **at > '9')
        return false;
    char *end;
    unsigned long long value = strtoull(*at, &end, 10);
    if (value > UINT32_MAX)
        rf_fail(job, RF_ERR_ARGUMENT, "a register, a space or an index must be from 0 to %u", UINT32_MAX);
    *number = (uint32_t)value;
    *at = end;
    return true;
}

/* Whether "[2]" is all that is left, but for a constant's name. */
static bool is_index(rf_job *job, const char *at, uint32_t *index)
{
    return take_text(&at, "[") && take_number(job, &at, index) && take_text(&at, "]") && (!*at || *at == '.');
}

static bool is_register(rf_job *job, const char *name, rf_place *place)
{
    const char *letter = *name ? strchr(class_letters, *name) : NULL;
    const char *at = name + 1;
    if (!letter || !take_number(job, &at, &place->reg))
        return false;
    place->reg_class = (rf_class)(letter - class_letters);
    bool has_space = take_text(&at, ", space") || take_text(&at, ",space");
    if (has_space && !take_number(job, &at, &place->space))
        return false;
    return !*at || *at == '.';
}

static bool is_heap_slot(rf_job *job, const char *name, rf_place *place)
{
    for (const struct heap *heap = heaps; heap < heaps + RF_COUNT(heaps); heap++) {
        const char *at = name;
        uint32_t slot;
        if (take_text(&at, heap->name) && !strchr(at, '.') && is_index(job, at, &slot)) {
            *place = (rf_place){.reg_class = heap->reg_class, .space = RF_HEAP, .reg = slot};
            return true;
        }
    }
    return false;
}

/* ---- Finding places ---- */

static const rf_binding_info *look_up(const rf_binder *b, const kit_index *index, kit_name name)
{
    const uint32_t *position = kit_index_find(index, name);
    return position ? b->info->bindings[*position] : NULL;
}

static rf_place start_of(const rf_binding_info *binding)
{
    return (rf_place){
        .binding = binding, .reg_class = binding->reg_class, .space = binding->space, .reg = binding->reg};
}

static rf_place advanced(rf_job *job, rf_place place, uint32_t elements)
{
    const rf_binding_info *binding = place.binding;
    uint64_t reg = (uint64_t)place.reg + elements;
    if (binding && binding->count != RF_UNBOUNDED && reg - binding->reg >= binding->count)
        rf_fail(job, RF_ERR_ARGUMENT, "that is past the end of the array of resources, which has room for %u",
                binding->count);
    if (reg > UINT32_MAX)
        rf_fail(job, RF_ERR_ARGUMENT, "that is past the last register, %u", UINT32_MAX);
    place.reg = (uint32_t)reg;
    return place;
}

static bool have_same_scalars(const rf_binding_info *a, const rf_binding_info *b)
{
    if (a->scalars_count != b->scalars_count)
        return false;
    for (uint32_t i = 0; i < a->scalars_count; i++) {
        const rf_scalars_info *x = &a->scalars[i], *y = &b->scalars[i];
        bool same_type = x->type == y->type && x->is_signed == y->is_signed && x->is_unsigned == y->is_unsigned;
        if (!same_type || x->offset != y->offset || x->count != y->count || strcmp(x->name, y->name))
            return false;
    }
    return true;
}

static rf_place declared_at(const rf_shader_info *info, rf_place place)
{
    for (uint32_t i = 0; i < info->binding_count; i++) {
        const rf_binding_info *binding = info->bindings[i];
        if (binding->in_heap || binding->reg_class != place.reg_class || binding->space != place.space)
            continue;
        if (place.reg < binding->reg || place.reg - binding->reg >= binding->count)
            continue;
        if (!place.binding)
            place.binding = binding;
        else if (place.binding->scalars_count && !have_same_scalars(place.binding, binding))
            place.is_ambiguous = true;
    }
    return place;
}

/* For a name that starts with a place, and may go on with a constant. */
static rf_place with_constant(rf_place place, const char *name)
{
    const char *dot = strchr(name, '.');
    place.constant = dot ? dot + 1 : NULL;
    return place;
}

static rf_place in_holder(rf_job *job, const rf_binder *b, const rf_binding_info *holder, const char *name)
{
    const rf_binding_info *rival = look_up(b, &b->rivals, root_of(name));
    if (rival)
        rf_fail(job, RF_ERR_ARGUMENT, "it is a member of both %.200s and %.200s", holder->name, rival->name);
    rf_place place = start_of(holder);
    place.constant = rf_member_name(holder, name);
    return place;
}

static _Noreturn void fail_unknown(rf_job *job, const rf_shader_info *info, const char *name)
{
    rf_spelling guess = {name};
    for (uint32_t i = 0; i < info->binding_count; i++) {
        const rf_binding_info *binding = info->bindings[i];
        if (binding->in_heap)
            continue;
        rf_spelling_offer(&guess, binding->name);
        for (uint32_t k = 0; k < kit_constant_count(binding); k++)
            rf_spelling_offer(&guess, kit_constant_name(binding, k));
    }
    kit_hint hint = kit_hint_of(&guess);
    rf_fail(job, RF_ERR_ARGUMENT, "the shader has no such resource or constant%s", hint.text);
}

/* The shader's own names come first, since a constant may be called "t0". */
static rf_place place_of(rf_job *job, const rf_binder *b, const char *name, bool *is_undeclared)
{
    const rf_binding_info *named = look_up(b, &b->resources, kit_whole_name(name));
    if (named)
        return start_of(named);

    kit_name root = root_of(name);
    const rf_binding_info *resource = look_up(b, &b->resources, root);
    const rf_binding_info *holder = look_up(b, &b->holders, root);
    bool may_be_array = resource && (resource->count != 1 || !holder);
    uint32_t element;
    if (may_be_array && is_index(job, name + root.length, &element))
        return with_constant(advanced(job, start_of(resource), element), name);
    if (resource && name[root.length] == '.' && !look_up(b, &b->structs, root))
        return with_constant(start_of(resource), name);
    if (holder)
        return in_holder(job, b, holder, name);

    rf_place place = {0};
    if (is_register(job, name, &place)) {
        place = declared_at(b->info, place);
        *is_undeclared = !place.binding;
        if (*is_undeclared)
            rf_fail(job, RF_ERR_ARGUMENT, "the shader declares no such register");
        return with_constant(place, name);
    }
    *is_undeclared = !is_heap_slot(job, name, &place);
    if (*is_undeclared)
        fail_unknown(job, b->info, name);
    return place;
}

typedef struct search {
    const rf_binder *binder;
    const char *name;
    uint32_t element;
    rf_place *place;
} search;

static void find(rf_job *job, void *arg)
{
    const search *s = arg;
    *s->place = (rf_place){0};
    const rf_place named = place_of(job, s->binder, s->name, &s->place->is_undeclared);
    *s->place = advanced(job, named, s->element);
}

rf_status rf_binder_find(const rf_binder *binder, const char *name, uint32_t element, rf_place *place, rf_error *error)
{
    if (MISSING(error, binder) || MISSING(error, name) || MISSING(error, place))
        return RF_ERR_ARGUMENT;
    return rf_run_job(NULL, error, find, &(search){binder, name, element, place});
}

/* ---- Claiming them ---- */

typedef struct request {
    rf_binder *binder;
    const char *name;
    const rf_place *place;
    rf_constants **constants;
} request;

static _Noreturn void fail_twice(rf_job *job, const rf_place *place, const claim *earlier)
{
    const char *where =
        place->space == RF_HEAP
            ? rf_sprintf(job, "%s[%u]", heaps[place->reg_class == RF_CLASS_SAMPLER].name, place->reg)
            : rf_sprintf(job, "%c%u, space%u", class_letters[place->reg_class], place->reg, place->space);
    rf_fail(job, RF_ERR_ARGUMENT, "%s is given twice: '%.200s' binds it too", where, earlier->name);
}

static void index_members(rf_job *job, void *declared)
{
    rf_binder *b = (rf_binder *)job;
    uint32_t *position = rf_map_slot(job, &b->indexed, (uintptr_t)declared);
    if (*position)
        return;
    kit_index index = kit_index_constants(job, declared);
    *position = 1 + RF_PUSH(job, &b->members, index);
}

/* A library's entry points may each have their own buffer at one register. */
static void declare_constants(rf_job *job, rf_binder *b, claim *c, const rf_binding_info *declared)
{
    if (c->declared == declared)
        return;
    rf_error error;
    rf_check(job, rf_try(&b->job, &error, index_members, (void *)declared), &error);
    const kit_index *index = &b->members.at[rf_map_get(&b->indexed, (uintptr_t)declared) - 1];
    rf_check(job, kit_constants_declare(&c->constants, declared, index, &error), &error);
    c->declared = declared;
}

static uint32_t add_claim(rf_job *job, const request *r)
{
    ledger *given = &r->binder->given;
    claim made = {.name = rf_strdup(job, r->name)};
    RF_RESERVE(job, &given->claims, 1); /* so that nothing fails once the constants exist */
    if (r->constants)
        declare_constants(job, r->binder, &made, r->place->binding);
    return RF_PUSH(job, &given->claims, made);
}

static void claim_place(rf_job *job, void *arg)
{
    const request *r = arg;
    const rf_place *place = r->place;
    if ((unsigned)place->reg_class > RF_CLASS_SAMPLER)
        rf_fail(job, RF_ERR_ARGUMENT, "the place has no class of register");
    if (r->constants && !place->binding)
        rf_fail(job, RF_ERR_ARGUMENT, "a heap slot has no members: nothing declares what it holds");

    ledger *given = &r->binder->given;
    uint32_t *position = rf_map_slot(job, &given->claimed[place->reg_class], (uint64_t)place->space << 32 | place->reg);
    if (!*position)
        *position = 1 + add_claim(job, r);
    else if (!r->constants || !given->claims.at[*position - 1].constants)
        fail_twice(job, place, &given->claims.at[*position - 1]);
    if (!r->constants)
        return;

    claim *shared = &given->claims.at[*position - 1];
    declare_constants(job, r->binder, shared, place->binding);
    *r->constants = shared->constants;
}

rf_status rf_binder_claim(rf_binder *binder, const char *name, const rf_place *place, rf_constants **constants,
                          rf_error *error)
{
    if (constants)
        *constants = NULL;
    if (MISSING(error, binder) || MISSING(error, name) || MISSING(error, place))
        return RF_ERR_ARGUMENT;
    return rf_try(&binder->given.job, error, claim_place, &(request){binder, name, place, constants});
}
