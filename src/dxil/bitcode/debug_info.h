/* The metadata that describes the source, which is read only with DXIL_READ_VARIABLES. */
#ifndef RF_DXIL_BITCODE_DEBUG_INFO_H
#define RF_DXIL_BITCODE_DEBUG_INFO_H

#include "dxil/bitcode/reader.h"
#include "ir/ir.h"

enum {
    DI_LOCATION = 7,
    DI_SUBRANGE = 13,
    DI_BASIC_TYPE = 15,
    DI_DERIVED_TYPE = 17,
    DI_COMPOSITE_TYPE,
    DI_SUBPROGRAM = 21,
    DI_LEXICAL_BLOCK,
    DI_LEXICAL_BLOCK_FILE,
    DI_TEMPLATE_TYPE = 25,
    DI_GLOBAL_VARIABLE = 27,
    DI_LOCAL_VARIABLE,
    DI_EXPRESSION,
};

/* A node as the bitcode has it. A field that names another node is that one's number. */
typedef struct dxil_record {
    uint32_t code, count;
    const uint64_t *fields;
    const void *made[2]; /* what it has become; a type has one for each order of its matrices */
    unsigned height;     /* of a type that is made: how deep others nest in it */
} dxil_record;

const dxil_node *dxil_node_at(const dxil_reader *r, uint64_t node);

/* It has code 0 if the node is null. */
static inline dxil_record *dxil_record_at(const dxil_reader *r, uint64_t node)
{
    return &r->records.at[dxil_node_at(r, node) - r->nodes.at];
}

static inline uint64_t di_number(const dxil_record *record, uint32_t i)
{
    return i < record->count ? record->fields[i] : 0;
}

static inline const char *di_text(const dxil_reader *r, const dxil_record *record, uint32_t i)
{
    const dxil_node *node = dxil_node_at(r, di_number(record, i));
    return node->kind == DXIL_NODE_STRING ? node->text : "";
}

/* metadata.c. NULL unless the node is a file. */
const ir_file *dxil_source_file(dxil_reader *r, uint64_t node);

/* source_types.c: the type of what has this name in a file's line. */
typedef struct dxil_declaration {
    const char *name;
    uint64_t file, line, type;
    bool is_parameter;
} dxil_declaration;

const source_type *dxil_declared_type(dxil_reader *r, dxil_declaration declared);

/* matrix_order.c */
typedef enum dxil_order { DXIL_COLUMN_MAJOR, DXIL_ROW_MAJOR, DXIL_UNSTATED } dxil_order;

dxil_order dxil_stated_order(dxil_reader *r, const dxil_declaration *declared, bool is_typedef);
dxil_order dxil_default_order(dxil_reader *r, const dxil_declaration *declared);

/* source_variables.c */
const source_place *dxil_read_place(dxil_reader *r, uint64_t line, uint64_t column, uint64_t scope, uint64_t call);
const source_variable *dxil_read_local(dxil_reader *r, uint64_t node); /* NULL if it is not the user's */
source_part *dxil_read_part(dxil_reader *r, uint64_t expression);      /* its size is 0 if it is the whole */
void dxil_read_layout(dxil_reader *r, uint64_t list, source_part *part);
void dxil_read_globals(dxil_reader *r);

/* notes.c: the llvm.dbg calls of a body. A position counts the instructions of the bitcode, those calls included. */
typedef struct dxil_body_notes {
    rf_words local_values; /* of the function's own metadata, whose nodes follow the module's */
    RF_ARRAY(dxil_note) notes;
    rf_words before;  /* by note: the instruction that follows it */
    rf_map positions; /* to 1 + a note */
    RF_ARRAY(dxil_debug) insts;
    const source_place *place; /* the latest */
} dxil_body_notes;

void dxil_note_local_values(dxil_reader *r, dxil_body_notes *body, dxil_span *block);
void dxil_note_call(dxil_reader *r, dxil_body_notes *body, const char *callee, const uint64_t *args, uint32_t position);
void dxil_note_location(dxil_reader *r, dxil_body_notes *body, bool is_new, uint32_t next_position, bool is_of_call);
void dxil_note_attachments(dxil_reader *r, dxil_body_notes *body);
void dxil_finish_notes(dxil_reader *r, dxil_body_notes *body, dxil_function *function);

#endif
