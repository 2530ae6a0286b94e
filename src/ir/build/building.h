/* The builder's state, shared by the files that make up the builder. */
#ifndef RF_IR_BUILD_BUILDING_H
#define RF_IR_BUILD_BUILDING_H

#include "base/map.h"
#include "ir/builder.h"

enum { IR_MAX_INSTRUCTIONS = 1 << 24, IR_MAX_COMPONENTS = 1024 };

/* The stretch of code in which a value is visible: a function, a block, a loop or one arm. */
typedef struct ir_region {
    uint32_t depth;       /* 1 + its scope's place on the stack; 0 once closed */
    uint32_t merged_into; /* 0, or 1 + the region around a block that turned out not to be needed */
} ir_region;

typedef struct ir_scope {
    rf_op op;
    uint32_t opener; /* its position; 0 if its condition was a constant, so that it leaves no instructions */
    uint32_t outer_region;
    rf_val selector;
    uint32_t breaks, last_break; /* the reachable ones */
    uint32_t n_results;
    uint8_t *result_types; /* NULL before the first break */
    rf_val *common;        /* for each result, the value that every break gives, or RF_NONE */
    bool falls_out;        /* some arm runs off its end */
    bool in_last_arm, matched;
} ir_scope;

struct rf_builder {
    rf_job *job;
    ir_module *module;
    rf_job own_job;    /* of a public builder, which lives in it */
    bool keeps_errors; /* a public builder, outside ir_guard */
    rf_error *error;   /* its first */
    const char *(*place)(void *arg);
    void *place_arg;

    bool in_function, precise;
    uint32_t function, location;
    ir_function fn;
    uint32_t capacity;
    uint32_t *region_of; /* for each instruction; region 0 is the function */
    rf_val *first_user;  /* for each value, the first ALU op that it is the latest operand of, constants aside */
    uint32_t region;
    RF_ARRAY(ir_region) regions;
    RF_ARRAY(ir_scope) scopes;
    rf_map cases;
    uint32_t dead_from, dead_depth; /* unreachable code starts here, until an arm ends at this depth; 0 if reachable */
    rf_val *numbered;               /* a hash set of the pure values */
    uint32_t n_numbered, numbered_cap;
    rf_words scratch;
};

/* An instruction on its way in. Attributes are by table index. */
typedef struct ir_request {
    unsigned op;
    const rf_val *src;
    uint32_t n_src;
    uint32_t *attrs;
    rf_type type; /* of the results; ir_check fills in the rest */
    uint32_t n_results;
    const rf_type *types; /* in place of `type`, for a call */
    bool sparse;
} ir_request;

#define REQUEST_ATTR(request, name) ((request)->attrs[IR_ATTR_##name])

/* Appends one instruction as it is. `words` holds n_src operands and then the op's attributes; it is copied. */
rf_val ir_append(rf_builder *b, unsigned op, rf_type type, const uint32_t *words, uint32_t n_src);

/* Checks an op's operands and attributes, completes the attributes, and works out the results. */
void ir_check(rf_builder *b, ir_request *request);

/* The quick way for the commonest case: the type of an ALU op that is plainly valid. RF_VOID leaves it to ir_check. */
rf_type ir_accept_alu(const rf_builder *b, unsigned op, const rf_val *src, uint32_t n_src, const rf_attrs *attrs);

/* The type of a value whose own region is open; otherwise RF_VOID. */
static inline rf_type ir_plain_type(const rf_builder *b, rf_val value)
{
    return value < b->fn.n_insts && b->regions.at[b->region_of[value]].depth ? b->fn.insts[value].type : RF_VOID;
}

/* The type of operand `i`, which must be a value that is visible here. */
rf_type ir_check_operand(rf_builder *b, unsigned op, uint32_t i, rf_val value);

static inline void ir_check_list(rf_builder *b, const void *items, uint32_t count, const char *what)
{
    if (count && !items)
        ir_fail(b, RF_ERR_ARGUMENT, "there are %u %s, but they are NULL", count, what);
}

void ir_check_in_function(rf_builder *b);

/* A simpler value for a checked ALU op, or RF_NONE. */
rf_val ir_fold(rf_builder *b, unsigned op, rf_type type, const rf_val *src, uint32_t n_src);

/* What follows is unreachable until the current arm ends. */
void ir_start_dead_code(rf_builder *b);

#endif
