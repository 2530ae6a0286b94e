/* Builds compute shaders and runs them on every device that opens, at several wave sizes:
 *
 *     rf_builder *b = test_begin_kernel(8, 1, 1);
 *     rf_val id = test_thread_id(b);
 *     test_store(b, test_buffer_handle(b, 0), id, rf_iadd(b, id, id));
 *     rf_shader *shader = test_end_kernel(b);
 *     for (const test_target *t = test_targets(); t->device; t++) {
 *         test_run(t, shader, 1, &(test_buffer){got, sizeof got}, 1);
 *         CHECK_WORDS(t, got, want, 8);
 *     }
 *
 * REFRACT_TEST_DEVICES, a list of names, narrows the devices to ref and those, which must then open.
 * REFRACT_TEST_NO_LAYER does without the Vulkan validation layer. */
#ifndef TEST_COMPUTE_H
#define TEST_COMPUTE_H

#include "support/test.h"

#include <refract/ir.h>
#include <refract/refract.h>

typedef struct test_target {
    rf_device *device; /* NULL ends a list */
    uint32_t wave_size;
    bool is_default;     /* the device's own wave size: one such target for each device */
    char name[48];       /* "cpu at wave size 8" */
    const char *refusal; /* see test_may_refuse */
} test_target;

/* Every device, ref first, at each wave size that it has; and at its default alone. */
const test_target *test_targets(void);
const test_target *test_devices(void);

/* The ref device at a wave size. */
const test_target *test_reference(uint32_t wave_size);

/* A builder inside the body of a new compute entry point, "main"; and the finished shader. */
rf_builder *test_begin_kernel(uint32_t x, uint32_t y, uint32_t z);
rf_shader *test_end_kernel(rf_builder *b);

/* test_begin_kernel in two steps, between which other functions can be built. */
rf_builder *test_new_builder(const char *name);
void test_enter_kernel(rf_builder *b, uint32_t x, uint32_t y, uint32_t z, rf_denormals denormals);

/* A shader from IR text, or from a file under tests/. */
rf_shader *test_parse_shader(const char *text);
rf_shader *test_load_shader(const char *path);

/* Declares a raw buffer at a u register, and gives its handle. */
rf_val test_buffer_handle(rf_builder *b, uint32_t reg);

rf_val test_thread_id(rf_builder *b);

/* Item `index` of a raw buffer that is an array of the type. A bool takes a word. */
rf_val test_load(rf_builder *b, rf_val buffer, rf_val index, rf_type type);
void test_store(rf_builder *b, rf_val buffer, rf_val index, rf_val value);

typedef struct test_buffer {
    void *data;
    size_t size;
} test_buffer;

/* A copy of the target which, if its device is in the list, may refuse a shader with this text in the message. */
test_target test_may_refuse(const test_target *t, const char *device_names, const char *refusal);

/* Dispatches with buffer i at register ui, and reads them all back. Returns false for a refusal that test_may_refuse
 * has named; any other refusal or error fails the test. */
bool test_run(const test_target *t, const rf_shader *shader, uint32_t groups, const test_buffer *buffers, size_t count);
bool test_run_grid(const test_target *t, const rf_shader *shader, const uint32_t groups[3], const test_buffer *buffers,
                   size_t count);

/* The same with the caller's bindings. */
bool test_dispatch(const test_target *t, const rf_shader *shader, const uint32_t groups[3],
                   const rf_bindings *bindings);

#define CHECK_WORDS(target, got, want, count) test_check_words(target, got, want, count, __FILE__, __LINE__)

void test_check_words(const test_target *t, const uint32_t *got, const uint32_t *want, size_t count, const char *file,
                      int line);

#endif
