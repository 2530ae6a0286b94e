/* The hip-model device: AMD's intrinsics as its ISA manuals define them. A read of a lane outside EXEC, which the
 * hardware answers with zero or a stale value, is an error here. */
#include "devices/hip/model.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>

/* ---- Waves. The first operand is EXEC. ---- */

static void read_lane(model_run *m, uint64_t lanes, model_call *const *calls, uint64_t lane, uint64_t source,
                      unsigned operand)
{
    if (source < MODEL_MAX_WAVE && lanes >> source & 1)
        calls[lane]->out[0] = calls[source]->in[operand];
    else
        model_fail(m, "%s in lane %" PRIu64 " reads lane %" PRIu64 ", which is not active", calls[lane]->name, lane,
                   source);
}

static void resolve_bpermute(model_run *m, uint64_t lanes, model_call *const *calls)
{
    MODEL_FOR_LANES (lane, lanes)
        read_lane(m, lanes, calls, lane, calls[lane]->in[1] / 4, 2);
}

static void bpermute(model_run *m, model_call *call)
{
    model_meet(m, call, call->in[0], resolve_bpermute);
}

static void resolve_readlane(model_run *m, uint64_t lanes, model_call *const *calls)
{
    const uint64_t source = calls[__builtin_ctzll(lanes)]->in[2];
    MODEL_FOR_LANES (lane, lanes) {
        if (calls[lane]->in[2] != source)
            model_fail(m, "the lane that readlane reads is not uniform");
        read_lane(m, lanes, calls, lane, source, 1);
    }
}

static void readlane(model_run *m, model_call *call)
{
    model_meet(m, call, call->in[0], resolve_readlane);
}

/* ---- Arithmetic. An approximation gives the correctly rounded value, which is within its error bound. ---- */

static void unary(model_run *m, model_call *call)
{
    (void)m;
    call->out[0] = ir_evaluate((rf_op)call->intrinsic->detail, RF_F32, RF_F32, call->in, true);
}

static void rcp(model_run *m, model_call *call)
{
    (void)m;
    call->out[0] = ir_evaluate(RF_OP_fdiv, RF_F32, RF_F32, (uint64_t[3]){rf_float_bits(1), call->in[0]}, true);
}

/* The angle is in turns. */
static void sine(model_run *m, model_call *call)
{
    (void)m;
    const double angle = 2 * M_PI * remainder(rf_bits_float((uint32_t)call->in[0]), 1);
    call->out[0] = rf_float_bits((float)(call->intrinsic->detail == RF_OP_fsin ? sin(angle) : cos(angle)));
}

static void pkrtz(model_run *m, model_call *call)
{
    (void)m;
    for (int i = 0; i < 2; i++)
        call->out[i] = rf_double_to_half(rf_bits_float((uint32_t)call->in[i]), true);
}

/* clang-format off */
static const model_intrinsic intrinsics[] = {
    {"llvm.amdgcn.workitem.id.x", model_give_thread_index},
    {"llvm.amdgcn.workgroup.id.x", model_give_group_id, 0},
    {"llvm.amdgcn.workgroup.id.y", model_give_group_id, 1},
    {"llvm.amdgcn.workgroup.id.z", model_give_group_id, 2},
    {"llvm.amdgcn.s.barrier", model_group_barrier},
    {"llvm.amdgcn.model.wave.barrier", model_wave_barrier},
    {"llvm.amdgcn.model.ballot", model_ballot},
    {"llvm.amdgcn.model.ds.bpermute", bpermute},
    {"llvm.amdgcn.model.readlane", readlane},
    {"llvm.amdgcn.raw.buffer.load", hip_model_buffer, HIP_BUFFER_LOAD},
    {"llvm.amdgcn.s.buffer.load", hip_model_buffer, HIP_SCALAR_BUFFER_LOAD},
    {"llvm.amdgcn.raw.buffer.store", hip_model_buffer, HIP_BUFFER_STORE},
    {"llvm.amdgcn.rsq.f32", unary, RF_OP_frsq},
    {"llvm.amdgcn.exp2.f32", unary, RF_OP_fexp2},
    {"llvm.amdgcn.log.f32", unary, RF_OP_flog2},
    {"llvm.amdgcn.rcp.f32", rcp},
    {"llvm.amdgcn.sin.f32", sine, RF_OP_fsin},
    {"llvm.amdgcn.cos.f32", sine, RF_OP_fcos},
    {"llvm.amdgcn.cvt.pkrtz", pkrtz},
    {"llvm.amdgcn.cubesc", hip_model_cube, HIP_CUBE_S},
    {"llvm.amdgcn.cubetc", hip_model_cube, HIP_CUBE_T},
    {"llvm.amdgcn.cubema", hip_model_cube, HIP_CUBE_MAJOR},
    {"llvm.amdgcn.cubeid", hip_model_cube, HIP_CUBE_FACE},
    {"llvm.amdgcn.image", hip_model_image},
    {0},
};
/* clang-format on */

/* ---- The device ---- */

/* Aligned as hipMalloc's memory is. The bytes before it say where the host's allocation starts. */
static uint64_t allocate(rf_job *job, gpu_device *gpu, uint64_t size)
{
    const uint64_t start = model_allocate(job, gpu, size + HIP_IMAGE_ALIGNMENT);
    const uint64_t address = rf_align_up(start + sizeof start, HIP_IMAGE_ALIGNMENT);
    model_write(job, gpu, address - sizeof start, &start, sizeof start);
    return address;
}

static void release(gpu_device *gpu, uint64_t address)
{
    model_release(gpu, ((const uint64_t *)(uintptr_t)address)[-1]);
}

static void *compile(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                     const binding_facts *facts)
{
    const amdgcn_chip *chip = hip_common_of(kernel->device)->chip;
    const amdgcn_options options = {chip, kernel->wave_size, facts, .for_model = true};
    return model_load(job, owner, amdgcn_compile(module, &options), intrinsics);
}

static void open_model(rf_job *job, rf_device *device)
{
    static const gpu_driver driver = {
        allocate,
        release,
        model_write,
        model_read,
        compile,
        model_launch,
        .bind_textures = hip_bind_textures,
        .stops = true,
        .compiler = &hip_compiler,
    };
    const amdgcn_chip *chip = amdgcn_find_chip(job, device->desc.arch, RF_ERR_ARGUMENT);
    llvm_load(job);
    hip_common *hip = RF_NEW(job, hip_common, 1);
    *hip = (hip_common){chip, gpu_memory_create(job, gpu_open(job, device, &driver, hip))};
    const char *description = rf_sprintf(job, "a model of %s on the CPU, for tests", chip->name);
    device->info = device_info("hip-model", description, amdgcn_wave_sizes(chip));
}

const device_ops hip_model_device = {HIP_DEVICE_OPS("hip-model", open_model)};
