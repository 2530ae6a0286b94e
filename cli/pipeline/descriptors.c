/* The Samplers, DescriptorSets and root parameters of a pipeline file. */
#include "pipeline/pipeline.h"

#include <inttypes.h>

static const choice sampler_kinds[] = {{"Sampler", false}, {"SamplerComparison", true}, {0}};
static const choice filters[] = {
    {"Linear", RF_FILTER_LINEAR}, {"Nearest", RF_FILTER_POINT}, {"Point", RF_FILTER_POINT}, {0}};
static const choice reductions[] = {
    {"Average", RF_REDUCE_AVERAGE}, {"Min", RF_REDUCE_MIN}, {"Max", RF_REDUCE_MAX}, {0}};
static const choice address_modes[] = {{"Clamp", RF_ADDRESS_CLAMP},
                                       {"Repeat", RF_ADDRESS_WRAP},
                                       {"Wrap", RF_ADDRESS_WRAP},
                                       {"Mirror", RF_ADDRESS_MIRROR},
                                       {"Border", RF_ADDRESS_BORDER},
                                       {"MirrorOnce", RF_ADDRESS_MIRROR_ONCE},
                                       {0}};
const choice comparison_names[] = {{"Never", RF_COMPARE_NEVER},
                                   {"Less", RF_COMPARE_LESS},
                                   {"Equal", RF_COMPARE_EQUAL},
                                   {"LessEqual", RF_COMPARE_LESS_EQUAL},
                                   {"Greater", RF_COMPARE_GREATER},
                                   {"NotEqual", RF_COMPARE_NOT_EQUAL},
                                   {"GreaterEqual", RF_COMPARE_GREATER_EQUAL},
                                   {"Always", RF_COMPARE_ALWAYS},
                                   {0}};

/* clang-format off */
PUBLIC_SCHEMA(sampler_schema, sampler, "a sampler",
    {KEY(sampler, "Name", TEXT, name), .required = true},
    {KEY(sampler, "Kind", CHOICE, is_comparison), .choices = sampler_kinds, .shown = true},
    {KEY(sampler, "MinFilter", CHOICE, state.min_filter), .choices = filters, .fallback = "Linear", .shown = true},
    {KEY(sampler, "MagFilter", CHOICE, state.mag_filter), .choices = filters, .fallback = "Linear", .shown = true},
    {KEY(sampler, "MipFilter", CHOICE, state.mip_filter), .choices = filters, .fallback = "Nearest"},
    {KEY(sampler, "Reduction", CHOICE, state.reduction), .choices = reductions},
    {KEY(sampler, "MaxAnisotropy", U32, state.max_anisotropy)},
    {KEY(sampler, "Address", CHOICE, state.address), .choices = address_modes, .count = 3, .broadcast = true,
     .fallback = "Clamp", .shown = true},
    {KEY(sampler, "AddressU", NODE, address_keys[0])},
    {KEY(sampler, "AddressV", NODE, address_keys[1])},
    {KEY(sampler, "AddressW", NODE, address_keys[2])},
    {KEY(sampler, "BorderColor", F32, state.border), .count = 4, .broadcast = true},
    {KEY(sampler, "MinLOD", F32, state.min_lod), .shown = true},
    {KEY(sampler, "MaxLOD", F32, state.max_lod), .fallback = "3.40282e+38", .shown = true},
    {KEY(sampler, "MipLODBias", F32, state.lod_bias), .shown = true},
    {KEY(sampler, "ComparisonOp", CHOICE, state.compare), .choices = comparison_names, .fallback = "Never", .shown = true});
/* clang-format on */

void sampler_load(task *t, sampler *s)
{
    s->state.struct_size = sizeof s->state;
    for (size_t axis = 0; axis < 3; axis++)
        if (s->address_keys[axis])
            s->state.address[axis] = node_choice(t, s->address_keys[axis], address_modes);
    if (s->is_comparison ? !node_find(s->at, "ComparisonOp") : s->state.compare != RF_COMPARE_NEVER)
        fail_at(t, s->at, "sampler '%s' needs both 'Kind: SamplerComparison' and a ComparisonOp, or neither", s->name);
    if (!s->is_comparison)
        s->state.compare = RF_COMPARE_NONE;
    if (s->state.max_anisotropy > RF_MAX_ANISOTROPY)
        fail_at(t, key_or_map(s->at, "MaxAnisotropy"), "the MaxAnisotropy of sampler '%s' is above 16", s->name);
}

/* A Kind is coded as a register class and an rf_kind. */
enum { CLASS_SHIFT = 8, KIND_MASK = 0xFF, WITH_COUNTER = 1 << 16, VULKAN_ONLY = 1 << 17 };
#define CODE(reg_class, kind) (RF_CLASS_##reg_class << CLASS_SHIFT | RF_KIND_##kind)
#define READ_AND_WRITE(name, kind) \
    {name, CODE(SRV, kind)},       \
    {                              \
        "RW" name, CODE(UAV, kind) \
    }

static const choice entry_kinds[] = {
    READ_AND_WRITE("Buffer", TYPED_BUFFER),
    READ_AND_WRITE("StructuredBuffer", STRUCTURED_BUFFER),
    READ_AND_WRITE("ByteAddressBuffer", RAW_BUFFER),
    READ_AND_WRITE("Texture1D", 1D),
    READ_AND_WRITE("Texture1DArray", 1D_ARRAY),
    READ_AND_WRITE("Texture2D", 2D),
    READ_AND_WRITE("Texture2DArray", 2D_ARRAY),
    READ_AND_WRITE("Texture2DMS", 2D_MS),
    READ_AND_WRITE("Texture2DMSArray", 2D_MS_ARRAY),
    READ_AND_WRITE("Texture3D", 3D),
    {"TextureCube", CODE(SRV, CUBE)},
    {"TextureCubeArray", CODE(SRV, CUBE_ARRAY)},
    {"FeedbackTexture2D", CODE(UAV, FEEDBACK_2D)},
    {"FeedbackTexture2DArray", CODE(UAV, FEEDBACK_2D_ARRAY)},
    {"AppendStructuredBuffer", CODE(UAV, STRUCTURED_BUFFER) | WITH_COUNTER},
    {"ConsumeStructuredBuffer", CODE(UAV, STRUCTURED_BUFFER) | WITH_COUNTER},
    {"ConstantBuffer", CODE(CBV, CONSTANT_BUFFER)},
    {"TextureBuffer", CODE(SRV, TEXTURE_BUFFER)},
    {"Sampler", CODE(SAMPLER, SAMPLER)},
    {"SamplerComparison", CODE(SAMPLER, SAMPLER)},
    {"AccelerationStructure", CODE(SRV, ACCELERATION_STRUCTURE)},
    {"SampledTexture2D", VULKAN_ONLY},
    {0},
};

const char *entry_kind_name(rf_class reg_class, rf_kind kind)
{
    return choice_name(entry_kinds, reg_class << CLASS_SHIFT | kind);
}

/* clang-format off */
SCHEMA(register_schema, register_binding, "a DirectXBinding",
    {KEY(register_binding, "Register", U32, reg), .required = true},
    {KEY(register_binding, "Space", U32, space), .shown = true});

SCHEMA(view_schema, view_range, "a View",
    {KEY(view_range, "Format", NODE, format_key)},
    {KEY(view_range, "Offset", U64, offset)},
    {KEY(view_range, "Size", U64, size)},
    {KEY(view_range, "Stride", U32, stride)},
    {KEY(view_range, "FirstMip", U32, first_mip)},
    {KEY(view_range, "MipLevels", U32, mip_count)},
    {KEY(view_range, "FirstSlice", U32, first_layer)},
    {KEY(view_range, "ArraySlices", U32, layer_count)});

SCHEMA(entry_schema, entry, "a resource",
    {KEY(entry, "Name", NODE, name)},
    {KEY(entry, "NullDescriptors", U32, null_count)},
    {KEY(entry, "Kind", CHOICE, kind_code), .choices = entry_kinds, .required = true},
    {KEY(entry, "HasCounter", BOOL, has_counter)},
    {KEY(entry, "TilesMapped", U32, mapped_tiles)},
    {KEY(entry, "IsReserved", BOOL, reserved), .shown = true},
    {KEY(entry, "DirectXBinding", RECORD, binding), .schema = &register_schema},
    {KEY(entry, "VulkanBinding", NODE, vulkan_binding)},
    {KEY(entry, "HeapIndex", U32, heap_index)},
    {KEY(entry, "Visibility", NODE, visibility_key)},
    {KEY(entry, "View", RECORD, view), .schema = &view_schema});

SCHEMA(named_entry_schema, entry, "a resource of a Bind",
    {KEY(entry, "Name", NODE, name)},
    {KEY(entry, "NullDescriptors", U32, null_count)},
    {KEY(entry, "Kind", CHOICE, kind_code), .choices = entry_kinds},
    {KEY(entry, "HasCounter", BOOL, has_counter)});

PUBLIC_SCHEMA(set_schema, descriptor_set, "a descriptor set",
    {KEY(descriptor_set, "Resources", LIST, entries), .schema = &entry_schema, .required = true});
/* clang-format on */

static const choice root_kinds[] = {
    {"Constant", ROOT_CONSTANT}, {"DescriptorTable", ROOT_TABLE}, {"RootDescriptor", ROOT_DESCRIPTOR}, {0}};

/* clang-format off */
SCHEMA(root_argument_schema, root_argument, "a root parameter",
    {KEY(root_argument, "Kind", CHOICE, kind), .choices = root_kinds, .required = true},
    {KEY(root_argument, "Name", NODE, name)},
    {KEY(root_argument, "Resource", RECORD, resource), .schema = &entry_schema});

SCHEMA(directx_schema, directx_settings, "the DirectX settings",
    {KEY(directx_settings, "RootParameters", LIST, root_arguments), .schema = &root_argument_schema},
    {KEY(directx_settings, "BindByRegister", BOOL, by_register)});

PUBLIC_SCHEMA(settings_schema, runtime_settings, "RuntimeSettings",
    {KEY(runtime_settings, "DirectX", RECORD, directx), .schema = &directx_schema, .shown = true});
/* clang-format on */

/* The kind of texture to make so that it can be viewed as `view`, and as what the buffer was viewed as before. */
static rf_kind texture_kind_for(const buffer *b, rf_kind before, rf_kind view)
{
    bool layered = b->extent.layers > 1;
    switch (view) {
    case RF_KIND_1D: return layered ? RF_KIND_1D_ARRAY : view;
    case RF_KIND_2D_MS: return layered ? RF_KIND_2D_MS_ARRAY : view;
    case RF_KIND_CUBE: return b->extent.layers > 6 ? RF_KIND_CUBE_ARRAY : view;
    case RF_KIND_2D:
    case RF_KIND_2D_ARRAY:
        if (rf_kind_describe(before)->is_cube)
            return before;
        return layered ? RF_KIND_2D_ARRAY : view;
    default: return view;
    }
}

/* Fails if the map has one of the keys, which would do nothing there. */
static void refuse_keys(task *t, const node *map, const char *const *keys, const char *what, const entry *e)
{
    for (; *keys; keys++)
        if (node_find(map, *keys))
            fail_at(t, node_find(map, *keys), "%s %s has no %s", what, entry_kind_name(e->reg_class, e->kind), *keys);
}

static void check_range(task *t, const entry *e)
{
    const view_range *v = &e->view;
    const char *what = "a view of a";
    if (rf_kind_describe(e->kind)->is_texture)
        refuse_keys(t, v->at, KEYS("Offset", "Size"), what, e);
    else
        refuse_keys(t, v->at, KEYS("FirstMip", "MipLevels", "FirstSlice", "ArraySlices"), what, e);
    if (e->kind != RF_KIND_STRUCTURED_BUFFER)
        refuse_keys(t, v->at, KEYS("Stride"), what, e);
    if (!rf_kind_describe(e->kind)->is_typed)
        refuse_keys(t, v->at, KEYS("Format"), what, e);
    if (v->offset > e->buffer->size || v->size > e->buffer->size - v->offset)
        fail_at(t, v->at, "the view of %" PRIu64 " bytes at %" PRIu64 " is outside the %zu bytes of '%s'", v->size,
                v->offset, e->buffer->size, e->buffer->name);
}

/* Tiles belong to the resource, so its entries must agree on them. */
static void use_tiles(task *t, const entry *e, buffer_use *use)
{
    const node *mapped = node_find(e->at, "TilesMapped");
    if (mapped && !e->reserved)
        fail_at(t, mapped, "TilesMapped needs 'IsReserved: true'");
    if (mapped && rf_kind_describe(e->kind)->is_texture)
        fail_in(t, RF_ERR_UNSUPPORTED, place_of(t, mapped), "all the tiles of a texture are mapped");
    if (!e->reserved)
        return;
    const entry *other = use->tiled;
    if (other && (other->mapped_tiles != e->mapped_tiles || !node_find(other->at, "TilesMapped") != !mapped))
        fail_at(t, e->at, "'%s' is one resource, but its entry on line %u has another TilesMapped", e->buffer->name,
                other->at->line);
    use->tiled = e;
}

/* As in Direct3D, any texel may be viewed as whole words. */
static void check_picture_view(task *t, const entry *e)
{
    const rf_format_info *have = rf_format_describe(e->buffer->texel), *want = rf_format_describe(e->format);
    bool is_words = want->is_integer && want->bits[0] == 32;
    if (!is_words && !formats_share_channels(have, want))
        fail_at(t, e->view.format_key, "the picture in '%s' is %s, whose channels a view as %s would swap or regroup",
                e->buffer->name, have->name, want->name);
}

void entry_use_buffer(task *t, entry *e, buffer_use *use)
{
    bool typed = e->kind == RF_KIND_TYPED_BUFFER, texture = rf_kind_describe(e->kind)->is_texture;
    const buffer *b = e->buffer;
    e->format = e->view.format_key ? texel_format_read(t, e->view.format_key, b->name)->format
                : typed || texture ? b->texel
                                   : RF_FORMAT_NONE;
    if ((typed && !e->format) || (texture && !b->texel))
        fail_at(t, e->name, "'%s' cannot be a %s: no texel format has %u channels of %s", b->name,
                entry_kind_name(e->reg_class, e->kind), b->channels, b->format_name);
    if (texture && !b->extent.width)
        fail_at(t, e->name, "'%s' is bound as a texture, so it needs OutputProps with a Width", b->name);
    if (b->members && (e->reg_class != RF_CLASS_CBV || e->view.at || node_find(e->at, "HeapIndex")))
        fail_at(t, e->name, "'%s' is filled by Members, so it can only be a whole ConstantBuffer at a register",
                b->name);
    check_range(t, e);
    if (e->view.format_key && b->origin & FILE_PICTURE)
        check_picture_view(t, e);
    use_tiles(t, e, use);
    use->counted |= e->has_counter;
    use->constant |= e->reg_class == RF_CLASS_CBV;
    if (texture)
        use->texture_kind = e->texture_kind = texture_kind_for(b, use->texture_kind, e->kind);
}

static void load_nulls(task *t, entry *e)
{
    static const node unnamed = {.text = "NullDescriptors"};
    if (e->null_count > RF_MAX_DESCRIPTORS)
        fail_in(t, RF_ERR_LIMIT, place_of(t, e->at), "there are more than %d NullDescriptors", RF_MAX_DESCRIPTORS);
    e->name = &unnamed;
    e->part_count = e->null_count;
}

/* From here on a map is the texture that holds it. */
static void look_up_feedback(task *t, entry *e)
{
    if (e->buffer && !e->buffer->feedback_key)
        fail_at(t, e->name, "'%s' is bound as a %s, so it needs the key 'Feedback'", e->buffer->name,
                entry_kind_name(e->reg_class, e->kind));
    e->kind = e->kind == RF_KIND_FEEDBACK_2D ? RF_KIND_2D : RF_KIND_2D_ARRAY;
}

static void entry_look_up(task *t, const pipeline_file *file, entry *e)
{
    if (e->kind_code & VULKAN_ONLY)
        fail_in(t, RF_ERR_UNSUPPORTED, place_of(t, e->at), "DXIL has no combined textures and samplers");
    e->reg_class = (rf_class)(e->kind_code >> CLASS_SHIFT & KIND_MASK);
    e->kind = (rf_kind)(e->kind_code & KIND_MASK);
    e->has_counter |= (e->kind_code & WITH_COUNTER) != 0;
    if (e->has_counter && e->reg_class != RF_CLASS_UAV)
        refuse_keys(t, e->at, KEYS("HasCounter"), "a", e);
    if (!e->name == !e->null_count)
        fail_at(t, e->at, "a resource needs the key 'Name', or in its place a count of NullDescriptors");
    if (e->null_count) {
        load_nulls(t, e);
    } else if (e->kind == RF_KIND_SAMPLER) {
        e->sampler = &file->samplers.items[names_find(t, &file->sampler_names, e->name, "Samplers has no")];
        e->part_count = 1;
    } else if (e->kind == RF_KIND_ACCELERATION_STRUCTURE) {
        e->tlas = tlas_find(t, &file->acceleration, e->name);
        e->part_count = e->tlas->array_size;
    } else {
        e->buffer = pipeline_buffer(t, file, e->name);
        e->part_count = e->buffer->array_size;
    }
    if (!e->buffer)
        refuse_keys(t, e->at, KEYS("View", "TilesMapped"), "the kind", e);
    if (rf_kind_describe(e->kind)->is_feedback)
        look_up_feedback(t, e);
}

static void entry_load(task *t, pipeline_file *file, entry *e)
{
    entry_look_up(t, file, e);
    if (e->buffer)
        entry_use_buffer(t, e, &file->buffers.items[e->buffer->index].use);
}

static void take_kind(task *t, entry *e, const rf_binding_info *declared, rf_class heap_class)
{
    const node *given = node_find(e->at, "Kind");
    if (declared) {
        if (given)
            fail_at(t, given, "Kind is for a slot of a heap; a register's comes from the shader");
        if (!entry_kind_name(declared->reg_class, declared->kind))
            fail_in(t, RF_ERR_UNSUPPORTED, place_of(t, e->at), "a pipeline file cannot hold '%s', a %s", declared->name,
                    rf_kind_name(declared->kind));
        e->kind_code = declared->reg_class << CLASS_SHIFT | declared->kind;
        e->has_counter |= declared->has_counter;
    } else if (!given) {
        if (heap_class != RF_CLASS_SAMPLER && !e->null_count)
            fail_at(t, e->at, "nothing declares what a slot of the heap holds, so write { Name: ..., Kind: ... }");
        e->kind_code = heap_class == RF_CLASS_SAMPLER ? CODE(SAMPLER, SAMPLER) : CODE(SRV, TYPED_BUFFER);
    } else if (((e->kind_code & KIND_MASK) == RF_KIND_SAMPLER) != (heap_class == RF_CLASS_SAMPLER)) {
        fail_at(t, given, "SamplerDescriptorHeap holds the samplers, and ResourceDescriptorHeap all else");
    }
}

entry *entry_read_named(task *t, const pipeline_file *file, const node *value, const rf_binding_info *declared,
                        rf_class heap_class)
{
    entry *e = NEW(t, entry, 1);
    if (node_is_blank(value)) {
        *e = (entry){.at = value, .null_count = 1};
    } else {
        const node *map = node_as_map(t, value, "Name");
        schema_check_keys(t, SCHEMAS(&named_entry_schema, &view_schema), map);
        schema_read_fields(t, &named_entry_schema, map, e);
        for (const field *f = view_schema.fields; f->key && !e->view.at; f++)
            if (node_find(map, f->key))
                schema_read_fields(t, &view_schema, map, &e->view);
    }
    take_kind(t, e, declared, heap_class);
    entry_look_up(t, file, e);
    if (!e->buffer && e->view.at)
        fail_at(t, value, "only one of the Buffers can have a view");
    return e;
}

static rf_stage read_visibility(task *t, const pipeline_file *file, const entry *e)
{
    rf_stage wanted = node_choice(t, e->visibility_key, stage_names);
    if ((file->kind != RF_PIPELINE_RASTER && !file->passes_key) || !e->binding.at)
        fail_at(t, e->visibility_key, "Visibility is for a register of a pipeline that draws");
    FOR_EACH (s, file->shaders)
        if (s->stage == wanted)
            return wanted;
    fail_at(t, e->visibility_key, "Shaders has no %s shader", choice_name(stage_names, wanted));
}

void set_load(task *t, pipeline_file *file, descriptor_set *set)
{
    FOR_EACH (e, set->entries) {
        entry_load(t, file, e);
        if (!e->binding.at == !node_find(e->at, "HeapIndex"))
            fail_at(t, e->at, "resource '%s' needs exactly one of DirectXBinding and HeapIndex", e->name->text);
        if (e->binding.space == RF_HEAP)
            fail_at(t, e->binding.at, "there is no register space %u", RF_HEAP);
        if (e->part_count - 1 > UINT32_MAX - (e->binding.at ? e->binding.reg : e->heap_index))
            fail_at(t, e->at, "'%s' runs past the last register", e->name->text);
        if (e->visibility_key)
            e->visibility = read_visibility(t, file, e);
    }
}

void settings_load(task *t, pipeline_file *file, runtime_settings *settings)
{
    if (settings->directx.by_register && settings->directx.root_arguments.count)
        fail_at(t, settings->directx.at, "BindByRegister takes the place of RootParameters");
    FOR_EACH (argument, settings->directx.root_arguments) {
        entry *e = &argument->resource;
        if ((argument->kind == ROOT_CONSTANT) != !!argument->name || (argument->kind == ROOT_DESCRIPTOR) != !!e->at)
            fail_at(t, argument->at,
                    "a Constant takes a Name, a RootDescriptor a Resource, and a DescriptorTable neither");
        if (argument->kind == ROOT_TABLE)
            continue;
        if (argument->kind == ROOT_CONSTANT)
            *e = (entry){argument->at, argument->name, CODE(CBV, CONSTANT_BUFFER)};
        e->in_root = true;
        entry_load(t, file, e);
        refuse_keys(t, e->at, KEYS("HeapIndex", "Visibility"), "a root descriptor of a", e);
        if (entry_is_sampler(e) || rf_kind_describe(e->kind)->is_texture)
            fail_at(t, e->at, "Root descriptor can only refer to buffers.");
        if (e->part_count > 1)
            fail_at(t, e->at, "Root %s cannot refer to resource arrays.", argument->name ? "constant" : "descriptor");
    }
}
