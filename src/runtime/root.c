/* The root signature of a set of bindings, and its arguments. */
#include "base/arguments.h"
#include "runtime/bindings.h"

static const char *const kind_names[] = {"a table", "constants", "a CBV", "an SRV", "a UAV"};

/* ---- The signature ---- */

/* The offset that Direct3D takes for "after the range before" would here be a slot far past any heap. */
static void check_table(rf_job *job, const rf_root_parameter *table, uint32_t number)
{
    if (table->count && !table->ranges)
        rf_fail(job, RF_ERR_ARGUMENT, "root parameter %u has %u ranges, but they are NULL", number, table->count);
    for (uint32_t i = 0; i < table->count; i++)
        if (table->ranges[i].offset == UINT32_MAX)
            rf_fail(job, RF_ERR_ARGUMENT,
                    "range %u of root parameter %u is appended; give its offset from the table's start", i, number);
}

static void check_signature(rf_job *job, const rf_root_signature *signature)
{
    if ((signature->parameter_count && !signature->parameters) ||
        (signature->static_sampler_count && !signature->static_samplers))
        rf_fail(job, RF_ERR_ARGUMENT, "the root signature counts parameters or static samplers that are NULL");
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        const rf_root_parameter *p = &signature->parameters[i];
        if ((size_t)p->kind >= RF_COUNT(kind_names))
            rf_fail(job, RF_ERR_ARGUMENT, "root parameter %u has the unknown kind %u", i, p->kind);
        if (p->kind == RF_ROOT_TABLE)
            check_table(job, p, i);
        if (p->kind == RF_ROOT_CONSTANTS && p->count > RF_MAX_CONSTANT_BYTES / 4)
            rf_fail(job, RF_ERR_LIMIT, "root parameter %u has %u constants; the limit is %d", i, p->count,
                    RF_MAX_CONSTANT_BYTES / 4);
    }
}

void root_drop_arguments(rf_bindings *bindings)
{
    while (bindings->arguments.count)
        rf_resource_destroy(bindings->arguments.at[--bindings->arguments.count].content.constants);
}

static void set_signature(rf_job *job, void *arg)
{
    rf_bindings *bindings = (rf_bindings *)job;
    const rf_root_signature *signature = arg;
    const uint32_t count = signature ? signature->parameter_count : 0;
    job->file = NULL;
    if (signature)
        check_signature(job, signature);
    RF_RESERVE(job, &bindings->arguments, count);

    root_drop_arguments(bindings);
    bindings->signature = signature;
    while (bindings->arguments.count < count)
        RF_PUSH(job, &bindings->arguments, (root_argument){0});
}

rf_status rf_bind_root_signature(rf_bindings *bindings, const rf_root_signature *signature, rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    return rf_try(&bindings->job, error, set_signature, (void *)signature);
}

/* ---- Arguments ---- */

typedef struct setting {
    rf_bindings *bindings;
    uint32_t parameter;
    rf_root_kind kind; /* RF_ROOT_CBV stands for any root descriptor */
    uint32_t first, count;
    const void *data;
} setting;

static void set_constants(rf_job *job, const setting *s, const rf_root_parameter *p, slot_content *content)
{
    if (s->first > p->count || s->count > p->count - s->first)
        rf_fail(job, RF_ERR_ARGUMENT, "%u constants from constant %u do not fit in the %u of root parameter %u",
                s->count, s->first, p->count, s->parameter);
    rf_error error;
    rf_device *device = s->bindings->device;
    if (!content->constants)
        rf_check(job, constants_create(device, p->count * sizeof(uint32_t), &content->constants, &error), &error);
    rf_resource *buffer = content->constants;
    const slot_request request = {RF_CLASS_CBV, .desc = RF_DESC(rf_view, .resource = buffer), .constants = buffer};
    *content = content_complete(job, device, &request);
    const uint64_t offset = s->first * sizeof(uint32_t);
    rf_check(job, rf_resource_write(buffer, offset, s->data, s->count * sizeof(uint32_t), &error), &error);
}

/* In Direct3D a root descriptor is only an address, which is neither raw nor structured. */
static void set_view(rf_job *job, const setting *s, slot_content *content)
{
    slot_content given = content_complete(job, s->bindings->device, &(slot_request){.desc = s->data});
    if (given.view.format || given.view.counter)
        rf_fail(job, RF_ERR_ARGUMENT, "%s: root parameter %u is a root descriptor, which has no format or counter",
                given.view.resource->job.file, s->parameter);
    given.strict = false;
    *content = given;
}

static void set_argument(rf_job *job, void *arg)
{
    const setting *s = arg;
    if (!s->bindings->signature)
        rf_fail(job, RF_ERR_ARGUMENT, "the bindings have no root signature; rf_bind_root_signature gives them one");
    if (s->parameter >= s->bindings->arguments.count)
        rf_fail(job, RF_ERR_ARGUMENT, "there is no root parameter %u; the signature has %u", s->parameter,
                s->bindings->arguments.count);
    const rf_root_parameter *p = &s->bindings->signature->parameters[s->parameter];
    if (RF_MIN(p->kind, RF_ROOT_CBV) != s->kind)
        rf_fail(job, RF_ERR_ARGUMENT, "root parameter %u is %s, not %s", s->parameter, kind_names[p->kind],
                s->kind == RF_ROOT_CBV ? "a root descriptor" : kind_names[s->kind]);

    root_argument *argument = &s->bindings->arguments.at[s->parameter];
    if (s->kind == RF_ROOT_TABLE)
        argument->table = s->first;
    else if (s->kind == RF_ROOT_CONSTANTS)
        set_constants(job, s, p, &argument->content);
    else
        set_view(job, s, &argument->content);
    argument->given = true;
}

static rf_status set(rf_bindings *bindings, setting s, rf_error *error)
{
    if (MISSING(error, bindings))
        return RF_ERR_ARGUMENT;
    s.bindings = bindings;
    return rf_run_job(NULL, error, set_argument, &s);
}

rf_status rf_bind_root_constants(rf_bindings *bindings, uint32_t parameter, uint32_t first, uint32_t count,
                                 const void *words, rf_error *error)
{
    const setting s = {
        .parameter = parameter, .kind = RF_ROOT_CONSTANTS, .first = first, .count = count, .data = words};
    return set(bindings, s, error);
}

rf_status rf_bind_root_view(rf_bindings *bindings, uint32_t parameter, const rf_view *view, rf_error *error)
{
    return set(bindings, (setting){.parameter = parameter, .kind = RF_ROOT_CBV, .data = view}, error);
}

rf_status rf_bind_root_table(rf_bindings *bindings, uint32_t parameter, uint32_t slot, rf_error *error)
{
    return set(bindings, (setting){.parameter = parameter, .kind = RF_ROOT_TABLE, .first = slot}, error);
}
