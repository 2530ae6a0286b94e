/* What is particular to CUDA, on cuda-model and on a GPU where there is one: masks, texture objects, device memory. */
#include "support/cuda.h"
#include "support/objects.h"
#include "support/table.h"

#include "base/number.h"
#include "devices/cuda/cuda.h"
#include "targets/ptx/textures.h"
#include "texel/format.h"

#include <refract/dispatch.h>

#include <math.h>
#include <string.h>

static rf_status try_dispatch(rf_job *job, rf_device *device, const rf_shader *shader, uint32_t *words, size_t size,
                              rf_error *error)
{
    rf_resource *buffer = test_new_buffer(job, device, words, size);
    rf_bindings *bindings = test_new_bindings(job, device);
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = buffer));
    rf_status status = rf_dispatch(test_new_pipeline(job, device, shader),
                                   RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {1, 1, 1}), error);
    memcpy(words, test_contents(job, buffer), size);
    return status;
}

/* ---- Masks ---- */

enum { THREADS = 40 };

/* Every third thread ends early. The rest pass a barrier, and the odd ones among them then vote. */
static rf_shader *divergent_kernel(rf_job *job)
{
    rf_builder *b = test_begin_kernel(THREADS, 1, 1);
    rf_val out = test_buffer_handle(b, 0), id = test_thread_id(b), one = rf_u32(b, 1);
    rf_if(b, rf_ieq(b, rf_urem(b, id, rf_u32(b, 3)), one));
    rf_return(b, NULL, 0);
    rf_end(b, NULL);
    rf_barrier(b, RF_WITH(.exec_scope = RF_SCOPE_GROUP));
    rf_if(b, rf_ieq(b, rf_iand(b, id, one), one));
    test_store(b, out, id, rf_wave_read_first(b, rf_wave_ballot(b, rf_ine(b, id, rf_u32(b, 5)), NULL), NULL));
    rf_end(b, NULL);
    rf_barrier(b, RF_WITH(.exec_scope = RF_SCOPE_GROUP));
    return test_own_shader(job, test_end_kernel(b));
}

JOB_TEST(threads_that_have_ended_are_in_no_mask)
{
    uint32_t want[THREADS] = {0};
    for (uint32_t id = 0; id < THREADS; id++)
        if (id % 6 == 3 || id % 6 == 5)
            want[id] = id < 32 ? 0x28a28a08 : 0x8a;
    const rf_shader *shader = divergent_kernel(job);
    FOR_CUDA (t) {
        uint32_t got[THREADS] = {0};
        assert_true(test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1));
        CHECK_WORDS(t, got, want, THREADS);
    }
}

/* A model in which one operand of one intrinsic is wrong, as a fault in the emitter would make it. */
static struct {
    const char *intrinsic;
    unsigned operand;
    uint64_t value;
} fault;

static void run_with_fault(model_run *m, model_call *call)
{
    call->intrinsic = &cuda_model_intrinsics[call->intrinsic->detail];
    if (strstr(call->name, fault.intrinsic))
        call->in[fault.operand] = fault.value;
    call->intrinsic->run(m, call);
}

static void *compile_with_fault(rf_job *job, rf_job *owner, const device_kernel *kernel, ir_module *module,
                                const binding_facts *facts)
{
    RF_ARRAY(model_intrinsic) rows = {0};
    for (uint32_t i = 0; !i || rows.at[i - 1].name; i++)
        RF_PUSH(owner, &rows, (model_intrinsic){cuda_model_intrinsics[i].name, run_with_fault, i});
    return model_load(job, owner, ptx_compile(module, cuda_common_of(kernel->device)->arch, facts, true), rows.at);
}

JOB_TEST(the_model_rejects_wrong_masks)
{
    static gpu_driver faulty;
    rf_device *device = test_open_device(job, "cuda-model");
    gpu_device *gpu = device->state;
    faulty = *gpu->driver;
    faulty.compile = compile_with_fault;
    gpu->driver = &faulty;
    const rf_shader *shader = divergent_kernel(job);
    uint32_t words[THREADS] = {0};
    rf_error error;
    fault = (__typeof__(fault)){"vote", 0, 1};
    CHECK_FAILS(try_dispatch(job, device, shader, words, sizeof words, &error), error, RF_ERR_DEVICE, "own lane");
    fault = (__typeof__(fault)){"shfl", 0, UINT32_MAX};
    CHECK_FAILS(try_dispatch(job, device, shader, words, sizeof words, &error), error, RF_ERR_DEVICE,
                "not all of them");
    fault = (__typeof__(fault)){"shfl", 2, 0};
    CHECK_FAILS(try_dispatch(job, device, shader, words, sizeof words, &error), error, RF_ERR_DEVICE, "reads lane 0");
}

/* ---- Calls ---- */

/* Word 0 becomes the sum of 1 to itself, each term by way of a local array. */
static rf_shader *recursive_kernel(rf_job *job)
{
    static const rf_type word = RF_I32;
    rf_builder *b;
    rf_error error;
    CHECK_OK(rf_builder_create("sum", &b, &error), error);
    uint32_t sum = rf_add_function(b, RF_DESC(rf_function_desc, .name = "sum", .param_count = 1, .params = &word,
                                              .result_count = 1, .results = &word));
    ir_builder_module(b)->functions.at[sum].keep_call = true;
    uint32_t array =
        rf_add_variable(b, RF_DESC(rf_variable_desc, .name = "array", .space = RF_SPACE_LOCAL, .size = 512));
    rf_begin_function(b, sum);
    rf_val n = rf_param(b, NULL), local = rf_variable(b, RF_WITH(.index = array)), at = rf_imul(b, n, rf_u32(b, 4));
    rf_if(b, rf_ieq(b, n, rf_u32(b, 0)));
    rf_return(b, &n, 1);
    rf_end(b, NULL);
    rf_store(b, local, at, &n, 1, RF_WITH(.access = RF_ACCESS_VOLATILE));
    rf_val rest = rf_call(b, (rf_val[]){rf_isub(b, n, rf_u32(b, 1))}, 1, RF_WITH(.index = sum));
    rf_val own = rf_load(b, local, at, RF_WITH(.type = RF_I32, .access = RF_ACCESS_VOLATILE));
    rf_return(b, (rf_val[]){rf_iadd(b, rest, own)}, 1);
    rf_end_function(b);
    uint32_t entry = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
    rf_add_entry(b, entry, RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {1, 1, 1}));
    rf_begin_function(b, entry);
    rf_val buffer = test_buffer_handle(b, 0), zero = rf_u32(b, 0), limit = test_load(b, buffer, zero, RF_I32);
    test_store(b, buffer, zero, rf_call(b, &limit, 1, RF_WITH(.index = sum)));
    return test_own_shader(job, test_end_kernel(b));
}

JOB_TEST(recursion_has_a_stack_and_a_limit)
{
    const rf_shader *shader = recursive_kernel(job);
    FOR_CUDA (t) {
        rf_error error;
        uint32_t word = 63;
        CHECK_OK(try_dispatch(job, t->device, shader, &word, sizeof word, &error), error);
        assert_int_equal(word, 63 * 64 / 2);
        word = 64;
        CHECK_FAILS(try_dispatch(job, t->device, shader, &word, sizeof word, &error), error, RF_ERR_SHADER, "64 deep");
    }
}

/* ---- Device memory ---- */

JOB_TEST(device_memory_passes_without_a_copy)
{
    rf_builder *b = test_begin_kernel(2, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), id = test_thread_id(b), x = test_load(b, buffer, id, RF_I32);
    test_store(b, buffer, id, rf_iadd(b, x, x));
    const rf_shader *shader = test_own_shader(job, test_end_kernel(b));
    FOR_CUDA (t) {
        rf_resource *whole = test_new_buffer(job, t->device, (uint32_t[]){1, 2, 3, 4}, 16);
        void *second_word = (void *)(uintptr_t)(rf_resource_address(whole) + 4);
        rf_resource *part =
            test_new_resource(job, t->device, RF_DESC(rf_resource_desc, .size = 8, .memory = second_word));
        rf_bindings *bindings = test_new_bindings(job, t->device);
        test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = part));
        test_run_pipeline(test_new_pipeline(job, t->device, shader), bindings, 1);
        CHECK_WORDS(t, test_contents(job, whole), ((uint32_t[]){1, 4, 6, 4}), 4);
    }
}

JOB_TEST(the_model_notices_a_misaligned_address)
{
    rf_device *device = test_open_device(job, "cuda-model");
    rf_builder *b = test_begin_kernel(1, 1, 1);
    rf_val buffer = test_buffer_handle(b, 0), zero = rf_u32(b, 0);
    rf_buf_atomic(b, buffer, RF_NONE, zero, rf_imm(b, RF_I64, 1), RF_NONE, RF_WITH(.atomic = RF_ATOMIC_ADD));
    rf_pipeline *pipeline = test_new_pipeline(job, device, test_own_shader(job, test_end_kernel(b)));
    rf_resource *words = test_new_buffer(job, device, NULL, 16);
    rf_bindings *bindings = test_new_bindings(job, device);
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = words, .offset = 4));
    rf_error error;
    CHECK_FAILS(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, .bindings = bindings, .groups = {1, 1, 1}), &error),
                error, RF_ERR_DEVICE, "misaligned");
}

/* ---- Texture objects ---- */

enum { ROWS = 64 };

static float uniform(uint64_t *seed, float low, float high)
{
    return low + (high - low) * (float)(test_random(seed) >> 40) * 0x1p-24f;
}

static rf_val random_column(table *t, uint64_t *seed, float low, float high)
{
    float values[ROWS];
    for (uint32_t i = 0; i < ROWS; i++)
        values[i] = uniform(seed, low, high);
    return table_floats(t, values, ROWS, 1);
}

static void bind_random_texture(table *t, uint64_t *seed, rf_kind kind, const rf_format_info *format, uint32_t mips)
{
    const unsigned dimensions = rf_kind_describe(kind)->dimensions, faces = rf_kind_describe(kind)->is_cube ? 6 : 1;
    rf_resource_desc desc = {sizeof desc, .kind = kind, .format = format->format, .width = 12, .mips = 4};
    desc.height = dimensions < 2 ? 1 : faces > 1 ? desc.width : 10;
    desc.depth = dimensions < 3 ? 1 : 6;
    desc.layers = faces * (rf_kind_describe(kind)->is_array ? 3 : 1);
    uint64_t size;
    rf_error error;
    CHECK_OK(rf_resource_measure(&desc, &size, &error), error);
    char *texels = rf_alloc(t->job, size);
    for (size_t at = 0; at < size; at += format->bytes) {
        uint32_t words[4];
        for (unsigned c = 0; c < 4; c++)
            words[c] = rf_float_bits(uniform(seed, -0.2f, 1));
        rf_texel_write(format, words, texels + at);
    }
    desc.data = texels;
    table_bind(t, RF_CLASS_SRV, TABLE_SPACE, 0, &desc,
               RF_DESC(rf_view, .first_mip = test_random(seed) % 2, .mip_count = mips,
                       .first_layer = rf_kind_describe(kind)->is_array ? faces : 0));
}

typedef enum lookup_form { AT_LEVEL, WITH_GRADIENTS, WITH_BIAS, WITH_OFFSETS, GATHERED, FORMS } lookup_form;

static rf_val random_offsets(table *t, uint64_t *seed)
{
    return rf_f2i(t->b, RF_I32, random_column(t, seed, -32, 32));
}

static rf_val look_up(table *t, uint64_t *seed, const rf_kind_info *kind, lookup_form form, rf_tex_args args)
{
    for (unsigned i = 0; i < (kind->is_cube ? 3 : kind->dimensions); i++) {
        args.coord[i] = random_column(t, seed, kind->is_cube ? -1.5f : -0.5f, 1.5f);
        args.ddx[i] = form == WITH_GRADIENTS ? random_column(t, seed, -0.3f, 0.3f) : RF_NONE;
        args.ddy[i] = form == WITH_GRADIENTS ? random_column(t, seed, -0.3f, 0.3f) : RF_NONE;
        args.offset[i] = form >= WITH_OFFSETS && !kind->is_cube ? random_offsets(t, seed) : RF_NONE;
    }
    args.layer = kind->is_array ? random_column(t, seed, -1, 3) : RF_NONE;
    if (form == GATHERED)
        return rf_tex_gather(t->b, &args, RF_WITH(.type = RF_F32, .component = test_random(seed) % 4));
    args.level = form == AT_LEVEL || form == WITH_OFFSETS ? random_column(t, seed, -1, 4) : RF_NONE;
    args.bias = form == WITH_BIAS ? random_column(t, seed, -4, 0) : RF_NONE;
    args.min_lod = args.level ? RF_NONE : random_column(t, seed, -2, 2);
    return rf_tex_sample(t->b, &args, RF_WITH(.type = RF_F32));
}

/* Returns how many devices disagree with ref: in a gather at all, and else by more than a few steps of a weight. */
static unsigned compare_filtering(rf_job *job, uint64_t seed, rf_kind kind, const rf_format_info *format,
                                  lookup_form form)
{
    table *t = table_begin(job, ROWS, RF_DENORMALS_ANY);
    rf_sampler sampler = {sizeof sampler, RF_FILTER_LINEAR, RF_FILTER_LINEAR, .border = {0.25f, -0.25f, 1.25f, 0.5f}};
    sampler.mip_filter = (rf_filter)(test_random(&seed) % 2);
    sampler.lod_bias = test_random(&seed) % 3 ? 0 : -0.6f;
    sampler.min_lod = test_random(&seed) % 3 ? 0 : 0.75f;
    sampler.max_lod = test_random(&seed) % 3 ? 1000 : 1.25f;
    for (unsigned i = 0; i < 3; i++)
        sampler.address[i] = (rf_address_mode)(test_random(&seed) % RF_ADDRESS_MIRROR_ONCE);
    if (form == GATHERED)
        memcpy(sampler.border, (float[]){1, 0, 1, 0}, sizeof sampler.border);
    table_bind_sampler(t, TABLE_SPACE, 0, &sampler);
    bind_random_texture(t, &seed, kind, format, form == WITH_OFFSETS);
    rf_tex_args args = {table_handle(t, (rf_binding_info){.kind = kind, .type = RF_F32, .channels = 4}, 1, RF_NONE)};
    args.sampler =
        table_handle(t, (rf_binding_info){.reg_class = RF_CLASS_SAMPLER, .kind = RF_KIND_SAMPLER}, 1, RF_NONE);
    table_output(t, look_up(t, &seed, rf_kind_describe(kind), form, args), 4);
    const table_result want = table_run(t, test_devices());
    unsigned wrong = 0;
    FOR_CUDA (target) {
        const table_result got = table_run(t, target);
        unsigned cells = 0;
        for (uint32_t i = 0; i < 4 * ROWS; i++) {
            double x = table_value(t, &got, i % 4, i / 4), y = table_value(t, &want, i % 4, i / 4);
            if (!(fabs(x - y) <= (form == GATHERED ? 0 : 4.0 / 256)) && cells++ < 3)
                print_error(
                    "%s: form %u on a %s of %s, modes %u %u %u, mip filter %u: channel %u of lane %u is %g, not %g\n",
                    target->name, form, rf_kind_name(kind), format->name, sampler.address[0], sampler.address[1],
                    sampler.address[2], sampler.mip_filter, i % 4, i / 4, x, y);
        }
        wrong += cells != 0;
    }
    return wrong;
}

JOB_TEST(objects_filter_as_ref_does)
{
    static const rf_kind kinds[] = {RF_KIND_2D, RF_KIND_2D_ARRAY, RF_KIND_CUBE,    RF_KIND_CUBE_ARRAY,
                                    RF_KIND_3D, RF_KIND_1D,       RF_KIND_1D_ARRAY};
    unsigned trials = 0, wrong = 0;
    for (unsigned format = 0; format < RF_FORMAT_LIMIT; format++)
        for (lookup_form form = 0; form < FORMS && ptx_object_serves_format(PTX_FILTERS, (rf_format)format); form++) {
            const rf_kind kind = form == GATHERED ? RF_KIND_2D : kinds[trials % RF_COUNT(kinds)];
            wrong += compare_filtering(job, trials++, kind, rf_format_describe((rf_format)format), form);
        }
    assert_int_equal(trials, FORMS * 21);
    assert_int_equal(wrong, 0);
}

/* Two texels, so that the middle is their mean. */
static rf_resource *new_pair(rf_job *job, rf_device *device, float left, float right)
{
    return test_new_resource(job, device,
                             RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT, .width = 2,
                                     .data = (float[]){left, right}));
}

static uint32_t add_texture(rf_builder *b, rf_binding_info binding)
{
    binding.struct_size = sizeof binding;
    binding.kind = binding.reg_class == RF_CLASS_SAMPLER ? RF_KIND_SAMPLER : RF_KIND_2D;
    binding.type = RF_F32;
    binding.count = RF_MAX(binding.count, 1u);
    return rf_add_binding(b, &binding);
}

static rf_val sample_middle(rf_builder *b, rf_val texture, rf_val sampler)
{
    rf_val half = rf_f32(b, 0.5);
    return rf_tex_sample(b, &(rf_tex_args){texture, sampler, {half, half}, .level = rf_f32(b, 0)},
                         RF_WITH(.type = RF_F32));
}

/* More samplers than get a slot, so that some lanes take the generated path. */
JOB_TEST(an_image_follows_its_texture)
{
    enum { SAMPLERS = 24 };
    rf_builder *b = test_begin_kernel(SAMPLERS, 1, 1);
    rf_val id = test_thread_id(b), zero = rf_u32(b, 0);
    rf_val texture = rf_handle(b, zero, RF_WITH(.index = add_texture(b, (rf_binding_info){0})));
    uint32_t samplers = add_texture(b, (rf_binding_info){.reg_class = RF_CLASS_SAMPLER, .count = SAMPLERS});
    rf_val mean =
        sample_middle(b, texture, rf_handle(b, id, RF_WITH(.index = samplers, .access = RF_ACCESS_NONUNIFORM)));
    test_store(b, test_buffer_handle(b, 0), id, mean);
    const rf_shader *reads = test_own_shader(job, test_end_kernel(b));

    b = test_begin_kernel(1, 1, 1);
    zero = rf_u32(b, 0);
    texture =
        rf_handle(b, zero, RF_WITH(.index = add_texture(b, (rf_binding_info){.reg_class = RF_CLASS_UAV, .reg = 1})));
    rf_val nine = rf_f32(b, 9);
    rf_tex_store(b, &(rf_tex_args){texture, .coord = {zero, zero}, .value = {nine, nine, nine, nine}}, NULL);
    const rf_shader *writes = test_own_shader(job, test_end_kernel(b));

    FOR_CUDA (t) {
        rf_error error;
        rf_resource *pair = new_pair(job, t->device, 1, 3),
                    *out = test_new_buffer(job, t->device, NULL, 4ull * SAMPLERS);
        rf_bindings *bindings = test_new_bindings(job, t->device);
        test_bind(bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, .resource = pair));
        test_bind(bindings, RF_CLASS_UAV, 0, 1, RF_DESC(rf_view, .resource = pair));
        test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, .resource = out));
        rf_pipeline *pipeline = test_new_pipeline(job, t->device, reads);
        static const float means[] = {2, 4, 6, 6, 6, 6, 6}; /* the later rounds have more objects than are kept */
        for (uint32_t round = 0; round < RF_COUNT(means); round++) {
            for (uint32_t i = 0; i < SAMPLERS; i++) {
                const rf_sampler sampler = {sizeof sampler, RF_FILTER_LINEAR, RF_FILTER_LINEAR,
                                            .border[0] = (float)(round * SAMPLERS + i)};
                CHECK_OK(rf_bind_sampler(bindings, 0, i, &sampler, &error), error);
            }
            if (round == 1)
                CHECK_OK(rf_resource_write(pair, 0, &(float){5}, sizeof(float), &error), error);
            if (round == 2)
                test_run_pipeline(test_new_pipeline(job, t->device, writes), bindings, 1);
            test_run_pipeline(pipeline, bindings, 1);
            const float *got = test_contents(job, out);
            for (uint32_t i = 0; i < SAMPLERS; i++)
                assert_float_equal(got[i], means[round], 0);
        }
        assert_non_null(((gpu_resource *)pair->state)->images);
    }
}

/* A value of the interface is in the buffer. Its method scales what its texture has in the middle. */
static rf_shader *material_kernel(rf_job *job, rf_interface_desc *type)
{
    static const rf_type result = RF_F32, params[] = {RF_F32, RF_F32, RF_I64};
    static const rf_function_desc shade = {sizeof shade, "shade", 0, 1, NULL, &result}, *const methods[] = {&shade};
    static const rf_field fields[] = {{RF_F32}, {RF_F32}, {RF_HANDLE, 0}};
    static const uint32_t functions[] = {0};
    static const rf_implementation textured = {sizeof textured, "textured", 3, fields, functions};
    static const rf_implementation *const implementations[] = {&textured};
    *type = (rf_interface_desc){sizeof *type, "Material", 16, 1, 1, methods, implementations};
    rf_builder *b;
    rf_error error;
    CHECK_OK(rf_builder_create("material", &b, &error), error);
    uint32_t objects = add_texture(b, (rf_binding_info){.name = "Objects", .cuda_object = true});
    uint32_t samplers = add_texture(b, (rf_binding_info){.reg_class = RF_CLASS_SAMPLER});
    rf_begin_function(b, rf_add_function(b, RF_DESC(rf_function_desc, .name = "textured", .param_count = 3,
                                                    .params = params, .result_count = 1, .results = &result)));
    rf_val texture = rf_handle_from_bits(b, rf_param(b, RF_WITH(.index = 2)), RF_WITH(.index = objects));
    rf_val texel = sample_middle(b, texture, rf_handle_from_bits(b, rf_imm(b, RF_I64, 0), RF_WITH(.index = samplers)));
    rf_return(b, (rf_val[]){rf_fmul(b, texel, rf_param(b, RF_WITH(.index = 1)))}, 1);
    rf_end_function(b);
    const rf_interface *material = rf_add_interface(b, type);
    uint32_t entry = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
    rf_add_entry(b, entry, RF_DESC(rf_entry_info, .name = "main", .stage = RF_STAGE_COMPUTE, .group_size = {1, 1, 1}));
    rf_begin_function(b, entry);
    rf_val buffer = test_buffer_handle(b, 0), words[RF_ANY_WORDS(16)];
    for (uint32_t i = 0; i < RF_COUNT(words); i++)
        words[i] = test_load(b, buffer, rf_u32(b, i), RF_I32);
    rf_val shaded = rf_any_call(b, material, 0, words, NULL, 0);
    test_store(b, buffer, rf_u32(b, 0), shaded);
    return test_own_shader(job, test_end_kernel(b));
}

JOB_TEST(a_programs_own_object_travels_in_a_value)
{
    rf_interface_desc type;
    const rf_shader *shader = material_kernel(job, &type);
    rf_error error;
    FOR_CUDA (t) {
        const cuda_common *cuda = cuda_common_of(t->device);
        gpu_device *gpu = t->device->state;
        const rf_view view = {.resource = new_pair(job, t->device, 1, 3),
                              .kind = RF_KIND_2D,
                              .format = RF_FORMAT_R32_FLOAT,
                              .mip_count = 1,
                              .layer_count = 1};
        const uint64_t object =
            cuda->textures->create_object(job, gpu, gpu_use_image(job, &view), &(cuda_object_desc){PTX_FILTERS});
        uint32_t words[RF_ANY_WORDS(16)];
        CHECK_OK(rf_any_write(&type, 0, (rf_field_value[]){{.real = 0}, {.real = 10}, {object}}, words, &error), error);
        assert_int_equal(words[3], (uint32_t)object);
        CHECK_OK(try_dispatch(job, t->device, shader, words, sizeof words, &error), error);
        assert_int_equal(words[0], rf_float_bits(20));
        cuda->textures->destroy_object(gpu, object, PTX_FILTERS);
    }
    rf_blob *code;
    rf_pipeline *pipeline;
    for (rf_target target = RF_TARGET_SPIRV; target <= RF_TARGET_CPU; target++)
        CHECK_FAILS(rf_compile(shader, RF_DESC(rf_compile_desc, .target = target), &code, &error), error,
                    RF_ERR_UNSUPPORTED, "'Objects' holds CUDA texture objects");
    CHECK_FAILS(
        rf_pipeline_create(test_devices()->device, RF_DESC(rf_pipeline_desc, .shader = shader), &pipeline, &error),
        error, RF_ERR_UNSUPPORTED, "only PTX");
}
