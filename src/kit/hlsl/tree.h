/* The declarations of some HLSL, read from the syntax tree that DXC prints, and the types that they spell. */
#ifndef RF_KIT_HLSL_TREE_H
#define RF_KIT_HLSL_TREE_H

#include "kit/names.h"

typedef enum hlsl_kind {
    HLSL_OTHER,
    HLSL_NAMESPACE, /* or anything else that only holds declarations */
    HLSL_STRUCT,
    HLSL_BASE,
    HLSL_FIELD,
    HLSL_ENUM,
    HLSL_TYPEDEF,
    HLSL_FUNCTION,
    HLSL_PARAMETER,
    HLSL_TEMPLATE,
    HLSL_TEMPLATE_PARAMETER,
    HLSL_SPECIALIZATION,
    HLSL_IN,
    HLSL_OUT,
    HLSL_INOUT,
} hlsl_kind;

typedef struct hlsl_node {
    hlsl_kind kind;
    const char *name;      /* "" if it has none */
    const char *full_name; /* with its namespaces and structs */
    const char *type;      /* "" if it has none */
    bool is_definition, is_repeat, is_static, has_default;
    bool is_specialized;             /* a struct template of which some instances have other members */
    const struct hlsl_node *unnamed; /* the latest struct or enum without a name that came before it in its scope */
    struct hlsl_node *parent, *first, *last, *next;
} hlsl_node;

#define FOR_CHILDREN(child, node) for (const hlsl_node *child = (node)->first; child; child = child->next)

typedef struct hlsl_tree {
    RF_ARRAY(hlsl_node *) functions; /* first declarations only */
    RF_ARRAY(hlsl_node *) types;
    kit_index type_index; /* by full name */
} hlsl_tree;

/* It keeps pointers into the text, which it changes. */
hlsl_tree hlsl_read_tree(rf_job *job, char *text);

/* ---- Types ---- */

typedef struct hlsl_value {
    rf_hlsl_value info;
    const char *element; /* how HLSL spells its type, without the axes of an array */
    const char *scalar;  /* the same for each of its numbers */
    uint32_t array_rank; /* the axes after these are a vector's or a matrix's */
    uint32_t alignment;
    const hlsl_node *definition;        /* of a struct */
    const struct hlsl_argument *within; /* and the template arguments that its members see */
} hlsl_value;

/* A template's parameter stands for this text, which means the same in every scope. */
typedef struct hlsl_argument {
    const char *name, *text;
    const struct hlsl_argument *next;
} hlsl_argument;

typedef struct hlsl_context {
    rf_job *job;
    const hlsl_tree *tree;
    bool has_16_bits;
    uint32_t *budget;      /* of types that may yet be visited */
    uint32_t depth;        /* of types within types */
    const hlsl_node *user; /* the declaration that the text is from, or NULL at the top */
    const hlsl_argument *arguments;
} hlsl_context;

/* Fails with RF_ERR_UNSUPPORTED for a type that cannot be passed. */
hlsl_value hlsl_resolve(hlsl_context context, const char *type);

/* Gives the template's parameters the values in "float3, 2". `*spelt` gets them as "<float3, 2>". */
const hlsl_argument *hlsl_instantiate(hlsl_context context, const hlsl_node *template, const char *list,
                                      const hlsl_argument *outer, const char **spelt);

/* Such as "[2][3]", or "". */
const char *hlsl_array_suffix(rf_job *job, const hlsl_value *value);

#endif
