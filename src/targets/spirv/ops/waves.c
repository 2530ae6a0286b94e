/* Wave and quad ops, and derivatives. Vulkan lets a pixel shader's helper lanes take part in wave ops and Direct3D does
 * not, so their contributions are replaced by neutral ones. They still get the results, and so leave loops that wait
 * for one. */
#include "targets/spirv/writer.h"

#define WAVE_OP(w, op, type, ...) SPV_OP(w, GroupNonUniform##op, type, spirv_u32(w, SpvScopeSubgroup), __VA_ARGS__)

/* Declares the capability, and gives whether this lane is to be left out, or 0 if none is. */
static SpvId begin_wave_op(spirv_writer *w, SpvCapability capability)
{
    spirv_require(w, capability);
    w->uses_waves = true;
    return w->stage == RF_STAGE_PIXEL && !w->entry->helpers_in_waves ? spirv_is_helper(w) : 0;
}

static SpvId neutral_if(spirv_writer *w, SpvId left_out, rf_type type, uint64_t neutral, SpvId x)
{
    return left_out ? SPV_OP(w, Select, spirv_type(w, type), left_out, spirv_constant(w, type, neutral), x) : x;
}

static SpvId ballot(spirv_writer *w, SpvId left_out, SpvId x)
{
    SPV_REQUIRE(w, GroupNonUniformBallot);
    return WAVE_OP(w, Ballot, spirv_vector_type(w, RF_I32, 4), neutral_if(w, left_out, RF_BOOL, false, x));
}

static SpvId active_lanes(spirv_writer *w, SpvId left_out)
{
    return ballot(w, left_out, spirv_constant(w, RF_BOOL, true));
}

/* The first lane that is no helper, or if all are, the first helper. */
static SpvId first_live_lane(spirv_writer *w, SpvId helper)
{
    SPV_REQUIRE(w, GroupNonUniformVote);
    SpvId only_helpers = WAVE_OP(w, All, w->boolean, helper);
    SpvId counts = SPV_OP(w, LogicalOr, w->boolean, only_helpers, SPV_OP(w, LogicalNot, w->boolean, helper));
    return WAVE_OP(w, BallotFindLSB, w->u32, ballot(w, 0, counts));
}

static SpvId read_first(spirv_writer *w, SpvId helper, rf_type type, SpvId x)
{
    SPV_REQUIRE(w, GroupNonUniformBallot);
    if (helper)
        return WAVE_OP(w, Broadcast, spirv_type(w, type), x, first_live_lane(w, helper));
    return WAVE_OP(w, BroadcastFirst, spirv_type(w, type), x);
}

void spirv_emit_vote(spirv_writer *w, const ir_inst *in)
{
    SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformVote);
    SpvId *result = &w->ids[w->at];
    if (in->op == RF_OP_wave_is_first) {
        *result = helper ? SPV_OP(w, IEqual, w->boolean, first_live_lane(w, helper), spirv_sysval(w, RF_SV_lane, 0))
                         : SPV_OP(w, GroupNonUniformElect, w->boolean, spirv_u32(w, SpvScopeSubgroup));
        return;
    }
    SpvId x = spirv_value(w, in->src[0]);
    if (in->op == RF_OP_wave_all_equal) {
        rf_type type = spirv_type_of(w, in->src[0]);
        x = spirv_equal(w, type, x, read_first(w, helper, type, x));
    }
    x = neutral_if(w, helper, RF_BOOL, in->op != RF_OP_wave_any, x);
    *result = in->op == RF_OP_wave_any ? WAVE_OP(w, Any, w->boolean, x) : WAVE_OP(w, All, w->boolean, x);
}

void spirv_emit_ballot(spirv_writer *w, const ir_inst *in)
{
    SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformBallot);
    SpvId mask = ballot(w, helper, spirv_value(w, in->src[0]));
    if (in->op == RF_OP_wave_ballot)
        spirv_set_results(w, mask, RF_I32, 4);
    else
        w->ids[w->at] =
            WAVE_OP(w, BallotBitCount, w->u32,
                    in->op == RF_OP_wave_count ? SpvGroupOperationReduce : SpvGroupOperationExclusiveScan, mask);
}

void spirv_emit_wave_read(spirv_writer *w, const ir_inst *in)
{
    rf_type type = (rf_type)in->type;
    SpvId x = spirv_value(w, in->src[0]);
    if (in->op == RF_OP_wave_read_first) {
        SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformBallot);
        x = read_first(w, helper, type, x);
        /* In a loop, helpers that wait to read their own value would never leave. */
        if (helper && w->desc->like_drivers && !spirv_is_in_loop(w))
            x = neutral_if(w, WAVE_OP(w, All, w->boolean, helper), type, 0, x);
        w->ids[w->at] = x;
        return;
    }
    SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformShuffle);
    SpvId lane = spirv_value(w, in->src[1]);
    SpvId exists = SPV_OP(w, ULessThan, w->boolean, lane, spirv_sysval(w, RF_SV_wave_size, 0));
    lane = SPV_OP(w, Select, w->u32, exists, lane, spirv_u32(w, 0));
    SpvId active = SPV_OP(w, LogicalAnd, w->boolean, exists,
                          WAVE_OP(w, BallotBitExtract, w->boolean, active_lanes(w, helper), lane));
    w->ids[w->at] = SPV_OP(w, Select, spirv_type(w, type), active, WAVE_OP(w, Shuffle, spirv_type(w, type), x, lane),
                           spirv_constant(w, type, 0));
}

static SpvId combine(spirv_writer *w, const ir_inst *in, SpvGroupOperation how, SpvId left_out)
{
#define COMBINES(name, spirv) [RF_OP_##name] = SpvOpGroupNonUniform##spirv
    static const uint16_t ops[RF_ALU_END] = {
        COMBINES(iadd, IAdd),       COMBINES(imul, IMul), COMBINES(imin, SMin),       COMBINES(imax, SMax),
        COMBINES(umin, UMin),       COMBINES(umax, UMax), COMBINES(fadd, FAdd),       COMBINES(fmul, FMul),
        COMBINES(fmin, FMin),       COMBINES(fmax, FMax), COMBINES(iand, BitwiseAnd), COMBINES(ior, BitwiseOr),
        COMBINES(ixor, BitwiseXor),
    };
#undef COMBINES
    rf_type type = (rf_type)in->type;
    rf_op op = (rf_op)IR_ATTR(in, op);
    uint32_t logical = type == RF_BOOL ? SpvOpGroupNonUniformLogicalAnd - SpvOpGroupNonUniformBitwiseAnd : 0;
    SpvId x = neutral_if(w, left_out, type, ir_identity(op, type), spirv_value(w, in->src[0]));
    uint32_t cluster = IR_ATTR(in, cluster);
    const uint32_t operands[] = {spirv_type(w, type), spirv_u32(w, SpvScopeSubgroup),
                                 cluster ? SpvGroupOperationClusteredReduce : how, x, spirv_u32(w, cluster)};
    if (cluster)
        SPV_REQUIRE(w, GroupNonUniformClustered);
    return spirv_op(w, ops[op] + logical, operands, cluster ? 5 : 4);
}

void spirv_emit_wave_combine(spirv_writer *w, const ir_inst *in)
{
    SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformArithmetic);
    w->ids[w->at] =
        combine(w, in, in->op == RF_OP_wave_reduce ? SpvGroupOperationReduce : SpvGroupOperationExclusiveScan, helper);
}

/* In each round, the lanes that agree with the first one left get their result and leave. */
void spirv_emit_match(spirv_writer *w, const ir_inst *in)
{
    SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformBallot);
    rf_type type = spirv_type_of(w, in->src[0]);
    SpvId bits = spirv_bitcast(w, spirv_value(w, in->src[0]), type, ir_int_type(type));
    spirv_guard loop = spirv_begin_repeat(w);
    SpvId same = spirv_equal(w, ir_int_type(type), bits, read_first(w, 0, ir_int_type(type), bits));
    SpvId mask = ballot(w, helper, same);
    spirv_end_repeat(w, loop, same);
    spirv_set_results(w, mask, RF_I32, 4);
}

/* Likewise for each set of lanes with one mask. */
void spirv_emit_multi_prefix(spirv_writer *w, const ir_inst *in)
{
    SpvId helper = begin_wave_op(w, SpvCapabilityGroupNonUniformArithmetic);
    SpvId mask_type = spirv_vector_type(w, RF_I32, 4);
    SpvId mask = SPV_OP(w, BitwiseAnd, mask_type, spirv_gather(w, in->src + 1, 4), active_lanes(w, helper));
    spirv_guard loop = spirv_begin_repeat(w);
    SpvId first = WAVE_OP(w, BroadcastFirst, mask_type, mask);
    SpvId same = SPV_OP(w, All, w->boolean, SPV_OP(w, IEqual, spirv_vector_type(w, RF_BOOL, 4), mask, first));
    SpvId outside = SPV_OP(w, LogicalNot, w->boolean,
                           WAVE_OP(w, BallotBitExtract, w->boolean, first, spirv_sysval(w, RF_SV_lane, 0)));
    w->ids[w->at] = combine(w, in, SpvGroupOperationExclusiveScan, outside);
    spirv_end_repeat(w, loop, same);
}

static SpvId quad_lane(spirv_writer *w, SpvId type, SpvId x, uint32_t lane)
{
    return WAVE_OP(w, QuadBroadcast, type, x, spirv_u32(w, lane));
}

void spirv_emit_quad(spirv_writer *w, const ir_inst *in)
{
    SPV_REQUIRE(w, GroupNonUniformQuad);
    w->uses_quads = true;
    SpvId type = spirv_type(w, (rf_type)in->type);
    SpvId x = spirv_value(w, in->src[0]);
    uint64_t lane;
    if (in->op == RF_OP_quad_swap) {
        w->ids[w->at] = WAVE_OP(w, QuadSwap, type, x, spirv_u32(w, IR_ATTR(in, axis)));
    } else if (ir_get_constant(w->fn, in->src[1], &lane)) {
        w->ids[w->at] = quad_lane(w, type, x, lane % 4);
    } else { /* OpGroupNonUniformQuadBroadcast needs the same lane throughout the quad */
        SpvId wanted = SPV_OP(w, BitwiseAnd, w->u32, spirv_value(w, in->src[1]), spirv_u32(w, 3));
        SpvId result = quad_lane(w, type, x, 0);
        for (uint32_t i = 1; i < 4; i++)
            result = SPV_OP(w, Select, type, SPV_OP(w, IEqual, w->boolean, wanted, spirv_u32(w, i)),
                            quad_lane(w, type, x, i), result);
        w->ids[w->at] = result;
    }
}

void spirv_use_derivatives(spirv_writer *w)
{
    const uint32_t *size = w->entry->info.group_size;
    if (w->stage != RF_STAGE_PIXEL &&
        !(rf_stage_describe(w->stage)->has_groups && size[0] * size[1] * size[2] % 4 == 0))
        spirv_refuse(w, "derivatives need a pixel shader, or a group of whole quads");
    w->uses_derivatives = true;
}

void spirv_emit_derivative(spirv_writer *w, const ir_inst *in)
{
    static const SpvOp ops[2][2] = {{SpvOpDPdxFine, SpvOpDPdxCoarse}, {SpvOpDPdyFine, SpvOpDPdyCoarse}};
    SPV_REQUIRE(w, DerivativeControl);
    spirv_use_derivatives(w);
    rf_type type = (rf_type)in->type;
    SpvId x = spirv_resize(w, spirv_value(w, in->src[0]), type, RF_F32, false);
    SpvId slope = spirv_op(w, ops[IR_ATTR(in, axis) == RF_AXIS_Y][IR_ATTR(in, coarse) != 0], SPV_LIST(w->f32, x));
    w->ids[w->at] = spirv_resize(w, slope, RF_F32, type, false);
}
