/* Decodes the bitstream. Bits past the last byte read as zeros, so fields need no checks of their own: a count is
 * checked against the bits that are left, and the position once per record. */
#include "dxil/bitstream.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATION };
enum { LITERAL, FIXED, VARIABLE, ARRAY, CHAR6, BLOB };
enum { MAX_ABBREVIATION_FIELDS = 32, MAX_SHARED_ABBREVIATIONS = 64 };

typedef struct field {
    uint64_t value; /* a literal, or a width */
    uint32_t encoding;
} field;

typedef struct dxil_abbreviation {
    uint32_t scalars; /* the fields before any array, the first being the record's code */
    bool has_array;   /* then fields[scalars] is its element */
    field fields[];
} abbreviation;

void dxil_stream_vfail(const dxil_stream *s, rf_status status, const char *format, va_list args)
{
    char place[64];
    snprintf(place, sizeof place, "%s, bitcode byte %" PRIu64, s->part, RF_MIN(s->position / 8, s->size));
    rf_vfail(s->job, status, place, format, args);
}

static _Noreturn RF_PRINTF(2, 3) void fail(const dxil_stream *s, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dxil_stream_vfail(s, RF_ERR_MALFORMED, format, args);
}

static __attribute__((noinline)) uint64_t last_bytes(const dxil_stream *s, uint64_t byte)
{
    uint64_t word = 0;
    if (byte < s->size)
        memcpy(&word, s->bytes + byte, s->size - byte);
    return word;
}

/* At least 57 bits from the position on. */
static inline uint64_t peek(const dxil_stream *s, uint64_t position)
{
    uint64_t word, byte = position / 8;
    if (__builtin_expect(byte + 8 <= s->size, 1))
        memcpy(&word, s->bytes + byte, 8);
    else
        word = last_bytes(s, byte);
    return word >> position % 8;
}

static inline uint32_t fixed(dxil_stream *s, unsigned width)
{
    uint64_t word = peek(s, s->position);
    s->position += width;
    return (uint32_t)(word & ((UINT64_C(1) << width) - 1));
}

static __attribute__((noinline)) uint64_t long_variable(dxil_stream *s, unsigned width)
{
    uint32_t more = 1u << (width - 1);
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += width - 1) {
        uint32_t chunk = fixed(s, width);
        value |= (uint64_t)(chunk & (more - 1)) << shift;
        if (!(chunk & more))
            return value;
    }
    fail(s, "a number has more than 64 bits");
}

static inline uint64_t variable(dxil_stream *s, unsigned width)
{
    uint64_t word = peek(s, s->position), more = UINT64_C(1) << (width - 1);
    if (word & more)
        return long_variable(s, width);
    s->position += width;
    return word & (more - 1);
}

static inline uint64_t scalar(dxil_stream *s, const field *f)
{
    switch (f->encoding) {
    case LITERAL: return f->value;
    case FIXED: return fixed(s, (unsigned)f->value);
    case VARIABLE: return variable(s, (unsigned)f->value);
    default: return (uint8_t) "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[fixed(s, 6)];
    }
}

/* Makes room for `more` fields of at least `width` bits each, after the `kept` that have been read. */
static inline void reserve(dxil_stream *s, const dxil_span *block, uint32_t kept, uint64_t more, uint64_t width)
{
    if (more > INT32_MAX || s->position + more * width > block->end)
        fail(s, "a record of %" PRIu64 " fields runs past the end of its block", more);
    if (kept + more > s->capacity)
        s->fields = rf_array_grow(s->job, s->fields, kept, &s->capacity, RF_MAX(more, 2 * (size_t)s->capacity), 8);
    s->count = kept + (uint32_t)more;
}

/* Calls and metadata come this way. Nearly every field is one or two chunks of six bits, and which is hard to predict,
 * so both take the same path, four fields to a load. */
static void read_plain_record(dxil_stream *s, const dxil_span *block)
{
    s->code = (uint32_t)variable(s, 6);
    reserve(s, block, 0, variable(s, 6), 6);
    uint64_t *out = s->fields, *end = out + s->count, position = s->position;
    while (out < end) {
        uint64_t word = peek(s, position);
        for (int i = 0; i < 4 && out < end; i++) {
            if (__builtin_expect((word & 0x820) == 0x820, 0)) {
                s->position = position;
                *out++ = long_variable(s, 6);
                position = s->position;
                break;
            }
            uint64_t second = -(word >> 5 & 1), width = 6 + (second & 6);
            *out++ = (word & 0x1f) | (word >> 1 & 0x3e0 & second);
            word >>= width;
            position += width;
        }
    }
    s->position = position;
}

static void read_array(dxil_stream *s, const dxil_span *block, const field *element)
{
    uint32_t first = s->count;
    uint64_t width = element->value;
    reserve(s, block, first, variable(s, 6), width);
    uint64_t *out = s->fields + first, *end = s->fields + s->count;
    if (element->encoding != FIXED) {
        while (out < end)
            *out++ = scalar(s, element);
        return;
    }
    uint64_t position = s->position, mask = (UINT64_C(1) << width) - 1;
    for (; out < end; position += width)
        *out++ = peek(s, position) & mask;
    s->position = position;
}

static void read_abbreviated_record(dxil_stream *s, const dxil_span *block, uint32_t index)
{
    if (index >= block->abbreviations.count)
        fail(s, "abbreviation %u is used, but the block defines %u", index, block->abbreviations.count);
    const abbreviation *a = block->abbreviations.at[index];
    s->code = (uint32_t)scalar(s, &a->fields[0]);
    s->count = a->scalars - 1;
    for (uint32_t i = 1; i < a->scalars; i++)
        s->fields[i - 1] = scalar(s, &a->fields[i]);
    if (a->has_array)
        read_array(s, block, &a->fields[a->scalars]);
}

static field read_field(dxil_stream *s)
{
    if (fixed(s, 1))
        return (field){variable(s, 8), LITERAL};
    uint32_t encoding = fixed(s, 3);
    if (encoding == ARRAY || encoding == CHAR6)
        return (field){6, encoding};
    if (encoding != FIXED && encoding != VARIABLE)
        fail(s, "an abbreviation has encoding %u, which DXIL does not use", encoding);
    uint64_t width = variable(s, 5);
    if (width > 32 || (encoding == VARIABLE && width == 1))
        fail(s, "an abbreviation has a field of %" PRIu64 " bits", width);
    return width ? (field){width, encoding} : (field){0, LITERAL};
}

static void define_abbreviation(dxil_stream *s, dxil_abbreviations *list)
{
    uint64_t count = variable(s, 5);
    if (count < 1 || count > MAX_ABBREVIATION_FIELDS)
        fail(s, "an abbreviation has %" PRIu64 " fields; expected 1 to %d", count, MAX_ABBREVIATION_FIELDS);
    abbreviation *a = rf_alloc(s->job, sizeof *a + count * sizeof(field));
    *a = (abbreviation){0};
    while (a->scalars < count && !a->has_array) {
        field *f = &a->fields[a->scalars];
        *f = read_field(s);
        if (f->encoding != ARRAY) {
            a->scalars++;
            continue;
        }
        a->has_array = true;
        *f = read_field(s);
        if (!a->scalars || a->scalars + 2 != count || f->encoding == ARRAY || f->encoding == LITERAL)
            fail(s, "an abbreviation has a misplaced array");
    }
    RF_PUSH(s->job, list, a);
}

static void pass_block(dxil_stream *s, const dxil_span *outer, dxil_span *inner)
{
    uint64_t id = variable(s, 8), width = variable(s, 4);
    s->position = rf_align_up(s->position, 32);
    uint64_t words = fixed(s, 32);
    *inner = (dxil_span){s->position, s->position + 32 * words, (uint32_t)RF_MIN(id, UINT32_MAX), (uint32_t)width};
    if (width < 2 || width > 32)
        fail(s, "block %" PRIu64 " has abbreviation ids of %" PRIu64 " bits", id, width);
    if (inner->end > outer->end)
        fail(s, "block %" PRIu64 " has %" PRIu64 " bytes, which is more than are left", id, 4 * words);
    s->position = inner->end;
}

static inline dxil_item next_item(dxil_stream *s, dxil_span *block, dxil_span *inner, dxil_abbreviations *defined)
{
    for (;;) {
        uint32_t id = fixed(s, block->width);
        if (id >= FIRST_ABBREVIATION) {
            read_abbreviated_record(s, block, id - FIRST_ABBREVIATION);
        } else if (id == PLAIN_RECORD) {
            read_plain_record(s, block);
        } else if (id == DEFINE_ABBREVIATION) {
            define_abbreviation(s, defined);
        } else if (id == ENTER_BLOCK) {
            pass_block(s, block, inner);
            return DXIL_ITEM_BLOCK;
        } else {
            s->position = rf_align_up(s->position, 32);
            if (s->position != block->end)
                fail(s, "block %u ends here, but its length says byte %" PRIu64, block->id, block->end / 8);
            return DXIL_ITEM_END;
        }
        if (s->position > block->end)
            fail(s, "a record runs past the end of its block");
        if (id != DEFINE_ABBREVIATION)
            return DXIL_ITEM_RECORD;
    }
}

dxil_item dxil_next(dxil_stream *s, dxil_span *block, dxil_span *inner)
{
    return next_item(s, block, inner, &block->abbreviations);
}

bool dxil_next_record(dxil_stream *s, dxil_span *block)
{
    dxil_span inner;
    dxil_item item;
    do
        item = dxil_next(s, block, &inner);
    while (item == DXIL_ITEM_BLOCK);
    return item == DXIL_ITEM_RECORD;
}

void dxil_enter(dxil_stream *s, dxil_span *block)
{
    s->position = block->start;
    block->abbreviations = block->id < DXIL_BLOCK_ID_COUNT ? s->shared[block->id] : (dxil_abbreviations){0};
    block->abbreviations.cap = block->abbreviations.count; /* so that the block's own go into a copy */
}

void dxil_read_block_info(dxil_stream *s, dxil_span *block)
{
    enum { SET_BLOCK_ID = 1 };
    dxil_abbreviations unused = {0}, *list = &unused;
    dxil_span inner;
    for (dxil_item item = DXIL_ITEM_RECORD; item != DXIL_ITEM_END;) {
        item = next_item(s, block, &inner, list);
        if (list->count > MAX_SHARED_ABBREVIATIONS)
            fail(s, "a kind of block has more than %d standard abbreviations", MAX_SHARED_ABBREVIATIONS);
        if (item == DXIL_ITEM_RECORD && s->code == SET_BLOCK_ID && s->count)
            list = s->fields[0] < DXIL_BLOCK_ID_COUNT ? &s->shared[s->fields[0]] : &unused;
    }
}

dxil_span dxil_open_stream(dxil_stream *s)
{
    s->capacity = 4 * MAX_ABBREVIATION_FIELDS;
    s->fields = rf_alloc(s->job, s->capacity * sizeof *s->fields);
    uint32_t magic = fixed(s, 32);
    if (magic != 0xdec04342)
        fail(s, "the bitcode starts with %08x; expected 4243c0de", __builtin_bswap32(magic));
    dxil_span file = {.end = 8 * (uint64_t)s->size}, block;
    do {
        if (fixed(s, 2) != ENTER_BLOCK)
            fail(s, "the bitcode has no module");
        pass_block(s, &file, &block);
    } while (block.id != DXIL_BLOCK_MODULE);
    return block;
}

char *dxil_record_text(dxil_stream *s, uint32_t first)
{
    uint32_t length = s->count > first ? s->count - first : 0;
    const uint64_t *characters = s->fields + first;
    char *text = rf_alloc(s->job, (size_t)length + 1);
    for (uint32_t i = 0; i < length; i++)
        text[i] = (char)characters[i];
    text[length] = 0;
    return text;
}

bool dxil_record_is(const dxil_stream *s, uint32_t first, const char *text)
{
    uint32_t i = first;
    while (*text && i < s->count && s->fields[i] == (uint8_t)*text)
        i++, text++;
    return !*text && (i == s->count || !s->fields[i]);
}
