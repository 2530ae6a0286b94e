/* What the debugger shows and computes with: typed places in variables and resources, and expressions on them. */
#ifndef RF_OBSERVERS_DEBUG_VALUE_H
#define RF_OBSERVERS_DEBUG_VALUE_H

#include "observers/debug/run.h"

typedef struct number {
    rf_type type;
    bool is_signed;
    bool is_literal; /* a float that takes the width of what it meets */
    uint64_t bits;
} number;

typedef enum value_origin {
    IS_NUMBER,
    IS_ABSENT, /* `reason` says why */
    IS_LIST,
    IN_VARIABLE,
    IN_BYTES,       /* of a buffer's view */
    IN_TEXELS,      /* of a view's first mip, as if each had four words */
    IN_DESCRIPTORS, /* an array of resources */
} value_origin;

typedef struct debug_value {
    value_origin origin;
    const source_type *type;
    uint64_t offset;  /* in bits */
    uint32_t count;   /* of parts */
    bool is_resource; /* a whole one, whose contents are too many to show */
    union {
        number number;
        const char *reason;
        const struct named_value *items;
        struct {
            const activation *activation;
            const instance *instance;
            unsigned lane;
        };
        struct {
            const rf_view_descriptor *view;
            uint32_t binding;
        };
    };
} debug_value;

typedef struct named_value {
    const char *name;
    debug_value value;
} named_value;

typedef RF_ARRAY(named_value) named_values;

/* ---- value.c ---- */

const source_type *scalar_type(rf_type type, bool is_signed);
debug_value number_value(number x);
debug_value absent_value(const char *reason);
debug_value list_value(named_values list);
debug_value variable_value(const debug_frame *frame, const instance *variable);

debug_value part_of(debug_run *run, const debug_value *whole, uint32_t index);

/* A struct's member, or a component such as x or _12. Returns false if there is none. */
bool find_member(debug_run *run, const debug_value *whole, const char *name, debug_value *found);

/* `held_as` is the type of the bits, which for a minimum-precision float may be wider than its own. */
number as_declared(const debug_value *scalar, rf_type held_as, uint64_t bits);

/* Returns false if the scalar has no value. */
bool read_number(debug_run *run, const debug_value *scalar, number *out);

/* The same for every lane at once, if a cell has it for these. Of `like` it sets the type. */
bool read_row(const debug_run *run, const debug_value *scalar, lane_mask lanes, number *like, uint64_t *row);

/* Adds where the value lies, or fails. */
void add_to_watch(rf_job *job, debug_run *run, const debug_value *value, debug_watch *watch);

/* ---- resources.c ---- */

debug_value resource_value(debug_run *run, uint32_t binding, uint32_t element);
named_values list_resources(rf_job *job, debug_run *run);
bool find_resource(debug_run *run, const char *name, debug_value *found);

/* Returns how many coordinates a texel has, its layer included. */
unsigned texel_extents(const rf_view_descriptor *view, uint32_t extents[3]);
debug_span texel_span(const debug_value *value);

/* ---- text.c ---- */

const char *number_text(rf_job *job, number x);
const char *value_text_of(rf_job *job, debug_run *run, const debug_value *value);
const char *part_name(rf_job *job, const debug_value *whole, uint32_t index);

/* ---- parse.c and evaluate.c ---- */

typedef enum expression_kind {
    EXPRESSION_NUMBER,
    EXPRESSION_NAME,
    EXPRESSION_MEMBER, /* of the first operand */
    EXPRESSION_INDEX,  /* the first operand, by one index or by a texel's coordinates */
    EXPRESSION_UNARY,
    EXPRESSION_BINARY,
    EXPRESSION_LANES,
} expression_kind;

typedef struct expression_operator {
    const char *text;
    unsigned precedence;
    rf_op on_unsigned, on_signed, on_floats; /* the last is RF_OP_nop if it takes none */
    bool swaps, is_logical;
} expression_operator;

typedef struct expression {
    expression_kind kind;
    const char *text; /* all of it, for messages */
    const char *name; /* or a unary operator */
    const expression_operator *op;
    number number;
    uint32_t count, height;
    struct expression *operands[4];

    /* What a name meant when it was last looked up: a condition is evaluated for every thread. */
    uint64_t serial;
    const source_place *place;
    const debug_code *code;
    const instance *instance;
} expression;

expression *parse_expression(rf_job *job, const char *text);
debug_value evaluate(rf_job *job, const debug_frame *frame, expression *e);
bool evaluate_condition(rf_job *job, const debug_frame *frame, expression *e);

/* Quick, and false only if the condition is false in all these lanes. */
bool may_hold(const debug_frame *frame, expression *e, lane_mask lanes);

/* An expression's value, or else the variable's, in each lane of the frame's wave. */
debug_value across_lanes(rf_job *job, const debug_frame *frame, expression *e, const instance *variable);

#endif
