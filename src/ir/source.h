/* What a debugger needs of the source: types, scopes, variables, and notes that tie them to the code.
 *
 * A module has notes only if it was lowered for a ref device that wants them, so no target and no IR text meets one.
 * All of it is immutable and linked by pointers, which linking and selecting an entry point need not renumber. */
#ifndef RF_IR_SOURCE_H
#define RF_IR_SOURCE_H

#include <refract/shader.h>

typedef struct ir_file {
    const char *name, *text; /* text is NULL unless the shader embeds it */
} ir_file;

typedef enum source_kind {
    SOURCE_OPAQUE, /* a resource, a ray query, or what could not be read */
    SOURCE_SCALAR,
    SOURCE_VECTOR,
    SOURCE_MATRIX, /* its elements are its rows */
    SOURCE_ARRAY,
    SOURCE_STRUCT,
} source_kind;

typedef struct source_member {
    const char *name;
    const struct source_type *type;
    uint64_t offset;
    bool is_base; /* its members are also those of the struct */
} source_member;

/* Sizes, strides and offsets are in bits. */
typedef struct source_type {
    source_kind kind;
    const char *name;
    uint64_t size;
    rf_type scalar; /* may be narrower than the size: a bool, or a minimum-precision type */
    bool is_signed;
    uint32_t field_bits; /* of a bit field; otherwise 0 */
    uint32_t count;      /* of elements or members */
    uint64_t stride;
    const struct source_type *element; /* or what a resource holds, or NULL */
    const source_member *members;
} source_type;

/* A function, or a block in one. */
typedef struct source_scope {
    const struct source_scope *outer; /* NULL for a function */
    const char *function;
    const ir_file *file;
    uint32_t function_line; /* where that is declared */
} source_scope;

typedef struct source_place {
    const source_scope *scope;
    uint32_t line, column;
    const struct source_place *call; /* where the function was inlined, or NULL; each such call has its own */
    uint32_t depth;                  /* how many calls there are */
} source_place;

typedef struct source_variable {
    const char *name;
    const source_type *type;
    const source_scope *scope; /* NULL for a global */
    uint32_t line;
    uint32_t parameter; /* its position from 1, or 0 */
} source_variable;

enum { SOURCE_MAX_DIMENSIONS = 6 };

/* DXC splits an array of structs or vectors into an array for each member. One of those holds, tightly packed, the
 * chunks that lie at `offset` plus any multiple of each stride. The outermost dimension is the first. */
typedef struct source_part {
    uint64_t offset, size;
    uint32_t dimensions;
    uint32_t counts[SOURCE_MAX_DIMENSIONS];
    uint64_t strides[SOURCE_MAX_DIMENSIONS];
} source_part;

/* The comments give the operands of the `note` op. */
typedef enum source_note_kind {
    NOTE_LINE,   /* none: the lanes have come to the place */
    NOTE_LEAVE,  /* none: likewise, and they are about to return */
    NOTE_VALUE,  /* the scalar that is now at the part's offset */
    NOTE_LOST,   /* none: nothing is known of the part any more */
    NOTE_MEMORY, /* a reference to the memory that holds the part from now on, and a byte offset */
    NOTE_ARM,    /* none: the lanes have taken an arm of the branch at the place */
} source_note_kind;

typedef struct source_note {
    source_note_kind kind;
    const source_place *place;       /* NULL for a global that is always in memory */
    const source_variable *variable; /* NULL for a line or an arm */
    const source_part *part;
    uint32_t arm; /* true and then false; or the default and then the cases */
} source_note;

#endif
