/* Each cell is 64 bits, of which a value takes the low ones. */
#include "support/table.h"

#include "base/number.h"
#include "ir/ir.h"
#include "support/objects.h"

static void release(void *object)
{
    table *t = object;
    rf_builder_destroy(t->b);
    rf_shader_destroy(t->shader);
}

table *table_declare(rf_job *job, uint32_t rows)
{
    table *t = RF_NEW(job, table, 1);
    *t = (table){job, test_new_builder("table"), .rows = rows};
    rf_defer(job, release, t);
    return t;
}

void table_enter(table *t, rf_denormals denormals)
{
    test_enter_kernel(t->b, TABLE_GROUP, 1, 1, denormals);
    t->id = test_thread_id(t->b);
    t->in = test_buffer_handle(t->b, 0);
    t->out = test_buffer_handle(t->b, 1);
}

table *table_begin(rf_job *job, uint32_t rows, rf_denormals denormals)
{
    table *t = table_declare(job, rows);
    table_enter(t, denormals);
    return t;
}

static rf_val cell_offset(const table *t, uint32_t column)
{
    rf_val row = rf_imul(t->b, t->id, rf_u32(t->b, sizeof(uint64_t)));
    return rf_iadd(t->b, row, rf_u32(t->b, column * t->rows * sizeof(uint64_t)));
}

rf_val table_input(table *t, rf_type type, uint64_t **cells)
{
    enum { MOST_INPUTS = 32 };
    assert_true(t->inputs < MOST_INPUTS);
    if (!t->input)
        t->input = RF_NEW(t->job, uint64_t, (size_t)MOST_INPUTS * t->rows);
    *cells = t->input + (size_t)t->inputs * t->rows;
    rf_val offset = cell_offset(t, t->inputs++);
    rf_val value = rf_buf_load(t->b, t->in, RF_NONE, offset, RF_WITH(.type = type == RF_BOOL ? RF_I32 : type));
    return type == RF_BOOL ? rf_ine(t->b, value, rf_u32(t->b, 0)) : value;
}

rf_val table_floats(table *t, const float *values, size_t count, size_t stride)
{
    uint64_t *cells;
    rf_val value = table_input(t, RF_F32, &cells);
    for (size_t i = 0; i < t->rows; i++)
        cells[i] = rf_float_bits(values[i % count * stride]);
    return value;
}

void table_output(table *t, rf_val first, uint32_t count)
{
    for (rf_val value = first; value < first + count; value++) {
        assert_true(t->outputs < TABLE_COLUMNS);
        rf_type type = t->types[t->outputs] = rf_type_of(t->b, value);
        rf_val stored = type == RF_BOOL ? rf_u2u(t->b, RF_I32, value) : value;
        rf_buf_store(t->b, t->out, RF_NONE, cell_offset(t, t->outputs++), &stored, 1, NULL);
    }
}

void table_bind(table *t, rf_class reg_class, uint32_t space, uint32_t reg, const rf_resource_desc *desc,
                const rf_view *view)
{
    assert_true(t->resource_count < TABLE_RESOURCES);
    t->resources[t->resource_count++] =
        (table_resource){reg_class, space, reg, *desc, view ? *view : (rf_view){sizeof *view}};
}

void table_bind_sampler(table *t, uint32_t space, uint32_t reg, const rf_sampler *sampler)
{
    assert_true(t->resource_count < TABLE_RESOURCES);
    t->resources[t->resource_count++] = (table_resource){RF_CLASS_SAMPLER, space, reg, .sampler = *sampler};
}

rf_val table_handle(table *t, rf_binding_info binding, uint32_t count, rf_val element)
{
    binding.struct_size = sizeof binding;
    binding.space = TABLE_SPACE;
    binding.count = count;
    uint32_t index = rf_add_binding(t->b, &binding);
    return rf_handle(t->b, element ? element : rf_u32(t->b, 0),
                     RF_WITH(.index = index, .access = element ? RF_ACCESS_NONUNIFORM : 0));
}

static rf_resource *bind_resource(rf_device *device, rf_bindings *bindings, table_resource r)
{
    rf_error error;
    if (r.reg_class == RF_CLASS_SAMPLER) {
        CHECK_OK(rf_bind_sampler(bindings, r.space, r.reg, &r.sampler, &error), error);
        return NULL;
    }
    CHECK_OK(rf_resource_create(device, &r.desc, &r.view.resource, &error), error);
    test_bind(bindings, r.reg_class, r.space, r.reg, &r.view);
    return r.view.resource;
}

static void bind_nulls(rf_bindings *bindings, const rf_shader_info *info)
{
    for (uint32_t i = 0; i < info->binding_count; i++) {
        const rf_binding_info *binding = info->bindings[i];
        for (uint32_t reg = 0; binding->space == TABLE_SPACE && reg < binding->count; reg++) {
            rf_error error;
            if (binding->reg_class == RF_CLASS_SAMPLER)
                CHECK_OK(rf_bind_sampler(bindings, TABLE_SPACE, reg, NULL, &error), error);
            else
                CHECK_OK(rf_bind(bindings, binding->reg_class, TABLE_SPACE, reg, NULL, &error), error);
        }
    }
}

static void *take_contents(rf_job *job, rf_resource *resource)
{
    void *contents = resource ? test_contents(job, resource) : NULL;
    rf_resource_destroy(resource);
    return contents;
}

table_result table_run(table *t, const test_target *target)
{
    if (!t->shader) {
        rf_builder *b = t->b;
        t->b = NULL;
        t->shader = test_end_kernel(b);
    }
    rf_error error;
    rf_bindings *bindings;
    rf_resource *columns[2], *resources[TABLE_RESOURCES] = {0};
    CHECK_OK(rf_bindings_create(target->device, &bindings, &error), error);
    bind_nulls(bindings, rf_shader_reflect(t->shader));
    for (uint32_t i = 0; i < 2; i++) {
        size_t size = (size_t)RF_MAX(i ? t->outputs : t->inputs, 1u) * t->rows * sizeof(uint64_t);
        rf_resource_desc desc = {sizeof desc, .size = size, .data = i ? NULL : t->input};
        columns[i] =
            bind_resource(target->device, bindings, (table_resource){RF_CLASS_UAV, 0, i, desc, {sizeof(rf_view)}});
    }
    for (uint32_t i = 0; i < t->resource_count; i++)
        resources[i] = bind_resource(target->device, bindings, t->resources[i]);
    bool ran = test_dispatch(target, t->shader, (uint32_t[]){t->rows / TABLE_GROUP, 1, 1}, bindings);
    rf_bindings_destroy(bindings);
    rf_resource_destroy(columns[0]);
    table_result result = {take_contents(t->job, columns[1])};
    for (uint32_t i = 0; i < t->resource_count; i++)
        result.contents[i] = take_contents(t->job, resources[i]);
    return ran ? result : (table_result){0};
}

double table_value(const table *t, const table_result *result, uint32_t column, uint32_t row)
{
    uint64_t bits = result->output[(size_t)column * t->rows + row];
    switch (t->types[column]) {
    case RF_F16: return rf_half_to_float((uint16_t)bits);
    case RF_F32: return rf_bits_float((uint32_t)bits);
    case RF_F64: return rf_bits_double(bits);
    default: return (double)bits;
    }
}
