/* From LLVM modules to machine code: the settings and passes, and a second thread for a second module. LLVM's time is
 * nearly all in its code generator, which can only share out whole functions. */
#include "base/system/pool.h"
#include "targets/cpu/emit/emit.h"

enum { THOROUGH_BLOCKS = 2000 }; /* LLVM's good register allocator takes quadratic time in the blocks of a function */

/* A unit while it is compiled. A job is for one thread, so it has its own. */
typedef struct part {
    rf_job job;
    llvm_unit *u;
    const char *cpu, *features;
    bool assembly;
    rf_text code;
    rf_status status;
    rf_error error;
} part;

static bool is_narrow(const ir_inst *in)
{
    return ir_bits(in->type) == 8 || ir_bits(in->type) == 16 || in->op == RF_OP_unpack_srgb;
}

/* With AVX512BW, LLVM joins the masks of two registers into one and parts them again at each use, which takes several
 * cycles. So code that has no use for bytes or halves goes without. */
static const char *features_for(const cpu_plan *plan)
{
    const cpu_arch *arch = plan->arch;
    if (arch->mask_registers && plan->width > arch->lanes && !ir_module_has(plan->module, is_narrow))
        return rf_sprintf(plan->module->job, "%s,-avx512bw", arch->llvm_features);
    return arch->llvm_features;
}

llvm_unit *cpu_create_unit(const cpu_plan *plan)
{
    return llvm_unit_create(plan->module->job, NULL, plan->arch->llvm_cpu, features_for(plan));
}

static uint32_t most_blocks(const llvm_unit *u)
{
    uint32_t most = 0;
    for (LLVMValueRef function = llvm.GetFirstFunction(u->module); function; function = llvm.GetNextFunction(function))
        most = RF_MAX(most, llvm.CountBasicBlocks(function));
    return most;
}

static void generate(rf_job *job, void *arg)
{
    part *p = arg;
    llvm_unit *u = p->u;
    u->job = job;
    /* DXC has optimised, and the emitter has chosen the vector forms: what is left is to tidy up and hoist. */
    llvm_optimize(u, "function(mem2reg,instsimplify,adce,simplifycfg,early-cse,loop-mssa(licm))");
    if (most_blocks(u) > THOROUGH_BLOCKS)
        llvm_hurry(u, p->cpu, p->features);
    p->code = llvm_emit(u, p->assembly);
}

static void *try_to_generate(void *arg)
{
    part *p = arg;
    p->status = rf_try(&p->job, &p->error, generate, p);
    return NULL;
}

static void release_part(void *object)
{
    rf_job_free(&((part *)object)->job);
}

static part *create_part(const cpu_plan *plan, llvm_unit *u, bool assembly)
{
    rf_job *job = plan->module->job;
    part *p = RF_NEW(job, part, 1);
    *p = (part){.job.file = job->file,
                .u = u,
                .cpu = plan->arch->llvm_cpu,
                .features = features_for(plan),
                .assembly = assembly};
    rf_defer(job, release_part, p);
    return p;
}

rf_text cpu_generate(const cpu_plan *plan, llvm_unit *first, llvm_unit *second, bool assembly)
{
    static const char padding[CPU_OBJECT_ALIGNMENT];
    rf_job *job = plan->module->job;
    part *parts[CPU_MOST_OBJECTS] = {create_part(plan, first, assembly)};
    if (second) {
        parts[1] = create_part(plan, second, assembly);
        pool_run_both(try_to_generate, parts[0], parts[1]);
    } else {
        try_to_generate(parts[0]);
    }
    rf_text code = {0};
    for (uint32_t i = 0; i < CPU_MOST_OBJECTS && parts[i]; i++) {
        rf_check(job, parts[i]->status, &parts[i]->error);
        rf_append(job, &code, padding, -code.count % CPU_OBJECT_ALIGNMENT);
        rf_append(job, &code, parts[i]->code.at, parts[i]->code.count);
    }
    return code;
}
