/* Decodes the bitstream. Bits past the last byte read as zeros, so fields need no checks of their own: a count is
 * checked against the bits that are left, and the position once per record. */
#include "dxil/bitcode/bitstream.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { END_BLOCK, ENTER_BLOCK, DEFINE_ABBREVIATION, PLAIN_RECORD, FIRST_ABBREVIATION };
enum { LITERAL, FIXED, VARIABLE, ARRAY, CHAR6, BLOB };
enum {
    MAX_ABBREVIATION_FIELDS = 32,
    MAX_SHARED_ABBREVIATIONS = 64,
    PEEKED_BITS = 57,
    SPARE_FIELDS = 8,
    LIKELY_TEXT = 16,
    SHORT_RECORD = 128
};

#define NINE_TOP_BITS UINT64_C(0x20820820820820) /* of chunks of six bits */

typedef struct field {
    uint64_t value; /* a literal, or a width */
    uint32_t encoding;
    uint64_t clear_ends, fixed_end; /* for quick_abbreviated_record: the bits that may end it, and that always does */
} field;

typedef struct dxil_abbreviation {
    uint32_t scalars; /* the fields before any array, the first being the record's code */
    bool has_array;
    bool is_quick; /* the code is a literal, and the other scalars are numbers in the stream but for a final literal */
    /* The scalars, then a literal that marks their end, then an array's element. */
    field fields[];
} abbreviation;

static inline const field *array_element(const abbreviation *a)
{
    return &a->fields[a->scalars + 1];
}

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

/* The functions that read take the position apart from the stream, so that a whole record keeps it in a register. */
#define INLINE static inline __attribute__((always_inline))

/* At least PEEKED_BITS from the position on. */
INLINE uint64_t peek(const dxil_stream *s, uint64_t position)
{
    uint64_t word, byte = position / 8;
    if (__builtin_expect(byte < s->whole_words_end, 1))
        memcpy(&word, s->bytes + byte, 8);
    else
        word = last_bytes(s, byte);
    return word >> position % 8;
}

INLINE uint32_t fixed_at(const dxil_stream *s, uint64_t *position, unsigned width)
{
    uint64_t word = peek(s, *position);
    *position += width;
    return (uint32_t)(word & ((UINT64_C(1) << width) - 1));
}

/* Chunks of `width` bits, the top bit of each telling whether another follows. */
INLINE uint64_t variable_at(const dxil_stream *s, uint64_t *position, unsigned width)
{
    uint32_t more = 1u << (width - 1), chunk = fixed_at(s, position, width);
    uint64_t value = chunk & (more - 1);
    for (unsigned shift = width - 1; chunk & more; shift += width - 1) {
        if (shift >= 64)
            fail(s, "a number has more than 64 bits");
        chunk = fixed_at(s, position, width);
        value |= (uint64_t)(chunk & (more - 1)) << shift;
    }
    return value;
}

/* The same, where `word` holds the first chunk already. */
INLINE uint64_t variable_in(const dxil_stream *s, uint64_t *position, uint64_t word, unsigned width)
{
    const uint64_t more = UINT64_C(1) << (width - 1);
    if (word & more)
        return variable_at(s, position, width);
    *position += width;
    return word & (more - 1);
}

INLINE uint32_t fixed(dxil_stream *s, unsigned width)
{
    return fixed_at(s, &s->position, width);
}

INLINE uint64_t variable(dxil_stream *s, unsigned width)
{
    return variable_at(s, &s->position, width);
}

static const uint8_t char6[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

INLINE uint64_t scalar_at(const dxil_stream *s, uint64_t *position, const field *f)
{
    if (f->encoding == LITERAL)
        return f->value;
    if (f->encoding == VARIABLE)
        return f->value == 6 ? variable_at(s, position, 6) : variable_at(s, position, (unsigned)f->value);
    uint32_t bits = fixed_at(s, position, (unsigned)f->value);
    return f->encoding == CHAR6 ? char6[bits] : bits;
}

/* Makes room, after `kept` others, for a list of fields that have at least `width` bits. */
INLINE uint64_t *start_list(dxil_stream *s, uint64_t position, const dxil_span *block, uint32_t kept, uint64_t more,
                            uint64_t width)
{
    if (kept + more < SHORT_RECORD && more < SHORT_RECORD) { /* which there is room for, and is checked afterwards */
        s->count = kept + (uint32_t)more;
        return s->fields + kept;
    }
    if (more > INT32_MAX || position + more * width > block->end)
        fail(s, "a record of %" PRIu64 " fields runs past the end of its block", more);
    if (kept + more + SPARE_FIELDS > s->capacity)
        s->fields = rf_array_grow(s->job, s->fields, kept, &s->capacity,
                                  RF_MAX(more + SPARE_FIELDS, 2 * (size_t)s->capacity), 8);
    s->count = kept + (uint32_t)more;
    return s->fields + kept;
}

/* Calls and metadata come this way, in fields of six-bit chunks. How many chunks a field has is hard to predict, so one
 * load finds the ends of all the fields in nine chunks, and those of up to four take the same path. */
INLINE void read_plain_record(dxil_stream *s, uint64_t *position, const dxil_span *block)
{
    s->code = (uint32_t)variable_at(s, position, 6);
    const uint64_t count = variable_at(s, position, 6);
    uint64_t *out = start_list(s, *position, block, 0, count, 6), *end = out + s->count;
    while (out < end) {
        uint64_t word = peek(s, *position), ends = ~word & NINE_TOP_BITS;
        unsigned used = 0;
        for (; ends && out < end; ends &= ends - 1) {
            uint64_t chunks = (word & (ends ^ (ends - 1))) >> used;
            if (chunks >> 24)
                break;
            *out++ = (chunks & 0x1f) | (chunks >> 1 & 0x3e0) | (chunks >> 2 & 0x7c00) | (chunks >> 3 & 0xf8000);
            used = (unsigned)__builtin_ctzll(ends) + 1;
        }
        *position += used;
        if (!used)
            *out++ = variable_at(s, position, 6);
    }
}

INLINE void read_array(dxil_stream *s, uint64_t *position, const dxil_span *block, const field *element)
{
    enum { PER_LOAD = 7 };
    const uint64_t width = element->value, mask = (UINT64_C(1) << width) - 1;
    const uint64_t count = variable_at(s, position, 6);
    uint64_t *out = start_list(s, *position, block, s->count, count, width), *end = s->fields + s->count;
    if (element->encoding == VARIABLE || width > 8) {
        while (out < end)
            *out++ = scalar_at(s, position, element);
        return;
    }
    /* A name or a list of types, as a rule. The last load may give fields past the end, for which there is room. */
    uint64_t at = *position;
    *position += (uint64_t)(end - out) * width;
    for (; out < end && element->encoding == CHAR6; out += PER_LOAD, at += PER_LOAD * UINT64_C(6)) {
        uint64_t word = peek(s, at);
#pragma GCC unroll 7
        for (int i = 0; i < PER_LOAD; i++)
            out[i] = char6[word >> 6 * i & 63];
    }
    for (; out < end; out += PER_LOAD, at += PER_LOAD * width) {
        uint64_t word = peek(s, at);
#pragma GCC unroll 7
        for (int i = 0; i < PER_LOAD; i++, word >>= width)
            out[i] = word & mask;
    }
}

INLINE void read_abbreviated_record(dxil_stream *s, uint64_t *position, const dxil_span *block, uint32_t index)
{
    if (index >= block->abbreviations.count)
        fail(s, "abbreviation %u is used, but the block defines %u", index, block->abbreviations.count);
    const abbreviation *a = block->abbreviations.at[index];
    const field *f = a->fields, *end = f + a->scalars;
    s->code = (uint32_t)scalar_at(s, position, f++);
    s->count = a->scalars - 1;
    for (uint64_t *out = s->fields; f < end;)
        *out++ = scalar_at(s, position, f++);
    if (a->has_array)
        read_array(s, position, block, array_element(a));
}

/* The top bits of as many chunks of this width as 64 bits hold. */
INLINE uint64_t top_bits(uint64_t width)
{
    if (width == 6 || width == 8)
        return width == 6 ? NINE_TOP_BITS : UINT64_C(0x8080808080808080);
    uint64_t top = UINT64_C(1) << (width - 1);
    for (; width < 64; width *= 2)
        top |= top << width;
    return top;
}

/* It is filled in place, since copying a new struct is slow. */
INLINE void read_field(const dxil_stream *s, uint64_t *position, field *f)
{
    const uint64_t word = peek(s, *position);
    if (word & 1) {
        *position += 1;
        f->encoding = LITERAL;
        f->value = variable_in(s, position, word >> 1, 8);
        return;
    }
    const uint32_t encoding = f->encoding = word >> 1 & 7;
    *position += 4;
    if (encoding == ARRAY || encoding == CHAR6) {
        f->value = 6;
        return;
    }
    if (encoding != FIXED && encoding != VARIABLE)
        fail(s, "an abbreviation has encoding %u, which DXIL does not use", encoding);
    const uint64_t width = f->value = variable_in(s, position, word >> 4, 5);
    if (width > 32 || (encoding == VARIABLE && width == 1))
        fail(s, "an abbreviation has a field of %" PRIu64 " bits", width);
    if (!width) {
        f->encoding = LITERAL;
        return;
    }
    f->fixed_end = encoding == FIXED ? UINT64_C(1) << (width - 1) : 0;
    f->clear_ends = encoding == FIXED ? 0 : top_bits(width);
}

static bool is_quick(const abbreviation *a)
{
    const field *f = a->fields + 1;
    while (f->encoding == FIXED || f->encoding == VARIABLE)
        f++;
    return a->fields->encoding == LITERAL && f->encoding == LITERAL && f + 1 >= a->fields + a->scalars;
}

static void define_abbreviation(dxil_stream *s, dxil_abbreviations *list)
{
    uint64_t count = variable(s, 5);
    if (count < 1 || count > MAX_ABBREVIATION_FIELDS)
        fail(s, "an abbreviation has %" PRIu64 " fields; expected 1 to %d", count, MAX_ABBREVIATION_FIELDS);
    abbreviation *a = rf_alloc(s->job, sizeof *a + (count + 1) * sizeof(field));
    uint64_t position = s->position;
    uint32_t scalars = 0;
    for (; scalars < count; scalars++) {
        read_field(s, &position, &a->fields[scalars]);
        if (a->fields[scalars].encoding == ARRAY)
            break;
    }
    a->scalars = scalars;
    a->has_array = scalars < count;
    a->fields[scalars] = (field){0, LITERAL};
    if (a->has_array) {
        field *element = &a->fields[scalars + 1];
        const bool is_last = scalars && scalars + 2 == count;
        if (is_last)
            read_field(s, &position, element);
        if (!is_last || element->encoding == ARRAY || element->encoding == LITERAL)
            fail(s, "an abbreviation has a misplaced array");
    }
    a->is_quick = is_quick(a);
    s->position = position;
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

static dxil_item end_block(dxil_stream *s, const dxil_span *block)
{
    s->position = rf_align_up(s->position, 32);
    if (s->position != block->end)
        fail(s, "block %u ends here, but its length says byte %" PRIu64, block->id, block->end / 8);
    return DXIL_ITEM_END;
}

/* An item that is no record. Gives DXIL_ITEM_RECORD where there is nothing to report, so that reading goes on. */
static __attribute__((noinline)) dxil_item read_structure(dxil_stream *s, dxil_span *block, dxil_span *inner,
                                                          uint32_t id)
{
    if (id == END_BLOCK)
        return end_block(s, block);
    if (id == DEFINE_ABBREVIATION) {
        define_abbreviation(s, s->defined ? s->defined : &block->abbreviations);
        return DXIL_ITEM_RECORD;
    }
    dxil_span unwanted;
    pass_block(s, block, inner ? inner : &unwanted);
    return inner ? DXIL_ITEM_BLOCK : DXIL_ITEM_RECORD;
}

INLINE dxil_item end_record(dxil_stream *s, const dxil_span *block, uint64_t position)
{
    if (position > block->end)
        fail(s, "a record runs past the end of its block");
    s->position = position;
    return DXIL_ITEM_RECORD;
}

static __attribute__((noinline)) dxil_item next_portably(dxil_stream *s, dxil_span *block, dxil_span *inner)
{
    uint64_t position = s->position;
    uint32_t id;
    while ((id = fixed_at(s, &position, block->width)) < PLAIN_RECORD) {
        s->position = position;
        dxil_item item = read_structure(s, block, inner, id);
        if (item != DXIL_ITEM_RECORD)
            return item;
        position = s->position;
    }
    if (id == PLAIN_RECORD)
        read_plain_record(s, &position, block);
    else
        read_abbreviated_record(s, &position, block, id - FIRST_ABBREVIATION);
    return end_record(s, block, position);
}

/* ---- Decoding is a fifth of a translation, and x86's pext does a field in one step. These functions take the usual
 * records, and leave any other to next_portably. They call only as their last step, and so save few registers. ---- */

#ifdef __x86_64__
#define WITH_PEXT static __attribute__((noinline, target("bmi,bmi2,popcnt")))

static bool has_fast_pext(void)
{
    return __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h");
}

INLINE uint64_t extract_bits(uint64_t word, uint64_t mask)
{
    uint64_t bits;
    __asm__("pext %2, %1, %0" : "=r"(bits) : "r"(word), "r"(mask));
    return bits;
}

INLINE bool can_load(const dxil_stream *s, uint64_t position)
{
    return position / 8 < s->whole_words_end;
}

INLINE uint64_t load(const dxil_stream *s, uint64_t position)
{
    uint64_t word;
    memcpy(&word, s->bytes + position / 8, 8);
    return word >> position % 8;
}

/* The rest of a plain record, of which one load finds all the fields that end in the next nine chunks. */
WITH_PEXT dxil_item quick_fields(dxil_stream *s, dxil_span *block, uint64_t position, uint64_t *out)
{
    for (const uint64_t *end = s->fields + s->count; out < end;) {
        if (!can_load(s, position))
            return next_portably(s, block, NULL);
        uint64_t word = load(s, position), ends = ~word & NINE_TOP_BITS, payload = ~NINE_TOP_BITS, taken;
        if (!ends)
            return next_portably(s, block, NULL);
        do {
            taken = ends ^ (ends - 1);
            *out++ = extract_bits(word, payload & taken);
            payload &= ~taken;
        } while (out < end && (ends &= ends - 1));
        position += (unsigned)__builtin_popcountll(taken);
    }
    return end_record(s, block, position);
}

/* A long plain record is text as a rule, and a printable character takes two chunks. */
WITH_PEXT dxil_item quick_text(dxil_stream *s, dxil_span *block, uint64_t position)
{
    enum { PER_LOAD = 4, CHARACTER_BITS = 12 };
    const uint64_t tops = UINT64_C(0x820820820820), pairs = UINT64_C(0x020020020020);
    uint64_t *out = s->fields;
    for (const uint64_t *last = out + s->count - PER_LOAD; out <= last && can_load(s, position); out += PER_LOAD) {
        const uint64_t word = load(s, position);
        if ((word & tops) != pairs)
            break;
#pragma GCC unroll 4
        for (int i = 0; i < PER_LOAD; i++)
            out[i] = extract_bits(word, UINT64_C(0x7df) << CHARACTER_BITS * i);
        position += (uint64_t)PER_LOAD * CHARACTER_BITS;
    }
    return quick_fields(s, block, position, out);
}

WITH_PEXT dxil_item quick_array(dxil_stream *s, const dxil_span *block, const field *element, uint64_t position)
{
    read_array(s, &position, block, element);
    return end_record(s, block, position);
}

/* Takes the fields after the code from one load, without a branch on their encodings. */
WITH_PEXT dxil_item quick_abbreviated_record(dxil_stream *s, dxil_span *block, const abbreviation *a, uint64_t word)
{
    uint64_t used = block->width, *out = s->fields;
    s->code = (uint32_t)a->fields->value;
    s->count = a->scalars - 1;
    const field *f = a->fields + 1;
    for (; f->encoding != LITERAL; f++) {
        const uint64_t ends = (~word & f->clear_ends) | f->fixed_end, taken = ends ^ (ends - 1);
        const uint64_t width = (uint64_t)__builtin_popcountll(taken);
        *out++ = extract_bits(word, ~f->clear_ends & taken);
        word >>= width & 63;
        used += width;
    }
    *out = f->value; /* a final literal, or else past the record's end */
    if (used > PEEKED_BITS)
        return next_portably(s, block, NULL);
    if (a->has_array)
        return quick_array(s, block, array_element(a), s->position + used);
    return end_record(s, block, s->position + used);
}

WITH_PEXT dxil_item next_with_pext(dxil_stream *s, dxil_span *block, dxil_span *inner)
{
    if (!can_load(s, s->position))
        return next_portably(s, block, inner);
    uint64_t word = load(s, s->position);
    const uint32_t id = (uint32_t)(word & ((UINT64_C(1) << block->width) - 1));
    word >>= block->width;
    if (id == PLAIN_RECORD) {
        /* Its code and its count must end in the four chunks that any load has after an id. */
        const uint64_t ends = ~word & NINE_TOP_BITS & 0xffffff, second = ends & (ends - 1);
        const uint64_t code = ends ^ (ends - 1), both = second ^ (second - 1);
        const uint64_t count = extract_bits(word, both & ~code & ~NINE_TOP_BITS);
        if (!second || count >= SHORT_RECORD)
            return next_portably(s, block, inner);
        s->code = (uint32_t)extract_bits(word, code & ~NINE_TOP_BITS);
        s->count = (uint32_t)count;
        const uint64_t position = s->position + block->width + (unsigned)__builtin_popcountll(both);
        if (count >= LIKELY_TEXT)
            return quick_text(s, block, position);
        return quick_fields(s, block, position, s->fields);
    }
    const uint64_t index = (uint64_t)id - FIRST_ABBREVIATION;
    if (index >= block->abbreviations.count || !block->abbreviations.at[index]->is_quick)
        return next_portably(s, block, inner);
    return quick_abbreviated_record(s, block, block->abbreviations.at[index], word);
}
#else
#define has_fast_pext() false
#define next_with_pext next_portably
#endif

void dxil_enter(dxil_stream *s, dxil_span *block)
{
    s->position = block->start;
    block->abbreviations = block->id < DXIL_BLOCK_ID_COUNT ? s->shared[block->id] : (dxil_abbreviations){0};
    block->abbreviations.cap = block->abbreviations.count; /* so that the block's own go into a copy */
}

void dxil_read_block_info(dxil_stream *s, dxil_span *block)
{
    enum { SET_BLOCK_ID = 1 };
    dxil_abbreviations unused = {0};
    s->defined = &unused;
    for (bool more = true; more;) {
        more = dxil_next_record(s, block);
        if (s->defined->count > MAX_SHARED_ABBREVIATIONS)
            fail(s, "a kind of block has more than %d standard abbreviations", MAX_SHARED_ABBREVIATIONS);
        if (more && s->code == SET_BLOCK_ID && s->count)
            s->defined = s->fields[0] < DXIL_BLOCK_ID_COUNT ? &s->shared[s->fields[0]] : &unused;
    }
    s->defined = NULL;
}

dxil_span dxil_open_stream(dxil_stream *s, bool portable)
{
    s->next = !portable && has_fast_pext() ? next_with_pext : next_portably;
    s->whole_words_end = s->size < 8 ? 0 : s->size - 7;
    s->capacity = SHORT_RECORD + SPARE_FIELDS;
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
#pragma GCC unroll 8
    for (size_t i = 0; i < length; i++)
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
