/* Each fuzz_NAME.c defines this function, which libFuzzer or replay.c calls for every input. It aborts on a fault. */
#ifndef TEST_FUZZ_H
#define TEST_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
