/* What a run refuses in a register, an array or a heap slot, and what it lets pass, on every device. */
#include "support/compute.h"
#include "support/objects.h"

#include "base/array.h"

#include <string.h>

enum { THREADS = 5 };

static rf_error error;

typedef struct rig {
    rf_job *job;
    const test_target *target;
    rf_pipeline *pipeline;
    rf_bindings *bindings;
    rf_resource *out; /* u0 */
} rig;

static const rf_shader *parse(rf_job *job, const char *text)
{
    return test_own_shader(job, test_parse_shader(rf_sprintf(job, "refract-ir 1\n%s\n", text)));
}

/* Each thread finds %i in its word of u0, and replaces it by the %x that the body makes. */
static const rf_shader *kernel(rf_job *job, const char *declarations, const char *body)
{
    return parse(job, rf_sprintf(job,
                                 "binding @Out class=uav kind=structured_buffer stride=4\n%s\n"
                                 "entry @main stage=compute group_size=%d\nfunction @main() {\n"
                                 "%%id = sysval thread_id\n%%out = handle @Out, 0\n%%i:i32 = buf_load %%out, %%id, 0\n"
                                 "%s\nbuf_store %%out, %%id, 0, %%x\n}",
                                 declarations, THREADS, body));
}

static rig new_rig(rf_job *job, const test_target *t, const rf_shader *shader)
{
    rig r = {job, t, shader ? test_new_pipeline(job, t->device, shader) : NULL, test_new_bindings(job, t->device)};
    r.out = test_new_buffer(job, t->device, NULL, THREADS * sizeof(uint32_t));
    test_bind(r.bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, r.out));
    return r;
}

static bool is_vulkan(const test_target *t)
{
    return !strcmp(rf_device_describe(t->device)->name, "vulkan");
}

static rf_resource *buffer_of(const rig *r, uint32_t first)
{
    return test_new_buffer(r->job, r->target->device, (uint32_t[16]){first}, 64);
}

static rf_resource *texture_of(const rig *r, rf_kind kind, rf_format format, uint32_t samples)
{
    return test_new_resource(r->job, r->target->device,
                             RF_DESC(rf_resource_desc, .kind = kind, .format = format, .width = 1, .samples = samples));
}

static rf_status run(const rig *r, const uint32_t indices[THREADS])
{
    CHECK_OK(rf_resource_write(r->out, 0, indices, THREADS * sizeof *indices, &error), error);
    return rf_dispatch(r->pipeline, RF_DESC(rf_dispatch_desc, r->bindings, {1, 1, 1}), &error);
}

#define WORDS(...) ((uint32_t[THREADS]){__VA_ARGS__})
#define REFUSED(call, text) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, text)
#define GIVES(r, indices, want)                                                     \
    do {                                                                            \
        CHECK_OK(run(r, indices), error);                                           \
        CHECK_WORDS((r)->target, test_contents((r)->job, (r)->out), want, THREADS); \
    } while (0)

/* ---- The rule, at a single register ---- */

#define LOAD "%x:i32 = buf_load %in, 0, 0"
#define FETCH(type) "%x:" type " = tex_load texture=%in x=0"
#define FETCH_2D "%x:f32 = tex_load texture=%in x=0 y=0 level=0"
#define STRUCTURED "class=srv kind=structured_buffer stride=12"
#define FLOATS "class=srv kind=typed_buffer type=f32 channels=1"
#define COUNTED "class=uav kind=structured_buffer stride=4 has_counter"

static const struct misfit {
    const char *binding, *use;
    rf_view view;
    rf_kind texture; /* or else the resource is a buffer */
    const char *message;
} misfits[] = {
    {STRUCTURED,
     LOAD,
     {.format = RF_FORMAT_R32_UINT},
     .message = "is a typed_buffer, but the shader takes it for a str"},
    {STRUCTURED, LOAD, {.kind = RF_KIND_RAW_BUFFER}, .message = "is a raw_buffer"},
    {STRUCTURED, LOAD, {.format = RF_FORMAT_R32_UINT}, RF_KIND_2D, "is a texture_2d"},
    {STRUCTURED, LOAD, {.stride = 16}, .message = "has a stride of 16 bytes, but the shader's structure has 12"},
    {STRUCTURED, LOAD, {.scalar = RF_F64}, .message = "holds float64, but the shader takes it for int32"},
    {FLOATS, FETCH("f32"), {0}, .message = "but the shader takes it for a typed_buffer"},
    {FLOATS, FETCH("f32"), {.format = RF_FORMAT_R32_SINT}, .message = "R32_SINT, but the shader takes it for floats"},
    {"class=srv kind=typed_buffer type=i32 channels=1",
     FETCH("i32"),
     {.format = RF_FORMAT_R8G8B8A8_UNORM},
     .message = "R8G8B8A8_UNORM, but the shader takes it for integers"},
    {"class=srv kind=texture_2d type=f32 channels=1",
     FETCH_2D,
     {.format = RF_FORMAT_R32_FLOAT},
     RF_KIND_2D_ARRAY,
     "is a texture_2d_array, but the shader takes it for a texture_2d"},
    {"class=srv kind=texture_2d type=f32 channels=1",
     FETCH_2D,
     {.format = RF_FORMAT_R32_UINT},
     RF_KIND_2D,
     "R32_UINT, but the shader takes it for floats"},
    {"class=srv kind=texture_2d_ms type=f32 channels=1 samples=2",
     FETCH_2D,
     {.format = RF_FORMAT_R32_FLOAT},
     RF_KIND_2D_MS,
     "has a sample count of 4, but the shader declares 2"},
    {COUNTED, "%x = buf_counter %in, 1", {0}, .message = "has no counter"},
    {"class=uav kind=typed_buffer type=i32 channels=1",
     "%x = tex_atomic texture=%in x=0 value0=1 atomic=add",
     {.format = RF_FORMAT_R16_UINT},
     .message = "R16_UINT, which a 32-bit atomic cannot use"},
};

JOB_TEST(a_register_refuses_each_misfit_before_the_run)
{
    for (const struct misfit *m = misfits; m < misfits + RF_COUNT(misfits); m++) {
        const rf_shader *shader = kernel(job, rf_sprintf(job, "binding @In %s reg=3 space=1", m->binding),
                                         rf_sprintf(job, "%%in = handle @In, 0\n%s", m->use));
        const rf_class reg_class = rf_shader_reflect(shader)->bindings[1]->reg_class;
        for (const test_target *t = test_devices(); t->device; t++) {
            rig r = new_rig(job, t, shader);
            rf_view view = m->view;
            view.struct_size = sizeof view;
            view.resource = m->texture ? texture_of(&r, m->texture, view.format, m->texture == RF_KIND_2D_MS ? 4 : 1)
                                       : buffer_of(&r, 7);
            test_bind(r.bindings, reg_class, 1, 3, &view);
            REFUSED(run(&r, WORDS(1, 2, 3, 4, 5)), m->message);
            assert_non_null(
                strstr(error.message, reg_class == RF_CLASS_UAV ? "'In' (u3, space 1)" : "'In' (t3, space 1)"));
            CHECK_WORDS(t, test_contents(job, r.out), WORDS(1, 2, 3, 4, 5), THREADS);
        }
    }
}

JOB_TEST(null_a_plain_buffer_and_the_other_sign_suit)
{
    const rf_shader *shader = kernel(job,
                                     "binding @A " STRUCTURED "\n"
                                     "binding @B class=srv kind=typed_buffer type=i32 channels=1 reg=1",
                                     "%a = handle @A, 0\n%b = handle @B, 0\n%p:i32 = buf_load %a, 0, 0\n"
                                     "%q:i32 = tex_load texture=%b x=0\n%x = iadd %p, %q");
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, shader);
        test_bind(r.bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, buffer_of(&r, 7)));
        test_bind(r.bindings, RF_CLASS_SRV, 0, 1, RF_DESC(rf_view, buffer_of(&r, 20), .format = RF_FORMAT_R32_SINT));
        GIVES(&r, WORDS(0), WORDS(27, 27, 27, 27, 27));
        test_bind(r.bindings, RF_CLASS_SRV, 0, 0, NULL);
        test_bind(r.bindings, RF_CLASS_SRV, 0, 1, RF_DESC(rf_view, .kind = RF_KIND_2D));
        GIVES(&r, WORDS(1, 1, 1, 1, 1), WORDS(0));
    }
}

JOB_TEST(a_sampler_compares_if_and_only_if_the_op_does)
{
    const char *declarations = "binding @T class=srv kind=texture_2d type=f32 channels=1\n"
                               "binding @S class=sampler kind=sampler";
    const char *sample = "%t = handle @T, 0\n%s = handle @S, 0\n%x:f32 = tex_sample texture=%t sampler=%s x=0.5 y=0.5 "
                         "level=0.0";
    for (int compares = 0; compares < 2; compares++) {
        const char *body = rf_sprintf(job, "%s%s", sample, compares ? " reference=0.5" : "");
        rig r = new_rig(job, test_reference(32), kernel(job, declarations, body));
        test_bind(r.bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, texture_of(&r, RF_KIND_2D, RF_FORMAT_R32_FLOAT, 1)));
        const rf_sampler *other = RF_DESC(rf_sampler, .compare = compares ? RF_COMPARE_NONE : RF_COMPARE_LESS);
        CHECK_OK(rf_bind_sampler(r.bindings, 0, 0, other, &error), error);
        REFUSED(run(&r, WORDS(0)), compares ? "is not a comparison sampler" : "nothing is compared");
    }
}

/* ---- Arrays and heaps ---- */

#define ARRAY(count) "binding @In class=srv kind=structured_buffer stride=4 reg=10 count=" count
#define HEAP "binding @In class=srv kind=structured_buffer stride=4 in_heap"
#define LOAD_AT_I "%in = handle @In, %i access=nonuniform\n" LOAD

JOB_TEST(an_array_needs_only_the_elements_that_threads_use)
{
    const char *declarations[] = {ARRAY("40"), ARRAY("unbounded")};
    for (size_t d = 0; d < RF_COUNT(declarations); d++) {
        const rf_shader *shader = kernel(job, declarations[d], LOAD_AT_I);
        for (const test_target *t = test_devices(); t->device; t++) {
            rig r = new_rig(job, t, shader);
            const uint32_t bound[] = {0, 3, 4, 33};
            for (size_t i = 0; i < RF_COUNT(bound); i++)
                test_bind(r.bindings, RF_CLASS_SRV, 0, 10 + bound[i], RF_DESC(rf_view, buffer_of(&r, 100 + bound[i])));
            test_bind(r.bindings, RF_CLASS_SRV, 0, 16, NULL);
            test_bind(r.bindings, RF_CLASS_SRV, 0, 15, RF_DESC(rf_view, buffer_of(&r, 1), .stride = 8));
            REFUSED(run(&r, WORDS(0, 3, 2, 4, 1)), "'In[1]' (t11, space 0): it has nothing bound to it");
            REFUSED(run(&r, WORDS(0, 0, 0, 0, 5)), "'In[5]' (t15, space 0): the view of");
            REFUSED(run(&r, WORDS(32)), "'In[32]'");
            REFUSED(run(&r, WORDS(34)), "'In[34]'");
            GIVES(&r, WORDS(33, 4, 6, 0, 3), WORDS(133, 104, 0, 100, 103));
        }
    }
}

JOB_TEST(an_index_past_the_declared_count_finds_null)
{
    const rf_shader *shader = kernel(job, ARRAY("2"), LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, shader);
        test_bind(r.bindings, RF_CLASS_SRV, 0, 10, RF_DESC(rf_view, buffer_of(&r, 7)));
        GIVES(&r, WORDS(0, 2, UINT32_MAX), WORDS(7, 0, 0, 7, 7));
    }
}

JOB_TEST(a_constant_element_is_needed_only_if_a_thread_reaches_it)
{
    const rf_shader *shader = kernel(job, ARRAY("2"),
                                     "block ^b\n%wanted = ine %i, 0\nif %wanted\n%in = handle @In, 1\n" LOAD
                                     "\nbreak ^b, %x\nend\nbreak ^b, 9\n%x = end");
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, shader);
        GIVES(&r, WORDS(0), WORDS(9, 9, 9, 9, 9));
        REFUSED(run(&r, WORDS(0, 0, 0, 1)), "'In[1]' (t11, space 0): it has nothing bound to it");
    }
}

JOB_TEST(an_element_that_every_thread_uses_is_refused_before_the_run)
{
    rig r = new_rig(job, test_reference(32), kernel(job, HEAP, "%in = handle @In, 1\n" LOAD));
    REFUSED(run(&r, WORDS(1, 2)), "ResourceDescriptorHeap[1]");
    CHECK_WORDS(r.target, test_contents(job, r.out), WORDS(1, 2), THREADS);
}

JOB_TEST(a_heap_may_hold_other_kinds_in_the_slots_that_a_view_avoids)
{
    const rf_shader *shader = kernel(job, HEAP, LOAD_AT_I);
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, shader);
        REFUSED(run(&r, WORDS(0)), "ResourceDescriptorHeap[0]");
        rf_resource *texture = texture_of(&r, RF_KIND_2D, RF_FORMAT_R32_UINT, 1), *buffer = buffer_of(&r, 7);
        test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 0, RF_DESC(rf_view, buffer));
        test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 1, RF_DESC(rf_view, texture));
        test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 2, RF_DESC(rf_view, buffer_of(&r, 8), RF_KIND_STRUCTURED_BUFFER));
        test_bind(r.bindings, RF_CLASS_UAV, RF_HEAP, 3, RF_DESC(rf_view, buffer, RF_KIND_STRUCTURED_BUFFER));
        test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 4, NULL);
        REFUSED(run(&r, WORDS(0, 1)), "is a texture_2d, but the shader takes it for a structured_buffer");
        REFUSED(run(&r, WORDS(0, 3)), "a UAV (RW), but the shader takes it for an SRV");
        REFUSED(run(&r, WORDS(0, 1000)), "ResourceDescriptorHeap[1000]): it has nothing bound to it");
        REFUSED(run(&r, WORDS(0, UINT32_MAX)), "ResourceDescriptorHeap[4294967295]");
        GIVES(&r, WORDS(2, 4), WORDS(8, 0, 7, 7, 7));
    }
}

/* As DXIL passes a handle to a function before it has said what the slot holds. */
JOB_TEST(the_bits_of_a_slot_may_be_viewed_as_another_kind)
{
    const rf_shader *shader =
        kernel(job, HEAP "\nbinding @Typed class=srv kind=typed_buffer type=i32 channels=1 in_heap",
               "%slot = handle @In, 2\n%bits = handle_to_bits %slot\n"
               "%in = handle_from_bits @Typed, %bits\n" FETCH("i32"));
    for (const test_target *t = test_devices(); t->device; t++) {
        if (is_vulkan(t)) {
            rf_pipeline *pipeline;
            CHECK_FAILS(rf_pipeline_create(t->device, RF_DESC(rf_pipeline_desc, shader), &pipeline, &error), error,
                        RF_ERR_UNSUPPORTED, "handle_to_bits");
            continue;
        }
        rig r = new_rig(job, t, shader);
        REFUSED(run(&r, WORDS(0)), "ResourceDescriptorHeap[2]");
        test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 2,
                  RF_DESC(rf_view, buffer_of(&r, 7), .format = RF_FORMAT_R32_UINT));
        GIVES(&r, WORDS(0), WORDS(7, 7, 7, 7, 7));
    }
}

JOB_TEST(the_bits_of_a_scene_are_those_of_a_scene)
{
    const rf_shader *shader = kernel(job, "binding @In class=srv kind=acceleration_structure in_heap",
                                     "%in = handle @In, 0\n%x = handle_to_bits %in");
    rig r = new_rig(job, test_reference(32), shader);
    test_bind(r.bindings, RF_CLASS_SRV, RF_HEAP, 0, RF_DESC(rf_view, buffer_of(&r, 7)));
    REFUSED(run(&r, WORDS(0)), "acceleration_structure");
}

/* ---- Draws and rays. Thread n reads heap slot n. ---- */

static void bind_slot(const rig *r, uint32_t slot)
{
    test_bind(r->bindings, RF_CLASS_SRV, RF_HEAP, slot, RF_DESC(rf_view, buffer_of(r, 100 + slot)));
}

JOB_TEST(a_ray_dispatch_is_held_to_the_rule)
{
    const rf_shader *library =
        parse(job, "binding @Out class=uav kind=structured_buffer stride=4\n" HEAP "\n"
                   "entry @rays stage=ray_generation\nfunction @rays() {\n%i:i32 = sysval ray_index\n" LOAD_AT_I
                   "\n%out = handle @Out, 0\nbuf_store %out, %i, 0, %x\n}");
    for (const test_target *t = test_devices(); t->device; t++) {
        rig r = new_rig(job, t, NULL);
        CHECK_OK(rf_ray_pipeline_create(t->device, RF_DESC(rf_ray_pipeline_desc, 1, &library), &r.pipeline, &error),
                 error);
        test_own_pipeline(job, r.pipeline);
        const rf_ray_dispatch_desc *desc = RF_DESC(rf_ray_dispatch_desc, r.bindings, {2, 1, 1}, {"rays"});
        bind_slot(&r, 0);
        REFUSED(rf_dispatch_rays(r.pipeline, desc, &error), "ResourceDescriptorHeap[1]");
        bind_slot(&r, 1);
        CHECK_OK(rf_dispatch_rays(r.pipeline, desc, &error), error);
        CHECK_WORDS(t, test_contents(job, r.out), WORDS(100, 101), THREADS);
    }
}

static const char pixel_shader[] =
    HEAP "\nentry @pixel stage=pixel\ninput \"SV_Position\" system_value=3 interpolation=4 type=f32 columns=4\n"
         "output \"SV_Target\" system_value=16 type=i32\nfunction @pixel() {\n%f:f32 = load_input 0, _ index=0\n"
         "%i:i32 = f2u %f\n" LOAD_AT_I "\nstore_output 0, _, %x index=0 signature=output\n}";

/* One triangle that covers the target, if slots 3 to 5 hold 103 to 105. */
static const char vertex_shader[] =
    HEAP "\nentry @vertex stage=vertex\ninput \"SV_VertexID\" system_value=1 type=i32\n"
         "output \"SV_Position\" system_value=3 interpolation=4 type=f32 columns=4\nfunction @vertex() {\n"
         "%id:i32 = load_input 0, _ index=0\n%i = iadd %id, 3\n" LOAD_AT_I "\n%right = ieq %x, 104\n%up = ieq %x, 105\n"
         "%u = select %right, 3.0, -1.0\n%v = select %up, 3.0, -1.0\nstore_output 0, _, %u index=0 signature=output\n"
         "store_output 0, _, %v index=0 component=1 signature=output\n"
         "store_output 0, _, 0.5 index=0 component=2 signature=output\n"
         "store_output 0, _, 1.0 index=0 component=3 signature=output\n}";

/* The helper lanes beside the third column would read slot 3, but are no pixels of the draw. */
JOB_TEST(each_stage_of_a_draw_is_held_to_the_rule)
{
    const rf_graphics_stage stages[] = {{parse(job, pixel_shader)}, {parse(job, vertex_shader)}};
    for (const test_target *t = test_devices(); t->device; t++) {
        const bool rasterises = is_vulkan(t);
        rig r = new_rig(job, t, NULL);
        const rf_graphics_desc *state = RF_DESC(rf_graphics_desc, .stage_count = rasterises ? 2 : 1, .stages = stages,
                                                .target_formats = {RF_FORMAT_R32_UINT});
        CHECK_OK(rf_graphics_pipeline_create(t->device, state, &r.pipeline, &error), error);
        test_own_pipeline(job, r.pipeline);
        rf_resource *target = test_new_resource(
            job, t->device, RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_UINT, .width = 3));
        const rf_draw_desc *draw = RF_DESC(rf_draw_desc, r.bindings, {target}, .vertex_count = 3);
        for (uint32_t slot = 3; rasterises && slot < 6; slot++) {
            REFUSED(rf_draw(r.pipeline, draw, &error), rf_sprintf(job, "ResourceDescriptorHeap[%u]", slot));
            bind_slot(&r, slot);
        }
        for (uint32_t slot = 0; slot < 3; slot++) {
            REFUSED(rf_draw(r.pipeline, draw, &error), rf_sprintf(job, "ResourceDescriptorHeap[%u]", slot));
            bind_slot(&r, slot);
        }
        CHECK_OK(rf_draw(r.pipeline, draw, &error), error);
        CHECK_WORDS(t, test_contents(job, target), WORDS(100, 101, 102), 3);
    }
}
