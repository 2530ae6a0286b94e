/* Seeded random compute programs whose results do not depend on scheduling, for comparing a device with ref. They have
 * nested blocks, loops, ifs and switches with exits over many levels, calls, barriers anywhere in a loop, groupshared
 * tiles, scans and merges, local arrays, textures, atomics, and affine and scattered addresses, in odd, tall and tiny
 * groups. */
#ifndef TEST_RANDOM_PROGRAM_H
#define TEST_RANDOM_PROGRAM_H

#include "support/compute.h"

/* What else a program may do. */
enum {
    RANDOM_WAVES = 1,           /* wave and quad ops where the whole group is active */
    RANDOM_DIVERGENT_WAVES = 2, /* and anywhere else */
    RANDOM_INACTIVE_LANES = 4,  /* reading lanes that are inactive or missing */
    RANDOM_OUT_OF_BOUNDS = 8,
    RANDOM_KEPT_CALLS = 16, /* calls that are not inlined */
    RANDOM_WAITS = 32,      /* for an earlier group */
    RANDOM_EVERYTHING = 63,
    RANDOM_BALLAST = 64, /* so much code that does nothing that the GPU targets cut its functions into pieces */
};

typedef struct random_program {
    uint64_t seed;
    rf_shader *shader;
    uint32_t groups[3], threads; /* of the whole dispatch */
} random_program;

random_program random_program_create(uint64_t seed, unsigned features);

/* Runs the program on fixed inputs. Returns `*count` words for the caller to free, or NULL as test_run gives false. */
uint32_t *random_program_run(const random_program *program, const test_target *t, size_t *count);

/* Fails the test, naming the seed, unless the target agrees with ref. With REFRACT_TEST_DUMP set, it prints the IR. */
void random_program_compare(const random_program *program, const test_target *t);

#endif
