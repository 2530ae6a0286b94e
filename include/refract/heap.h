/* Binding as Direct3D 12 does it: descriptor heaps that bindings share, a root signature, and its arguments. */
#ifndef REFRACT_HEAP_H
#define REFRACT_HEAP_H

#include "device.h"

/* ---- Heaps ---- */

/* A heap may be in several dispatches at once, but may not be written during one. Destroying a resource empties the
 * slots that name it. */
typedef struct rf_heap rf_heap;

typedef struct rf_heap_desc {
    uint32_t struct_size;
    uint32_t slots; /* 0: as many as a heap can have. Only those up to the last one written take memory. */
    bool samplers;  /* it holds samplers, not views */
} rf_heap_desc;

RF_API rf_status rf_heap_create(rf_device *device, const rf_heap_desc *desc, rf_heap **heap, rf_error *error);
RF_API void rf_heap_destroy(rf_heap *heap);

/* As rf_bind and rf_bind_sampler. A slot holds nothing until it is written. */
RF_API rf_status rf_heap_write(rf_heap *heap, uint32_t slot, rf_class reg_class, const rf_view *view, rf_error *error);
RF_API rf_status rf_heap_write_sampler(rf_heap *heap, uint32_t slot, const rf_sampler *sampler, rf_error *error);

/* The bindings use these heaps in place of their own, which NULL brings back. Meanwhile, binding to the space RF_HEAP
 * is an error. A heap must last until the bindings' last use of it. */
RF_API rf_status rf_bind_heaps(rf_bindings *bindings, const rf_heap *views, const rf_heap *samplers, rf_error *error);

/* ---- Root arguments ---- */

/* Each binding of which the signature shows a register to the stage then comes from root arguments or static samplers;
 * the others still come from rf_bind. This drops all root arguments. The signature must last until the bindings' last
 * use of it, and may be NULL. */
RF_API rf_status rf_bind_root_signature(rf_bindings *bindings, const rf_root_signature *signature, rf_error *error);

/* Sets `count` of a parameter's 32-bit constants, from `first` on. Those that were never set are 0. */
RF_API rf_status rf_bind_root_constants(rf_bindings *bindings, uint32_t parameter, uint32_t first, uint32_t count,
                                        const void *words, rf_error *error);

/* Sets a root descriptor: a buffer's view without a format or a counter, an acceleration structure, or null. */
RF_API rf_status rf_bind_root_view(rf_bindings *bindings, uint32_t parameter, const rf_view *view, rf_error *error);

/* Starts a descriptor table at a slot of the heap, of views or of samplers, that the bindings have when they run. */
RF_API rf_status rf_bind_root_table(rf_bindings *bindings, uint32_t parameter, uint32_t slot, rf_error *error);

#endif
