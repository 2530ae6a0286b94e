/* The words of variables and of the shader tables, faults, and the choice of a record's shader. */
#include "passes/stages/rays/generator.h"

#include "abi/descriptor.h"

enum { MOST_WORDS_UNROLLED = 32 };

/* ---- Memory ---- */

rf_val rays_new_variable(generator *g, const char *name, rf_space space, uint32_t size)
{
    uint32_t index = rf_add_variable(g->b, RF_DESC(rf_variable_desc, name, space, RF_MAX(size, 1u)));
    return rf_variable(g->b, RF_WITH(.index = index));
}

rf_val rays_load_at(rf_builder *b, rf_val variable, uint32_t offset, rf_type type)
{
    return rf_load(b, variable, rf_u32(b, offset), RF_WITH(.type = type));
}

void rays_store_at(rf_builder *b, rf_val variable, uint32_t offset, rf_val value)
{
    rf_store(b, variable, rf_u32(b, offset), &value, 1, NULL);
}

rf_val rays_read_word(rf_builder *b, rf_val variable, uint32_t size, uint32_t at)
{
    if (at + 4 <= size)
        return rays_load_at(b, variable, at, RF_I32);
    return at < size ? rf_u2u(b, RF_I32, rays_load_at(b, variable, at, size - at > 1 ? RF_I16 : RF_I8)) : rf_u32(b, 0);
}

void rays_write_word(rf_builder *b, rf_val variable, uint32_t size, uint32_t at, rf_val word)
{
    if (at < size)
        rays_store_at(b, variable, at, rf_u2u(b, at + 4 <= size ? RF_I32 : size - at > 1 ? RF_I16 : RF_I8, word));
}

void rays_copy_bytes(rf_builder *b, rf_val to, rf_val from, uint32_t size)
{
    uint32_t looped = size / 4 > MOST_WORDS_UNROLLED ? size & ~3u : 0;
    rf_val zero = rf_u32(b, 0);
    if (looped) {
        rf_label at = rf_loop(b, &zero, 1);
        rf_val word = from ? rf_load(b, from, at, RF_WITH(.type = RF_I32)) : zero, next = rf_iadd(b, at, rf_u32(b, 4));
        rf_store(b, to, at, &word, 1, NULL);
        rf_if(b, rf_ult(b, next, rf_u32(b, looped)));
        rf_continue(b, at, &next, 1);
        rf_end(b, NULL);
        rf_end(b, NULL);
    }
    for (uint32_t at = looped; at < size; at += 4)
        rays_write_word(b, to, size, at, from ? rays_read_word(b, from, size, at) : zero);
}

rf_val rays_table_word(const generator *g, rf_val base, size_t offset)
{
    rf_val tables = rf_handle(g->b, rf_u32(g->b, 0), RF_WITH(.index = g->tables));
    rf_val at = rf_iadd(g->b, base, rf_u32(g->b, (uint32_t)offset));
    return rf_buf_load(g->b, tables, RF_NONE, at, RF_WITH(.type = RF_I32));
}

/* ---- Faults and tables ---- */

uint32_t rays_words_of(const routine *r)
{
    return (r->size + 3) / 4;
}

void rays_leave_function(const generator *g, rf_val payload)
{
    uint32_t words = g->inside ? rays_words_of(g->inside) : 0;
    rf_val *results = RF_NEW(g->job, rf_val, words + 1);
    for (uint32_t i = 0; i < words; i++)
        results[i] = payload ? rays_load_at(g->b, payload, 4 * i, RF_I32) : rf_u32(g->b, 0);
    results[words] = rf_imm(g->b, RF_BOOL, !payload);
    rf_return(g->b, results, g->inside ? words + 1 : 0);
}

void rays_fault_if(const generator *g, rf_val condition, uint32_t fault, rf_val index)
{
    rf_builder *b = g->b;
    rf_if(b, condition);
    index = rf_umin(b, index, rf_u32(b, UINT32_MAX >> 8));
    rf_val code = rf_ishl(b, index, rf_u32(b, 8));
    code = rf_ior(b, code, rf_u32(b, fault));
    rf_val arguments = rf_argument_block(b, NULL), offset = rf_u32(b, offsetof(rf_arguments, fault));
    rf_global_atomic(b, arguments, offset, rf_imm(b, RF_BOOL, 1), code, RF_NONE,
                     RF_WITH(.atomic = RF_ATOMIC_UMAX, .memory_scope = RF_SCOPE_DEVICE));
    rays_leave_function(g, RF_NONE);
    rf_end(b, NULL);
}

rf_val rays_find_record(const generator *g, ray_table table, rf_val index)
{
    rf_builder *b = g->b;
    if (table != RAY_GENERATION)
        rays_fault_if(g, rf_ule(b, HEADER(g, count[table]), index), RAY_FAULT_INDEX + table, index);
    rf_val offset = rf_imul(b, index, rf_u32(b, (uint32_t)sizeof(ray_record) + g->program->record_size));
    return rf_iadd(b, HEADER(g, offset[table]), offset);
}

uint64_t rays_pairing(uint32_t intersection, uint32_t any_hit)
{
    return (uint64_t)intersection << 32 | any_hit;
}

void rays_choose_shader(invocation in, rf_stage stage, size_t field)
{
    const generator *g = in.g;
    uint32_t caller = in.entry ? (uint32_t)(in.entry - g->shaders) : RAY_NONE;
    bool any = false;
    for (uint32_t i = 0; i < g->shader_count; i++) {
        if (g->shaders[i].info.stage != stage || (stage == RF_STAGE_ANY_HIT && g->program->group_count &&
                                                  !rf_map_get(&g->pairings, rays_pairing(caller, i))))
            continue;
        if (!any)
            rf_switch(g->b, rays_table_word(g, in.record, field));
        any = true;
        rf_val id = rf_u32(g->b, i);
        rf_case(g->b, &id, 1);
        rays_copy_shader(in, i);
    }
    if (any) {
        rf_case(g->b, NULL, 0);
        rf_end(g->b, NULL);
    }
}
