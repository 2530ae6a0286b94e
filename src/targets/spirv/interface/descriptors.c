/* From a handle to what it stands for. A handle's value is its descriptor's index, and the descriptor itself is looked
 * up again in each block, since SPIR-V cannot carry one from block to block. */
#include "targets/spirv/writer.h"

enum { RECORD_WORDS = RF_MAX_RECORD_BYTES / 4 }; /* Vulkan allows no runtime array in a shader record */

/* Direct3D bounds a constant buffer by its view, not by its declaration. */
enum { UNIFORM_BUFFER_ROWS = RF_MAX_CONSTANT_BYTES / 16 };

/* A resource's own descriptors, or a companion's. */
typedef struct descriptor_array {
    uint32_t set, binding, count;
    rf_spirv_descriptor_type type;
    rf_spirv_form form;
    bool read, written;
    const char *name;
    bool is_uav;
} descriptor_array;

static descriptor_array own_descriptors(const spirv_binding *binding)
{
    const rf_spirv_resource *resource = &binding->resource;
    const rf_spirv_place *place = &binding->place;
    return (descriptor_array){
        .set = place->set,
        .binding = place->binding,
        .count = spirv_descriptor_count(binding),
        .type = resource->type,
        .form = place->form,
        .read = resource->read,
        .written = resource->written,
        .name = resource->binding->name,
        .is_uav = resource->binding->reg_class == RF_CLASS_UAV,
    };
}

/* Any two UAVs may view the same memory, and a ray tracing shader calls others, which may write. */
static bool uavs_may_change(const spirv_writer *w)
{
    return w->writes_uavs || stage_is_of_rays(w->stage);
}

static SpvId declare_descriptors(spirv_writer *w, const descriptor_array *array, SpvStorageClass storage, SpvId type)
{
    if (array->count == RF_UNBOUNDED)
        SPV_REQUIRE(w, RuntimeDescriptorArray);
    if (array->count != 1)
        type = spirv_array_type(w, type, array->count);
    SpvId id = spirv_declare_variable(w, storage, type, 0, array->name);
    SPV_DECORATE(w, id, DescriptorSet, array->set);
    SPV_DECORATE(w, id, Binding, array->binding);
    bool is_image = array->type == RF_SPIRV_STORAGE_IMAGE || array->type == RF_SPIRV_STORAGE_TEXEL_BUFFER;
    if (!is_image && array->type != RF_SPIRV_STORAGE_BUFFER)
        return id;
    /* Drivers take NonWritable to mean that nothing writes the memory, through whichever variable. */
    if (array->written || (array->is_uav && uavs_may_change(w)))
        SPV_DECORATE(w, id, Aliased);
    else
        SPV_DECORATE(w, id, NonWritable);
    if (is_image && array->written && !array->read)
        SPV_DECORATE(w, id, NonReadable);
    return id;
}

SpvId spirv_declare_table(spirv_writer *w, uint32_t set, uint32_t binding, SpvStorageClass storage, SpvId block)
{
    const bool uniform = storage == SpvStorageClassUniform;
    const descriptor_array array = {set, binding, 1, uniform ? RF_SPIRV_UNIFORM_BUFFER : RF_SPIRV_STORAGE_BUFFER};
    return declare_descriptors(w, &array, storage, block);
}

bool spirv_is_nonuniform(const spirv_writer *w, rf_val handle)
{
    const spirv_binding *binding = spirv_binding_of(w, handle);
    /* Neighbouring lanes of a ray tracing shader may have different records. */
    return w->ids[handle] &&
           (IR_ATTR(&w->fn->insts[handle], access) & RF_ACCESS_NONUNIFORM || binding->place.in_record);
}

SpvId spirv_mark_nonuniform(spirv_writer *w, SpvId id, bool nonuniform)
{
    if (nonuniform)
        SPV_DECORATE(w, id, NonUniform);
    return id;
}

static void require_indexing(spirv_writer *w, rf_val handle, rf_spirv_descriptor_type type)
{
    static const uint32_t capabilities[][2] = {
        [RF_SPIRV_SAMPLER] = {SpvCapabilitySampledImageArrayDynamicIndexing,
                              SpvCapabilitySampledImageArrayNonUniformIndexing},
#define ARRAY_OF(name) {SpvCapability##name##ArrayDynamicIndexing, SpvCapability##name##ArrayNonUniformIndexing}
        [RF_SPIRV_SAMPLED_IMAGE] = ARRAY_OF(SampledImage),
        [RF_SPIRV_STORAGE_IMAGE] = ARRAY_OF(StorageImage),
        [RF_SPIRV_UNIFORM_TEXEL_BUFFER] = ARRAY_OF(UniformTexelBuffer),
        [RF_SPIRV_STORAGE_TEXEL_BUFFER] = ARRAY_OF(StorageTexelBuffer),
        [RF_SPIRV_UNIFORM_BUFFER] = ARRAY_OF(UniformBuffer),
        [RF_SPIRV_STORAGE_BUFFER] = ARRAY_OF(StorageBuffer),
#undef ARRAY_OF
    };
    bool nonuniform = spirv_is_nonuniform(w, handle);
    if (nonuniform)
        SPV_REQUIRE(w, ShaderNonUniform);
    if (type < RF_COUNT(capabilities))
        spirv_require(w, capabilities[type][nonuniform]);
}

/* ---- Root words ---- */

static spirv_memory root_memory(spirv_writer *w, bool in_record)
{
    bool in_buffer = w->desc->root_in_buffer && !in_record;
    SpvStorageClass storage = in_record   ? SpvStorageClassShaderRecordBufferKHR
                              : in_buffer ? SpvStorageClassUniform
                                          : SpvStorageClassPushConstant;
    SpvId *id = spirv_single_id(w, SPIRV_ROOT, in_record);
    if (!*id && in_buffer) {
        descriptor_array array = {w->desc->root_set, w->desc->root_binding, 1, RF_SPIRV_UNIFORM_BUFFER, .name = "root"};
        *id = declare_descriptors(w, &array, storage,
                                  spirv_block_type(w, spirv_vector_type(w, RF_I32, 4), 16, (w->root_words + 3) / 4));
    } else if (!*id) {
        SpvId type = spirv_block_type(w, w->u32, 4, in_record ? RECORD_WORDS : w->root_words);
        *id = spirv_declare_variable(w, storage, type, 0, in_record ? "record" : "root");
    }
    return (spirv_memory){RF_I32, in_buffer ? 4 : 1, storage, {*id, spirv_u32(w, 0)}, 2};
}

static SpvId root_word(spirv_writer *w, bool in_record, SpvId index, uint32_t add)
{
    spirv_memory root = root_memory(w, in_record);
    return spirv_load_unit(w, &root, index, add);
}

void spirv_emit_record_load(spirv_writer *w, const ir_inst *in)
{
    if (!stage_is_of_rays(w->stage))
        spirv_refuse(w, "only a ray tracing shader has a shader record");
    SpvId word = SPV_OP(w, ShiftRightLogical, w->u32, spirv_value(w, in->src[0]), spirv_u32(w, 2));
    w->ids[w->at] = root_word(w, true, word, 0);
}

/* The device address of a resource that has one, as two words; otherwise 0. */
static SpvId address_of(spirv_writer *w, rf_val handle)
{
    const rf_spirv_place *place = &spirv_binding_of(w, handle)->place;
    if (place->location == RF_SPIRV_AT_ADDRESS)
        return spirv_compose(w, RF_I32,
                             SPV_LIST(root_word(w, place->in_record, 0, place->word),
                                      root_word(w, place->in_record, 0, place->word + 1)));
    return spirv_is_address(place->form) ? spirv_listed_address(w, handle, false) : 0;
}

/* ---- Handles ---- */

/* The bits of a handle are its index in the heap, or in its own array, and a zero high word. */
void spirv_emit_handle(spirv_writer *w, const ir_inst *in)
{
    spirv_binding *binding = spirv_binding_of(w, w->at);
    const rf_spirv_place *place = &binding->place;
    if (place->location > RF_SPIRV_AT_TABLE || spirv_descriptor_count(binding) == 1)
        return;
    if (in->op == RF_OP_handle_from_bits) {
        w->ids[w->at] = spirv_clamp_slot(w, binding, SPV_OP(w, UConvert, w->u32, spirv_value(w, in->src[0])));
        return;
    }
    uint64_t element = 0;
    SpvId index = ir_get_constant(w->fn, in->src[0], &element) ? 0 : spirv_value(w, in->src[0]);
    if (place->location == RF_SPIRV_AT_TABLE) {
        SpvId start = root_word(w, place->in_record, 0, place->word);
        if (place->word_shift)
            start = SPV_OP(w, ShiftRightLogical, w->u32, start, spirv_u32(w, place->word_shift));
        index = index ? SPV_OP(w, IAdd, w->u32, start, index) : start;
    }
    index = spirv_add(w, index, (uint32_t)element + (place->location == RF_SPIRV_AT_BINDING ? 0 : place->offset));
    w->ids[w->at] = spirv_clamp_slot(w, binding, index);
}

void spirv_emit_handle_to_bits(spirv_writer *w, const ir_inst *in)
{
    rf_spirv_location location = spirv_binding_of(w, in->src[0])->place.location;
    if (location != RF_SPIRV_AT_HEAP && location != RF_SPIRV_AT_TABLE)
        spirv_refuse(w, "handle_to_bits needs a resource in a descriptor heap, since the bits are its index there");
    w->ids[w->at] = SPV_OP(w, UConvert, spirv_type(w, RF_I64), w->ids[in->src[0]]);
}

/* ---- Images, samplers and acceleration structures ---- */

rf_type spirv_texel_type(const spirv_binding *binding)
{
    return binding->resource.wide_texels ? RF_I64 : ir_is_float(binding->resource.binding->type) ? RF_F32 : RF_I32;
}

SpvId spirv_texel_vector_type(spirv_writer *w, const spirv_binding *binding, uint32_t count)
{
    rf_type type = spirv_texel_type(binding);
    return spirv_has_signed_texels(binding) ? spirv_signed_type(w, type, count) : spirv_vector_type(w, type, count);
}

static SpvImageFormat atomic_format(const spirv_binding *binding)
{
    bool is_signed = spirv_has_signed_texels(binding);
    if (binding->resource.wide_texels)
        return is_signed ? SpvImageFormatR64i : SpvImageFormatR64ui;
    return spirv_texel_type(binding) == RF_F32 ? SpvImageFormatR32f
           : is_signed                         ? SpvImageFormatR32i
                                               : SpvImageFormatR32ui;
}

static SpvId image_type(spirv_writer *w, const spirv_binding *binding)
{
    const rf_spirv_resource *resource = &binding->resource;
    rf_kind kind = resource->binding->kind;
    bool is_uav = resource->binding->reg_class == RF_CLASS_UAV;
    const rf_kind_info *shape = rf_kind_describe(kind);
    bool is_array = shape->is_array;
    bool multisampled = shape->is_multisampled;
    SpvDim dim = kind == RF_KIND_TYPED_BUFFER ? SpvDimBuffer
                 : shape->is_cube             ? SpvDimCube
                                              : (SpvDim)(SpvDim1D + shape->dimensions - 1);
    if (dim == SpvDimBuffer)
        spirv_require(w, is_uav ? SpvCapabilityImageBuffer : SpvCapabilitySampledBuffer);
    if (dim == SpvDim1D)
        spirv_require(w, is_uav ? SpvCapabilityImage1D : SpvCapabilitySampled1D);
    if (dim == SpvDimCube && is_array)
        spirv_require(w, is_uav ? SpvCapabilityImageCubeArray : SpvCapabilitySampledCubeArray);
    if (is_uav && multisampled)
        SPV_REQUIRE(w, StorageImageMultisample);
    if (is_uav && multisampled && is_array)
        SPV_REQUIRE(w, ImageMSArray);
    if (binding->resource.wide_texels)
        SPV_REQUIRE(w, Int64ImageEXT);
    SpvImageFormat format = resource->uses_atomics ? atomic_format(binding) : SpvImageFormatUnknown;
    if (is_uav && !format && resource->read)
        SPV_REQUIRE(w, StorageImageReadWithoutFormat);
    if (is_uav && !format && resource->written)
        SPV_REQUIRE(w, StorageImageWriteWithoutFormat);
    return SPV_TYPE(w, Image, spirv_texel_vector_type(w, binding, 1), dim, 0, is_array, multisampled, is_uav ? 2 : 1,
                    format);
}

static SpvId opaque_pointer(spirv_writer *w, rf_val handle, const descriptor_array *array, SpvId *variable, SpvId type)
{
    if (!*variable)
        *variable = declare_descriptors(w, array, SpvStorageClassUniformConstant, type);
    if (!w->ids[handle])
        return *variable;
    require_indexing(w, handle, array->type);
    SpvId pointer =
        SPV_OP(w, AccessChain, spirv_pointer_type(w, SpvStorageClassUniformConstant, type), *variable, w->ids[handle]);
    return spirv_mark_nonuniform(w, pointer, spirv_is_nonuniform(w, handle));
}

static SpvId opaque_type(spirv_writer *w, spirv_binding *binding)
{
    rf_kind kind = binding->resource.binding->kind;
    if (!binding->type)
        binding->type = kind == RF_KIND_SAMPLER ? spirv_intern(w, SpvOpTypeSampler, NULL, 0)
                        : kind == RF_KIND_ACCELERATION_STRUCTURE
                            ? spirv_intern(w, SpvOpTypeAccelerationStructureKHR, NULL, 0)
                            : image_type(w, binding);
    return binding->type;
}

SpvId spirv_descriptor_pointer(spirv_writer *w, rf_val handle)
{
    spirv_binding *binding = spirv_binding_of(w, handle);
    descriptor_array array = own_descriptors(binding);
    return opaque_pointer(w, handle, &array, binding->views, opaque_type(w, binding));
}

SpvId spirv_descriptor(spirv_writer *w, rf_val handle)
{
    spirv_binding *binding = spirv_binding_of(w, handle);
    bool nonuniform = spirv_is_nonuniform(w, handle);
    if (binding->loaded_in == w->label && binding->loaded_index == w->ids[handle] &&
        binding->loaded_nonuniform == nonuniform)
        return binding->loaded;
    SpvId type = opaque_type(w, binding);
    SpvId address = address_of(w, handle);
    binding->loaded =
        address ? SPV_OP(w, ConvertUToAccelerationStructureKHR, type, address)
                : spirv_mark_nonuniform(w, SPV_OP(w, Load, type, spirv_descriptor_pointer(w, handle)), nonuniform);
    binding->loaded_in = w->label;
    binding->loaded_index = w->ids[handle];
    binding->loaded_nonuniform = nonuniform;
    return binding->loaded;
}

/* ---- Buffers ---- */

static void choose_unit(spirv_writer *w, spirv_memory *memory, uint32_t view)
{
    memory->lanes = view == SPIRV_VIEW_ROWS ? 4 : view == SPIRV_VIEW_PAIRS ? 2 : 1;
    memory->unit = memory->lanes > 1 ? RF_I32 : (rf_type)view;
    if (memory->unit < RF_I32)
        spirv_require(w, view == RF_I8 ? SpvCapabilityStorageBuffer8BitAccess : SpvCapabilityStorageBuffer16BitAccess);
}

SpvId spirv_memory_block(spirv_writer *w, const spirv_memory *memory)
{
    return spirv_block_type(w, spirv_vector_type(w, memory->unit, memory->lanes),
                            ir_bytes(memory->unit) * memory->lanes,
                            memory->storage == SpvStorageClassUniform ? UNIFORM_BUFFER_ROWS : RF_UNBOUNDED);
}

static spirv_memory memory_at_address(spirv_writer *w, SpvId address, uint32_t view)
{
    SPV_REQUIRE(w, PhysicalStorageBufferAddresses);
    spirv_memory memory = {.storage = SpvStorageClassPhysicalStorageBuffer, .depth = 2};
    choose_unit(w, &memory, view);
    SpvId block = spirv_memory_block(w, &memory);
    memory.chain[0] = SPV_OP(w, Bitcast, spirv_pointer_type(w, memory.storage, block), address);
    memory.chain[1] = spirv_u32(w, 0);
    return memory;
}

static spirv_memory memory_in_texels(spirv_writer *w, rf_val handle, descriptor_array *array, SpvId *variable)
{
    bool is_uav = array->type == RF_SPIRV_STORAGE_TEXEL_BUFFER;
    spirv_require(w, is_uav ? SpvCapabilityImageBuffer : SpvCapabilitySampledBuffer);
    SpvId type = SPV_TYPE(w, Image, w->u32, SpvDimBuffer, 0, 0, 0, is_uav ? 2 : 1,
                          is_uav ? SpvImageFormatR32ui : SpvImageFormatUnknown);
    array->read = true; /* a store of less than a word is two atomics */
    SpvId pointer = opaque_pointer(w, handle, array, variable, type);
    return (spirv_memory){
        RF_I32,
        1,
        is_uav ? SpvStorageClassImage : SpvStorageClassUniformConstant,
        {pointer},
        1,
        .image = spirv_mark_nonuniform(w, SPV_OP(w, Load, type, pointer), spirv_is_nonuniform(w, handle))};
}

static spirv_memory memory_in_block(spirv_writer *w, rf_val handle, const descriptor_array *array, SpvId *variable,
                                    uint32_t view)
{
    bool uniform = array->type == RF_SPIRV_UNIFORM_BUFFER;
    spirv_memory memory = {.storage = uniform ? SpvStorageClassUniform : SpvStorageClassStorageBuffer};
    choose_unit(w, &memory, uniform ? SPIRV_VIEW_ROWS : view);
    if (!*variable)
        *variable = declare_descriptors(w, array, memory.storage, spirv_memory_block(w, &memory));
    memory.chain[memory.depth++] = *variable;
    if (w->ids[handle]) {
        require_indexing(w, handle, array->type);
        memory.chain[memory.depth++] = w->ids[handle];
    }
    memory.chain[memory.depth++] = spirv_u32(w, 0);
    return memory;
}

static spirv_memory memory_in_descriptor(spirv_writer *w, rf_val handle, descriptor_array *array, SpvId *variable,
                                         uint32_t view)
{
    spirv_memory memory = array->form == RF_SPIRV_AS_TEXEL_BUFFER ? memory_in_texels(w, handle, array, variable)
                                                                  : memory_in_block(w, handle, array, variable, view);
    memory.access = spirv_is_nonuniform(w, handle) ? RF_ACCESS_NONUNIFORM : 0;
    return memory;
}

spirv_memory spirv_buffer_memory(spirv_writer *w, rf_val handle, uint32_t view)
{
    spirv_binding *binding = spirv_binding_of(w, handle);
    const rf_spirv_place *place = &binding->place;
    if (place->location == RF_SPIRV_AT_CONSTANTS) {
        spirv_memory memory = root_memory(w, place->in_record);
        memory.start = place->word;
        memory.length = place->word_count;
        memory.has_length = true;
        return memory;
    }
    SpvId address = address_of(w, handle);
    if (address)
        return memory_at_address(w, address, view);
    descriptor_array array = own_descriptors(binding);
    return memory_in_descriptor(w, handle, &array, &binding->views[array.type == RF_SPIRV_STORAGE_BUFFER ? view : 0],
                                view);
}

spirv_memory spirv_counter_memory(spirv_writer *w, rf_val handle, SpvId address)
{
    spirv_binding *binding = spirv_binding_of(w, handle);
    const rf_spirv_place *place = &binding->place;
    if (address)
        return memory_at_address(w, address, RF_I32);
    descriptor_array array = {place->counter_set,
                              place->counter_binding,
                              spirv_descriptor_count(binding),
                              binding->resource.counter_type,
                              place->counter_form,
                              true,
                              true,
                              "counter"};
    return memory_in_descriptor(w, handle, &array, &binding->counter, RF_I32);
}
