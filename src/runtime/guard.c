/* Judges what is bound, builds a pipeline's shaders again with guards, and reports what those found. */
#include "runtime/guard.h"

#include "devices/heap.h"
#include "devices/ref/ref.h"
#include "passes/guard.h"

#include <string.h>

enum { RECORD_WORDS = sizeof(guard_record) / sizeof(uint32_t) };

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
    ir_demand demand;
    const rf_binding_info *binding;
    const device_range *range;
} subject;

static subject subject_of(const stage_survey *stage, const device_range *ranges, uint32_t number)
{
    const guard_check *check = &stage->uses.checks.at[number];
    const rf_binding_info *binding = &stage->module->bindings.at[check->binding];
    return (subject){ir_demand_of(binding, check->need), binding, &ranges[check->binding]};
}

static device_slot slot_at(const subject *s, uint32_t element)
{
    return element < s->range->count ? s->range->slots[element] : (device_slot){0};
}

static bool suits(const subject *s, uint32_t element)
{
    device_slot slot = slot_at(s, element);
    ir_held held = device_slot_held(&slot);
    return ir_demand_misfit(&s->demand, &held) == IR_FITS;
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
            ir_describe_misfit(s->binding, s->demand.need, &held).text);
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

/* ---- Which elements suit ---- */

/* With room for the 0 that follows them. */
static uint32_t words_for_bits(uint32_t count)
{
    return count / 32 + 1;
}

/* Sets the bits of the elements that suit, and the record's run to the longest of them. */
static void judge_all(const subject *s, guard_record *record, uint32_t *bits)
{
    uint32_t run = 0;
    for (uint32_t i = 0; i < s->range->count; i++) {
        run = suits(s, i) ? run + 1 : 0;
        bits[i / 32] |= (uint32_t)(run > 0) << i % 32;
        if (run > record->length) {
            record->first = i + 1 - run;
            record->length = run;
        }
    }
}

/* The same for one element that has changed. The run stays true, though it may no longer be the longest. */
static void judge_again(const subject *s, uint32_t element, guard_record *record, uint32_t *bits)
{
    const bool fits = suits(s, element);
    bits[element / 32] &= ~(1u << element % 32);
    bits[element / 32] |= (uint32_t)fits << element % 32;

    const uint32_t end = record->first + record->length;
    if (fits && element == end)
        record->length++;
    if (fits || element < record->first || element >= end)
        return;
    const uint32_t before = element - record->first;
    const uint32_t after = end - element - 1;
    record->length = RF_MAX(before, after);
    if (after > before)
        record->first = element + 1;
}

/* The form of a heap for one demand, which any number of pipelines may make. */
typedef struct heap_verdicts {
    heap_form form;
    guard_record record; /* only its run */
    uint32_t *bits;
    rf_resource *buffer; /* of the same bits */
} heap_verdicts;

static void update_verdicts(rf_job *owner, void *form, const void *key, heap_changes changes)
{
    heap_verdicts *v = form;
    const rf_heap *heap = changes.heap;
    const ir_demand *demand = key;
    const subject s = {*demand, .range = &(device_range){heap->slots.count, heap->slots.at}};
    if (changes.all) {
        const uint32_t words = words_for_bits(heap->room);
        v->bits = RF_NEW(owner, uint32_t, words);
        judge_all(&s, &v->record, v->bits);
        v->buffer = resource_upload(owner, heap->device, "guards", v->bits, words * sizeof *v->bits);
        return;
    }
    while (heap_next_change(&changes)) {
        for (uint32_t i = changes.first; i < changes.end; i++)
            judge_again(&s, i, &v->record, v->bits);
        const uint32_t word = changes.first / 32;
        const size_t size = (words_for_bits(changes.end) - word) * sizeof *v->bits;
        rf_error error;
        rf_check(owner, rf_resource_write(v->buffer, word * sizeof *v->bits, &v->bits[word], size, &error), &error);
    }
}

/* Returns the buffer of the heap's bits, and points the record at those of the subject's range. */
static rf_resource *judge_in_heap(rf_job *job, const subject *s, guard_record *record)
{
    static const heap_form_type type = {sizeof(heap_verdicts), sizeof(ir_demand), update_verdicts};
    const heap_verdicts *v = heap_find_form(job, s->range->heap, &type, &s->demand);
    const uint32_t start = s->range->first;
    const uint32_t first = RF_MAX(v->record.first, start);
    const uint32_t end = RF_MAX(v->record.first + v->record.length, start);
    record->first = first - start;
    record->length = end - first;
    record->bits = start;
    return v->buffer;
}

/* ---- The buffers of the guards ---- */

/* Buffer 0 has the records, then the bits of the ranges that lie in no heap. */
static uint32_t count_words(rf_job *job, const stage_survey *stage, const device_range *ranges)
{
    const uint32_t count = stage->uses.checks.count;
    uint64_t words = count * (uint64_t)RECORD_WORDS;
    for (uint32_t i = 0; i < count; i++) {
        const device_range *range = subject_of(stage, ranges, i).range;
        words += range->heap ? 0 : words_for_bits(range->count);
    }
    if (words > UINT32_MAX / 32)
        rf_fail(job, RF_ERR_LIMIT, "the shader uses its arrays and heaps of descriptors in too many ways (%u)", count);
    return (uint32_t)words;
}

static rf_resource **make_buffers(rf_job *job, rf_device *device, const stage_survey *stage, const device_range *ranges)
{
    const uint32_t word_count = count_words(job, stage, ranges);
    uint32_t *words = RF_NEW(job, uint32_t, word_count);
    rf_resource **buffers = RF_NEW(job, rf_resource *, stage->uses.last_buffer + (size_t)1);
    uint32_t next_word = stage->uses.checks.count * RECORD_WORDS;
    for (uint32_t i = 0; i < stage->uses.checks.count; i++) {
        const subject s = subject_of(stage, ranges, i);
        guard_record record = {.misused = UINT32_MAX, .count = s.range->count};
        if (s.range->heap) {
            buffers[stage->uses.checks.at[i].buffer] = judge_in_heap(job, &s, &record);
        } else {
            judge_all(&s, &record, &words[next_word]);
            record.bits = 32 * next_word;
            next_word += words_for_bits(record.count);
        }
        memcpy(&words[(size_t)i * RECORD_WORDS], &record, sizeof record);
    }
    buffers[0] = resource_upload(job, device, "guards", words, word_count * sizeof *words);
    return buffers;
}

/* Buffer 0 stands in for any that is NULL. */
static device_range range_of_buffers(rf_job *job, rf_resource *const *buffers, uint32_t count)
{
    device_slot *slots = RF_NEW(job, device_slot, count);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = *view_as_range(job, RF_DESC(rf_view, .resource = buffers[buffers[i] ? i : 0])).slots;
    return (device_range){count, slots};
}

/* The ranges of the guarded code: after those of each stage that has guards come their buffers. */
static const device_range *add_records(rf_job *job, rf_device *device, guarded_run *run)
{
    RF_ARRAY(device_range) all = {0};
    for (uint32_t i = 0; i < run->survey->stage_count; i++) {
        const stage_survey *stage = &run->survey->stages[i];
        for (uint32_t k = 0; k < stage->module->bindings.count; k++)
            RF_PUSH(job, &all, run->stages[i].ranges[k]);
        if (!stage->has_arrays)
            continue;
        rf_resource **buffers = make_buffers(job, device, stage, run->stages[i].ranges);
        run->stages[i].records = buffers[0];
        const device_range records = range_of_buffers(job, buffers, 1 + stage->uses.last_buffer);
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
