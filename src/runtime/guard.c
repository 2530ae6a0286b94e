/* Judges what is bound, builds a pipeline's shaders again with guards, and reports what those found. */
#include "runtime/guard.h"

#include "devices/ref/ref.h"
#include "passes/guard.h"

#include <string.h>

typedef struct stage_survey {
    const ir_module *module;
    guard_survey uses;
    bool has_arrays; /* and so may need guards */
} stage_survey;

typedef struct pipeline_survey {
    rf_job job;
    uint32_t stage_count;
    stage_survey stages[RASTER_MOST_STAGES];
} pipeline_survey;

typedef struct guarded_code {
    rf_job job;
    void *code;
} guarded_code;

/* ---- What a pipeline makes when a run first needs it ---- */

/* Threads that meet here each make the object, and all but the first drop theirs. */
static void *find_or_make(rf_job *job, void *_Atomic *place, size_t size, void (*body)(rf_job *, void *),
                          rf_pipeline *pipeline)
{
    void *found = atomic_load(place);
    if (found)
        return found;
    rf_status status;
    rf_error error;
    void *made = object_create(size, body, pipeline, &status, &error);
    rf_check(job, status, &error);
    if (atomic_compare_exchange_strong(place, &found, made))
        return made;
    object_destroy(made);
    return found;
}

static void make_survey(rf_job *job, void *arg)
{
    const rf_pipeline *pipeline = arg;
    pipeline_survey *survey = (pipeline_survey *)job;
    job->file = pipeline->job.file;
    survey->stage_count = pipeline->shader_count;
    for (uint32_t i = 0; i < survey->stage_count; i++) {
        stage_survey *stage = &survey->stages[i];
        stage->module = pipeline->shaders[i].module;
        stage->uses = guard_survey_module(job, stage->module);
        for (uint32_t k = 0; k < stage->uses.checks.count; k++)
            stage->has_arrays |= stage->module->bindings.at[stage->uses.checks.at[k].binding].count != 1;
    }
}

static device_shader with_guards(rf_job *job, const device_shader *shader, const stage_survey *stage)
{
    ir_module *module = ir_module_copy(job, shader->module);
    if (stage->has_arrays)
        pass_guard_descriptors(module, &stage->uses);
    return pipeline_shader(job, module, shader->root_signature);
}

static void make_guarded_code(rf_job *job, void *arg)
{
    rf_pipeline *pipeline = arg;
    const pipeline_survey *survey = atomic_load(&pipeline->survey);
    job->file = pipeline->job.file;
    device_shader *shaders = RF_NEW(job, device_shader, pipeline->shader_count);
    for (uint32_t i = 0; i < pipeline->shader_count; i++)
        shaders[i] = with_guards(job, &pipeline->shaders[i], &survey->stages[i]);
    ((guarded_code *)job)->code = pipeline->build(job, pipeline, shaders);
}

/* ---- Judging ---- */

/* One check, and what its binding holds. */
typedef struct subject {
    const rf_binding_info *binding;
    ir_need need;
    const device_range *range;
} subject;

static subject subject_of(const stage_survey *stage, const device_range *ranges, uint32_t number)
{
    const guard_check *check = &stage->uses.checks.at[number];
    return (subject){&stage->module->bindings.at[check->binding], check->need, &ranges[check->binding]};
}

static device_slot slot_at(const subject *s, uint32_t element)
{
    return element < s->range->count ? s->range->slots[element] : (device_slot){0};
}

static bool suits(const subject *s, uint32_t element)
{
    device_slot slot = slot_at(s, element);
    ir_held held = device_slot_held(&slot);
    return ir_find_misfit(s->binding, s->need, &held) == IR_FITS;
}

static bool all_suit(const subject *s)
{
    if (s->range->count < s->binding->count)
        return false;
    for (uint32_t i = 0; i < s->range->count; i++)
        if (!suits(s, i))
            return false;
    return true;
}

/* "'In[1]' (t1, space 0)", "t1, space 0" or "ResourceDescriptorHeap[3]". */
static const char *place_name(rf_job *job, const rf_binding_info *binding, uint32_t element)
{
    const char *heap = binding->reg_class == RF_CLASS_SAMPLER ? "Sampler" : "Resource";
    const char *place = binding->in_heap ? rf_sprintf(job, "%sDescriptorHeap[%u]", heap, element)
                                         : rf_sprintf(job, "%c%llu, space %u", ir_register_letter(binding->reg_class),
                                                      (unsigned long long)binding->reg + element, binding->space);
    if (!*binding->name)
        return place;
    if (binding->in_heap || binding->count == 1)
        return rf_sprintf(job, "'%.100s' (%s)", binding->name, place);
    return rf_sprintf(job, "'%.100s[%u]' (%s)", binding->name, element, place);
}

static _Noreturn void refuse(rf_job *job, const subject *s, uint32_t element)
{
    device_slot slot = slot_at(s, element);
    ir_held held = device_slot_held(&slot);
    const char *holder = slot.view ? rf_sprintf(job, "the view of %s there", slot.view->resource->job.file) : "it";
    rf_fail(job, RF_ERR_ARGUMENT, "the shader uses %s: %s %s", place_name(job, s->binding, element), holder,
            ir_describe_misfit(s->binding, s->need, &held).text);
}

/* Refuses what is sure to be misused. Returns whether anything else could be. */
static bool judge_stage(rf_job *job, const stage_survey *stage, const device_range *ranges)
{
    bool doubtful = false;
    bool *scanned = RF_NEW(job, bool, stage->uses.checks.count);
    for (uint32_t i = 0; i < stage->uses.sites.count; i++) {
        const guard_site *site = &stage->uses.sites.at[i];
        subject s = subject_of(stage, ranges, site->check);
        bool single = s.binding->count == 1;
        uint32_t element = single ? 0 : site->element;
        if (element == GUARD_NO_ELEMENT) {
            doubtful = doubtful || (!scanned[site->check] && !all_suit(&s));
            scanned[site->check] = true;
        } else if (!suits(&s, element)) {
            if (single || site->certain)
                refuse(job, &s, element);
            doubtful = true;
        }
    }
    return doubtful;
}

/* ---- The buffer of the guards ---- */

static void fill_record(const subject *s, guard_record *record, uint32_t *bits)
{
    uint32_t run = 0;
    for (uint32_t i = 0; i < record->count; i++) {
        run = suits(s, i) ? run + 1 : 0;
        bits[i / 32] |= (uint32_t)(run > 0) << i % 32;
        if (run > record->length) {
            record->first = i + 1 - run;
            record->length = run;
        }
    }
}

static rf_resource *upload_records(rf_job *job, rf_device *device, const stage_survey *stage,
                                   const device_range *ranges)
{
    uint32_t count = stage->uses.checks.count;
    guard_record *records = RF_NEW(job, guard_record, count);
    uint64_t size = count * sizeof *records;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slots = subject_of(stage, ranges, i).range->count;
        records[i] = (guard_record){.misused = UINT32_MAX, .count = slots, .bits = (uint32_t)size};
        size += (slots / 32 + 1) * sizeof(uint32_t);
    }
    if (size > RF_MAX_VIEW_BYTES)
        rf_fail(job, RF_ERR_LIMIT, "the shader uses its arrays and heaps of descriptors in too many ways (%u)", count);
    uint32_t *words = rf_zalloc(job, 1, (size_t)size);
    for (uint32_t i = 0; i < count; i++) {
        subject s = subject_of(stage, ranges, i);
        fill_record(&s, &records[i], words + records[i].bits / sizeof *words);
    }
    memcpy(words, records, count * sizeof *records);
    return resource_upload(job, device, "guards", words, size);
}

/* The ranges of the guarded code: after those of each stage that has guards comes their buffer. */
static const device_range *add_records(rf_job *job, rf_device *device, guarded_run *run)
{
    RF_ARRAY(device_range) all = {0};
    for (uint32_t i = 0; i < run->survey->stage_count; i++) {
        const stage_survey *stage = &run->survey->stages[i];
        for (uint32_t k = 0; k < stage->module->bindings.count; k++)
            RF_PUSH(job, &all, run->stages[i].ranges[k]);
        if (!stage->has_arrays)
            continue;
        run->stages[i].records = upload_records(job, device, stage, run->stages[i].ranges);
        device_range records = view_as_range(job, RF_DESC(rf_view, .resource = run->stages[i].records));
        RF_PUSH(job, &all, records);
    }
    return all.at;
}

guarded_run guard_begin(rf_job *job, rf_pipeline *pipeline, const device_range *ranges)
{
    guarded_run run = {.code = pipeline->code, .ranges = ranges};
    if (ref_has_checker(pipeline->device) || !ranges)
        return run;
    const pipeline_survey *survey = find_or_make(job, &pipeline->survey, sizeof *survey, make_survey, pipeline);
    bool doubtful = false;
    for (uint32_t i = 0; i < survey->stage_count; i++) {
        run.stages[i].ranges = ranges;
        doubtful |= judge_stage(job, &survey->stages[i], ranges);
        ranges += survey->stages[i].module->bindings.count;
    }
    if (doubtful) {
        const guarded_code *guarded =
            find_or_make(job, &pipeline->guarded, sizeof *guarded, make_guarded_code, pipeline);
        run.survey = survey;
        run.code = guarded->code;
        run.ranges = add_records(job, pipeline->device, &run);
    }
    return run;
}

static void report_stage(rf_job *job, const stage_survey *stage, const device_range *ranges, rf_resource *buffer)
{
    uint32_t count = stage->uses.checks.count;
    guard_record *records = RF_NEW(job, guard_record, count);
    rf_error error;
    rf_check(job, rf_resource_read(buffer, 0, records, count * sizeof *records, &error), &error);
    for (uint32_t i = 0; i < count; i++) {
        subject s = subject_of(stage, ranges, i);
        if (records[i].found)
            refuse(job, &s, records[i].misused);
    }
}

void guard_end(rf_job *job, const guarded_run *run)
{
    for (uint32_t i = 0; run->survey && i < run->survey->stage_count; i++)
        if (run->stages[i].records)
            report_stage(job, &run->survey->stages[i], run->stages[i].ranges, run->stages[i].records);
}
