/* Three limits of lavapipe that Vulkan has no name for, and that it does not check. */
#include "devices/vulkan/adapt/control.h"
#include "spec/stages.h"

#include <spirv/unified1/spirv.h>

/* ---- Nesting ---- */

/* It keeps the lane masks of 80 branches and of 80 loops, and runs what lies deeper in all lanes. Its own lowering adds
 * a few levels of each. */
enum { MOST_LEVELS = 72 };

typedef struct construct {
    SpvId merge, next; /* `next` is a loop's continue target */
    uint32_t outside;  /* the depth of the code before it */
    bool is_left;      /* by a jump that may skip what follows it */
} construct;

typedef RF_ARRAY(construct) construct_stack;

/* Mesa turns `if (c) jump; rest` into `if (!c) rest`, unless the jump leaves a loop. A target of 0 is a return. */
static void note_jump(const construct_stack *open, SpvId target)
{
    uint32_t inside = open->count;
    while (inside && open->at[inside - 1].merge != target && (!target || open->at[inside - 1].next != target))
        inside--;
    bool is_jump = inside || !target;
    bool leaves_loop = inside && open->at[inside - 1].next && open->at[inside - 1].merge == target;
    for (uint32_t i = inside; is_jump && !leaves_loop && i < open->count; i++)
        open->at[i].is_left = true;
}

/* The writer puts a construct's blocks between its header and its merge, arm after arm. */
static uint32_t deepest_nesting(rf_job *job, const rf_spirv_translation *spirv)
{
    enum { HEADER_WORDS = 5 };
    construct_stack open = {0};
    uint32_t depth = 0;
    uint32_t deepest = 0;
    SpvId target = 0; /* of the branch before this label */
    const uint32_t *end = spirv->words + spirv->word_count;
    for (const uint32_t *in = spirv->words + HEADER_WORDS; in < end; in += *in >> SpvWordCountShift) {
        SpvOp op = *in & SpvOpCodeMask;
        const construct *top = open.count ? &open.at[open.count - 1] : NULL;
        if (op == SpvOpSelectionMerge || op == SpvOpLoopMerge) {
            RF_PUSH(job, &open, (construct){in[1], op == SpvOpLoopMerge ? in[2] : 0, .outside = depth++});
        } else if (op == SpvOpBranch || op == SpvOpReturn) {
            target = op == SpvOpBranch ? in[1] : 0;
            note_jump(&open, target);
        } else if (op == SpvOpLabel && top && top->merge == in[1]) {
            depth = top->outside + top->is_left;
            open.count--;
        } else if (op == SpvOpLabel && in[1] != target) {
            depth = top ? top->outside + 1 : 0;
        }
        deepest = RF_MAX(deepest, depth);
    }
    return deepest;
}

void vk_check_nesting(rf_job *job, const vk_context *vk, const rf_spirv_translation *spirv)
{
    if (vk_is_lavapipe(vk))
        vk_limit(job, vk, deepest_nesting(job, spirv), MOST_LEVELS, "levels of nested branches, loops and early exits");
}

/* ---- The stack ---- */

static uint64_t own_bytes(const ir_module *module)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < module->variables.count; i++) {
        rf_space space = module->variables.at[i].space;
        if (space == RF_SPACE_LOCAL || space == RF_SPACE_PRIVATE || space == RF_SPACE_CONSTANT)
            bytes += module->variables.at[i].size;
    }
    return bytes;
}

/* How many frames of such a shader it makes room for. */
static uint32_t frame_count(const vk_program *program, rf_stage stage)
{
    enum { CALLABLE_FRAMES = 31 };
    if (stage == RF_STAGE_CALLABLE)
        return CALLABLE_FRAMES;
    return stage == RF_STAGE_CLOSEST_HIT || stage == RF_STAGE_MISS ? program->rays->max_recursion : 1;
}

static uint64_t default_stack_bytes(void)
{
    pthread_attr_t attributes;
    size_t bytes = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
}

/* The variables of all lanes of a wave are on the stack of one of its threads. They may have half of that. */
void vk_check_stack(rf_job *job, const vk_context *vk, const vk_program *program)
{
    if (!vk_is_lavapipe(vk))
        return;
    uint64_t largest[STAGE_COUNT] = {0};
    for (uint32_t i = 0; i < program->stages.count; i++) {
        const ir_module *module = program->stages.at[i].module;
        rf_stage stage = module->entries.at[0].info.stage;
        largest[stage] = RF_MAX(largest[stage], own_bytes(module));
    }
    uint64_t bytes = 0;
    for (rf_stage stage = 0; stage < RF_COUNT(largest); stage++) {
        if (program->rays)
            bytes += largest[stage] * frame_count(program, stage);
        else
            bytes = RF_MAX(bytes, largest[stage]);
    }
    uint64_t most = default_stack_bytes() / 2 / vk->properties.v11.subgroupSize;
    vk_limit(job, vk, bytes, most, "bytes of local and static variables in a thread");
}

/* ---- Iterations ----
 *
 * In older releases, all loops of a wave share one count of iterations. Once that is used up, each loop is left after a
 * single pass. So a thread that has run loops ends with a probe: one more, whose length the compiler cannot know. The
 * shaders of a ray tracing pipeline all run in one loop, and a thread may never reach its probe. There, those that do
 * are counted. */

enum { MOST_ITERATIONS = 65535 };

/* Mesa 22.3 has the count, and 26.2 has not. */
static bool may_cut_loops(const vk_context *vk)
{
    return vk_is_lavapipe(vk) && vk->properties.core.properties.driverVersion < VK_MAKE_API_VERSION(0, 26, 2, 0);
}

static bool iterates(const ir_inst *in)
{
    return in->op == RF_OP_loop || in->op == RF_OP_query_proceed;
}

bool vk_needs_probe(const vk_adapting *a)
{
    if (!may_cut_loops(a->variant->program->device->state))
        return false;
    /* The SPIR-V writer clears large variables in a loop. */
    return a->entry->stage == RF_STAGE_RAY_GENERATION || ir_module_has(a->stage->module, iterates) ||
           own_bytes(a->stage->module) > MOST_ITERATIONS / 2;
}

static void update_control(const vk_adapting *a, size_t offset, rf_atomic_op op, uint32_t operand)
{
    rf_val control = vk_extra_handle(a, VK_BINDING_CONTROL);
    rf_val at = rf_u32(a->b, (uint32_t)offset);
    rf_buf_atomic(a->b, control, RF_NONE, at, rf_u32(a->b, operand), RF_NONE, RF_WITH(.atomic = op));
}

void vk_build_probe(const vk_adapting *a)
{
    rf_builder *b = a->b;
    rf_val wanted = VK_PARAMETER(a, probe_steps);
    rf_val steps = rf_u32(b, 0);
    rf_label done = rf_block(b);
    rf_label again = rf_loop(b, &steps, 1);
    rf_val step = again;
    rf_if(b, rf_ule(b, wanted, step));
    rf_break(b, done, &step, 1);
    rf_end(b, NULL);
    rf_continue(b, again, (rf_val[]){rf_iadd(b, step, rf_u32(b, 1))}, 1);
    rf_end(b, NULL);
    rf_end(b, &steps);

    rf_if(b, rf_ine(b, steps, rf_u32(b, VK_PROBE_STEPS)));
    update_control(a, offsetof(vk_control, stop), RF_ATOMIC_UMAX, VK_STOPPED);
    rf_end(b, NULL);
    if (a->entry->stage == RF_STAGE_RAY_GENERATION)
        update_control(a, offsetof(vk_control, finished_rays), RF_ATOMIC_ADD, 1);
}

void vk_check_loops(rf_job *job, const vk_program *program, const vk_work *work, const vk_control *control)
{
    const vk_context *vk = program->device->state;
    const uint32_t *size = work->parameters.size;
    bool counts_rays = program->rays && may_cut_loops(vk) && !control->stop;
    if (control->stop == VK_STOPPED || (counts_rays && control->finished_rays != size[0] * size[1] * size[2]))
        rf_fail(job, RF_ERR_UNSUPPORTED,
                "vulkan: %s leaves all loops once a wave has run %d loop iterations, and this shader needs more; Mesa "
                "26.2 has no such limit",
                vk->name, MOST_ITERATIONS);
}

/* ---- Tessellation ---- */

/* Lavapipe numbers the points of all the patches of an instance with 16 bits. */
uint32_t vk_most_patches(const vk_context *vk, const raster_state *state)
{
    enum { MOST_POINTS = 65535, MOST_FACTOR = 64 };
    if (!vk_is_lavapipe(vk) || !state->patch_control_points)
        return 0;
    const float declared = state->stages[1].module->entries.at[0].info.max_tess_factor;
    const uint32_t factor =
        declared > 0 && declared < MOST_FACTOR ? (uint32_t)declared + 2 : MOST_FACTOR; /* rounded up */
    return MOST_POINTS / ((factor + 1) * (factor + 1));
}
