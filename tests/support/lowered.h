/* Devices that run the passes for linear memory and then the interpreter. They check the generated code without LLVM,
 * both as the cpu device specialises it and as it is when nothing is known of the bindings. */
#ifndef TEST_LOWERED_H
#define TEST_LOWERED_H

#include "ir/ir.h"
#include "support/compute.h"

/* Those two, then cpu if it is among test_devices. */
const test_target *test_lowering_devices(void);

/* Whether the target compiles machine code, which takes far longer than interpreting a small test. */
bool test_compiles(const test_target *t);

/* Every device: test_devices, and the two of this file. */
const test_target *test_all_devices(void);

/* Unless it is NULL, those two pass this to pass_lower_resources, and the interpreter runs the ops that it keeps. */
extern const struct pass_texture_hardware *test_lowered_hardware;

/* Whether those two lower as for a target that has texel_quad and pick_word, which then become plain loads. */
extern bool test_lowered_quads;

/* The size of the code that either of the two ran last. */
extern uint32_t test_lowered_instructions;

#endif
