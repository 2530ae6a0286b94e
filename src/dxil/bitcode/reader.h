/* What the files of the reader share. Its users need only module.h. */
#ifndef RF_DXIL_BITCODE_READER_H
#define RF_DXIL_BITCODE_READER_H

#include "base/map.h"
#include "dxil/bitcode/bitstream.h"
#include "dxil/module.h"

#include <string.h>

/* ---- Bytes of the container ---- */

typedef struct dxil_bytes {
    const uint8_t *at; /* NULL for a part that is absent */
    size_t size;
    const char *name; /* for messages: "RTS0 part" */
} dxil_bytes;

/* These fail unless the bytes hold what is asked for, which the message calls `what`. */
dxil_bytes dxil_slice(rf_job *job, dxil_bytes bytes, uint64_t offset, uint64_t size, const char *what);
uint32_t dxil_word(rf_job *job, dxil_bytes bytes, uint64_t offset, const char *what);

const rf_root_signature *dxil_parse_root_signature(rf_job *job, dxil_bytes bytes);
void dxil_parse_subobjects(rf_job *job, dxil_bytes part, dxil_module *module);

/* ---- Bitcode ---- */

typedef enum dxil_node_kind {
    DXIL_NODE_NULL,
    DXIL_NODE_STRING,
    DXIL_NODE_VALUE,
    DXIL_NODE_LIST,
    DXIL_NODE_FILE,  /* debug info: link is the node of its name */
    DXIL_NODE_SCOPE, /* debug info: link is the node of its file */
    DXIL_NODE_OTHER,
} dxil_node_kind;

/* A piece of metadata. Nodes count from 1, and node 0 is null. */
typedef struct dxil_node {
    dxil_node_kind kind;
    uint32_t count; /* of a list's items */
    union {
        const char *text;
        const uint32_t *items;
        uint32_t link; /* or the value number */
    };
} dxil_node;

/* The named metadata that matters. */
typedef enum dxil_named {
    DXIL_NAMED_MODEL,
    DXIL_NAMED_RESOURCES,
    DXIL_NAMED_ENTRIES,
    DXIL_NAMED_ANNOTATIONS,
    DXIL_NAMED_SOURCES,
    DXIL_NAMED_DEBUG_UNITS,
    DXIL_NAMED_OPTIONS,
    DXIL_NAMED_COUNT
} dxil_named;

typedef RF_ARRAY(dxil_value) dxil_values;
typedef RF_ARRAY(struct dxil_line) dxil_lines;

typedef struct dxil_reader {
    rf_job *job;
    unsigned flags; /* DXIL_READ_... */
    dxil_stream stream;
    dxil_module *module;

    RF_ARRAY(dxil_type) types;
    rf_map derived_types; /* those that instructions may imply, each as its number + 1 */
    dxil_values values, locals;
    RF_ARRAY(dxil_global) globals;
    RF_ARRAY(dxil_function) functions;
    rf_words defined;           /* the functions that have bodies, */
    RF_ARRAY(dxil_span) bodies; /* and where those are */

    RF_ARRAY(dxil_node) nodes;
    dxil_node named[DXIL_NAMED_COUNT];
    dxil_span kinds;                         /* the block that names those of attachments, until it is read */
    uint64_t precise_kind, non_uniform_kind; /* of attachments, + 1 */
    const uint32_t *resource_types;          /* for each resource, its HLSL type without arrays, or DXIL_NONE */
    RF_ARRAY(dxil_file) files;
    rf_map file_by_name;

    /* With DXIL_READ_VARIABLES; see debug_info.h. */
    RF_ARRAY(struct dxil_record) records; /* by node */
    uint64_t layout_kind;                 /* of an attachment, + 1 */
    rf_map variable_by_name;
    dxil_lines *lines; /* by file, once a type needs them */
    uint32_t indexed_files, deepest_type;
    unsigned option_order, pragma_order; /* dxil_order */

    /* For messages: the body being read, or the metadata being interpreted. */
    const dxil_function *function;
    uint32_t inst;
    const char *subject;
} dxil_reader;

_Noreturn void dxil_reject(const dxil_reader *r, const char *format, ...) RF_PRINTF(2, 3);
_Noreturn void dxil_refuse(const dxil_reader *r, rf_status status, const char *format, ...) RF_PRINTF(3, 4);

static inline uint64_t dxil_field(const dxil_reader *r, uint32_t i)
{
    if (i >= r->stream.count)
        dxil_reject(r, "record %u has %u fields; expected more", r->stream.code, r->stream.count);
    return r->stream.fields[i];
}

/* A number that the bitcode keeps with its sign in the lowest bit. */
static inline uint64_t dxil_signed_field(const dxil_reader *r, uint32_t i)
{
    uint64_t field = dxil_field(r, i);
    return field == 1 ? UINT64_C(1) << 63 : field & 1 ? -(field >> 1) : field >> 1;
}

static inline uint32_t dxil_type_field(const dxil_reader *r, uint32_t i)
{
    uint64_t type = dxil_field(r, i);
    if (type >= r->types.count)
        dxil_reject(r, "type %u is used, but %u are defined", (uint32_t)type, r->types.count);
    return (uint32_t)type;
}

/* An alignment that the bitcode keeps as its logarithm + 1. */
static inline uint32_t dxil_align_field(const dxil_reader *r, uint32_t i)
{
    return (1u << (dxil_field(r, i) & 31)) >> 1;
}

static inline uint32_t dxil_values_so_far(const dxil_reader *r)
{
    return r->values.count + r->locals.count;
}

/* A value whose number is below dxil_values_so_far. */
static inline const dxil_value *dxil_known_value(const dxil_reader *r, uint32_t value)
{
    return value < r->values.count ? &r->values.at[value] : &r->locals.at[value - r->values.count];
}

static inline bool dxil_starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* module.c: reads all of the module but its functions' bodies. */
void dxil_read_module(dxil_reader *r);

/* types.c */
void dxil_read_types(dxil_reader *r, dxil_span *block);
uint32_t dxil_pointer_type(dxil_reader *r, uint32_t element, uint32_t space);
uint32_t dxil_vector_type(dxil_reader *r, uint32_t element, uint32_t count);
uint32_t dxil_integer_type(dxil_reader *r, unsigned bits);
uint32_t dxil_void_type(dxil_reader *r);
uint32_t dxil_pair_type(dxil_reader *r, uint32_t first, uint32_t second);
uint32_t dxil_member_type(const dxil_reader *r, uint32_t aggregate, uint64_t index);
uint32_t dxil_gep_type(dxil_reader *r, uint32_t pointer, const uint32_t *indices, uint32_t count);
uint32_t dxil_condition_type(dxil_reader *r, uint32_t type); /* i1, or a vector of as many as the type has lanes */
uint8_t dxil_check_binary(const dxil_reader *r, uint64_t op, uint32_t type,
                          uint64_t flags); /* gives the inst's flags */
void dxil_check_compare(const dxil_reader *r, uint64_t predicate, uint32_t type);
uint32_t dxil_shuffle_type(dxil_reader *r, uint32_t vector, uint32_t mask);
void dxil_check_cast(const dxil_reader *r, uint64_t cast, uint32_t from, uint32_t to);
_Noreturn void dxil_reject_type(const dxil_reader *r, const char *what, uint32_t found, const char *expected);
_Noreturn void dxil_reject_mismatch(const dxil_reader *r, const char *what, uint32_t found, uint32_t expected);

static inline bool dxil_is_data_type(const dxil_type *type)
{
    return type->kind >= DXIL_TYPE_INT && type->kind <= DXIL_TYPE_STRUCT;
}

/* The element of a vector, or else the type itself. */
static inline const dxil_type *dxil_lane_type(const dxil_reader *r, uint32_t type)
{
    const dxil_type *t = &r->types.at[type];
    return t->kind == DXIL_TYPE_VECTOR ? &r->types.at[t->element] : t;
}

/* constants.c: appends to the module's values or to the locals. */
void dxil_read_constants(dxil_reader *r, dxil_span *block, dxil_values *values);

/* body.c */
void dxil_read_bodies(dxil_reader *r);

/* op_call.c: checks a dx.op function's type against the opcode's row, and gives its overload. */
rf_type dxil_check_op(const dxil_reader *r, uint64_t opcode, const dxil_type *function);

/* metadata.c. An item past a list's end is null. The accessors fail on a node of another kind. */
void dxil_read_metadata(dxil_reader *r, dxil_span *block);
void dxil_read_kinds(dxil_reader *r); /* moves the stream */
const dxil_node *dxil_item_at(const dxil_reader *r, const dxil_node *list, uint32_t i);
const dxil_node *dxil_list_at(const dxil_reader *r, const dxil_node *list, uint32_t i); /* null is an empty list */
const dxil_value *dxil_constant_at(const dxil_reader *r, const dxil_node *list, uint32_t i);
uint64_t dxil_bits_at(const dxil_reader *r, const dxil_node *list, uint32_t i);
const char *dxil_text_at(const dxil_reader *r, const dxil_node *list, uint32_t i); /* null is "" */
void dxil_read_sources(dxil_reader *r);
uint32_t dxil_file_index(dxil_reader *r, uint64_t node);  /* DXIL_NONE unless the node is a file */
uint32_t dxil_scope_file(dxil_reader *r, uint64_t scope); /* DXIL_NONE if it has none */

static inline uint32_t dxil_number_at(const dxil_reader *r, const dxil_node *list, uint32_t i)
{
    return (uint32_t)dxil_bits_at(r, list, i);
}

/* In a list of tags and values, the position of the tag's value, or 0. */
uint32_t dxil_find_tag(const dxil_reader *r, const dxil_node *list, uint32_t tag);
uint32_t dxil_tagged_number(const dxil_reader *r, const dxil_node *list, uint32_t tag); /* 0 if absent */

/* The layouts of structs in dx.typeAnnotations. An annotation is a size, then a list of tags for each member. */
typedef struct dxil_annotations {
    const dxil_node *structs; /* pairs of a value of the type and its annotation */
    rf_map positions;         /* from a type to its annotation's position there */
} dxil_annotations;

enum { DXIL_FIELD_COMPONENT_TYPE = 7 };

dxil_annotations dxil_find_annotations(const dxil_reader *r);
const dxil_node *dxil_annotation_of(const dxil_reader *r, const dxil_annotations *all, uint32_t type); /* or NULL */

/* resources.c, entries.c, members.c, signs.c: what the metadata means. */
dxil_resource *dxil_read_resources(dxil_reader *r);
void dxil_read_entries(dxil_reader *r);
void dxil_read_graph_node(const dxil_reader *r, const dxil_node *properties, dxil_entry *entry);
void dxil_read_members(dxil_reader *r, dxil_resource *resources, bool native_16_bit);
bool dxil_needs_signs(const dxil_module *module);
void dxil_read_signs(dxil_reader *r, dxil_resource *resources);

#endif
