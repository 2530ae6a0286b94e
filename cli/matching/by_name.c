/* Everything that could fill a register makes an offer for it, and the highest rank wins. Constants are the exception:
 * the ranks of one constant buffer are merged, member by member. */
#include "matching/by_name.h"

#include <stdlib.h>
#include <string.h>

OWNER(rf_binder, rf_binder_destroy)

/* A namesake is the file's buffer, sampler or TLAS with the name of a shader's resource. */
typedef enum rank { RANK_NAMESAKE, RANK_FILE, RANK_PASS, RANK_STAGE } rank;

/* Of a key of a Bind. */
typedef struct key_state {
    bool matched;
    member_values *values; /* once it has been taken for constants */
} key_state;

struct name_book {
    task *task;
    const pipeline_file *file;
    const stage *stages;
    rf_binder **binders;     /* by shader */
    key_state *keys;         /* by name binding */
    member_values **members; /* by buffer */
    buffer_use *uses;        /* likewise */
};

typedef struct offer {
    rf_place place;
    rank rank;
    size_t order;
    const node *at;
    entry *entry; /* with `part`; or else `values`; a namesake may have neither */
    uint32_t part;
    member_values *values;
    const placement *from_set; /* then it is bound already */
} offer;

typedef struct matcher {
    task *task;
    name_book *book;
    stage_range stages; /* of the pass */
    uint32_t viewers;   /* stage_bits */
    LIST(offer) offers;

    /* The shader in hand: */
    const stage *stage;
    const rf_binder *binder;
} matcher;

name_book *name_book_create(task *t, const pipeline_file *file, const stage *file_stages)
{
    name_book *book = NEW(t, name_book, 1);
    *book = (name_book){t, file, file_stages};
    book->binders = NEW(t, rf_binder *, file->shaders.count);
    book->keys = NEW(t, key_state, file->name_bindings.count);
    book->members = members_of_buffers(t, file);
    book->uses = NEW(t, buffer_use, file->buffers.count);
    FOR_EACH (b, file->buffers)
        book->uses[b->index] = b->use;
    return book;
}

buffer_use *name_book_uses(const name_book *book)
{
    return book->uses;
}

member_values *name_book_members(const name_book *book, const buffer *b)
{
    return book->members[b->index];
}

static const rf_binder *binder_of(const name_book *book, size_t shader)
{
    rf_binder **binder = &book->binders[shader];
    if (!*binder) {
        must(book->task, rf_binder_create(book->stages[shader].shader, binder, task_error(book->task)));
        own_rf_binder(book->task, *binder);
    }
    return *binder;
}

/* ---- Offers ---- */

static void add_offer(matcher *m, offer o)
{
    o.order = m->offers.count;
    *APPEND(m->task, m->offers) = o;
}

static bool is_static_sampler(const matcher *m, const rf_place *place)
{
    return place->reg_class == RF_CLASS_SAMPLER && place->binding &&
           has_static_sampler(m->stages, m->stage, (address){place->space, place->reg});
}

static _Noreturn void fail_key(task *t, const node *key, const char *message)
{
    fail_at(t, key, "'%.200s': %s", key->text, message);
}

/* A heap's name alone stands for its first slot. */
static const char *name_of(task *t, const node *key)
{
    bool is_heap = !strcmp(key->text, "ResourceDescriptorHeap") || !strcmp(key->text, "SamplerDescriptorHeap");
    return is_heap ? text_of(t, "%s[0]", key->text) : key->text;
}

/* The items of a list, and the parts of each, take one register after another. */
static void offer_resources(matcher *m, const node *key, const node *value, rf_place place, rank level)
{
    task *t = m->task;
    uint64_t next = 0;
    node_run items = node_one_or_many(value);
    FOR_EACH (item, items) {
        entry *e = entry_read_named(t, m->book->file, item, place.binding, place.reg_class);
        uint64_t last = place.reg + next + e->part_count - 1;
        const rf_binding_info *range = place.binding;
        if (last > UINT32_MAX || next + e->part_count > RF_MAX_DESCRIPTORS ||
            (range && last - range->reg >= range->count))
            fail_key(t, key, "there are more resources than it has room for");
        for (uint32_t part = 0; part < e->part_count; part++) {
            offer o = {.place = place, .rank = level, .at = key, .entry = e, .part = part};
            o.place.reg += (uint32_t)next++;
            if (!is_static_sampler(m, &o.place))
                add_offer(m, o);
            else if (level > RANK_FILE)
                fail_key(t, key, "the root signature has a static sampler there");
        }
    }
}

/* A map for a constant buffer holds its members, unless it has a key of a resource that is no member. */
static bool gives_members(const rf_place *place, const node *value)
{
    if (place->constant)
        return true;
    const rf_binding_info *declared = place->binding;
    if (!declared || place->reg_class != RF_CLASS_CBV || value->kind != NODE_MAP)
        return false;
    for (uint32_t i = 0; i < declared->member_count; i++)
        if (!strcmp(rf_member_name(declared, declared->members[i].name), "Name"))
            return true;
    return !node_find(value, "Name") && !node_find(value, "NullDescriptors");
}

static void offer_key(matcher *m, size_t index, rank level)
{
    task *t = m->task;
    name_book *book = m->book;
    const name_binding *given = &book->file->name_bindings.items[index];
    rf_place place = {0};
    if (rf_binder_find(m->binder, name_of(t, given->key), 0, &place, task_error(t)) != RF_OK) {
        if (!place.is_undeclared)
            fail_key(t, given->key, task_error(t)->message);
        return;
    }
    key_state *state = &book->keys[index];
    state->matched = true;
    if (!gives_members(&place, given->value)) {
        offer_resources(m, given->key, given->value, place, level);
        return;
    }
    if (place.reg_class != RF_CLASS_CBV)
        fail_key(t, given->key, "only a cbuffer or a ConstantBuffer can be filled by name");
    if (!state->values)
        state->values = members_read(book->task, given->value);
    add_offer(m, (offer){.place = place, .rank = level, .at = given->key, .values = state->values});
}

static void offer_keys(matcher *m, name_range range, rank level)
{
    for (size_t i = range.first; i < range.first + range.count; i++) {
        const name_binding *given = &m->book->file->name_bindings.items[i];
        if (!given->for_one_stage)
            offer_key(m, i, level);
        else if (given->stage == m->stage->entry->stage)
            offer_key(m, i, RANK_STAGE);
    }
}

static const named *find_namesake(const pipeline_file *file, const rf_binding_info *b)
{
    if (b->kind == RF_KIND_SAMPLER)
        return names_look_up(&file->sampler_names, b->name);
    if (b->kind == RF_KIND_ACCELERATION_STRUCTURE)
        return names_look_up(&file->acceleration.top_names, b->name);
    return names_look_up(&file->buffer_names, b->name);
}

static void offer_namesakes(matcher *m)
{
    const rf_shader_info *info = rf_shader_reflect(m->stage->shader);
    for (uint32_t i = 0; i < info->binding_count; i++) {
        const rf_binding_info *b = info->bindings[i];
        if (b->in_heap || b->reg == UINT32_MAX || rf_binding_is_log(b))
            continue;
        rf_place place = {.binding = b, .reg_class = b->reg_class, .space = b->space, .reg = b->reg};
        const named *found = find_namesake(m->book->file, b);
        if (found) {
            const node *name = key_or_map(found->at, "Name");
            offer_resources(m, name, name, place, RANK_NAMESAKE);
        } else {
            add_offer(m, (offer){.place = place, .rank = RANK_NAMESAKE});
        }
    }
}

static void offer_sets(matcher *m, placements sets)
{
    FOR_EACH (p, sets) {
        bool is_claim = p->at.space == p->home.space && p->at.reg == p->home.reg;
        if (!is_claim || !(p->stages & m->viewers))
            continue;
        rf_class heap_class = entry_is_sampler(p->entry) ? RF_CLASS_SAMPLER : RF_CLASS_SRV;
        rf_place place = {.reg_class = p->at.space == RF_HEAP ? heap_class : p->entry->reg_class,
                          .space = p->at.space,
                          .reg = p->at.reg};
        add_offer(m, (offer){place, p->of_dispatch ? RANK_PASS : RANK_FILE, .at = p->entry->at, .from_set = p});
    }
}

/* ---- Choosing ---- */

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_places(const rf_place *a, const rf_place *b)
{
    int order = compare(a->reg_class, b->reg_class);
    return order ? order : compare((uint64_t)a->space << 32 | a->reg, (uint64_t)b->space << 32 | b->reg);
}

static int compare_offers(const void *first, const void *second)
{
    const offer *a = first, *b = second;
    int order = compare_places(&a->place, &b->place);
    if (!order)
        order = compare(b->rank, a->rank);
    return order ? order : compare(a->order, b->order);
}

/* The offers for one register, from the highest rank down. */
typedef LIST(const offer) rivals;

/* A library's entry points may have different resources at one register, and nothing says which of them runs. So the
 * namesakes there count only if a higher rank has named the resource. */
static bool is_for_another(rivals all, const offer *o)
{
    const rf_binding_info *own = o->place.binding, *meant = all.items->place.binding;
    if (own && meant && o->rank < all.items->rank)
        return strcmp(own->name, meant->name) != 0;
    if (!own || o->rank != RANK_NAMESAKE)
        return false;
    FOR_EACH (other, all)
        if (other->place.binding && strcmp(own->name, other->place.binding->name))
            return true;
    return false;
}

static void check_given_once(const matcher *m, rivals all)
{
    for (const offer *o = all.items + 1; o < all.items + all.count; o++) {
        const offer *before = o - 1;
        bool may_share = o->at == before->at || (o->values && before->values) || (o->from_set && before->from_set);
        if (o->rank != before->rank || o->rank == RANK_NAMESAKE || may_share)
            continue;
        fail_at(m->task, o->at, "%s is given twice; it is also given on line %u",
                address_name(m->task, o->place.reg_class, (address){o->place.space, o->place.reg}), before->at->line);
    }
}

static const rf_constants *merge_constants(const matcher *m, rivals all)
{
    task *t = m->task;
    const offer *top = all.items;
    if (!top->place.binding->member_count)
        fail_key(t, top->at,
                 "it cannot be filled by name: the shader's reflection was stripped; use a buffer with Data");
    LIST(member_source) sources = {0};
    FOR_EACH (o, all) {
        const entry *whole = o->from_set ? o->from_set->entry : o->entry;
        if (is_for_another(all, o) || (!whole && !o->values))
            continue;
        if (whole && whole->null_count)
            break;
        if (whole && !whole->buffer->members)
            fail_key(t, top->at,
                     text_of(t, "it is in '%s', whose bytes are not given as Members", whole->buffer->name));
        *APPEND(t, sources) = (member_source){.values = whole ? name_book_members(m->book, whole->buffer) : o->values,
                                              .declared = o->place.binding ? o->place.binding : top->place.binding,
                                              .prefix = o->place.constant ? o->place.constant : "",
                                              .rank = (uint8_t)o->rank};
        if (whole)
            break;
    }
    return members_lay_out(t, sources.items, sources.count);
}

static void choose(const matcher *m, rivals all, placements *chosen)
{
    task *t = m->task;
    check_given_once(m, all);
    const offer *top = all.items;
    if (top->from_set || is_for_another(all, top) || (!top->entry && !top->values))
        return;
    address at = {top->place.space, top->place.reg};
    placement made = {.entry = top->entry, .part = top->part, .at = at, .home = at, .stages = m->viewers};
    if (top->values) {
        entry *stand_in = NEW(t, entry, 1);
        *stand_in = (entry){.at = top->at, .name = top->at, .reg_class = RF_CLASS_CBV};
        made.entry = stand_in;
        made.constants = merge_constants(m, all);
    } else if (top->entry->buffer) {
        entry_use_buffer(t, top->entry, &m->book->uses[top->entry->buffer->index]);
    }
    *APPEND(t, *chosen) = made;
}

typedef LIST(const rf_shader *) shader_set;

static bool add_if_new(task *t, shader_set *set, const rf_shader *shader)
{
    FOR_EACH (known, *set)
        if (*known == shader)
            return false;
    *APPEND(t, *set) = shader;
    return true;
}

void names_place(task *t, name_book *book, const pass *p, rf_stage viewer, placements *all)
{
    matcher m = {t, book, pass_stages(t, p, book->stages)};
    shader_set seen = {0}; /* a library serves several stages */
    FOR_EACH (index, p->shaders) {
        m.stage = &book->stages[*index];
        if (p->kind == PASS_DRAW && m.stage->entry->stage != viewer)
            continue;
        m.viewers |= stage_bit(m.stage->entry->stage);
        if (!add_if_new(t, &seen, m.stage->shader))
            continue;
        m.binder = binder_of(book, *index);
        offer_namesakes(&m);
        offer_keys(&m, book->file->shared_names, RANK_FILE);
        offer_keys(&m, p->names, RANK_PASS);
    }
    offer_sets(&m, *all);
    if (m.offers.count)
        qsort(m.offers.items, m.offers.count, sizeof(offer), compare_offers);

    placements chosen = {0}; /* the offers point into `all` */
    for (size_t first = 0, end; first < m.offers.count; first = end) {
        const offer *top = &m.offers.items[first];
        end = first + 1;
        while (end < m.offers.count && !compare_places(&top->place, &m.offers.items[end].place))
            end++;
        choose(&m, (rivals){top, end - first}, &chosen);
    }
    FOR_EACH (made, chosen)
        *APPEND(t, *all) = *made;
}

/* ---- Names that nothing had ---- */

/* The message of the first shader that has a guess. */
static _Noreturn void fail_unmatched(const name_book *book, const name_binding *given, const pass *passes, size_t count)
{
    task *t = book->task;
    const char *message = "no pass runs a shader";
    for (const pass *p = passes; p < passes + count; p++) {
        FOR_EACH (index, p->shaders) {
            if (given->for_one_stage && book->stages[*index].entry->stage != given->stage)
                continue;
            rf_place place;
            rf_binder_find(binder_of(book, *index), given->key->text, 0, &place, task_error(t));
            message = text_of(t, "%s", task_error(t)->message);
            if (strchr(message, '?'))
                fail_key(t, given->key, message);
        }
    }
    fail_key(t, given->key, message);
}

static void check_names(const name_book *book, name_range range, const pass *passes, size_t count)
{
    for (size_t i = range.first; i < range.first + range.count; i++) {
        if (!book->keys[i].matched)
            fail_unmatched(book, &book->file->name_bindings.items[i], passes, count);
        members_check_placed(book->keys[i].values);
    }
}

void name_book_check(const name_book *book)
{
    const pipeline_file *file = book->file;
    check_names(book, file->shared_names, file->passes.items, file->passes.count);
    FOR_EACH (p, file->passes)
        check_names(book, p->names, p, 1);
    FOR_EACH (b, file->buffers)
        members_check_placed(book->members[b->index]);
}
