/* The tables and spellings of IR text. */
#include "ir/text/syntax.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAMED_FIELD(name, member, ...)             \
    {                                              \
        name, offsetof(OWNER, member), __VA_ARGS__ \
    }
#define FIELD(member, ...) NAMED_FIELD(#member, member, __VA_ARGS__)
#define NUMBER(member) FIELD(member, IR_FORM_NUMBER)
#define FLAG(member) FIELD(member, IR_FORM_FLAG)

#define OWNER rf_binding_info
const ir_field ir_binding_fields[] = {
    NAMED_FIELD("class", reg_class, IR_FORM_WORDS, .required = true, .words = "srv uav cbv sampler"),
    FIELD(kind, IR_FORM_KIND, .required = true),
    NUMBER(space),
    NUMBER(reg),
    FIELD(count, IR_FORM_NUMBER, .usual = 1),
    NUMBER(stride),
    FIELD(type, IR_FORM_TYPE),
    NUMBER(channels),
    NUMBER(samples),
    NAMED_FIELD("signed", is_signed, IR_FORM_FLAG),
    NAMED_FIELD("normalized", is_normalized, IR_FORM_FLAG),
    FLAG(in_heap),
    FLAG(has_counter),
    FLAG(coherent),
    FLAG(rasterizer_ordered),
    FLAG(comparison),
    FLAG(cuda_object),
    {NULL},
};
#undef OWNER

#define OWNER rf_member_info
const ir_field ir_member_fields[] = {
    FIELD(offset, IR_FORM_NUMBER, .required = true),
    FIELD(type, IR_FORM_TYPE, .required = true),
    FIELD(rows, IR_FORM_NUMBER, .usual = 1),
    FIELD(columns, IR_FORM_NUMBER, .usual = 1),
    NUMBER(elements),
    NUMBER(element_stride),
    NAMED_FIELD("signed", is_signed, IR_FORM_FLAG),
    FLAG(row_major),
    {NULL},
};
#undef OWNER

#define OWNER rf_bit_field_info
const ir_field ir_bit_field_fields[] = {
    FIELD(offset, IR_FORM_NUMBER, .required = true),
    NUMBER(first_bit),
    FIELD(bits, IR_FORM_NUMBER, .required = true),
    NAMED_FIELD("signed", is_signed, IR_FORM_FLAG),
    {NULL},
};
#undef OWNER

#define OWNER rf_variable_desc
const ir_field ir_variable_fields[] = {
    FIELD(space, IR_FORM_WORDS, .required = true, .words = "local private shared constant ray_query mesh_payload"),
    FIELD(size, IR_FORM_NUMBER, .required = true),
    {NULL},
};
#undef OWNER

#define OWNER ir_function
const ir_field ir_function_fields[] = {
    NAMED_FIELD("denormals", desc.denormals, IR_FORM_WORDS, .words = "any preserve flush"),
    NAMED_FIELD("exported", desc.exported, IR_FORM_FLAG),
    FLAG(keep_call),
    {NULL},
};
#undef OWNER

#define OWNER ir_entry
#define INFO(member, ...) NAMED_FIELD(#member, info.member, __VA_ARGS__)
const ir_field ir_entry_fields[] = {
    INFO(stage, IR_FORM_STAGE, .required = true),
    INFO(group_size, IR_FORM_TRIPLE),
    INFO(wave_min, IR_FORM_NUMBER),
    INFO(wave_max, IR_FORM_NUMBER),
    INFO(wave_preferred, IR_FORM_NUMBER),
    INFO(payload_size, IR_FORM_NUMBER),
    INFO(attribute_size, IR_FORM_NUMBER),
    INFO(input_primitive, IR_FORM_NUMBER),
    INFO(output_topology, IR_FORM_NUMBER),
    INFO(max_vertices, IR_FORM_NUMBER),
    INFO(max_primitives, IR_FORM_NUMBER),
    INFO(instances, IR_FORM_NUMBER),
    INFO(stream_mask, IR_FORM_NUMBER),
    INFO(domain, IR_FORM_NUMBER),
    INFO(partitioning, IR_FORM_NUMBER),
    INFO(output_primitive, IR_FORM_NUMBER),
    INFO(input_control_points, IR_FORM_NUMBER),
    INFO(output_control_points, IR_FORM_NUMBER),
    INFO(max_tess_factor, IR_FORM_FLOAT),
    INFO(early_depth_stencil, IR_FORM_FLAG),
    FLAG(quad_2d),
    FLAG(helpers_in_waves),
    {NULL},
};
#undef OWNER

#define OWNER rf_element_info
const ir_field ir_element_fields[] = {
    NUMBER(semantic_index),
    NUMBER(system_value),
    NUMBER(interpolation),
    NUMBER(stream),
    FIELD(type, IR_FORM_TYPE, .required = true),
    NAMED_FIELD("signed", is_signed, IR_FORM_FLAG),
    FIELD(rows, IR_FORM_NUMBER, .usual = 1),
    FIELD(columns, IR_FORM_NUMBER, .usual = 1),
    FIELD(start_row, IR_FORM_SIGNED),
    FIELD(start_column, IR_FORM_SIGNED),
    {NULL},
};
#undef OWNER

const char *const ir_symbol_keywords[IR_SYMBOL_NONE] = {"file", "binding", "variable", "function", "table"};
const char *const ir_signature_keywords[3] = {"input", "output", "patch"};

ir_field ir_attr_field(unsigned attr)
{
    const ir_attr_info *info = &ir_attrs[attr];
    ir_form form = attr == IR_ATTR_type     ? IR_FORM_TYPE
                   : attr == IR_ATTR_op     ? IR_FORM_OP
                   : attr == IR_ATTR_sysval ? IR_FORM_SYSVAL
                   : *info->values          ? IR_FORM_WORDS
                                            : IR_FORM_NUMBER;
    return (ir_field){info->name, attr * sizeof(uint32_t), form, .words = info->values};
}

bool ir_word_is(ir_word word, const char *text)
{
    return !strncmp(text, word.at, word.length) && !text[word.length];
}

bool ir_is_flag_set(const ir_field *field)
{
    return field->form == IR_FORM_WORDS && strchr(field->words, '|');
}

ir_word ir_value_name(const ir_field *field, uint32_t n)
{
    const char *name = NULL;
    switch (field->form) {
    case IR_FORM_TYPE: name = rf_type_name((rf_type)n); break;
    case IR_FORM_KIND: name = rf_kind_name((rf_kind)n); break;
    case IR_FORM_STAGE: name = rf_stage_name((rf_stage)n); break;
    case IR_FORM_OP: name = ir_is_public_op(n) && (n == RF_OP_nop || ir_is_alu(n)) ? ir_ops[n].name : NULL; break;
    case IR_FORM_SYSVAL: name = n < RF_SYSVAL_COUNT ? ir_sysvals[n].name : NULL; break;
    case IR_FORM_WORDS:
        for (name = field->words; n && *name; n--) {
            name += strcspn(name, " |");
            name += *name != 0;
        }
        break;
    default: break;
    }
    return name ? (ir_word){name, strcspn(name, " |")} : (ir_word){"", 0};
}

ir_symbol_kind ir_symbol_of(unsigned op)
{
    switch (op) {
    case RF_OP_handle:
    case RF_OP_handle_from_bits: return IR_SYMBOL_BINDING;
    case RF_OP_variable: return IR_SYMBOL_VARIABLE;
    case RF_OP_call: return IR_SYMBOL_FUNCTION;
    case RF_OP_call_table: return IR_SYMBOL_TABLE;
    default: return IR_SYMBOL_NONE;
    }
}

static double float_value(rf_type type, uint64_t bits)
{
    return type == RF_F16   ? rf_half_to_float((uint16_t)bits)
           : type == RF_F32 ? rf_bits_float((uint32_t)bits)
                            : rf_bits_double(bits);
}

/* The C library's decimal point is the locale's, so it is handed "15e-1" in place of "1.5". */
bool ir_read_float(ir_word text, rf_type type, uint64_t *bits)
{
    enum { MAX_LENGTH = 100, MAX_EXPONENT = 9999 };
    char given[MAX_LENGTH + 1] = {0}, plain[MAX_LENGTH + 16];
    if (text.length > MAX_LENGTH)
        return false;
    memcpy(given, text.at, text.length);
    char *end = given + (*given == '-');
    int whole = (int)strspn(end, "0123456789"), prefix = (int)(end - given) + whole;
    const char *fraction = end + whole + (end[whole] == '.');
    int decimals = (int)strspn(fraction, "0123456789");
    end = given + (fraction - given) + decimals;
    long exponent = 0;
    if (*end == 'e' && ir_is_digit(end[1 + (end[1] == '-' || end[1] == '+')]))
        exponent = strtol(end + 1, &end, 10);
    if (!whole || *end || exponent < -MAX_EXPONENT || exponent > MAX_EXPONENT)
        return false;
    snprintf(plain, sizeof plain, "%.*s%.*se%d", prefix, given, decimals, fraction, (int)exponent - decimals);
    *bits = type == RF_F16   ? rf_double_to_half(strtod(plain, NULL), false)
            : type == RF_F32 ? rf_float_bits(strtof(plain, NULL))
                             : rf_double_bits(strtod(plain, NULL));
    return isfinite(float_value(type, *bits));
}

static void write_decimal(char text[IR_FLOAT_TEXT_SIZE], double value, int digits)
{
    char local[IR_FLOAT_TEXT_SIZE - 2];
    bool is_whole = value == floor(value) && fabs(value) < 1e9;
    snprintf(local, sizeof local, is_whole ? "%.*f" : "%.*g", is_whole ? 1 : digits, value);
    size_t before = strspn(local, "-+e0123456789"), point = strcspn(local + before, "0123456789");
    snprintf(text, IR_FLOAT_TEXT_SIZE, "%.*s%s%s", (int)before, local, point ? "." : "", local + before + point);
    if (!strpbrk(text, ".e"))
        memcpy(text + strlen(text), ".0", sizeof ".0");
}

void ir_write_float(char text[IR_FLOAT_TEXT_SIZE], rf_type type, uint64_t bits)
{
    double value = float_value(type, bits);
    for (int digits = 1; digits <= 17 && isfinite(value); digits++) {
        uint64_t again;
        write_decimal(text, value, digits);
        if (ir_read_float((ir_word){text, strlen(text)}, type, &again) && again == bits)
            return;
    }
    snprintf(text, IR_FLOAT_TEXT_SIZE, "0x%" PRIx64, bits);
}
