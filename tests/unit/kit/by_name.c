/* Binding by name. */
#include "support/test.h"

#include <refract/refract.h>

#include <string.h>

#define REFUSED(call, text) CHECK_FAILS(call, error, RF_ERR_ARGUMENT, text)

static rf_error error;

static const char declarations[] = "refract-ir 1\n"
                                   "binding @A class=cbv kind=constant_buffer stride=16\n"
                                   "member \"both\" offset=0 type=f32\n"
                                   "member \"t9\" offset=4 type=f32\n"
                                   "member \"A[1].x\" offset=8 type=f32\n"
                                   "binding @B class=cbv kind=constant_buffer reg=1 stride=16\n"
                                   "member \"both\" offset=0 type=f32\n"
                                   "member \"B\" offset=4 type=f32\n"
                                   "binding @Many class=cbv kind=constant_buffer reg=2 count=3 stride=16\n"
                                   "member \"Many.x\" offset=0 type=f32\n"
                                   "binding @Maps class=srv kind=raw_buffer space=1 reg=3 count=4\n"
                                   "binding @Table class=srv kind=texture_buffer stride=16\n"
                                   "member \"entry\" offset=0 type=f32\n"
                                   "binding @Smooth class=sampler kind=sampler\n";

typedef struct fixture {
    rf_device *device;
    rf_shader *shader;
    rf_binder *binder;
    rf_resource *buffer;
} fixture;

static fixture set_up(const void *code, size_t size)
{
    fixture f;
    CHECK_OK(rf_device_open(RF_DESC(rf_device_desc, "ref"), &f.device, &error), error);
    CHECK_OK(rf_shader_load(code, size, NULL, &f.shader, &error), error);
    CHECK_OK(rf_binder_create(f.shader, &f.binder, &error), error);
    CHECK_OK(rf_resource_create(f.device, RF_DESC(rf_resource_desc, .size = 64), &f.buffer, &error), error);
    return f;
}

static void tear_down(const fixture *f)
{
    rf_resource_destroy(f->buffer);
    rf_binder_destroy(f->binder);
    rf_shader_destroy(f->shader);
    rf_device_close(f->device);
}

JOB_TEST(the_shader_sees_each_kind_of_argument)
{
    size_t size;
    const void *code = test_read_file(job, "shaders/python_bindings.dxil", &size);
    const fixture f = set_up(code, size);
    rf_resource *parts, *image;
    const float numbers[] = {2, 4};
    CHECK_OK(rf_resource_create(f.device, RF_DESC(rf_resource_desc, .size = 8, .data = numbers), &parts, &error),
             error);
    const rf_resource_desc *texture =
        RF_DESC(rf_resource_desc, .kind = RF_KIND_2D, .format = RF_FORMAT_R32_FLOAT, .width = 2, .data = numbers);
    CHECK_OK(rf_resource_create(f.device, texture, &image, &error), error);
    const rf_argument arguments[] = {
        {"Out", .resource = f.buffer},
        {"Parts", .resource = parts},
        {"Parts[1]"},
        {"t6", .view = RF_DESC(rf_view, parts, .offset = 4)},
        {"Config.small", RF_NUMBERS(0, 0.25)},
        {"b1, space2.wide", RF_NUMBERS(1.5)},
        {"Config.big", RF_NUMBERS(-0x1p42)},
        {"ResourceDescriptorHeap[2]", .resource = image},
        {"ResourceDescriptorHeap[5]", .view = RF_DESC(rf_view, f.buffer, RF_KIND_RAW_BUFFER, .offset = 32),
         .heap_class = RF_CLASS_UAV},
        {"SamplerDescriptorHeap[1]",
         .sampler = RF_DESC(rf_sampler, .min_filter = RF_FILTER_LINEAR, .mag_filter = RF_FILTER_LINEAR)},
    };
    rf_bindings *bindings;
    rf_pipeline *pipeline;
    CHECK_OK(rf_bindings_by_name(f.device, f.shader, arguments, RF_COUNT(arguments), &bindings, &error), error);
    CHECK_OK(rf_pipeline_create(f.device, RF_DESC(rf_pipeline_desc, f.shader), &pipeline, &error), error);
    CHECK_OK(rf_dispatch(pipeline, RF_DESC(rf_dispatch_desc, bindings, {1, 1, 1}), &error), error);
    struct {
        float out[8];
        uint32_t written;
    } got, want = {{2, 0, 4, 3, 0.25f, 1.5f, -4}, 7};
    CHECK_OK(rf_resource_read(f.buffer, 0, &got, sizeof got, &error), error);
    assert_memory_equal(&got, &want, sizeof want);
    rf_pipeline_destroy(pipeline);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(parts);
    rf_resource_destroy(image);
    tear_down(&f);
}

TEST(what_names_mean)
{
    static const struct {
        const char *name;
        uint32_t element;
        rf_class reg_class;
        uint32_t space, reg;
        const char *constant;
    } cases[] = {
        {"Maps", 3, RF_CLASS_SRV, 1, 6},
        {"Maps[2]", 1, RF_CLASS_SRV, 1, 6},
        {"t4,space1", 0, RF_CLASS_SRV, 1, 4},
        {"t9", 0, RF_CLASS_CBV, 0, 0, "t9"},
        {"A[1].x", 0, RF_CLASS_CBV, 0, 0, "A[1].x"},
        {"A.both", 0, RF_CLASS_CBV, 0, 0, "both"},
        {"B.B", 0, RF_CLASS_CBV, 0, 1, "B"},
        {"b1.both", 0, RF_CLASS_CBV, 0, 1, "both"},
        {"Table.entry", 0, RF_CLASS_SRV, 0, 0, "entry"},
        {"Many.x", 0, RF_CLASS_CBV, 0, 2, "x"},
        {"Many[2].x", 0, RF_CLASS_CBV, 0, 4, "x"},
        {"SamplerDescriptorHeap[7]", 1, RF_CLASS_SAMPLER, RF_HEAP, 8},
    };
    const fixture f = set_up(declarations, strlen(declarations));
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        rf_place place;
        CHECK_OK(rf_binder_find(f.binder, cases[i].name, cases[i].element, &place, &error), error);
        assert_int_equal(place.reg_class, cases[i].reg_class);
        assert_int_equal(place.space, cases[i].space);
        assert_int_equal(place.reg, cases[i].reg);
        assert_string_equal(place.constant ? place.constant : "-", cases[i].constant ? cases[i].constant : "-");
    }
    tear_down(&f);
}

TEST(a_cleared_binder_starts_afresh)
{
    static const struct {
        const char *name;
        float bytes[4];
    } rounds[] = {{"t9", {0, 5}}, {"A.both", {5}}, {"b1.B", {0, 5}}, {"t9", {0, 5}}};
    const fixture f = set_up(declarations, strlen(declarations));
    for (size_t i = 0; i < RF_COUNT(rounds); i++) {
        rf_place place;
        rf_constants *constants;
        CHECK_OK(rf_binder_find(f.binder, rounds[i].name, 0, &place, &error), error);
        CHECK_OK(rf_binder_claim(f.binder, rounds[i].name, &place, &constants, &error), error);
        CHECK_OK(rf_constants_set(constants, place.constant, RF_NUMBERS(5), &error), error);
        assert_memory_equal(rf_constants_bytes(constants, NULL), rounds[i].bytes, sizeof rounds[i].bytes);
        REFUSED(rf_binder_claim(f.binder, "whole", &place, NULL, &error), "given twice");
        rf_binder_clear(f.binder);
    }
    tear_down(&f);
}

TEST(bad_arguments)
{
    const fixture f = set_up(declarations, strlen(declarations));
    const struct {
        rf_argument arguments[2];
        const char *message;
    } cases[] = {
        {{{"Smoth"}}, "binding 'Smoth': the shader has no such resource or constant; did you mean 'Smooth'?"},
        {{{""}}, "no such resource"},
        {{{"Maps[1]x"}}, "no such resource"},
        {{{"Maps[-1]"}}, "no such resource"},
        {{{"t3, space"}}, "no such resource"},
        {{{"t7, space1"}}, "no such register"},
        {{{"Maps[4]"}}, "room for 4"},
        {{{"t4294967299, space1"}}, "from 0 to 4294967295"},
        {{{"both", RF_NUMBERS(1)}}, "a member of both A and B"},
        {{{"b1.bot", RF_NUMBERS(1)}}, "did you mean 'both'"},
        {{{"Maps.x", RF_NUMBERS(1)}}, "only a constant buffer"},
        {{{"t9"}}, "takes 1 values, not 0"},
        {{{"t9", .resource = f.buffer}}, "a constant takes numbers"},
        {{{"Maps", RF_NUMBERS(1)}}, "takes a resource"},
        {{{"Smooth", .resource = f.buffer}}, "takes a sampler"},
        {{{"Maps", .resource = f.buffer, .view = RF_DESC(rf_view, f.buffer)}}, "both a resource and a view"},
        {{{"Maps[1]"}, {"t4, space1"}}, "t4, space1 is given twice: 'Maps[1]' binds it too"},
        {{{"ResourceDescriptorHeap[1]"}, {"ResourceDescriptorHeap[01]"}}, "ResourceDescriptorHeap[1] is given twice"},
        {{{"A"}, {"t9", RF_NUMBERS(1)}}, "b0, space0 is given twice"},
        {{{"t9", RF_NUMBERS(1)}, {"A"}}, "b0, space0 is given twice"},
        {{{"B", RF_NUMBERS(1)}, {"b1.B", RF_NUMBERS(1)}}, "B is given twice"},
        {{{NULL}}, "argument 0 has no name"},
    };
    rf_bindings *bindings;
    for (size_t i = 0; i < RF_COUNT(cases); i++) {
        const size_t count = cases[i].arguments[1].name ? 2 : 1;
        REFUSED(rf_bindings_by_name(f.device, f.shader, cases[i].arguments, count, &bindings, &error),
                cases[i].message);
        assert_null(bindings);
    }
    const rf_argument entry = {"entry", RF_NUMBERS(1)};
    CHECK_FAILS(rf_bindings_by_name(f.device, f.shader, &entry, 1, &bindings, &error), error, RF_ERR_UNSUPPORTED,
                "tbuffer");
    tear_down(&f);
}

TEST(misuse)
{
    const fixture f = set_up(declarations, strlen(declarations));
    rf_bindings *bindings;
    rf_binder *binder;
    rf_constants *constants;
    rf_place place = {.space = RF_HEAP};
    REFUSED(rf_bindings_by_name(NULL, f.shader, NULL, 0, &bindings, &error), "NULL");
    REFUSED(rf_bindings_by_name(f.device, NULL, NULL, 0, &bindings, &error), "NULL");
    REFUSED(rf_bindings_by_name(f.device, f.shader, NULL, 1, &bindings, &error), "NULL");
    REFUSED(rf_bindings_by_name(f.device, f.shader, NULL, 0, NULL, &error), "NULL");
    REFUSED(rf_binder_create(NULL, &binder, &error), "NULL");
    REFUSED(rf_binder_find(NULL, "A", 0, &place, &error), "NULL");
    REFUSED(rf_binder_find(f.binder, NULL, 0, &place, &error), "NULL");
    REFUSED(rf_binder_find(f.binder, "A", 0, NULL, &error), "NULL");
    REFUSED(rf_binder_find(f.binder, "ResourceDescriptorHeap[1]", UINT32_MAX, &place, &error), "the last register");
    assert_false(place.is_undeclared);
    REFUSED(rf_binder_find(f.binder, "Nothing", 0, &place, &error), "no such resource");
    assert_true(place.is_undeclared);
    REFUSED(rf_binder_find(f.binder, "u999", 0, &place, &error), "no such register");
    assert_true(place.is_undeclared);
    REFUSED(rf_binder_claim(NULL, "A", &place, NULL, &error), "NULL");
    REFUSED(rf_binder_claim(f.binder, "A", NULL, NULL, &error), "NULL");
    REFUSED(rf_binder_claim(f.binder, "A", &place, &constants, &error), "no members");
    REFUSED(rf_binder_claim(f.binder, "A", &(rf_place){.reg_class = 7}, NULL, &error), "no class");
    const rf_shader_info *info;
    REFUSED(rf_shader_try_reflect(NULL, &info, &error), "NULL");
    REFUSED(rf_shader_try_reflect(f.shader, NULL, &error), "NULL");
    rf_binder_clear(NULL);
    rf_binder_destroy(NULL);
    tear_down(&f);
}
