/* What a device implements if it traces rays itself. One that does not, and has linear memory, needs no ray code:
 * its acceleration structures are buffers laid out by bvh/layout.h, and each ray pipeline becomes a kernel. */
#ifndef RF_DEVICES_RAYS_H
#define RF_DEVICES_RAYS_H

#include "abi/rays.h"
#include "bvh/build.h"
#include "devices/device.h"

#include <refract/rays.h>

typedef struct device_record {
    uint32_t group; /* in the program's groups, and of the table's kind; RAY_NONE for the null record */
    uint32_t size;  /* at most the program's record_size; the rest is zeros */
    const void *arguments;
} device_record;

typedef struct device_table {
    uint32_t count;
    const device_record *records;
} device_table;

typedef struct ray_state {
    device_shader shaders; /* its module has an entry for each */
    const ray_program *program;
    uint32_t wave_size;
} ray_state;

typedef struct device_ray_ops {
    /* The resource has its job, its device and its description; the device fills in `state`. Both are NULL if the
     * device has linear memory and reads the structures of bvh/layout.h, which the runtime then builds. */
    void (*build_blas)(rf_job *job, rf_resource *blas, const bvh_geometry *geometries, uint32_t count);
    void (*build_tlas)(rf_job *job, rf_resource *tlas, const rf_instance *instances, uint32_t count);
    /* The result, like the state, lasts as long as the job. */
    void *(*create_program)(rf_job *job, rf_device *device, const ray_state *state);
    /* dispatch->groups counts rays. */
    void (*dispatch)(rf_job *job, void *program, device_dispatch *dispatch, const device_table tables[RAY_TABLE_COUNT]);
    /* May be NULL. If it is true, the pipeline becomes a kernel with ray queries, and without recursion. */
    bool (*needs_kernel)(const rf_device *device, const ir_module *module, const ray_program *program);
} device_ray_ops;

/* Makes a resource, which has only its device, a buffer with the scene's bytes. */
void device_write_scene(rf_job *job, rf_resource *resource, const bvh_scene *scene);

#endif
