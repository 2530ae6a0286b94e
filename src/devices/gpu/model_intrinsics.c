/* The intrinsics that every vendor has, under one name or another. */
#include "devices/gpu/model.h"

void model_give_thread_index(model_run *m, model_call *call)
{
    call->out[0] = model_thread_index(m);
}

void model_give_group_id(model_run *m, model_call *call)
{
    call->out[0] = model_group_id(m, call->intrinsic->detail);
}

void model_group_barrier(model_run *m, model_call *call)
{
    (void)call;
    model_barrier(m);
}

void model_wave_barrier(model_run *m, model_call *call)
{
    model_meet(m, call, call->in[0], NULL);
}

static void resolve_vote(model_run *m, uint64_t lanes, model_call *const *calls)
{
    (void)m;
    uint64_t yes = 0;
    MODEL_FOR_LANES (lane, lanes)
        yes |= calls[lane]->in[1] << lane;
    MODEL_FOR_LANES (lane, lanes)
        calls[lane]->out[0] = yes;
}

void model_ballot(model_run *m, model_call *call)
{
    model_meet(m, call, call->in[0], resolve_vote);
}
