/* NumPy's .npy files, versions 1 to 3: a Python dictionary with the dtype, order and shape, and then the items. */
#include "formats/arrays.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_SIZE = 6, VERSION_SIZE = 2, HEADER_ALIGNMENT = 64, MOST_AXES = 64 };
static const char magic[] = "\x93NUMPY";

typedef struct shape {
    size_t count;
    uint64_t axes[MOST_AXES];
} shape;

typedef struct array {
    char kind; /* 'f', 'i', 'u' or 'b' */
    size_t item_size, items;
    bool big_endian, fortran_order;
    shape shape;
    const uint8_t *data;
} array;

/* ---- Shapes and types ---- */

static void add_axis(shape *s, uint64_t length)
{
    s->axes[s->count++] = length;
}

static void add_unless_one(shape *s, uint64_t length)
{
    if (length != 1)
        add_axis(s, length);
}

static shape squeezed(const shape *s)
{
    shape out = {0};
    for (size_t i = 0; i < s->count; i++)
        add_unless_one(&out, s->axes[i]);
    return out;
}

static const char *shape_text(task *t, const shape *s)
{
    const char *text = "";
    for (size_t i = 0; i < s->count; i++)
        text = text_of(t, "%s%s%ju", text, i ? ", " : "", (uintmax_t)s->axes[i]);
    return text_of(t, "(%s%s)", text, s->count == 1 ? "," : "");
}

/* The axes of a buffer that has `items` numbers in all. */
static shape shape_of(const array_layout *b, size_t items)
{
    const extent *e = &b->extent;
    size_t part = items / b->array_size, each = numbers_per_element(b);
    shape s = {0};
    add_unless_one(&s, b->array_size);
    if (b->is_grid && b->element_size % b->scalar->size == 0) {
        add_unless_one(&s, e->layers);
        add_unless_one(&s, mip_extent(e->depth, 0));
        add_axis(&s, mip_extent(e->height, 0));
        add_axis(&s, e->width);
        add_unless_one(&s, e->samples);
    } else {
        each = part % each ? 1 : each;
        add_axis(&s, part / each);
    }
    add_unless_one(&s, each);
    return s;
}

/* A flat array suits any buffer. Other axes must not cut through an element, nor be a texture's in another order. */
static bool shape_suits(const array_layout *b, const array *a)
{
    shape have = squeezed(&a->shape), full = shape_of(b, a->items), want = squeezed(&full);
    size_t each = numbers_per_element(b);
    if (have.count < 2 || (have.count == 2 && have.axes[0] == b->array_size))
        return true;
    if (b->is_grid)
        return (have.count == 2 && have.axes[1] == each) ||
               (have.count == want.count && !memcmp(have.axes, want.axes, sizeof have.axes));
    if (have.axes[0] % b->array_size)
        return false;
    uint64_t inner = 1;
    while (have.count && inner < each)
        inner *= have.axes[--have.count];
    return inner == each;
}

static char kind_of(const scalar_format *format)
{
    return "uuif"[format->notation];
}

static const char *dtype_name(task *t, char kind, size_t size)
{
    return kind == 'b' ? "bool" : text_of(t, "%s%zu", kind == 'f' ? "float" : kind == 'i' ? "int" : "uint", size * 8);
}

static bool takes_any_bits(const array_layout *b)
{
    return !strncmp(b->format_name, "Hex", 3);
}

static bool dtype_suits(const array_layout *b, const array *a)
{
    if (a->kind == 'b')
        return !strcmp(b->format_name, "Bool");
    return a->item_size == b->scalar->size && (takes_any_bits(b) || a->kind == kind_of(b->scalar));
}

static rf_type type_of(const scalar_format *format)
{
    static const rf_type integers[] = {[1] = RF_I8, [2] = RF_I16, [4] = RF_I32, [8] = RF_I64};
    static const rf_type floats[] = {[2] = RF_F16, [4] = RF_F32, [8] = RF_F64};
    return scalar_is_float(format) ? floats[format->size] : integers[format->size];
}

void npy_check_declared(task *t, const array_layout *b, const rf_binding_info *declared)
{
    if (takes_any_bits(b))
        return;
    const rf_scalars_info item = {.count = 1, .type = type_of(b->scalar), .is_signed = kind_of(b->scalar) == 'i'};
    const rf_array_desc *held =
        RF_DESC(rf_array_desc, .item_size = b->scalar->size, .size = UINT64_MAX, .scalars = &item, .scalars_count = 1);
    rf_status status = rf_array_check(held, declared, task_error(t));
    if (status == RF_ERR_ARGUMENT)
        fail_at(t, b->file_key, "%s does not suit '%s': %s; convert the array, or take its bits as Hex%u",
                b->file_key->text, *declared->name ? declared->name : b->name, task_error(t)->message,
                b->scalar->size * 8);
    must(t, status);
}

/* ---- Reading ---- */

/* What follows a key of the header's dictionary. */
static const char *value_of(task *t, const char *header, const char *key, const char *path)
{
    const char *at = strstr(header, key);
    if (!at)
        fail_in(t, RF_ERR_MALFORMED, path, "the NumPy header has no '%s'", key);
    at += strlen(key);
    at += *at == '\'' || *at == '"';
    return at + strspn(at, ": ");
}

static void read_dtype(task *t, array *a, const char *text, const char *path)
{
    char order, size, quote;
    if (*text == '[')
        fail_in(t, RF_ERR_MALFORMED, path,
                "the NumPy array has a structured dtype; save its bytes as .bin, with tofile");
    bool plain = sscanf(text, "%*1['\"]%c%c%c%c", &order, &a->kind, &size, &quote) == 4 && quote == *text;
    if (!plain || !strchr("<>|=", order) || !strchr("fiub", a->kind) || !strchr(a->kind == 'b' ? "1" : "1248", size))
        fail_in(t, RF_ERR_MALFORMED, path, "the NumPy dtype %.*s is no float, integer or bool of up to 64 bits",
                (int)strcspn(text, ",}"), text);
    a->big_endian = order == '>';
    a->item_size = (size_t)(size - '0');
}

static void read_shape(task *t, array *a, const char *text, const char *path)
{
    const char *at = text + (*text == '(');
    bool too_many = false;
    a->items = 1;
    while (isdigit((unsigned char)*at) && a->shape.count < MOST_AXES) {
        char *end;
        uint64_t length = strtoull(at, &end, 10);
        add_axis(&a->shape, length);
        too_many |= __builtin_mul_overflow(a->items, length, &a->items);
        at = end + strspn(end, "L, ");
    }
    if (*text != '(' || *at != ')' || too_many || a->items > UINT32_MAX)
        fail_in(t, RF_ERR_MALFORMED, path, "the NumPy header's shape is not that of an array below 4 GiB");
}

static array read_array(task *t, bytes file, const char *path)
{
    if (strncmp((const char *)file.data, magic, MAGIC_SIZE))
        fail_in(t, RF_ERR_MALFORMED, path, "this is not a NumPy array; name it .bin to take its bytes");
    uint8_t version = file.data[MAGIC_SIZE];
    size_t length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + VERSION_SIZE + length_size, length = 0;
    if (file.size >= start)
        memcpy(&length, file.data + start - length_size, length_size);
    if (start + length > file.size)
        fail_in(t, RF_ERR_MALFORMED, path, "the file ends inside its NumPy header");
    if (version < 1 || version > 3)
        fail_in(t, RF_ERR_MALFORMED, path, "the NumPy format has version %u, not 1 to 3", version);
    const char *header = memcpy(allocate(t, length + 1, 1), file.data + start, length);
    array a = {.data = file.data + start + length};
    read_dtype(t, &a, value_of(t, header, "descr", path), path);
    read_shape(t, &a, value_of(t, header, "shape", path), path);
    a.fortran_order = *value_of(t, header, "fortran_order", path) == 'T';
    if (a.items * a.item_size != file.size - start - length)
        fail_in(t, RF_ERR_MALFORMED, path, "the NumPy header calls for %zu bytes, but %zu follow it",
                a.items * a.item_size, file.size - start - length);
    return a;
}

/* Where a Fortran array, whose first axis runs fastest, keeps the item that is at `index` in C's order. */
static size_t fortran_index(const shape *s, size_t index)
{
    size_t stored = 0;
    for (size_t axis = s->count; axis--; index /= s->axes[axis])
        stored = stored * s->axes[axis] + index % s->axes[axis];
    return stored;
}

bytes npy_decode(task *t, const array_layout *b, bytes file, const char *path)
{
    array a = read_array(t, file, path);
    size_t size = b->scalar->size;
    if (!dtype_suits(b, &a))
        fail_at(t, b->file_key, "%s holds %s, but buffer '%s' is %s, which takes %s; change the Format or the dtype",
                path, dtype_name(t, a.kind, a.item_size), b->name, b->format_name,
                dtype_name(t, kind_of(b->scalar), size));
    if (!shape_suits(b, &a)) {
        shape want = shape_of(b, a.items);
        fail_at(t, b->file_key, "%s has the shape %s, but buffer '%s' takes %s, or a flat array", path,
                shape_text(t, &a.shape), b->name,
                b->is_grid || b->array_size > 1 ? shape_text(t, &want)
                                                : text_of(t, "rows of %zu", numbers_per_element(b)));
    }
    shape axes = squeezed(&a.shape);
    bytes out = {allocate(t, a.items, size), a.items * size};
    for (size_t i = 0; i < a.items; i++) {
        const uint8_t *item = a.data + (a.fortran_order ? fortran_index(&axes, i) : i) * a.item_size;
        for (size_t k = 0; k < a.item_size; k++)
            out.data[i * size + k] = item[a.big_endian ? a.item_size - 1 - k : k];
    }
    return out;
}

/* ---- Writing ---- */

bytes npy_encode(task *t, const array_layout *b, bytes numbers)
{
    shape s = shape_of(b, numbers.size / b->scalar->size);
    const char *header = text_of(t, "{'descr': '<%c%u', 'fortran_order': False, 'shape': %s, }", kind_of(b->scalar),
                                 b->scalar->size, shape_text(t, &s));
    size_t start = MAGIC_SIZE + VERSION_SIZE + sizeof(uint16_t);
    size_t length = (start + strlen(header) + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT - start;
    memory_stream *stream = stream_open(t);
    fprintf(stream->file, "%s%c%c%c%c%-*s\n", magic, 1, 0, (int)(length & 0xFF), (int)(length >> 8), (int)length - 1,
            header);
    fwrite(numbers.data, 1, numbers.size, stream->file);
    return stream_bytes(t, stream);
}
