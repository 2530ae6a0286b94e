/* A kernel that maps a table of inputs to a table of outputs, one row for each thread, with resources beside them. */
#ifndef TEST_TABLE_H
#define TEST_TABLE_H

#include "support/lowered.h"

enum { TABLE_GROUP = 32, TABLE_COLUMNS = 96, TABLE_RESOURCES = 16, TABLE_SPACE = 1 };

typedef struct table_resource {
    rf_class reg_class;
    uint32_t space, reg;
    rf_resource_desc desc;
    rf_view view; /* but for its resource */
    rf_sampler sampler;
} table_resource;

typedef struct table {
    rf_job *job;
    rf_builder *b;
    rf_shader *shader;
    rf_val id, in, out;
    uint32_t rows, inputs, outputs, resource_count;
    uint64_t *input; /* a column after another */
    rf_type types[TABLE_COLUMNS];
    table_resource resources[TABLE_RESOURCES];
} table;

typedef struct table_result {
    uint64_t *output;                /* a column after another; NULL if the device does not support the kernel */
    void *contents[TABLE_RESOURCES]; /* of the resources afterwards */
} table_result;

/* The job owns all of it. `rows` is a multiple of TABLE_GROUP. */
table *table_begin(rf_job *job, uint32_t rows, rf_denormals denormals);

/* The same in two steps, between which other functions can be built. */
table *table_declare(rf_job *job, uint32_t rows);
void table_enter(table *t, rf_denormals denormals);

/* Adds a column of inputs, whose bits the caller then writes to *cells. A bool is a word. */
rf_val table_input(table *t, rf_type type, uint64_t **cells);
rf_val table_floats(table *t, const float *values, size_t count, size_t stride); /* repeated to fill the column */
void table_output(table *t, rf_val first, uint32_t count);

/* These copy no data. Registers in TABLE_SPACE and the heaps are free. */
void table_bind(table *t, rf_class reg_class, uint32_t space, uint32_t reg, const rf_resource_desc *desc,
                const rf_view *view);
void table_bind_sampler(table *t, uint32_t space, uint32_t reg, const rf_sampler *sampler);

/* Declares `count` registers from 0 in TABLE_SPACE, and gives the handle of an element; of the first, for RF_NONE.
 * Those that nothing is bound to hold the null descriptor. */
rf_val table_handle(table *t, rf_binding_info binding, uint32_t count, rf_val element);

/* The first run ends the kernel. */
table_result table_run(table *t, const test_target *target);

/* An output as a number; an integer as unsigned. */
double table_value(const table *t, const table_result *result, uint32_t column, uint32_t row);

#endif
