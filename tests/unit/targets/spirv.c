/* The SPIR-V target through its API: the op table, the binding callback, and linked libraries. */
#include "support/compute.h"
#include "support/objects.h"

#include "targets/spirv/spirv.h"

#include <spirv/unified1/spirv.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const rf_shader *load(rf_job *job, const char *path)
{
    return test_own_shader(job, test_load_shader(path));
}

static void release(void *translation)
{
    rf_spirv_destroy(translation);
}

/* Skips the test where spirv-val is missing, unless tools are required. */
static void check_valid(const rf_spirv_translation *spirv)
{
    // NOLINTBEGIN(cert-env33-c): fixed commands
    if (system("command -v spirv-val >/dev/null")) {
        assert_false(test_requires_tools());
        return;
    }
    FILE *validator = popen("spirv-val --target-env vulkan1.3 -", "w");
    // NOLINTEND(cert-env33-c)
    assert_non_null(validator);
    assert_int_equal(fwrite(spirv->words, 4, spirv->word_count, validator), spirv->word_count);
    assert_int_equal(pclose(validator), 0);
}

static const rf_spirv_translation *translate(rf_job *job, const rf_shader *shader, const rf_spirv_desc *desc)
{
    rf_error error;
    rf_spirv_translation *spirv;
    CHECK_OK(rf_spirv_translate(shader, RF_DESC(rf_compile_desc, .spirv = desc), &spirv, &error), error);
    rf_defer(job, release, spirv);
    check_valid(spirv);
    return spirv;
}

static void check_refused(const rf_shader *shader, const rf_spirv_desc *desc, rf_status status, const char *text)
{
    rf_error error;
    rf_spirv_translation *spirv;
    CHECK_FAILS(rf_spirv_translate(shader, RF_DESC(rf_compile_desc, .spirv = desc), &spirv, &error), error, status,
                text);
    assert_null(spirv);
}

static uint32_t count_ops(const rf_spirv_translation *spirv, SpvOp op)
{
    uint32_t count = 0;
    for (size_t at = 5; at < spirv->word_count; at += spirv->words[at] >> SpvWordCountShift)
        count += (spirv->words[at] & SpvOpCodeMask) == op;
    return count;
}

static const rf_spirv_resource *resource_at(const rf_spirv_translation *spirv, rf_class reg_class, uint32_t reg)
{
    for (uint32_t i = 0; i < spirv->resource_count; i++) {
        const rf_binding_info *binding = spirv->resources[i]->binding;
        if (binding->reg_class == reg_class && (binding->in_heap ? RF_UNBOUNDED : binding->reg) == reg)
            return spirv->resources[i];
    }
    fail();
    return NULL;
}

static const rf_spirv_descriptor *descriptor_at(const rf_spirv_translation *spirv, uint32_t set, uint32_t binding)
{
    for (uint32_t i = 0; i < spirv->descriptor_count; i++)
        if (spirv->descriptors[i].set == set && spirv->descriptors[i].binding == binding)
            return &spirv->descriptors[i];
    fail_msg("nothing is at binding %u of set %u", binding, set);
    return NULL;
}

TEST(every_public_op_is_mapped_or_lowered)
{
    for (unsigned op = 0; op <= RF_PRIVATE_OP_BASE; op++) {
        bool lowered = op == RF_OP_convert || op == RF_OP_call || op == RF_OP_call_table || op == RF_OP_write_feedback;
        if (ir_ops[op].name && spirv_maps((rf_op)op) == lowered)
            fail_msg("%s is %s", ir_ops[op].name, lowered ? "both mapped and lowered" : "neither mapped nor lowered");
    }
}

JOB_TEST(the_lowered_ops_leave_valid_code)
{
    rf_builder *b;
    rf_error error;
    CHECK_OK(rf_builder_create("lowered", &b, &error), error);
    const rf_type word = RF_I32;
    uint32_t twice = rf_add_function(b, RF_DESC(rf_function_desc, .name = "twice", 1, 1, &word, &word));
    uint32_t table = rf_add_table(b, &twice, 1), entry = rf_add_function(b, RF_DESC(rf_function_desc, .name = "main"));
    rf_add_entry(b, entry, RF_DESC(rf_entry_info, .stage = RF_STAGE_COMPUTE, .group_size = {8, 1, 1}));
    rf_begin_function(b, twice);
    rf_val x = rf_param(b, NULL);
    rf_return(b, (rf_val[]){rf_iadd(b, x, x)}, 1);
    rf_end_function(b);
    rf_begin_function(b, entry);
    rf_val id = test_thread_id(b), called = rf_call(b, &id, 1, RF_WITH(.index = twice));
    rf_val chosen = rf_call_table(b, id, &called, 1, RF_WITH(.index = table));
    rf_val rounded = rf_convert(b, chosen, RF_WITH(.type = RF_F32, .rounding = RF_ROUND_UP));
    test_store(b, test_buffer_handle(b, 0), id, rounded);
    const rf_spirv_translation *spirv = translate(job, test_own_shader(job, test_end_kernel(b)), NULL);
    assert_int_equal(count_ops(spirv, SpvOpFunctionCall), 0);
    assert_int_equal(count_ops(spirv, SpvOpStore) > 0, true);
}

JOB_TEST(what_a_stage_lacks_is_refused_by_name)
{
    rf_builder *b = test_begin_kernel(8, 1, 1);
    rf_demote(b, NULL);
    check_refused(test_own_shader(job, test_end_kernel(b)), NULL, RF_ERR_UNSUPPORTED, "op demote in a compute shader");
    b = test_begin_kernel(8, 1, 1);
    test_store(b, test_buffer_handle(b, 0), rf_u32(b, 0), rf_sysval(b, RF_WITH(.sysval = RF_SV_ray_flags)));
    check_refused(test_own_shader(job, test_end_kernel(b)), NULL, RF_ERR_UNSUPPORTED, "compute shader no ray_flags");
}

JOB_TEST(a_library_of_functions_translates_once_it_is_linked)
{
    const rf_shader *parts[] = {load(job, "shaders/spirv/caller.dxil"),
                                load(job, "corpus/lib_exported_functions.dxil")};
    check_refused(parts[0], NULL, RF_ERR_UNSUPPORTED, "is called but not defined");
    rf_shader *linked;
    rf_error error;
    CHECK_OK(rf_shader_link(parts, 2, "linked", &linked, &error), error);
    assert_int_equal(translate(job, test_own_shader(job, linked), NULL)->resource_count, 3);
}

/* The root words are 0-2 constants, 3-4 an address, 5 a table and 6-7 an address. */
JOB_TEST(the_default_follows_the_embedded_root_signature)
{
    const rf_spirv_translation *spirv =
        translate(job, load(job, "shaders/spirv/rooted.dxil"), RF_DESC(rf_spirv_desc, .heap_set = 3));
    const struct {
        rf_class reg_class;
        uint32_t reg;
        rf_spirv_location location;
        uint32_t word, offset, binding;
    } want[] = {
        {RF_CLASS_CBV, 0, RF_SPIRV_AT_CONSTANTS, 0},
        {RF_CLASS_CBV, 1, RF_SPIRV_AT_ADDRESS, 3},
        {RF_CLASS_SRV, 2, RF_SPIRV_AT_TABLE, 5, 11, RF_SPIRV_SAMPLED_IMAGE},
        {RF_CLASS_UAV, 0, RF_SPIRV_AT_TABLE, 5, 13, RF_SPIRV_STORAGE_BUFFER},
        {RF_CLASS_UAV, 1, RF_SPIRV_AT_ADDRESS, 6},
        {RF_CLASS_SAMPLER, 0, RF_SPIRV_AT_BINDING, 0, 0, 17},
        {RF_CLASS_SRV, RF_UNBOUNDED, RF_SPIRV_AT_HEAP, 0, 0, RF_SPIRV_STORAGE_BUFFER},
    };
    assert_int_equal(spirv->resource_count, RF_COUNT(want));
    for (size_t i = 0; i < RF_COUNT(want); i++) {
        const rf_spirv_place *place = resource_at(spirv, want[i].reg_class, want[i].reg)->place;
        assert_int_equal(place->location, want[i].location);
        assert_int_equal(place->word, want[i].word);
        assert_int_equal(place->offset, want[i].offset);
        assert_int_equal(place->binding, want[i].binding);
    }
    assert_int_equal(spirv->root_size, 32);
    assert_int_equal(spirv->descriptor_count, 4); /* images, buffers, counters and the static sampler */
    assert_int_equal(descriptor_at(spirv, 3, 8)->count, RF_UNBOUNDED);
    assert_true(spirv->features & RF_SPIRV_BIT(device_address));
}

typedef struct answers {
    rf_spirv_place buffers; /* for every buffer that can take it */
    uint32_t calls;
} answers;

static bool answer(void *context, const rf_spirv_resource *resource, rf_spirv_place *place)
{
    answers *a = context;
    rf_kind kind = resource->binding->kind;
    bool is_buffer = rf_kind_describe(kind)->is_untyped;
    *place = is_buffer ? a->buffers : (rf_spirv_place){0};
    if (resource->written && place->form == RF_SPIRV_AS_UNIFORM_BUFFER)
        place->form = RF_SPIRV_AS_NATIVE;
    place->binding = place->counter_binding = place->offsets_binding = resource->index;
    place->counter_set = 1;
    place->offsets_set = 2;
    a->calls++;
    return true;
}

JOB_TEST(every_location_goes_with_every_form_and_companion)
{
    static const rf_spirv_descriptor_type types[][2] = {
        /* of a constant buffer and of a UAV */
        [RF_SPIRV_AS_NATIVE] = {RF_SPIRV_UNIFORM_BUFFER, RF_SPIRV_STORAGE_BUFFER},
        [RF_SPIRV_AS_STORAGE_BUFFER] = {RF_SPIRV_STORAGE_BUFFER, RF_SPIRV_STORAGE_BUFFER},
        [RF_SPIRV_AS_UNIFORM_BUFFER] = {RF_SPIRV_UNIFORM_BUFFER, RF_SPIRV_STORAGE_BUFFER},
        [RF_SPIRV_AS_TEXEL_BUFFER] = {RF_SPIRV_UNIFORM_TEXEL_BUFFER, RF_SPIRV_STORAGE_TEXEL_BUFFER},
        [RF_SPIRV_AS_ADDRESS] = {RF_SPIRV_STORAGE_BUFFER, RF_SPIRV_STORAGE_BUFFER},
    };
    const rf_shader *shader = load(job, "shaders/spirv/rooted.dxil");
    for (rf_spirv_location location = RF_SPIRV_AT_BINDING; location <= RF_SPIRV_AT_TABLE; location++) {
        for (rf_spirv_form form = RF_SPIRV_AS_NATIVE; form <= RF_SPIRV_AS_ADDRESS; form++) {
            for (int variant = 0; variant < 3; variant++) {
                answers a = {{location, form, .offset = 100, .word = 9, .has_offsets = variant == 1,
                              .counter_form = form == RF_SPIRV_AS_UNIFORM_BUFFER ? RF_SPIRV_AS_NATIVE : form}};
                const rf_spirv_translation *spirv =
                    translate(job, shader,
                              RF_DESC(rf_spirv_desc, .bind = answer, .context = &a, .root_in_buffer = variant == 2,
                                      .root_set = 3, .lacks = variant == 2 ? RF_SPIRV_BIT(robust_buffers) : 0));
                assert_int_equal(a.calls, spirv->resource_count);
                uint32_t rows = resource_at(spirv, RF_CLASS_CBV, 1)->index,
                         list = resource_at(spirv, RF_CLASS_UAV, 0)->index;
                bool is_array = location != RF_SPIRV_AT_BINDING && form != RF_SPIRV_AS_ADDRESS;
                assert_int_equal(descriptor_at(spirv, 0, rows)->type, types[form][0]);
                assert_int_equal(descriptor_at(spirv, 0, rows)->count, is_array ? RF_UNBOUNDED : 1);
                assert_int_equal(descriptor_at(spirv, 0, list)->type, types[form][1]);
                assert_int_equal(descriptor_at(spirv, 1, list)->type, types[form][1]);
                assert_int_equal(spirv->root_size, location == RF_SPIRV_AT_TABLE ? 40 : 0);
                if (variant == 1)
                    assert_int_equal(descriptor_at(spirv, 2, list)->type, RF_SPIRV_STORAGE_BUFFER);
                if (variant == 2 && location == RF_SPIRV_AT_TABLE)
                    assert_int_equal(descriptor_at(spirv, 3, 0)->type, RF_SPIRV_UNIFORM_BUFFER);
                if (form == RF_SPIRV_AS_STORAGE_BUFFER)
                    assert_int_equal(count_ops(spirv, SpvOpArrayLength) > 0, variant == 2);
            }
        }
    }
}

static bool answer_for_textures(void *context, const rf_spirv_resource *resource, rf_spirv_place *place)
{
    if (resource->binding->kind != RF_KIND_2D)
        return true;
    if (context)
        *place = *(const rf_spirv_place *)context;
    return context;
}

JOB_TEST(an_answer_that_cannot_work_is_an_error)
{
    const rf_shader *shader = load(job, "shaders/spirv/rooted.dxil");
    struct {
        rf_spirv_place place;
        const char *message;
    } wrong[] = {
        {{RF_SPIRV_AT_CONSTANTS}, "t2 in space 0: only a constant buffer can be root constants"},
        {{RF_SPIRV_AT_ADDRESS}, "must be a descriptor of its own kind"},
        {{.form = RF_SPIRV_AS_TEXEL_BUFFER}, "must be a descriptor of its own kind"},
        {{.has_offsets = true}, "only a buffer can have offsets"},
        {{RF_SPIRV_AT_TABLE, .in_record = true}, "only a ray tracing shader has a shader record"},
        {{RF_SPIRV_AT_TABLE, .word = UINT32_MAX}, "its root words are past"},
        {{(rf_spirv_location)99}, "unknown"},
    };
    for (size_t i = 0; i < RF_COUNT(wrong); i++)
        check_refused(shader, RF_DESC(rf_spirv_desc, .bind = answer_for_textures, .context = &wrong[i].place),
                      RF_ERR_ARGUMENT, wrong[i].message);
    check_refused(shader, RF_DESC(rf_spirv_desc, .bind = answer_for_textures), RF_ERR_ARGUMENT,
                  "callback has no place");
}

JOB_TEST(only_a_block_that_is_left_from_deep_inside_becomes_a_switch)
{
    for (uint32_t depth = 1; depth <= 2; depth++) {
        rf_builder *b = test_begin_kernel(8, 1, 1);
        rf_val id = test_thread_id(b), buffer = test_buffer_handle(b, 0);
        rf_label block = rf_block(b);
        for (uint32_t i = 0; i < depth; i++)
            rf_if(b, rf_ult(b, id, rf_u32(b, 5 - i)));
        rf_break(b, block, NULL, 0);
        for (uint32_t i = 0; i < depth; i++) {
            rf_end(b, NULL);
            test_store(b, buffer, id, rf_u32(b, i));
        }
        rf_end(b, NULL);
        assert_int_equal(count_ops(translate(job, test_own_shader(job, test_end_kernel(b)), NULL), SpvOpSwitch),
                         depth - 1);
    }
}

/* Sums a groupshared array of eight words from 0 to just before `end`, with the loop's test in one of four forms. */
static rf_shader *sum_up_to(uint32_t end, int form)
{
    rf_builder *b = test_begin_kernel(8, 1, 1);
    uint32_t index = rf_add_variable(b, RF_DESC(rf_variable_desc, .space = RF_SPACE_SHARED, .size = 32));
    rf_val tile = rf_variable(b, RF_WITH(.index = index)), four = rf_u32(b, 4), zero = rf_u32(b, 0);
    rf_val id = rf_sysval(b, RF_WITH(.sysval = RF_SV_local_index)), limit = rf_u32(b, end), total;
    rf_store(b, tile, rf_imul(b, id, four), (rf_val[]){rf_iadd(b, id, four)}, 1, NULL);
    rf_barrier(b, RF_WITH(.exec_scope = RF_SCOPE_GROUP, .memory_scope = RF_SCOPE_GROUP, .memory = RF_MEMORY_SHARED));
    rf_label done = rf_block(b), loop = rf_loop(b, (rf_val[]){zero, zero}, 2);
    rf_val item = rf_load(b, tile, rf_imul(b, loop, four), RF_WITH(.type = RF_I32));
    rf_val next[] = {rf_iadd(b, loop, rf_u32(b, 1)), rf_iadd(b, loop + 1, item)};
    bool leaves = form < 2;
    rf_if(b, form == 0   ? rf_ieq(b, next[0], limit)
             : form == 1 ? rf_ile(b, limit, next[0])
             : form == 2 ? rf_ilt(b, next[0], limit)
                         : rf_ule(b, next[0], rf_u32(b, end - 1)));
    for (int arm = 0; arm < 2; arm++) {
        if (leaves == !arm)
            rf_break(b, done, &next[1], 1);
        else
            rf_continue(b, loop, next, 2);
        rf_end(b, NULL);
    }
    rf_end(b, &total);
    test_store(b, test_buffer_handle(b, 0), id, total);
    return test_end_kernel(b);
}

JOB_TEST(a_loop_counter_is_checked_only_if_it_can_leave_the_array)
{
    for (int form = 0; form < 4; form++) {
        for (uint32_t end = 8; end <= 9; end++) {
            const rf_shader *shader = test_own_shader(job, sum_up_to(end, form));
            assert_int_equal(count_ops(translate(job, shader, NULL), SpvOpULessThan), end - 8);
            uint32_t got[8], want = 4 + 5 + 6 + 7 + 8 + 9 + 10 + 11;
            for (const test_target *t = test_devices(); t->device; t++)
                if (test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1))
                    CHECK_WORDS(t, got, &want, 1);
        }
    }
}

/* Element 0 is a root UAV, elements 1 to 4 are two neighbouring ranges of a table, and all from 6 on are a third. */
JOB_TEST(an_array_is_bound_in_pieces)
{
    static const rf_root_range ranges[] = {{RF_CLASS_UAV, .reg = 1, .count = 1, .offset = 10},
                                           {RF_CLASS_UAV, .reg = 2, .count = 3, .offset = 11},
                                           {RF_CLASS_UAV, .reg = 6, .count = RF_UNBOUNDED, .offset = 20}};
    static const rf_root_parameter parameters[] = {{RF_ROOT_UAV}, {RF_ROOT_TABLE, .count = 3, .ranges = ranges}};
    static const rf_root_signature root = {2, .parameter_count = 2, .parameters = parameters};
    static const struct {
        const char *element;
        uint32_t pieces, reg, count, offset;
        rf_spirv_location location;
    } uses[] = {
        {"0", 1, 0, 1, 0, RF_SPIRV_AT_ADDRESS},
        {"4", 1, 1, 4, 10, RF_SPIRV_AT_TABLE},
        {"5", 0},
        {"99", 1, 6, RF_UNBOUNDED, 20, RF_SPIRV_AT_TABLE},
        {"%id", 3, 1, 4, 10, RF_SPIRV_AT_TABLE},
    };
    for (size_t i = 0; i < RF_COUNT(uses); i++) {
        const char *text = rf_sprintf(job,
                                      "refract-ir 1\nbinding @all class=uav kind=raw_buffer count=unbounded\n"
                                      "entry @main stage=compute group_size=8\nfunction @main() {\n"
                                      "%%id = sysval thread_id\n%%one = handle @all, %s access=nonuniform\n"
                                      "%%word:i32 = buf_load %%one, _, 4\nbuf_store %%one, _, 0, %%word\n}\n",
                                      uses[i].element);
        const rf_spirv_translation *spirv = translate(job, test_own_shader(job, test_parse_shader(text)),
                                                      RF_DESC(rf_spirv_desc, .root_signature = &root));
        assert_int_equal(spirv->resource_count, uses[i].pieces);
        if (!uses[i].pieces)
            continue;
        const rf_spirv_resource *piece = resource_at(spirv, RF_CLASS_UAV, uses[i].reg);
        assert_int_equal(piece->index, 0);
        assert_int_equal(piece->binding->count, uses[i].count);
        assert_int_equal(piece->place->location, uses[i].location);
        assert_int_equal(piece->place->offset, uses[i].offset);
    }
}

/* A sample that still takes its own derivatives has not had them moved out of its branch. */
static uint32_t count_implicit_samples(rf_job *job, const char *body, const rf_root_signature *root)
{
    const char *text = rf_sprintf(job,
                                  "refract-ir 1\nbinding @image class=srv kind=texture_1d type=f32\n"
                                  "binding @places class=srv kind=structured_buffer reg=1 stride=4\n"
                                  "binding @samplers class=sampler kind=sampler count=2\n"
                                  "binding @out class=uav kind=structured_buffer stride=4\n"
                                  "entry @main stage=compute group_size=8\nfunction @main() {\n"
                                  "%%id = sysval thread_id\n%%odd = iand %%id, 1\n%%image = handle @image, 0\n"
                                  "%%places = handle @places, 0\n%%out = handle @out, 0\n%s}\n",
                                  body);
    const rf_shader *shader = test_own_shader(job, test_parse_shader(text));
    return count_ops(translate(job, shader, RF_DESC(rf_spirv_desc, .root_signature = root)),
                     SpvOpImageSampleImplicitLod);
}

JOB_TEST(derivatives_move_as_the_places_of_the_bindings_allow)
{
    static const rf_root_range ranges[] = {{RF_CLASS_SRV, .count = 1}};
    static const rf_root_parameter parameters[] = {
        {RF_ROOT_UAV}, {RF_ROOT_SRV, .reg = 1}, {RF_ROOT_TABLE, .count = 1, .ranges = ranges}};
    static const rf_static_sampler samplers[] = {{.reg = 0}, {.reg = 1}};
    static const rf_root_signature root = {2, .parameter_count = 3, .parameters = parameters, .static_sampler_count = 2,
                                           .static_samplers = samplers};

    /* An idle lane may read through a descriptor, but not at an address. */
    const char *guarded = "%wanted = ine %odd, 0\nif %wanted\n%u:f32 = buf_load %places, %id, 0\n"
                          "%s = handle @samplers, 0\n%x:f32 = tex_sample texture=%image sampler=%s x=%u\n"
                          "buf_store %out, %id, 0, %x\nend\n";
    assert_int_equal(count_implicit_samples(job, guarded, NULL), 0);
    assert_int_equal(count_implicit_samples(job, guarded, &root), 1);

    /* Static samplers are chosen by a branch, which splits quads. */
    const char *chosen = "%u:f32 = u2f %id\n%s = handle @samplers, %odd access=nonuniform\n"
                         "%x:f32 = tex_sample texture=%image sampler=%s x=%u\nbuf_store %out, %id, 0, %x\n";
    assert_int_equal(count_implicit_samples(job, chosen, NULL), 1);
    assert_int_equal(count_implicit_samples(job, chosen, &root), 0);
}

JOB_TEST(stream_output_becomes_transform_feedback)
{
    const rf_shader *shader = load(job, "shaders/draw/features.two_streams.dxil");
    rf_stream_entry entries[] = {
        {NULL, .component_count = 2}, {"NUMBER"}, {"COLOR", 0, 1, 2, .stream = 1, .buffer = 3}};
    const rf_spirv_desc *desc =
        RF_DESC(rf_spirv_desc, .stream_entries = entries, .stream_entry_count = 3, .stream_strides = {32});
    const rf_spirv_translation *spirv = translate(job, shader, desc);
    RF_ARRAY(uint32_t) got = {0};
    for (const uint32_t *op = spirv->words + 5; op < spirv->words + spirv->word_count; op += *op >> SpvWordCountShift)
        if ((*op & SpvOpCodeMask) == SpvOpDecorate && op[2] >= SpvDecorationOffset && op[2] <= SpvDecorationXfbStride)
            RF_PUSH(job, &got, op[3]);
    const uint32_t want[][3] = {{0, 32, 8}, {3, 8, 0}, {3, 8, 4}}; /* buffer, stride and offset */
    assert_int_equal(got.count, 9);
    assert_memory_equal(got.at, want, sizeof want);

    check_refused(load(job, "shaders/draw/plain.pixel.dxil"), desc, RF_ERR_ARGUMENT,
                  "pixel shader has no stream output");
    entries[2].stream = 0;
    check_refused(shader, desc, RF_ERR_ARGUMENT, "COLOR0, which the geometry shader does not give in stream 0");
}

/* A device may have as few locations as Direct3D has registers. */
JOB_TEST(an_output_that_is_streamed_whole_takes_no_further_location)
{
    const rf_shader *shader = load(job, "shaders/layer/stages.vertex.dxil");
    const rf_stream_entry entries[] = {{"SEEN"}, {"SV_Position"}, {"SEEN"}};
    const uint32_t variables = count_ops(translate(job, shader, NULL), SpvOpVariable);
    for (uint32_t count = 2; count <= 3; count++) {
        const rf_spirv_desc *desc = RF_DESC(rf_spirv_desc, .stream_entries = entries, .stream_entry_count = count);
        assert_int_equal(count_ops(translate(job, shader, desc), SpvOpVariable), variables + count - 2);
    }
}

JOB_TEST(reflection_gives_a_mangled_name_and_a_root_signature_that_both_work)
{
    const rf_shader *library = load(job, "shaders/reader/subobjects.dxil");
    const rf_shader_info *info = rf_shader_outline(library);
    assert_string_equal(info->entries[0]->mangled_name, "\1?box@@YAXXZ");
    rf_error error;
    rf_spirv_translation *spirv;
    CHECK_OK(rf_spirv_translate(library, RF_DESC(rf_compile_desc, .entry = "\1?box@@YAXXZ"), &spirv, &error), error);
    rf_defer(job, release, spirv);
    assert_int_equal(count_ops(spirv, SpvOpReportIntersectionKHR), 1);

    const rf_subobject_info *local = &info->subobjects[1];
    rf_root_signature *root;
    CHECK_OK(rf_root_signature_load(local->serialized, local->serialized_size, "local", &root, &error), error);
    assert_true(root->parameter_count == 1 && root->parameters[0].reg == 1 && root->parameters[0].count == 4);
    rf_root_signature_destroy(root);
}

/* Lavapipe has no multiview for mesh shaders, so this cannot run there. */
JOB_TEST(a_mesh_shader_gives_each_primitive_its_views_viewport)
{
    const rf_shader *shader = load(job, "shaders/layer/stages.mesh.dxil");
    const rf_spirv_translation *plain = translate(job, shader, NULL);
    const rf_spirv_translation *viewed =
        translate(job, shader, RF_DESC(rf_spirv_desc, .viewport_constant = 2, .feeds_rasterizer = true));
    assert_int_equal(count_ops(viewed, SpvOpSpecConstant), 1);
    assert_int_equal(count_ops(viewed, SpvOpStore), count_ops(plain, SpvOpStore) + 1);
}
