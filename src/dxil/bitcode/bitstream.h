/* LLVM's bitstream: nested blocks of records, which are lists of numbers. One record is held at a time. */
#ifndef RF_DXIL_BITCODE_BITSTREAM_H
#define RF_DXIL_BITCODE_BITSTREAM_H

#include "base/array.h"

/* The ids of the blocks that DXIL uses. */
enum {
    DXIL_BLOCK_INFO = 0,
    DXIL_BLOCK_MODULE = 8,
    DXIL_BLOCK_ATTRIBUTES,
    DXIL_BLOCK_ATTRIBUTE_GROUPS,
    DXIL_BLOCK_CONSTANTS,
    DXIL_BLOCK_FUNCTION,
    DXIL_BLOCK_SYMBOLS = 14,
    DXIL_BLOCK_METADATA,
    DXIL_BLOCK_ATTACHMENTS,
    DXIL_BLOCK_TYPES,
    DXIL_BLOCK_ID_COUNT
};

typedef RF_ARRAY(const struct dxil_abbreviation *) dxil_abbreviations;

/* A block's extent, in bits, and how its records are encoded. */
typedef struct dxil_span {
    uint64_t start, end;
    uint32_t id, width;
    dxil_abbreviations abbreviations;
} dxil_span;

typedef enum dxil_item { DXIL_ITEM_END, DXIL_ITEM_RECORD, DXIL_ITEM_BLOCK } dxil_item;

typedef struct dxil_stream {
    rf_job *job;
    const char *part; /* for messages */
    const uint8_t *bytes;
    size_t size;
    size_t whole_words_end; /* eight bytes can be loaded from any before this */
    uint64_t position;      /* in bits */
    dxil_abbreviations shared[DXIL_BLOCK_ID_COUNT];
    dxil_abbreviations *defined; /* where new ones go, in a block-info block */
    dxil_item (*next)(struct dxil_stream *stream, dxil_span *block, dxil_span *inner);

    /* The latest record. */
    uint32_t code, count;
    uint64_t *fields;
    uint32_t capacity;
} dxil_stream;

/* Checks the magic number, and gives the span of the first module block. */
dxil_span dxil_open_stream(dxil_stream *stream, bool portable);

/* Moves to the block's first item. */
void dxil_enter(dxil_stream *stream, dxil_span *block);

/* Reads the block's next item. A nested block is described in `inner` and passed over, at no cost; whoever wants it
 * enters it, at once or later. A block that has been read to its end leaves the position just after itself. */
static inline dxil_item dxil_next(dxil_stream *stream, dxil_span *block, dxil_span *inner)
{
    return stream->next(stream, block, inner);
}

/* Reads the next record, passing over nested blocks. False at the block's end. */
static inline bool dxil_next_record(dxil_stream *stream, dxil_span *block)
{
    return stream->next(stream, block, NULL) == DXIL_ITEM_RECORD;
}

/* Takes in the abbreviations that a block-info block defines for other blocks. */
void dxil_read_block_info(dxil_stream *stream, dxil_span *block);

/* The record's fields from `first` on, as characters. */
char *dxil_record_text(dxil_stream *stream, uint32_t first);
bool dxil_record_is(const dxil_stream *stream, uint32_t first, const char *text);

_Noreturn void dxil_stream_vfail(const dxil_stream *stream, rf_status status, const char *format, va_list args)
    RF_PRINTF(3, 0);

#endif
