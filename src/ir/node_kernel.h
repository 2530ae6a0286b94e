/* The buffers through which a work graph's node, once it is a compute kernel, and the scheduler talk to each other.
 *
 * A launch is a row of *units*: groups, or the threads of a thread node. Each unit has a `node_unit` that says what it
 * works on, and a region of the outputs to itself, with room for all that it may write. */
#ifndef RF_IR_NODE_KERNEL_H
#define RF_IR_NODE_KERNEL_H

#include "base/job.h"

enum { NODE_SPACE = 9001, NODE_GROUP_THREADS = 32 /* of a thread node */ };

/* Raw buffers, by their registers in NODE_SPACE. */
typedef enum node_buffer {
    NODE_PLAN,    /* a node_plan, a node_targets for each output, what those point to, and the units */
    NODE_INPUTS,  /* slots */
    NODE_OUTPUTS, /* regions: 8 bytes through which a group shares a word, then for each budget a count and slots */
    NODE_FAULT,   /* a word: the greatest node_fault_code, or 0 */
    NODE_BUFFERS
} node_buffer;

typedef struct node_plan {
    uint32_t levels_left; /* of recursion */
    uint32_t closed;      /* the target that takes no more records: the node itself at its last level; or 0 */
    uint32_t unit_count, units_offset;
} node_plan;

/* A word for each node of an output array, from the first to the last that exists: 0 where there is none. */
typedef struct node_targets {
    uint32_t offset, count;
} node_targets;

typedef struct node_unit {
    uint32_t input_offset, input_count;
    uint32_t group[3];
    uint32_t groups; /* of the record's whole grid; 0 if that is above its maximum */
} node_unit;

/* A slot is this, and a record. In the outputs, only the first slot of an allocation has it filled in. In the inputs,
 * the first word counts the groups that have finished sharing. */
typedef struct node_slot {
    uint16_t count, output;
    uint32_t array_index;
} node_slot;

static inline uint32_t node_slot_size(uint32_t record_size)
{
    return (uint32_t)sizeof(node_slot) + (record_size + 7) / 8 * 8;
}

typedef enum node_fault { NODE_BAD_GRID = 1, NODE_BAD_TARGET, NODE_TOO_MANY } node_fault;

static inline uint32_t node_fault_code(node_fault fault, uint32_t output, uint32_t max_records)
{
    return (uint32_t)fault << 28 | output << 16 | max_records;
}

static inline const char *node_fault_text(rf_job *job, uint32_t code)
{
    const uint32_t output = code >> 16 & 0xfff;
    if (code >> 28 == NODE_TOO_MANY)
        return rf_sprintf(job, "output %u gets more records than its MaxRecords of %u", output, code & 0xffff);
    if (code >> 28 == NODE_BAD_TARGET)
        return rf_sprintf(job, "output %u sends records to a node that is absent, or past its NodeMaxRecursionDepth",
                          output);
    return "a record's SV_DispatchGrid is above the NodeMaxDispatchGrid";
}

#endif
