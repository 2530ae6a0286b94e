#include "passes/stages/geometry/inputs.h"

wrap_primitive wrap_find_primitive(const wrapper *w, const wrap_links *links, rf_val number)
{
    wrap_primitive found = {.links = links};
    found.records = WRAP_PARAMETER(w, stage_primitives, vertices);
    found.indices = WRAP_PARAMETER(w, stage_primitives, indices);
    found.first = INT_OP(w->b, imul, number, links->count * sizeof(uint32_t));
    rf_val ids = WRAP_PARAMETER(w, stage_primitives, ids);
    found.id = wrap_load(w->b, RF_I32, ids, INT_OP(w->b, imul, number, sizeof(uint32_t)));
    return found;
}

static rf_val load_words(rf_builder *b, rf_val base, rf_val offset, rf_val enable, uint32_t count)
{
    return rf_global_load(b, base, offset, enable,
                          RF_WITH(.type = RF_I32, .count = count, .access = RF_ACCESS_CAN_REORDER));
}

static rf_val record_offset(rf_builder *b, const wrap_primitive *from, rf_val vertex, rf_val exists)
{
    if (!from->indices)
        return scaled_sum(b, vertex, from->links->stride, from->first);
    rf_val index = load_words(b, from->indices, scaled_sum(b, vertex, sizeof(uint32_t), from->first), exists, 1);
    return INT_OP(b, imul, index, from->links->stride);
}

/* Four words at once cost less than one gather, and the builder shares them among the loads of their components. */
static rf_val known_word(rf_builder *b, rf_val base, rf_val record, rf_val exists, uint32_t offset)
{
    rf_val row = INT_OP(b, iadd, record, offset / STAGE_ROW * STAGE_ROW);
    return load_words(b, base, row, exists, STAGE_ROW / 4) + offset % STAGE_ROW / 4;
}

rf_val wrap_load_input(const wrapper *w, const wrap_primitive *from, const ir_inst *in, const rf_val *src)
{
    rf_builder *b = w->b;
    const rf_element_info *element = wrap_element(w, in);
    const uint32_t *offsets = from->links->offsets[IR_ATTR(in, index)];
    const uint32_t column = 4 * IR_ATTR(in, component);
    if (element->system_value == RF_SEMANTIC_PRIMITIVE_ID && offsets[0] == STAGE_ABSENT && from->id)
        return wrap_from_word(b, (rf_type)in->type, from->id);

    rf_val vertex = src[1] ? src[1] : rf_u32(b, 0);
    rf_val exists = INT_OP(b, ult, vertex, from->links->count);
    rf_val record = record_offset(b, from, vertex, exists);
    rf_val word = rf_u32(b, 0);
    uint64_t row;
    if (!ir_get_constant(ir_builder_function(b), src[0], &row)) {
        rf_val offset = rf_u32(b, STAGE_ABSENT);
        for (uint32_t i = 0; i < element->rows; i++) {
            rf_val is_row = INT_OP(b, ieq, src[0], i);
            offset = rf_select(b, is_row, rf_u32(b, offsets[i]), offset);
        }
        exists = rf_iand(b, exists, INT_OP(b, ine, offset, STAGE_ABSENT));
        word = load_words(b, from->records, INT_OP(b, iadd, rf_iadd(b, record, offset), column), exists, 1);
    } else if (row < element->rows && offsets[row] != STAGE_ABSENT) {
        word = known_word(b, from->records, record, exists, offsets[row] + column);
    }
    return wrap_from_word(b, (rf_type)in->type, word);
}
