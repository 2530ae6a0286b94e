/* The cuda-model device: NVIDIA's intrinsics as the PTX manual defines them. What the manual leaves undefined, such as
 * a shuffle from a lane outside the mask, is an error here. */
#include "base/number.h"
#include "devices/cuda/cuda.h"

#include <inttypes.h>
#include <math.h>

/* ---- Warps ---- */

static void resolve_shfl(model_run *m, uint64_t lanes, model_call *const *calls)
{
    MODEL_FOR_LANES (lane, lanes) {
        const uint64_t *in = calls[lane]->in, segment = in[3] >> 8 & 31;
        const uint64_t first = lane & segment, last = first | (in[3] & 31 & ~segment);
        uint64_t source = first | (in[2] & 31 & ~segment);
        source = source <= last ? source : lane;
        if (lanes >> source & 1)
            calls[lane]->out[0] = calls[source]->in[1];
        else
            model_fail(m, "shfl.sync in lane %" PRIu64 " reads lane %" PRIu64 ", which does not take part", lane,
                       source);
    }
}

static void shfl_idx(model_run *m, model_call *call)
{
    model_meet(m, call, call->in[0], resolve_shfl);
}

static void resolve_redux(model_run *m, uint64_t lanes, model_call *const *calls)
{
    (void)m;
    const rf_op op = (rf_op)calls[__builtin_ctzll(lanes)]->intrinsic->detail;
    uint64_t total = ir_identity(op, RF_I32);
    MODEL_FOR_LANES (lane, lanes)
        total = ir_evaluate(op, RF_I32, RF_I32, (uint64_t[3]){total, calls[lane]->in[0]}, false);
    MODEL_FOR_LANES (lane, lanes)
        calls[lane]->out[0] = total;
}

static void redux(model_run *m, model_call *call)
{
    model_meet(m, call, call->in[1], resolve_redux);
}

/* ---- Arithmetic. An approximation gives the correctly rounded value, which is within its error bound. ---- */

enum { FTZ = 1 << 16 };

static void unary(model_run *m, model_call *call)
{
    (void)m;
    const rf_op op = (rf_op)(call->intrinsic->detail % FTZ);
    const rf_type type = op == RF_OP_f2i || op == RF_OP_f2u ? RF_I32 : RF_F32;
    call->out[0] = ir_evaluate(op, type, RF_F32, call->in, call->intrinsic->detail & FTZ);
}

#define UNARY(name, op)                                  \
    {"llvm.nvvm." name ".ftz", unary, RF_OP_##op | FTZ}, \
    {                                                    \
        "llvm.nvvm." name, unary, RF_OP_##op             \
    }

/* clang-format off */
#define SHAPES(name, run)                                    \
    {"llvm.nvvm." name ".1d.array", run, RF_KIND_1D_ARRAY}, \
    {"llvm.nvvm." name ".1d", run, RF_KIND_1D},             \
    {"llvm.nvvm." name ".2d.array", run, RF_KIND_2D_ARRAY}, \
    {"llvm.nvvm." name ".2d", run, RF_KIND_2D},             \
    {"llvm.nvvm." name ".3d", run, RF_KIND_3D}

const model_intrinsic cuda_model_intrinsics[] = {
    {"llvm.nvvm.read.ptx.sreg.tid.x", model_give_thread_index},
    {"llvm.nvvm.read.ptx.sreg.ctaid.x", model_give_group_id, 0},
    {"llvm.nvvm.read.ptx.sreg.ctaid.y", model_give_group_id, 1},
    {"llvm.nvvm.read.ptx.sreg.ctaid.z", model_give_group_id, 2},
    {"llvm.nvvm.barrier.cta.sync.aligned.all", model_group_barrier},
    {"llvm.nvvm.bar.warp.sync", model_wave_barrier},
    {"llvm.nvvm.vote.ballot.sync", model_ballot},
    {"llvm.nvvm.shfl.sync.idx.i32", shfl_idx},
    {"llvm.nvvm.redux.sync.add", redux, RF_OP_iadd},
    {"llvm.nvvm.redux.sync.min", redux, RF_OP_imin},
    {"llvm.nvvm.redux.sync.max", redux, RF_OP_imax},
    {"llvm.nvvm.redux.sync.umin", redux, RF_OP_umin},
    {"llvm.nvvm.redux.sync.umax", redux, RF_OP_umax},
    {"llvm.nvvm.redux.sync.and", redux, RF_OP_iand},
    {"llvm.nvvm.redux.sync.or", redux, RF_OP_ior},
    {"llvm.nvvm.redux.sync.xor", redux, RF_OP_ixor},
    UNARY("rsqrt.approx", frsq),
    UNARY("ex2.approx", fexp2),
    UNARY("lg2.approx", flog2),
    UNARY("sin.approx", fsin),
    UNARY("cos.approx", fcos),
    UNARY("saturate", fsat),
    UNARY("f2i.rz", f2i),
    UNARY("f2ui.rz", f2u),
    SHAPES("tex.unified", cuda_model_tex),
    {"llvm.nvvm.tex.unified.cube.array", cuda_model_tex, RF_KIND_CUBE_ARRAY},
    {"llvm.nvvm.tex.unified.cube", cuda_model_tex, RF_KIND_CUBE},
    {"llvm.nvvm.tld4.unified.r.2d", cuda_model_gather, 0},
    {"llvm.nvvm.tld4.unified.g.2d", cuda_model_gather, 1},
    {"llvm.nvvm.tld4.unified.b.2d", cuda_model_gather, 2},
    {"llvm.nvvm.tld4.unified.a.2d", cuda_model_gather, 3},
    SHAPES("suld", cuda_model_surface),
    SHAPES("sust.b", cuda_model_surface),
    {0},
};
/* clang-format on */

/* ---- The device ---- */

static void *compile(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                     const binding_facts *facts)
{
    const gpu_kernel *compiled = ptx_compile(module, cuda_common_of(kernel->device)->arch, facts, true);
    return model_load(job, owner, compiled, cuda_model_intrinsics);
}

static void open_model(rf_job *job, rf_device *device)
{
    static const gpu_driver driver = {model_allocate,
                                      model_release,
                                      model_write,
                                      model_read,
                                      compile,
                                      model_launch,
                                      NULL,
                                      cuda_bind_textures,
                                      .stops = true,
                                      .images = &cuda_model_textures.images,
                                      .compiler = &cuda_compiler};
    cuda_common *state = RF_NEW(job, cuda_common, 1);
    state->arch = ptx_find_arch(job, device->desc.arch);
    llvm_load(job);
    state->textures = &cuda_model_textures;
    state->tables = gpu_memory_create(job, gpu_open(job, device, &driver, state));
    const char *description = rf_sprintf(job, "a model of %s on the CPU, for tests", state->arch->name);
    device->info = device_info("cuda-model", description, PTX_WAVE_SIZES);
}

const device_ops cuda_model_device = {GPU_DEVICE_OPS("cuda-model", open_model)};
