/* A work graph's node as a compute kernel: its ops become ops on the buffers of ir/node_kernel.h.
 *
 * The handle of an output is its array index. That of allocated records is their first slot, with their count in the
 * high half. A pointer to a record is a byte offset, which for a record that does not exist lies outside the buffer. */
#include "dxil/to_ir/lowering.h"
#include "ir/emit.h"

#include <stddef.h>

#define NOWHERE 0x40000000u

static const rf_node_info *node_of(lowering *l)
{
    if (!l->self->entry || !l->self->entry->info.node)
        LOWER_FAIL(l, UNSUPPORTED, "the ops of work graphs are supported only in a node's own function");
    return l->self->entry->info.node;
}

/* ---- The buffers ---- */

static rf_val buffer(lowering *l, node_buffer which)
{
    static const char *const names[] = {"node plan", "input records", "output records", "node fault"};
    if (!l->node_bindings[which]) {
        const rf_class reg_class = which == NODE_PLAN ? RF_CLASS_SRV : RF_CLASS_UAV;
        l->node_bindings[which] = 1 + rf_add_binding(l->b, RF_DESC(rf_binding_info, .name = names[which],
                                                                   .reg_class = reg_class, .kind = RF_KIND_RAW_BUFFER,
                                                                   .space = NODE_SPACE, .reg = which, .count = 1));
    }
    return rf_handle(l->b, rf_u32(l->b, 0), RF_WITH(.index = l->node_bindings[which] - 1));
}

static rf_val load_word(lowering *l, node_buffer which, rf_val offset)
{
    return rf_buf_load(l->b, buffer(l, which), RF_NONE, offset, RF_WITH(.type = RF_I32, .align = 4));
}

static rf_val update_word(lowering *l, node_buffer which, rf_val offset, rf_atomic_op op, rf_val value)
{
    return rf_buf_atomic(l->b, buffer(l, which), RF_NONE, offset, value, RF_NONE, RF_WITH(.atomic = op));
}

static void raise_fault(lowering *l, uint32_t code)
{
    rf_val zero = rf_u32(l->b, 0);
    update_word(l, NODE_FAULT, zero, RF_ATOMIC_UMAX, rf_u32(l->b, code));
}

#define PLAN(l, field) load_word(l, NODE_PLAN, rf_u32((l)->b, offsetof(node_plan, field)))
#define UNIT(l, field) unit_word(l, offsetof(node_unit, field))

static rf_val unit_number(lowering *l)
{
    const bool is_thread = node_of(l)->launch == RF_LAUNCH_THREAD;
    return rf_sysval(l->b, RF_WITH(.sysval = is_thread ? RF_SV_thread_id : RF_SV_group_id));
}

static rf_val unit_word(lowering *l, size_t offset)
{
    rf_val first = INT_OP(l->b, iadd, PLAN(l, units_offset), offset);
    return load_word(l, NODE_PLAN, scaled_sum(l->b, unit_number(l), sizeof(node_unit), first));
}

static rf_val in_region(lowering *l, uint32_t offset)
{
    const rf_val unit = unit_number(l);
    return INT_OP(l->b, iadd, INT_OP(l->b, imul, unit, l->self->entry->region.size), offset);
}

/* ---- The entry point ---- */

rf_entry_info lower_node_entry(lowering *l, const dxil_entry *source)
{
    const rf_node_info *node = source->info.node;
    rf_entry_info info = source->info;
    if (node->launch < RF_LAUNCH_BROADCASTING || node->launch > RF_LAUNCH_THREAD)
        LOWER_FAIL(l, UNSUPPORTED, "node %s has launch mode %u; expected broadcasting, coalescing or thread", info.name,
                   (uint32_t)node->launch);
    if (!source->region.size)
        LOWER_FAIL(l, LIMIT, "node %s has more or larger records than work graphs allow", info.name);
    for (uint32_t i = 0; i < l->module->resource_count; i++)
        if (l->module->resources[i].info.space == NODE_SPACE)
            LOWER_FAIL(l, UNSUPPORTED, "register space %d is kept for the records of work graphs", NODE_SPACE);
    info.stage = RF_STAGE_COMPUTE;
    if (node->launch == RF_LAUNCH_THREAD) {
        info.group_size[0] = NODE_GROUP_THREADS;
        info.group_size[1] = info.group_size[2] = 1;
    }
    return info;
}

void lower_node_prologue(lowering *l)
{
    rf_builder *b = l->b;
    if (node_of(l)->launch == RF_LAUNCH_THREAD) {
        rf_val count = PLAN(l, unit_count);
        rf_if(b, rf_inot(b, rf_ult(b, unit_number(l), count)));
        rf_return(b, NULL, 0);
        rf_end(b, NULL);
    } else if (node_of(l)->grid_in_record) {
        rf_if(b, INT_OP(b, ieq, UNIT(l, groups), 0));
        raise_fault(l, node_fault_code(NODE_BAD_GRID, 0, 0));
        rf_return(b, NULL, 0);
        rf_end(b, NULL);
    }
}

rf_val lower_node_position(lowering *l, const dxil_inst *in)
{
    const uint32_t axis = lower_immediate(l, in, 0, 3);
    rf_val group = unit_word(l, offsetof(node_unit, group) + axis * sizeof(uint32_t));
    if (in->sub == DXIL_OP_GroupId)
        return group;
    rf_val local = rf_sysval(l->b, RF_WITH(.sysval = RF_SV_local_id, .component = axis));
    return scaled_sum(l->b, group, l->self->entry->info.group_size[axis], local);
}

/* ---- What one thread does for its group ---- */

static void wait_for_group(lowering *l, rf_scope scope)
{
    rf_barrier(l->b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = scope, .memory = RF_MEMORY_DEVICE));
}

static void if_first_thread(lowering *l)
{
    rf_if(l->b, INT_OP(l->b, ieq, rf_sysval(l->b, RF_WITH(.sysval = RF_SV_local_index)), 0));
}

/* Ends that `if`, and gives all threads its word. Groupshared memory may be full, so the word goes through the region.
 */
static rf_val end_and_share(lowering *l, rf_val word, rf_scope scope)
{
    rf_val place = in_region(l, 0);
    rf_buf_store(l->b, buffer(l, NODE_OUTPUTS), RF_NONE, place, &word, 1, RF_WITH(.align = 4));
    rf_end(l->b, NULL);
    wait_for_group(l, scope);
    rf_val shared = load_word(l, NODE_OUTPUTS, in_region(l, 0));
    wait_for_group(l, RF_SCOPE_GROUP);
    return shared;
}

/* ---- Outputs ---- */

static lowered handle_arg(lowering *l, const dxil_inst *in, lower_origin origin)
{
    const lowered handle = lower_whole(l, in->args[0]);
    if (handle.origin != origin)
        LOWER_FAIL(l, UNSUPPORTED, "its handle does not come straight from an op of work graphs");
    return handle;
}

LOWER_OP(create_output)
{
    const uint32_t output = lower_immediate(l, in, 0, node_of(l)->output_count);
    return lower_define(l, in, (lowered){rf_u32(l->b, 0), output, FROM_NODE_OUTPUT});
}

LOWER_OP(index_output)
{
    lowered output = handle_arg(l, in, FROM_NODE_OUTPUT);
    output.val = rf_iadd(l->b, output.val, lower_arg(l, in, 1));
    return lower_define(l, in, output);
}

/* what: the handle's origin. */
LOWER_OP(annotate)
{
    return lower_define(l, in, handle_arg(l, in, rule->what));
}

static rf_val has_target(lowering *l, lowered output)
{
    rf_builder *b = l->b;
    const uint32_t at = (uint32_t)(sizeof(node_plan) + output.index * sizeof(node_targets));
    rf_val table = load_word(l, NODE_PLAN, rf_u32(b, at + offsetof(node_targets, offset)));
    rf_val count = load_word(l, NODE_PLAN, rf_u32(b, at + offsetof(node_targets, count)));
    rf_val listed = rf_ult(b, output.val, count);
    rf_val word = load_word(l, NODE_PLAN, scaled_sum(b, zero_unless(b, listed, output.val), sizeof(uint32_t), table));
    rf_val exists = rf_iand(b, listed, INT_OP(b, ine, word, 0));
    return rf_iand(b, exists, rf_ine(b, word, PLAN(l, closed)));
}

LOWER_OP(output_is_valid)
{
    return has_target(l, handle_arg(l, in, FROM_NODE_OUTPUT));
}

static void leave_if(lowering *l, rf_val condition, rf_label done, uint32_t fault)
{
    rf_val no_records = rf_u32(l->b, 0);
    rf_if(l->b, condition);
    if (fault)
        raise_fault(l, fault);
    rf_break(l->b, done, &no_records, 1);
    rf_end(l->b, NULL);
}

/* Gives the handle of the records, of which there are none after a fault. */
static rf_val take_slots(lowering *l, lowered output, rf_val wanted)
{
    rf_builder *b = l->b;
    const rf_node_port *port = &node_of(l)->outputs[output.index];
    const dxil_node_slots slots = l->self->entry->region.slots[output.index];
    const uint32_t too_many = node_fault_code(NODE_TOO_MANY, output.index, port->max_records);
    rf_label done = rf_block(b);
    leave_if(l, INT_OP(b, ieq, wanted, 0), done, 0);
    leave_if(l, rf_inot(b, has_target(l, output)), done, node_fault_code(NODE_BAD_TARGET, output.index, 0));
    leave_if(l, INT_ROP(b, ult, port->max_records, wanted), done, too_many);
    rf_val first = update_word(l, NODE_OUTPUTS, in_region(l, slots.offset), RF_ATOMIC_ADD, wanted);
    leave_if(l, rf_ult(b, INT_ROP(b, isub, port->max_records, wanted), first), done, too_many);

    rf_val slot = scaled_sum(b, first, slots.size, in_region(l, slots.offset + 8));
    const rf_val header[] = {INT_OP(b, ior, wanted, output.index << 16), output.val};
    rf_buf_store(b, buffer(l, NODE_OUTPUTS), RF_NONE, slot, header, RF_COUNT(header), RF_WITH(.align = 4));
    rf_val records = scaled_sum(b, wanted, 1 << 16, first);
    rf_break(b, done, &records, 1);
    rf_end(b, &records);
    return records;
}

/* Empty records are allocated too, but nothing waits for their handle. */
LOWER_OP(allocate)
{
    const lowered output = handle_arg(l, in, FROM_NODE_OUTPUT);
    const bool for_group = !lower_immediate(l, in, 2, 2) && node_of(l)->launch != RF_LAUNCH_THREAD;
    const bool has_handle = in->sub == DXIL_OP_AllocateNodeOutputRecords;
    rf_val wanted = lower_arg(l, in, 1);
    if (for_group)
        if_first_thread(l);
    rf_val records = take_slots(l, output, wanted);
    if (for_group && has_handle)
        records = end_and_share(l, records, RF_SCOPE_GROUP);
    else if (for_group)
        rf_end(l->b, NULL);
    return has_handle ? lower_define(l, in, (lowered){records, 1 + output.index, FROM_NODE_RECORDS}) : RF_NONE;
}

/* Records go on only when the launch has ended. */
LOWER_OP(complete)
{
    handle_arg(l, in, FROM_NODE_RECORDS);
    return RF_NONE;
}

/* ---- Inputs ---- */

LOWER_OP(create_input)
{
    node_of(l);
    return lower_define(l, in, (lowered){rf_u32(l->b, 0), 0, FROM_NODE_RECORDS});
}

LOWER_OP(input_count)
{
    return UNIT(l, input_count);
}

LOWER_OP(levels_left)
{
    node_of(l);
    return PLAN(l, levels_left);
}

LOWER_OP(finished_sharing)
{
    wait_for_group(l, RF_SCOPE_DEVICE);
    if_first_thread(l);
    rf_val slot = UNIT(l, input_offset);
    rf_val before = update_word(l, NODE_INPUTS, slot, RF_ATOMIC_ADD, rf_u32(l->b, 1));
    rf_val finished = INT_OP(l->b, iadd, end_and_share(l, before, RF_SCOPE_DEVICE), 1);
    return rf_ieq(l->b, finished, UNIT(l, groups));
}

/* ---- Records ---- */

LOWER_OP(record_pointer)
{
    rf_builder *b = l->b;
    const rf_node_info *node = node_of(l);
    const lowered records = handle_arg(l, in, FROM_NODE_RECORDS);
    rf_val index = lower_arg(l, in, 1), count, slot;
    if (records.index) {
        const dxil_node_slots slots = l->self->entry->region.slots[records.index - 1];
        rf_val number = rf_iadd(b, INT_OP(b, iand, records.val, 0xffff), index);
        count = INT_OP(b, ushr, records.val, 16);
        slot = scaled_sum(b, number, slots.size, in_region(l, slots.offset + 8));
    } else {
        count = node->launch == RF_LAUNCH_COALESCING ? UNIT(l, input_count) : rf_u32(b, 1);
        slot = scaled_sum(b, index, node_slot_size(node->input.record_size), UNIT(l, input_offset));
    }
    rf_val exists = rf_ult(b, index, count), record = INT_OP(b, iadd, slot, sizeof(node_slot));
    rf_val offset = rf_select(b, exists, record, rf_u32(b, NOWHERE));
    const uint8_t access = !records.index && node->input.coherent ? RF_ACCESS_COHERENT : 0;
    return lower_define(l, in, (lowered){offset, records.index ? NODE_OUTPUTS : NODE_INPUTS, FROM_RECORD, access});
}

rf_val lower_record_atomic(lowering *l, lowered pointer, rf_val value, rf_val expected, rf_atomic_op op)
{
    return rf_buf_atomic(l->b, buffer(l, pointer.index), RF_NONE, pointer.val, value, expected,
                         RF_WITH(.atomic = op, .access = pointer.access & RF_ACCESS_COHERENT));
}

rf_val lower_record_access(lowering *l, const dxil_inst *in)
{
    const bool stores = in->code == DXIL_INST_STORE;
    const lowered pointer = lower_whole(l, in->args[0]);
    const uint32_t type = stores ? lower_source(l, in->args[1])->type : in->type;
    const uint32_t access = pointer.access & RF_ACCESS_COHERENT;
    const lower_leaf *leaves = lower_leaves_of_type(l, type);
    rf_val handle = buffer(l, pointer.index);
    rf_words scalars = {0};
    if (stores)
        lower_flatten(l, in->args[1], &scalars);
    for (uint32_t i = 0; i < l->layouts[type].leaf_count; i++) {
        const rf_type stored = l->stored[leaves[i].type];
        const uint32_t align = RF_MIN(ir_bytes(stored), 4u);
        rf_val offset = INT_OP(l->b, iadd, pointer.val, leaves[i].offset);
        if (stores) {
            rf_val value = lower_to_stored(l, leaves[i].type, scalars.at[i], false);
            rf_buf_store(l->b, handle, RF_NONE, offset, &value, 1, RF_WITH(.access = access, .align = align));
        } else {
            rf_val value =
                rf_buf_load(l->b, handle, RF_NONE, offset, RF_WITH(.type = stored, .access = access, .align = align));
            RF_PUSH(l->job, &scalars, lower_from_stored(l, leaves[i].type, value));
        }
    }
    return stores ? RF_NONE : lower_define(l, in, lower_assemble(l, type, scalars.at));
}

const lower_rule lower_node_rules[DXIL_OP_COUNT] = {
    [DXIL_OP_CreateNodeOutputHandle] = {create_output},
    [DXIL_OP_IndexNodeHandle] = {index_output},
    [DXIL_OP_AnnotateNodeHandle] = {annotate, FROM_NODE_OUTPUT},
    [DXIL_OP_AnnotateNodeRecordHandle] = {annotate, FROM_NODE_RECORDS},
    [DXIL_OP_NodeOutputIsValid] = {output_is_valid},
    [DXIL_OP_AllocateNodeOutputRecords] = {allocate},
    [DXIL_OP_IncrementOutputCount] = {allocate},
    [DXIL_OP_OutputComplete] = {complete},
    [DXIL_OP_CreateNodeInputRecordHandle] = {create_input},
    [DXIL_OP_GetInputRecordCount] = {input_count},
    [DXIL_OP_GetRemainingRecursionLevels] = {levels_left},
    [DXIL_OP_FinishedCrossGroupSharing] = {finished_sharing},
    [DXIL_OP_GetNodeRecordPtr] = {record_pointer},
};
