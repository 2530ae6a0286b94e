/* What the devices with linear memory share: cpu, ref, cuda and hip. Their resources have an `address`, and their
 * shaders find everything through the block that abi/descriptor.h lays out. */
#ifndef RF_DEVICES_LINEAR_H
#define RF_DEVICES_LINEAR_H

#include "abi/binding_facts.h"
#include "devices/heap.h"

/* ---- The argument block: an rf_arguments, its ranges, then the descriptors of those that lie in no heap ---- */

static inline size_t linear_descriptor_size(bool samplers)
{
    return samplers ? sizeof(rf_sampler_descriptor) : sizeof(rf_view_descriptor);
}

/* The descriptors of all the heap's slots, on the host. Null ones follow, up to one past its `room`. */
char *linear_heap_descriptors(rf_job *job, const rf_heap *heap);

size_t linear_arguments_size(const ir_module *module, const device_dispatch *dispatch);

/* Fills `block`, which is aligned to 8 bytes, for a shader that will find it at the address `base`. The address of a
 * range in a heap is left as an offset, to which the caller adds that of the heap's descriptors. */
void linear_write_arguments(const ir_module *module, const device_dispatch *dispatch, void *block, uint64_t base);

/* The block in the job's arena, for a shader that runs on the host. */
rf_arguments *linear_host_arguments(rf_job *job, const ir_module *module, const device_dispatch *dispatch);

/* One item for each binding. Equal facts have equal bytes, so the array can be the key of a code variant. */
binding_facts *linear_binding_facts(rf_job *job, const ir_module *module, const device_dispatch *dispatch);

/* ---- Resources. Descriptors never point to blocks: a compressed texture's `address` is that of a decoded copy. ----
 */

/* The format of the memory that stands for `format`: itself, unless it is block-compressed. */
rf_format linear_format(rf_format format);

/* How many bytes must be at the resource's address. */
uint64_t linear_resource_size(const rf_resource_desc *desc);

/* The same for a block-compressed texture, which may be over the limit once it is decoded. */
uint64_t linear_decoded_size(rf_job *job, const rf_resource_desc *desc);

/* Decodes into `texels` (linear_resource_size bytes) the mips that hold any of the `size` bytes from `offset` of
 * `blocks`, which are the whole contents of a block-compressed texture. */
void linear_decode(const rf_resource_desc *desc, const void *blocks, uint64_t offset, uint64_t size, void *texels);

/* device_ops for resources in host memory, which is aligned to 64 bytes unless it is the caller's. */
void host_create_resource(rf_job *job, rf_resource *resource);
void host_write(rf_job *job, rf_resource *resource, uint64_t offset, const void *data, size_t size);
void host_read(rf_job *job, rf_resource *resource, uint64_t offset, void *data, size_t size);

/* NULL gives the null descriptor. */
rf_view_descriptor linear_describe_view(const rf_view *view);

#endif
