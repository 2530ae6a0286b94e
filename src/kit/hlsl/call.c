/* Writes a compute shader in which each thread loads a function's arguments, calls it, and stores what it gives. Every
 * name starts with refract_, since the source's own names and macros are in scope. */
#include "kit/hlsl/call.h"

#define SPACE "space9001" /* refract/debug.hlsli has the one before */

typedef struct writer {
    rf_job *job;
    rf_text globals, body;
    uint32_t registers[2], loops;
} writer;

typedef struct transfer {
    const char *buffer;
    bool stores;
} transfer;

static const char *stored_type(const rf_hlsl_value *value)
{
    static const char *const names[][2] = {
        [RF_BOOL] = {"uint"},       [RF_I16] = {"uint16_t", "int16_t"},
        [RF_I32] = {"uint", "int"}, [RF_I64] = {"uint64_t", "int64_t"},
        [RF_F16] = {"float16_t"},   [RF_F32] = {"float"},
        [RF_F64] = {"double"},
    };
    return names[value->type][value->is_signed];
}

static void move_number(writer *w, transfer t, const hlsl_value *value, const char *variable, const char *address)
{
    const char *stored = stored_type(&value->info);
    if (t.stores)
        rf_appendf(w->job, &w->body, "%s.Store<%s>(%s, (%s)%s);\n", t.buffer, stored, address, stored, variable);
    else
        rf_appendf(w->job, &w->body, "%s = (%s)%s.Load<%s>(%s);\n", variable, value->scalar, t.buffer, stored, address);
}

/* Moves the `size` bytes that are left of a value once `axis` indices have been applied. */
static void move(writer *w, transfer t, const hlsl_value *value, uint32_t axis, uint32_t size, const char *variable,
                 const char *address)
{
    rf_job *job = w->job;
    const uint32_t extent = axis < value->info.rank ? value->info.shape[axis] : 1, step = size / extent;
    if (axis < value->array_rank) {
        const char *i = rf_sprintf(job, "refract_i%u", w->loops++);
        rf_appendf(job, &w->body, "for (uint %s = 0; %s < %u; %s++) {\n", i, i, extent, i);
        move(w, t, value, axis + 1, step, rf_sprintf(job, "%s[%s]", variable, i),
             rf_sprintf(job, "%s + %s * %u", address, i, step));
        rf_appendf(job, &w->body, "}\n");
    } else if (axis < value->info.rank) {
        for (uint32_t i = 0; i < extent; i++)
            move(w, t, value, axis + 1, step, rf_sprintf(job, "%s[%u]", variable, i),
                 rf_sprintf(job, "%s + %u", address, i * step));
    } else if (value->scalar) {
        move_number(w, t, value, variable, address);
    } else {
        for (uint32_t i = 0; i < value->info.field_count; i++) {
            const rf_hlsl_value *field = value->info.fields[i];
            move(w, t, (const hlsl_value *)field, 0, field->size, rf_sprintf(job, "%s.%s", variable, field->name),
                 rf_sprintf(job, "%s + %u", address, field->offset));
        }
    }
}

static void move_whole(writer *w, transfer t, const hlsl_value *value, const char *variable, const char *step)
{
    rf_appendf(w->job, &w->globals, "%sByteAddressBuffer %s : register(%c%u, " SPACE ");\n", t.stores ? "RW" : "",
               t.buffer, t.stores ? 'u' : 't', w->registers[t.stores]++);
    move(w, t, value, 0, value->info.size, variable, rf_sprintf(w->job, "refract_id * %s", step));
}

static void store(writer *w, const char *buffer, const hlsl_value *value, const char *variable)
{
    move_whole(w, (transfer){buffer, true}, value, variable, rf_sprintf(w->job, "%u", value->info.size));
}

static const char *declaration(rf_job *job, const hlsl_value *value, const char *name)
{
    return rf_sprintf(job, "%s %s%s", value->element, name, hlsl_array_suffix(job, value));
}

/* Gives the expression that the function is passed. */
static const char *prepare_argument(writer *w, const hlsl_value *value, uint32_t position)
{
    rf_job *job = w->job;
    const char *input = rf_sprintf(job, "refract_in%u", position);
    if (value->info.type == RF_HANDLE) {
        rf_appendf(job, &w->globals, "%s;\n", declaration(job, value, input));
        return input;
    }
    const char *variable = rf_sprintf(job, "refract_%u", position);
    rf_appendf(job, &w->body, "%s;\n", declaration(job, value, variable));
    if (value->info.is_input)
        move_whole(w, (transfer){input}, value, variable, rf_sprintf(job, "refract_step%u", position));
    return variable;
}

static void write_the_call(writer *w, const hlsl_function *function, const char *const *arguments, uint32_t count)
{
    const hlsl_value *result = (const hlsl_value *)function->info.result;
    if (result)
        rf_appendf(w->job, &w->body, "%s = ", declaration(w->job, result, "refract_value"));
    if (function->is_method)
        rf_appendf(w->job, &w->body, "%s.", arguments[0]);
    rf_appendf(w->job, &w->body, "%s(", function->callee);
    for (uint32_t i = function->is_method; i < count; i++)
        rf_appendf(w->job, &w->body, "%s%s", i > function->is_method ? ", " : "", arguments[i]);
    rf_appendf(w->job, &w->body, ");\n");
    if (result)
        store(w, "refract_result", result, "refract_value");
}

const char *hlsl_write_call(rf_job *job, const hlsl_function *function, uint32_t argument_count, uint32_t group_size)
{
    const hlsl_value *const *parameters = (const hlsl_value *const *)function->info.parameters;
    writer w = {.job = job};
    rf_appendf(job, &w.globals, "cbuffer refract_sizes : register(b0, " SPACE ") { uint refract_count");
    for (uint32_t i = 0; i < argument_count; i++)
        rf_appendf(job, &w.globals, ", refract_step%u", i);
    rf_appendf(job, &w.globals, "; }\n");

    const char **arguments = RF_NEW(job, const char *, argument_count);
    for (uint32_t i = 0; i < argument_count; i++)
        arguments[i] = prepare_argument(&w, parameters[i], i);
    write_the_call(&w, function, arguments, argument_count);
    for (uint32_t i = 0; i < argument_count; i++)
        if (parameters[i]->info.is_output)
            store(&w, rf_sprintf(job, "refract_out%u", i), parameters[i], arguments[i]);

    return rf_sprintf(job,
                      "%s[numthreads(%u, 1, 1)] void " HLSL_CALL_ENTRY "(uint refract_id : SV_DispatchThreadID) {\n"
                      "if (refract_id >= refract_count) return;\n%s}\n",
                      w.globals.at, group_size, w.body.at);
}
