/* Public functions answer NULL, and the usual wrong arguments, with an error. */
#include "support/compute.h"
#include "support/cycle.h"
#include "support/objects.h"

#include <refract/amdgcn.h>
#include <refract/dispatch.h>

#define REFUSED(call) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, NULL)

/* It also clears its result, which the caller may then destroy. */
#define REFUSED_WITHOUT(type, call)  \
    do {                             \
        type *made = (void *)&error; \
        REFUSED(call);               \
        assert_null(made);           \
    } while (0)

TEST(a_missing_object)
{
    rf_error error;
    uint32_t word = 0;
    REFUSED(rf_shader_validate(NULL, &error));
    REFUSED_WITHOUT(rf_shader, rf_shader_load(NULL, 4, NULL, &made, &error));
    REFUSED_WITHOUT(rf_shader, rf_shader_link(NULL, 1, NULL, &made, &error));
    REFUSED_WITHOUT(rf_shader, rf_shader_link((const rf_shader *[]){NULL}, 1, NULL, &made, &error));
    REFUSED_WITHOUT(rf_blob, rf_shader_disassemble(NULL, &made, &error));
    REFUSED_WITHOUT(rf_blob, rf_compile(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_spirv_translation, rf_spirv_translate(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_root_signature, rf_root_signature_load(NULL, 4, NULL, &made, &error));
    REFUSED_WITHOUT(rf_resource, rf_resource_create(NULL, RF_DESC(rf_resource_desc, .size = 4), &made, &error));
    REFUSED_WITHOUT(rf_resource, rf_blas_create(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_resource, rf_tlas_create(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_bindings, rf_bindings_create(NULL, &made, &error));
    REFUSED_WITHOUT(rf_blob, rf_checker_baseline(NULL, &made, &error));
    REFUSED_WITHOUT(rf_checker, rf_checker_create(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_pipeline, rf_pipeline_create(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_pipeline, rf_graphics_pipeline_create(NULL, NULL, &made, &error));
    REFUSED_WITHOUT(rf_pipeline, rf_ray_pipeline_create(NULL, NULL, &made, &error));
    REFUSED(rf_resource_read(NULL, 0, &word, 4, &error));
    REFUSED(rf_resource_write(NULL, 0, &word, 4, &error));
    REFUSED(rf_bind(NULL, RF_CLASS_UAV, 0, 0, NULL, &error));
    REFUSED(rf_bind_sampler(NULL, 0, 0, NULL, &error));
    REFUSED(rf_bind_constants(NULL, 0, 0, &word, 4, &error));
    REFUSED(rf_amdgcn_measure(NULL, NULL, &word, 1, &error));
    REFUSED(rf_draw(NULL, NULL, &error));
    REFUSED(rf_clear(NULL, &error));
    REFUSED(rf_copy_region(NULL, &error));
    REFUSED(rf_resolve(NULL, &error));
    REFUSED(rf_dispatch_rays(NULL, NULL, &error));
    REFUSED(rf_any_write(NULL, 0, NULL, NULL, &error));
    REFUSED(rf_format_decode(RF_FORMAT_R8_UNORM, 1, 1, NULL, NULL, &error));
    CHECK_FAILS(rf_dispatch(NULL, NULL, &error), error, RF_ERR_ARGUMENT,
                "rf_dispatch: the argument 'pipeline' is NULL");
    assert_int_equal(rf_dispatch(NULL, NULL, NULL), RF_ERR_ARGUMENT);
    assert_null(rf_shader_reflect(NULL));
    assert_null(rf_shader_outline(NULL));
    assert_null(rf_device_describe(NULL));
    assert_null(rf_resource_describe(NULL));
    assert_int_equal(rf_resource_address(NULL), 0);
    assert_null(rf_checker_finding(NULL, 0));
    assert_null(rf_checker_accepted(NULL, 0));
    assert_null(rf_format_find(NULL));
    rf_device_cancel(NULL);
}

JOB_TEST(a_missing_result_or_description)
{
    rf_device *device = test_open_device(job, "ref");
    rf_shader *shader = test_own_shader(job, test_load_shader("../examples/saxpy/saxpy.dxil"));
    rf_error error;
    REFUSED(rf_device_open(NULL, NULL, &error));
    REFUSED(rf_builder_create(NULL, NULL, &error));
    REFUSED(rf_builder_finish(test_begin_kernel(1, 1, 1), NULL, &error));
    REFUSED(rf_shader_load("", 0, NULL, NULL, &error));
    REFUSED(rf_shader_disassemble(shader, NULL, &error));
    REFUSED(rf_compile(shader, NULL, NULL, &error));
    REFUSED(rf_amdgcn_measure(shader, NULL, NULL, 1, &error));
    REFUSED(rf_resource_measure(RF_DESC(rf_resource_desc, .size = 4), NULL, &error));
    REFUSED(rf_bindings_create(device, NULL, &error));
    REFUSED(rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, shader), NULL, &error));
    REFUSED_WITHOUT(rf_resource, rf_resource_create(device, NULL, &made, &error));
    REFUSED_WITHOUT(rf_resource, rf_tlas_create(device, RF_DESC(rf_tlas_desc, NULL, 1, NULL), &made, &error));
    REFUSED_WITHOUT(rf_resource, rf_blas_create(device, RF_DESC(rf_blas_desc, NULL, 1, NULL), &made, &error));
    REFUSED_WITHOUT(rf_pipeline, rf_pipeline_create(device, NULL, &made, &error));
    REFUSED_WITHOUT(rf_pipeline, rf_graphics_pipeline_create(device, NULL, &made, &error));
    REFUSED_WITHOUT(rf_pipeline, rf_ray_pipeline_create(device, NULL, &made, &error));
    REFUSED_WITHOUT(
        rf_pipeline,
        rf_ray_pipeline_create(device, RF_DESC(rf_ray_pipeline_desc, 1, (const rf_shader *[]){NULL}), &made, &error));
}

JOB_TEST(a_wrong_value_or_object)
{
    rf_device *device = test_open_device(job, "ref"), *other = test_open_device(job, "ref");
    rf_shader *shader = test_own_shader(job, test_load_shader("../examples/saxpy/saxpy.dxil"));
    rf_pipeline *pipeline = test_new_pipeline(job, device, shader);
    rf_resource *buffer = test_new_buffer(job, device, NULL, 16), *foreign = test_new_buffer(job, other, NULL, 16);
    rf_bindings *bindings = test_new_bindings(job, device);
    rf_error error;
    uint32_t word;
    REFUSED_WITHOUT(rf_device, rf_device_open(RF_DESC(rf_device_desc, "abacus"), &made, &error));
    REFUSED_WITHOUT(rf_blob, rf_compile(shader, RF_DESC(rf_compile_desc, (rf_target)-1), &made, &error));
    REFUSED_WITHOUT(rf_blob, rf_compile(shader, RF_DESC(rf_compile_desc, RF_TARGET_SPIRV, "absent"), &made, &error));
    REFUSED_WITHOUT(rf_pipeline,
                    rf_pipeline_create(device, RF_DESC(rf_pipeline_desc, shader, .wave_size = 5), &made, &error));
    REFUSED_WITHOUT(rf_resource,
                    rf_resource_create(device, RF_DESC(rf_resource_desc, .kind = (rf_kind)99), &made, &error));
    REFUSED(rf_resource_read(buffer, UINT64_MAX, &word, 4, &error));
    REFUSED(rf_resource_read(buffer, 4, &word, SIZE_MAX, &error));
    REFUSED(rf_resource_write(buffer, 0, NULL, 4, &error));
    REFUSED(rf_bind(bindings, (rf_class)7, 0, 0, RF_DESC(rf_view, buffer), &error));
    REFUSED(rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, foreign), &error));
    REFUSED(
        rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, buffer, .offset = 8, .size = UINT64_MAX - 3), &error));
    REFUSED(rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, buffer, .format = (rf_format)9999), &error));
    REFUSED(rf_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, buffer, (rf_kind)99), &error));
    REFUSED(rf_bind_sampler(bindings, 0, 0, RF_DESC(rf_sampler, (rf_filter)9), &error));
    REFUSED(rf_bind_constants(bindings, 0, 0, NULL, 4, &error));
    REFUSED(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, NULL, {1, 1, 1}), &error));
    REFUSED(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, test_new_bindings(job, other), {1, 1, 1}), &error));
    REFUSED(rf_draw(pipeline, NULL, &error));
    REFUSED(rf_dispatch_rays(pipeline, NULL, &error));
    CHECK_OK(test_cycle_checked(device, NULL, &error), error);
}

TEST(a_missing_builder_or_list)
{
    rf_error error;
    for (int mistake = 0; mistake < 10; mistake++) {
        rf_builder *b = mistake ? test_begin_kernel(1, 1, 1) : NULL;
        switch (mistake) {
        case 1: rf_build(b, RF_OP_iadd, NULL, 2, NULL, 0, NULL); break;
        case 2: rf_buf_store(b, test_buffer_handle(b, 0), RF_NONE, rf_u32(b, 0), NULL, 1, NULL); break;
        case 3: rf_loop(b, NULL, 1); break;
        case 4: rf_break(b, rf_block(b), NULL, 1); break;
        case 5: rf_return(b, NULL, 1); break;
        case 6: rf_add_function(b, RF_DESC(rf_function_desc, .param_count = 1)); break;
        case 7: rf_add_table(b, NULL, 1); break;
        case 8: rf_add_binding(b, RF_DESC(rf_binding_info, .kind = RF_KIND_RAW_BUFFER, .member_count = 1)); break;
        case 9: rf_add_entry(b, 0, RF_DESC(rf_entry_info, .element_count = {1})); break;
        default: rf_set_precise(b, true);
        }
        assert_int_equal(rf_type_of(b, rf_fadd(b, rf_f32(b, 1), rf_f32(b, 2))), RF_VOID);
        rf_end_function(b);
        REFUSED_WITHOUT(rf_shader, rf_builder_finish(b, &made, &error));
    }
}

/* Each description is all zeros, as when only its fields were set. */
JOB_TEST(a_struct_size_that_was_left_out)
{
#define UNSIZED(type, call)                                                                \
    do {                                                                                   \
        const type *desc = &(type){0};                                                     \
        CHECK_FAILS(call, error, RF_ERR_ARGUMENT, "the struct_size of an " #type " is 0"); \
    } while (0)
    rf_error error;
    rf_shader *shader;
    CHECK_OK(test_cycle_load(&shader, &error), error);
    test_own_shader(job, shader);
    rf_device *device = test_open_device(job, "ref"), *other;
    rf_bindings *bindings = test_new_bindings(job, device);
    rf_pipeline *pipeline = test_new_pipeline(job, device, shader), *made;
    rf_resource *resource;
    rf_checker *checker;
    rf_spirv_translation *spirv;
    rf_blob *blob;
    uint64_t size;
    UNSIZED(rf_device_desc, rf_device_open(desc, &other, &error));
    UNSIZED(rf_resource_desc, rf_resource_create(device, desc, &resource, &error));
    UNSIZED(rf_resource_desc, rf_resource_measure(desc, &size, &error));
    UNSIZED(rf_view, rf_bind(bindings, RF_CLASS_UAV, 0, 0, desc, &error));
    UNSIZED(rf_sampler, rf_bind_sampler(bindings, 0, 0, desc, &error));
    UNSIZED(rf_pipeline_desc, rf_pipeline_create(device, desc, &made, &error));
    UNSIZED(rf_dispatch_desc, rf_dispatch(pipeline, desc, &error));
    UNSIZED(rf_checker_desc, rf_checker_create(device, desc, &checker, &error));
    UNSIZED(rf_graphics_desc, rf_graphics_pipeline_create(device, desc, &made, &error));
    UNSIZED(rf_draw_desc, rf_draw(pipeline, desc, &error));
    UNSIZED(rf_clear_desc, rf_clear(desc, &error));
    UNSIZED(rf_copy_region_desc, rf_copy_region(desc, &error));
    UNSIZED(rf_resolve_desc, rf_resolve(desc, &error));
    UNSIZED(rf_blas_desc, rf_blas_create(device, desc, &resource, &error));
    UNSIZED(rf_tlas_desc, rf_tlas_create(device, desc, &resource, &error));
    UNSIZED(rf_ray_pipeline_desc, rf_ray_pipeline_create(device, desc, &made, &error));
    UNSIZED(rf_ray_dispatch_desc, rf_dispatch_rays(pipeline, desc, &error));
    UNSIZED(rf_compile_desc, rf_compile(shader, desc, &blob, &error));
    UNSIZED(rf_compile_desc, rf_spirv_translate(shader, desc, &spirv, &error));
    UNSIZED(rf_spirv_desc, rf_spirv_translate(shader, RF_DESC(rf_compile_desc, .spirv = desc), &spirv, &error));
}

TEST(a_struct_size_of_a_pointer_or_of_another_release)
{
    rf_error error;
    uint64_t size = 0;
    struct {
        rf_resource_desc known;
        uint64_t added;
    } later = {{sizeof(void *), .size = 12}};
    CHECK_FAILS(rf_resource_measure(&later.known, &size, &error), error, RF_ERR_ARGUMENT, "struct_size");

    later.known.struct_size = sizeof later;
    CHECK_OK(rf_resource_measure(&later.known, &size, &error), error);
    assert_int_equal(size, 12);
    later.added = 1;
    CHECK_FAILS(rf_resource_measure(&later.known, &size, &error), error, RF_ERR_UNSUPPORTED, "this release knows only");

    later.known.struct_size = offsetof(rf_resource_desc, kind);
    later.known.kind = RF_KIND_CUBE;
    CHECK_OK(rf_resource_measure(&later.known, &size, &error), error);
    assert_int_equal(size, 12);
}
