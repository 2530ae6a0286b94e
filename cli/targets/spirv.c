/* The SPIR-V options of compile and info, and info's Vulkan layout. */
#include "targets/spirv.h"

#include "common/registers.h"
#include "common/spelling.h"
#include "shaders/load.h"
#include "targets/stream_output.h"

#include <string.h>

OWNER(rf_root_signature, rf_root_signature_destroy)
OWNER(rf_spirv_translation, rf_spirv_destroy)

/* The shifts come first, in the order of rf_spirv_desc's. */
const option spirv_options[] = {
    {"t-shift", "N", "SPIR-V: bind t registers at register + N; with any shift, the others default to 0"},
    {"u-shift", "N", "SPIR-V: likewise for u registers"},
    {"b-shift", "N", "SPIR-V: likewise for b registers"},
    {"s-shift", "N", "SPIR-V: likewise for s registers"},
    {"counter-shift", "N", "SPIR-V: likewise for the counters of u registers"},
    {"heap-set", "N", "SPIR-V: the set of the descriptor heaps and static samplers (default: 0)"},
    {"root-signature", "FILE", "SPIR-V: bind by this root signature, not by the shader's own or by shifts"},
    {"local-root-signature", "FILE", "SPIR-V: the layout of a ray tracing shader's record"},
    {"no-root-signature", NULL, "SPIR-V: bind by registers even if the shader has a root signature"},
    {"root-buffer", "N", "SPIR-V: root arguments are a uniform buffer at binding N of the heaps' set"},
    {"features", "LIST", "SPIR-V: how the device differs from the default, such as +quad_control,-float64"},
    {"previous-stage", "SHADER", "SPIR-V: match inputs with this shader's outputs by semantic, as after a mesh shader"},
    {"dual-source", NULL, "SPIR-V: SV_Target1 is the second source of target 0"},
    {"relaxed-precision", NULL, "SPIR-V: mark min16float as RelaxedPrecision"},
    {"samples", "N", "SPIR-V: the render targets' sample count (default: 1)"},
    {"stream-output", "LIST",
     "SPIR-V: what the next buffer of transform feedback takes, such as stream=1,stride=32,SV_Position,skip=1,UV2.xy"},
    {"view-id-constant", "ID", "SPIR-V: this specialization constant gives each layer's SV_ViewID"},
    {"viewport-constant", "ID", "SPIR-V: this specialization constant gives each view's viewport"},
    {"feeds-rasterizer", NULL, "SPIR-V: this is the last stage before the pixel shader, and picks the view's viewport"},
    {"swizzles", "LIST", "SPIR-V: the order of each target's channels, such as rgba,argb"},
    {"guess-samplers", NULL, "SPIR-V: sampler feedback needs no samplers' states, and marks a box around each sample"},
    {"like-drivers", NULL, "SPIR-V: where Direct3D leaves a result open, give that of its drivers"},
    {0},
};

static uint64_t feature_named(task *t, const char *name)
{
    rf_spelling hint = {name};
    for (uint32_t i = 0; rf_spirv_feature_name(i); i++) {
        if (!strcmp(name, rf_spirv_feature_name(i)))
            return (uint64_t)1 << i;
        rf_spelling_offer(&hint, rf_spirv_feature_name(i));
    }
    fail(t, RF_ERR_ARGUMENT, "--features: there is no feature '%s'%s", printable(t, name), spelling_hint(t, &hint));
}

static void read_features(task *t, const char *list, rf_spirv_desc *desc)
{
    while (*list) {
        bool lacks = *list == '-';
        list += lacks || *list == '+';
        size_t length = strcspn(list, ",");
        uint64_t bit = feature_named(t, text_of(t, "%.*s", (int)length, list));
        desc->lacks = lacks ? desc->lacks | bit : desc->lacks & ~bit;
        desc->has |= bit;
        list += length + (list[length] == ',');
    }
}

static void read_swizzles(task *t, const char *list, rf_spirv_desc *desc)
{
    for (uint32_t target = 0; list; target++) {
        const char *swizzle = option_item(t, &list);
        if (target == RF_MAX_TARGETS || strspn(swizzle, "rgba") != 4 || swizzle[4])
            fail(t, RF_ERR_ARGUMENT,
                 "--swizzles takes four letters from 'rgba' for each of up to %d targets, not '%s' for target %u",
                 RF_MAX_TARGETS, printable(t, swizzle), target);
        desc->swizzles[target] = swizzle;
    }
}

static const rf_root_signature *root_signature_in(task *t, const char *path)
{
    if (!path)
        return NULL;
    bytes file = file_read(t, path, NULL);
    rf_root_signature *signature;
    must(t, rf_root_signature_load(file.data, file.size, path, &signature, task_error(t)));
    own_rf_root_signature(t, signature);
    return signature;
}

static const rf_entry_info *only_entry_in(task *t, const char *path)
{
    if (!path)
        return NULL;
    const rf_shader_info *info = rf_shader_outline(shader_from(t, file_read(t, path, NULL), path));
    if (info->entry_count != 1)
        fail_in(t, RF_ERR_ARGUMENT, path, "--previous-stage needs one entry point, not %u", info->entry_count);
    return info->entries[0];
}

const rf_spirv_desc *spirv_desc_from(task *t, const arguments *args)
{
    rf_spirv_desc *desc = NEW(t, rf_spirv_desc, 1);
    desc->struct_size = sizeof *desc;
    for (size_t i = 0; i < COUNT_OF(desc->shifts); i++) {
        desc->shifted |= option_text(args, spirv_options[i].name) != NULL;
        desc->shifts[i] = option_number(args, spirv_options[i].name, 0, UINT32_MAX, 0);
    }
    desc->root_signature = root_signature_in(t, option_text(args, "root-signature"));
    desc->local_root_signature = root_signature_in(t, option_text(args, "local-root-signature"));
    if (desc->root_signature && (desc->shifted || option_text(args, "no-root-signature")))
        fail(t, RF_ERR_ARGUMENT, "--root-signature goes with neither register shifts nor --no-root-signature");
    desc->ignore_root_signature = desc->shifted || option_text(args, "no-root-signature");
    desc->heap_set = desc->root_set = option_number(args, "heap-set", 0, UINT32_MAX, 0);
    desc->root_in_buffer = option_text(args, "root-buffer");
    desc->root_binding = option_number(args, "root-buffer", 0, UINT32_MAX, 0);
    FOR_EACH (given, args->options)
        if (!strcmp(given->option->name, "features"))
            read_features(t, given->value, desc);
    desc->previous_stage = only_entry_in(t, option_text(args, "previous-stage"));
    desc->dual_source = option_text(args, "dual-source");
    desc->relaxed_precision = option_text(args, "relaxed-precision");
    desc->sample_count = option_number(args, "samples", 1, 64, 0);
    stream_output_read(t, args, desc);
    desc->view_id_constant = option_number(args, "view-id-constant", 1, UINT32_MAX, 0);
    desc->viewport_constant = option_number(args, "viewport-constant", 1, UINT32_MAX, 0);
    desc->feeds_rasterizer = option_text(args, "feeds-rasterizer");
    read_swizzles(t, option_text(args, "swizzles"), desc);
    desc->guess_samplers = option_text(args, "guess-samplers");
    desc->like_drivers = option_text(args, "like-drivers");
    return desc;
}

static void report_descriptor_type(report *r, const char *key, rf_spirv_descriptor_type type)
{
    static const char *const names[] = {"sampler",
                                        NULL,
                                        "sampled_image",
                                        "storage_image",
                                        "uniform_texel_buffer",
                                        "storage_texel_buffer",
                                        "uniform_buffer",
                                        "storage_buffer"};
    report_text(r, key, (size_t)type < COUNT_OF(names) ? names[type] : "acceleration_structure");
}

static void report_resource(report *r, const rf_spirv_resource *resource, const rf_shader_info *info)
{
    static const char *const locations[] = {"binding", "heap", "table", "constants", "address"};
    const rf_binding_info *binding = resource->binding;
    const rf_spirv_place *place = resource->place;
    report_open(r, NULL, '{');
    if (binding->in_heap) {
        report_text(r, "heap", binding->reg_class == RF_CLASS_SAMPLER ? "sampler" : "resource");
    } else {
        /* Only reflection has DXIL's names, and only the translation a node's own buffers. */
        const bool is_reflected = info->model_major && resource->index < info->binding_count;
        report_text(r, "name", (is_reflected ? info->bindings[resource->index] : binding)->name);
        report_text(r, "register", text_of(r->task, "%c%u", register_letter(binding->reg_class), binding->reg));
        report_number(r, "space", binding->space);
    }
    report_text(r, "kind", rf_kind_name(binding->kind));
    report_text(r, "location", locations[place->location]);
    if (place->location <= RF_SPIRV_AT_TABLE) {
        report_number(r, "set", place->set);
        report_number(r, "binding", place->binding);
        report_descriptor_type(r, "type", resource->type);
    }
    if (place->location == RF_SPIRV_AT_TABLE)
        report_number(r, "offset", place->offset);
    if (place->location >= RF_SPIRV_AT_TABLE)
        report_number(r, place->in_record ? "record_word" : "root_word", place->word);
    if (resource->uses_counter) {
        report_number(r, "counter_set", place->counter_set);
        report_number(r, "counter_binding", place->counter_binding);
    }
    if (place->has_states) {
        report_number(r, "states_set", place->states_set);
        report_number(r, "states_binding", place->states_binding);
        report_number(r, "first_state", place->first_state);
    }
    report_close(r, '}');
}

static void report_layout(report *r, const rf_spirv_translation *spirv, const rf_shader_info *info)
{
    report_open(r, "descriptors", '[');
    for (const rf_spirv_descriptor *d = spirv->descriptors; d < spirv->descriptors + spirv->descriptor_count; d++) {
        report_open(r, NULL, '{');
        report_number(r, "set", d->set);
        report_number(r, "binding", d->binding);
        report_descriptor_type(r, "type", d->type);
        if (d->count == RF_UNBOUNDED)
            report_text(r, "count", "unbounded");
        else
            report_number(r, "count", d->count);
        report_close(r, '}');
    }
    report_close(r, ']');
    report_open(r, "resources", '[');
    for (uint32_t i = 0; i < spirv->resource_count; i++)
        report_resource(r, spirv->resources[i], info);
    report_close(r, ']');
    report_number(r, "root_size", spirv->root_size);
    report_number(r, "record_size", spirv->record_size);
    report_open(r, "features", '[');
    for (uint32_t i = 0; rf_spirv_feature_name(i); i++)
        if (spirv->features >> i & 1)
            report_text(r, NULL, rf_spirv_feature_name(i));
    report_close(r, ']');
    report_open(r, "extensions", '[');
    for (uint32_t i = 0; i < spirv->extension_count; i++)
        report_text(r, NULL, spirv->extensions[i]);
    report_close(r, ']');
}

void report_vulkan_layouts(report *r, const rf_shader *shader, const rf_spirv_desc *desc)
{
    const rf_shader_info *info = shader_reflect(r->task, shader);
    report_open(r, "vulkan", '[');
    for (uint32_t i = 0; i < info->entry_count; i++) {
        const char *name = info->entries[i]->name;
        rf_spirv_translation *spirv;
        rf_error *error = task_error(r->task);
        rf_status status =
            rf_spirv_translate(shader, RF_DESC(rf_compile_desc, .entry = name, .spirv = desc), &spirv, error);
        if (status == RF_ERR_MEMORY)
            must(r->task, status);
        report_open(r, NULL, '{');
        report_text(r, "entry", name);
        if (spirv) {
            own_rf_spirv_translation(r->task, spirv);
            report_layout(r, spirv, info);
        } else {
            report_text(r, "error", error->message);
        }
        report_close(r, '}');
    }
    report_close(r, ']');
}
