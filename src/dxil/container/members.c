/* The members of constant buffers and the scalars of structured buffers, flattened with dx.typeAnnotations. */
#include "dxil/bitcode/reader.h"

#include <string.h>

enum { TAG_MATRIX = 2, TAG_OFFSET, TAG_NAME = 6, TAG_BIT_FIELDS = 11, TAG_BIT_WIDTH };

/* Arrays of structs multiply. Once this many bytes have been spent on members, further buffers list none. */
enum { BUDGET = 32 << 20 };

typedef struct flattener {
    dxil_reader *r;
    bool native_16_bit;
    dxil_annotations annotations;
    rf_text path;
    RF_ARRAY(rf_member_info) members;
    RF_ARRAY(rf_bit_field_info) bit_fields;
    RF_ARRAY(rf_scalars_info) scalars;
    uint64_t end; /* of those, in bytes */
    int64_t budget;
} flattener;

static const dxil_node *annotation_of(const flattener *f, uint32_t type)
{
    return dxil_annotation_of(f->r, &f->annotations, type);
}

/* The arrays around a type. */
typedef struct shape {
    uint32_t inner, dimensions;
    uint32_t elements, outer_elements; /* in all, and without the innermost dimension */
} shape;

static shape shape_of(const dxil_reader *r, uint32_t type)
{
    shape s = {type, 0, 1, 1};
    for (; r->types.at[s.inner].kind == DXIL_TYPE_ARRAY; s.inner = r->types.at[s.inner].element, s.dimensions++) {
        s.outer_elements = s.elements;
        s.elements *= r->types.at[s.inner].count;
    }
    return s;
}

static uint32_t size_of(rf_type type)
{
    return type == RF_I16 || type == RF_F16 ? 2 : type == RF_I64 || type == RF_F64 ? 8 : 4;
}

static const char *name_of(const dxil_reader *r, const dxil_node *field)
{
    uint32_t at = dxil_find_tag(r, field, TAG_NAME);
    return at ? dxil_text_at(r, field, at) : "";
}

/* Bit fields are listed under the nameless integer that holds them, with offsets in bits. */
static void add_bit_fields(flattener *f, const dxil_node *list, const rf_member_info *word)
{
    const dxil_reader *r = f->r;
    uint32_t word_bits = size_of(word->type) * 8;
    for (uint32_t i = 0; i < list->count && f->budget > 0; i++) {
        const dxil_node *field = dxil_list_at(r, list, i);
        rf_binding_info component = {0};
        dxil_set_component_type(&component, dxil_tagged_number(r, field, DXIL_FIELD_COMPONENT_TYPE));
        rf_bit_field_info bits = {.offset = word->offset,
                                  .first_bit = dxil_tagged_number(r, field, TAG_OFFSET),
                                  .bits = dxil_tagged_number(r, field, TAG_BIT_WIDTH),
                                  .is_signed = component.is_signed};
        const char *name = name_of(r, field);
        f->budget -= (int64_t)(sizeof bits + f->path.count + strlen(name));
        if (!*name)
            continue; /* padding */
        if (!bits.bits || (uint64_t)bits.first_bit + bits.bits > word_bits)
            dxil_reject(r, "bit field %s has %u bits from bit %u of %u", name, bits.bits, bits.first_bit, word_bits);
        rf_text path = {0};
        rf_appendf(r->job, &path, "%s%s%s", word->name, *word->name ? "." : "", name);
        bits.name = path.at;
        RF_PUSH(r->job, &f->bit_fields, bits);
    }
}

static void add_leaf(flattener *f, uint32_t type, const dxil_node *field, uint32_t offset)
{
    enum { ROW_MAJOR = 1 };
    const dxil_reader *r = f->r;
    rf_binding_info component = {0};
    dxil_set_component_type(&component, dxil_tagged_number(r, field, DXIL_FIELD_COMPONENT_TYPE));
    if (component.type == RF_VOID)
        return;
    rf_member_info m = {.offset = offset, .type = component.type, .rows = 1, .is_signed = component.is_signed};
    if (!f->native_16_bit && (m.type == RF_I16 || m.type == RF_F16))
        m.type = m.type == RF_I16 ? RF_I32 : RF_F32;

    shape s = shape_of(r, type);
    const dxil_type *inner = &r->types.at[s.inner];
    m.columns = inner->kind == DXIL_TYPE_VECTOR ? inner->count : 1;
    uint32_t matrix_at = dxil_find_tag(r, field, TAG_MATRIX);
    if (matrix_at) {
        const dxil_node *matrix = dxil_list_at(r, field, matrix_at);
        m.rows = dxil_number_at(r, matrix, 0);
        m.columns = dxil_number_at(r, matrix, 1);
        m.row_major = dxil_number_at(r, matrix, 2) == ROW_MAJOR;
    }
    if (m.rows - 1 > 3 || m.columns - 1 > 3)
        dxil_reject(r, "member %s has %u x %u components", f->path.at, m.rows, m.columns);
    bool by_column = matrix_at && !m.row_major;
    uint32_t vectors = by_column ? m.columns : m.rows, length = by_column ? m.rows : m.columns;
    if (vectors > 1 && inner->kind != DXIL_TYPE_STRUCT && s.dimensions) { /* the innermost array is the matrix itself */
        s.dimensions--;
        s.elements = s.outer_elements;
    }
    if (vectors > 1 && m.rows == 1) { /* each column has 16 bytes to itself, which a vector's components have not */
        s.dimensions++;
        s.elements *= vectors;
        m.columns = vectors = 1;
    }
    if (s.dimensions) {
        m.elements = s.elements;
        m.element_stride = vectors * (uint32_t)rf_align_up((uint64_t)length * size_of(m.type), 16);
    }
    m.name = rf_strndup(r->job, f->path.at, f->path.count);
    f->budget -= f->path.count;
    RF_PUSH(r->job, &f->members, m);
    uint32_t bit_fields_at = dxil_find_tag(r, field, TAG_BIT_FIELDS);
    if (bit_fields_at)
        add_bit_fields(f, dxil_list_at(r, field, bit_fields_at), &m);
}

static void add_struct(flattener *f, uint32_t type, uint32_t offset);

static void add_struct_array(flattener *f, uint32_t type, uint32_t offset, uint32_t stride)
{
    const dxil_type *array = &f->r->types.at[type];
    if (array->kind != DXIL_TYPE_ARRAY) {
        add_struct(f, type, offset);
        return;
    }
    uint32_t length = f->path.count, step = stride * shape_of(f->r, array->element).elements;
    for (uint32_t i = 0; i < array->count && (f->budget -= 16) > 0; i++) {
        rf_appendf(f->r->job, &f->path, "[%u]", i);
        add_struct_array(f, array->element, offset + i * step, stride);
        f->path.count = length;
    }
}

static void add_struct(flattener *f, uint32_t type, uint32_t offset)
{
    const dxil_reader *r = f->r;
    const dxil_type *t = &r->types.at[type];
    const dxil_node *annotation = annotation_of(f, type);
    if (!annotation || t->kind != DXIL_TYPE_STRUCT)
        return;
    uint32_t length = f->path.count;
    for (uint32_t i = 0; i < t->count && i + 1 < annotation->count && f->budget > 0; i++) {
        const dxil_node *field = dxil_list_at(r, annotation, i + 1);
        uint32_t at = offset + dxil_tagged_number(r, field, TAG_OFFSET);
        const char *name = name_of(r, field);
        rf_appendf(r->job, &f->path, "%s%s", length && *name ? "." : "", name);
        f->budget -= (int64_t)sizeof(rf_member_info) + f->path.count - length;
        const dxil_node *nested = annotation_of(f, shape_of(r, t->members[i]).inner);
        if (nested && !dxil_find_tag(r, field, TAG_MATRIX))
            add_struct_array(f, t->members[i], at, (uint32_t)rf_align_up(dxil_number_at(r, nested, 0), 16));
        else
            add_leaf(f, t->members[i], field, at);
        f->path.count = length;
    }
}

/* ---- Structured buffers. Their layout is C's, in which a vector is an array. ---- */

static rf_type stored_type(const flattener *f, const dxil_type *scalar)
{
    if (scalar->bits == 1 || (scalar->bits == 16 && !f->native_16_bit))
        return scalar->kind == DXIL_TYPE_FLOAT ? RF_F32 : RF_I32;
    return (rf_type)scalar->scalar;
}

static void add_scalars(flattener *f, const dxil_type *scalar, uint32_t count, const dxil_node *field)
{
    rf_binding_info declared = {0};
    if (field)
        dxil_set_component_type(&declared, dxil_tagged_number(f->r, field, DXIL_FIELD_COMPONENT_TYPE));
    bool has_sign = scalar->kind == DXIL_TYPE_INT && declared.type > RF_BOOL;
    rf_scalars_info run = {
        .name = rf_strndup(f->r->job, f->path.at, f->path.count),
        .offset = (uint32_t)f->end,
        .count = count,
        .type = stored_type(f, scalar),
        .is_signed = has_sign && declared.is_signed,
        .is_unsigned = has_sign && !declared.is_signed,
    };
    f->end += (uint64_t)count * size_of(run.type);
    RF_PUSH(f->r->job, &f->scalars, run);
}

static const dxil_node *field_of(const flattener *f, uint32_t type, uint32_t member)
{
    const dxil_node *annotation = annotation_of(f, type);
    return annotation && member + 1 < annotation->count ? dxil_list_at(f->r, annotation, member + 1) : NULL;
}

static void add_part(flattener *f, uint32_t type, const dxil_node *field);

/* A matrix is a struct around its rows, which the matrix's own field describes. */
static void add_parts_of_struct(flattener *f, uint32_t type, const dxil_node *outer)
{
    const dxil_type *t = &f->r->types.at[type];
    bool is_matrix = outer && dxil_find_tag(f->r, outer, TAG_MATRIX);
    uint32_t length = f->path.count;
    for (uint32_t i = 0; i < t->count && f->budget > 0; i++) {
        const dxil_node *field = is_matrix ? outer : field_of(f, type, i);
        const char *name = field && !is_matrix ? name_of(f->r, field) : "";
        rf_appendf(f->r->job, &f->path, "%s%s", length && *name ? "." : "", name);
        add_part(f, t->members[i], field);
        f->path.count = length;
    }
}

static void add_part(flattener *f, uint32_t type, const dxil_node *field)
{
    const dxil_type *types = f->r->types.at, *t = &types[type];
    const dxil_type *inner = &types[shape_of(f->r, type).inner];
    const dxil_type *scalar = inner->kind == DXIL_TYPE_VECTOR ? &types[inner->element] : inner;
    uint32_t alignment = RF_MAX(t->align, f->native_16_bit ? 1u : 4u), length = f->path.count;
    f->budget -= (int64_t)sizeof(rf_scalars_info) + length;
    f->end = rf_align_up(f->end, alignment);
    if (scalar->bits >= 16 || scalar->bits == 1) {
        add_scalars(f, scalar, t->size / scalar->size, field);
    } else if (t->kind == DXIL_TYPE_STRUCT) {
        add_parts_of_struct(f, type, field);
    } else if (t->kind == DXIL_TYPE_ARRAY) {
        for (uint32_t i = 0; i < t->count && f->budget > 0; i++) {
            if (length)
                rf_appendf(f->r->job, &f->path, "[%u]", i);
            add_part(f, t->element, field);
            f->path.count = length;
        }
    }
    f->end = rf_align_up(f->end, alignment);
}

/* The buffer's type is a struct around the element. A layout that does not come to the stride is not reported. */
static void read_element(flattener *f, uint32_t type, rf_binding_info *info)
{
    const dxil_type *buffer = &f->r->types.at[type];
    if (buffer->kind != DXIL_TYPE_STRUCT || !buffer->count)
        return;
    f->scalars.cap = f->scalars.count = 0;
    f->end = 0;
    add_part(f, buffer->members[0], field_of(f, type, 0));
    if (f->budget > 0 && f->end == info->stride) {
        info->scalars = f->scalars.at;
        info->scalars_count = f->scalars.count;
    }
}

void dxil_read_members(dxil_reader *r, dxil_resource *resources, bool native_16_bit)
{
    r->subject = "dx.typeAnnotations";
    flattener f = {.r = r, .native_16_bit = native_16_bit, .annotations = dxil_find_annotations(r), .budget = BUDGET};
    for (uint32_t i = 0; i < r->module->resource_count; i++) {
        rf_binding_info *info = &resources[i].info;
        if (r->resource_types[i] == DXIL_NONE ||
            (info->kind != RF_KIND_CONSTANT_BUFFER && info->kind != RF_KIND_TEXTURE_BUFFER))
            continue;
        f.members.cap = f.members.count = 0;
        f.bit_fields.cap = f.bit_fields.count = 0;
        add_struct(&f, r->resource_types[i], 0);
        if (f.budget > 0 && f.members.count) {
            info->members = f.members.at;
            info->member_count = f.members.count;
            info->bit_fields = f.bit_fields.count ? f.bit_fields.at : NULL;
            info->bit_field_count = f.bit_fields.count;
        }
    }
    for (uint32_t i = 0; i < r->module->resource_count; i++)
        if (r->resource_types[i] != DXIL_NONE && resources[i].info.kind == RF_KIND_STRUCTURED_BUFFER)
            read_element(&f, r->resource_types[i], &resources[i].info);
    r->subject = NULL;
}
