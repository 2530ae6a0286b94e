/* Runs translated SPIR-V as a program of the user's would: with the translation's own layout, and none of the vulkan
 * device's adaptations. It borrows only that device's connection, so the validation layer watches. */
#ifndef TEST_RAW_VULKAN_H
#define TEST_RAW_VULKAN_H

#include "support/objects.h"

#include "devices/vulkan/context.h"

enum { RAW_HEAP_SLOTS = 8, RAW_WIDTH = 4, RAW_LAYERS = 4, RAW_TARGETS = 2 };

/* One element of a binding of set 0. An unbounded array has RAW_HEAP_SLOTS. */
typedef struct raw_descriptor {
    uint32_t binding, element;
    VkBuffer buffer;
    VkImageView image;
    VkSampler sampler;
} raw_descriptor;

typedef struct raw_work {
    rf_job *job;
    vk_context *vk;
    RF_ARRAY(VkPipelineShaderStageCreateInfo) stages;
    RF_ARRAY(VkDescriptorSetLayoutBinding) bindings;
    RF_ARRAY(raw_descriptor) descriptors;
    uint32_t root[8];
    uint32_t constants[2]; /* the specialization constants 1 and 2 */
    uint32_t view_mask;
} raw_work;

/* Skips the test where there is no device. */
raw_work raw_begin(rf_job *job);

/* Translates a file under tests/, for this device, as the next stage. */
const rf_spirv_translation *raw_add_stage(raw_work *work, const char *path, const rf_spirv_desc *desc);

/* A mapped buffer that starts with the data, and has zeros after. */
vk_buffer raw_buffer(raw_work *work, const void *data, size_t size);
vk_buffer raw_bind_buffer(raw_work *work, uint32_t binding, uint32_t element, const void *data, size_t size);

/* A square of zeros, with layers if the format is R32G32B32A32_UINT. */
typedef struct raw_image {
    VkImage image;
    VkImageView view;
    uint32_t side, layers, texel_size;
} raw_image;

raw_image raw_new_image(raw_work *work, VkFormat format, uint32_t side, uint32_t mips);
void *raw_read_image(raw_work *work, const raw_image *image); /* its top mip */

void raw_dispatch(raw_work *work);

/* Draws three vertices or one mesh group. Viewport i is column i of the targets. */
typedef struct raw_picture {
    uint32_t texels[RAW_LAYERS][RAW_WIDTH][RAW_WIDTH][4];
} raw_picture;

void raw_draw(raw_work *work, const raw_picture *pictures[RAW_TARGETS]);

#endif
