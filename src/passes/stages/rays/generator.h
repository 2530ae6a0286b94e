/* What the files of pass_lower_ray_pipeline share. pipeline.c says how it works. */
#ifndef RF_PASSES_STAGES_RAYS_GENERATOR_H
#define RF_PASSES_STAGES_RAYS_GENERATOR_H

#include "base/map.h"
#include "bvh/layout.h"
#include "ir/emit.h"
#include "ir/hit_object.h"
#include "passes/stages/ray_pipeline.h"

/* TraceRay, CallShader or Invoke. */
typedef struct routine {
    uint32_t sites, size; /* the largest payload, in bytes */
    bool recursive, is_function;
    uint32_t function;
} routine;

typedef struct generator {
    ir_module *module;
    rf_job *job;
    rf_builder *b;
    const ray_program *program;
    const ir_entry *shaders;
    uint32_t shader_count;
    uint32_t tables, scene_binding, scene_element;
    bool scenes_vary; /* otherwise TraceRay's function makes the one handle itself, which keeps it uniform */
    rf_map pairings;  /* of the groups' intersection and any-hit shaders */
    routine trace, call, shade;
    ray_calls calls;
    uint32_t copies;       /* of shaders, so far */
    const routine *inside; /* whose function is being built; NULL in the entry point's */
    rf_val ray_index[3];
} generator;

/* The operands of trace_ray. */
enum { SCENE, FLAGS, MASK, HIT_OFFSET, HIT_STRIDE, MISS, PAYLOAD, RAY, TRACE_OPERANDS = RAY + 8 };

typedef struct trace {
    rf_val operands[TRACE_OPERANDS];
    rf_val query;
    rf_val attributes; /* of the committed hit, and then its kind */
} trace;

/* One copy of a shader. */
typedef struct invocation {
    generator *g;
    const ir_entry *entry;
    const trace *trace;
    rf_val record, payload, attributes;
    rf_val depth;     /* of the TraceRay calls that led here, or in a callable shader of the CallShader calls */
    rf_val t, kind;   /* of the hit, in an any-hit or closest-hit shader */
    rf_label exit;    /* in an any-hit shader, its result is a verdict */
    rf_map variables; /* the module's to 1 + this copy's own */
    rf_val hit;       /* in place of `trace`, the hit object that has invoked the shader */
} invocation;

enum { VERDICT_IGNORE, VERDICT_ACCEPT, VERDICT_END };

/* ---- tables.c ---- */

rf_val rays_new_variable(generator *g, const char *name, rf_space space, uint32_t size);
rf_val rays_load_at(rf_builder *b, rf_val variable, uint32_t offset, rf_type type);
void rays_store_at(rf_builder *b, rf_val variable, uint32_t offset, rf_val value);

/* Word `at / 4` of a variable of `size` bytes, which may end within it. */
rf_val rays_read_word(rf_builder *b, rf_val variable, uint32_t size, uint32_t at);

void rays_write_word(rf_builder *b, rf_val variable, uint32_t size, uint32_t at, rf_val word);

/* From RF_NONE come zeros. */
void rays_copy_bytes(rf_builder *b, rf_val to, rf_val from, uint32_t size);

rf_val rays_table_word(const generator *g, rf_val base, size_t offset);
uint32_t rays_words_of(const routine *r);

/* A routine's function gives its payload, which is RF_NONE for zeros, and then whether the thread has ended. */
void rays_leave_function(const generator *g, rf_val payload);

void rays_fault_if(const generator *g, rf_val condition, uint32_t fault, rf_val index);
rf_val rays_find_record(const generator *g, ray_table table, rf_val index);
uint64_t rays_pairing(uint32_t intersection, uint32_t any_hit);

/* Runs the shader of this stage that a field of the record names, if any. Of the any-hit shaders, only those are
 * copied that share a group with the intersection shader in hand, or are in a group that has none. */
void rays_choose_shader(invocation in, rf_stage stage, size_t field);

#define HEADER(g, field) rays_table_word(g, rf_u32((g)->b, 0), offsetof(ray_tables, field))

/* ---- trace.c ---- */

rf_val rays_ask(const generator *g, const trace *t, rf_sysval_id what, uint32_t component, bool committed);
void rays_give_verdict(rf_builder *b, rf_label exit, uint32_t verdict);

/* The intersection shader ends with the search. */
rf_val rays_report_hit(const invocation *in, rf_val t, rf_val kind, rf_val attributes, uint32_t size);

void rays_expand_trace(generator *g, const rf_val operands[TRACE_OPERANDS], rf_val depth);
void rays_expand_call(generator *g, rf_val index, rf_val argument, rf_val depth);
void rays_expand_hit_trace(generator *g, const rf_val *operands, rf_val depth);
void rays_expand_invoke(generator *g, rf_val hit, rf_val payload, rf_val depth);
rf_val rays_read_hit_record(const generator *g, rf_val hit, rf_val offset);

/* ---- routines.c ---- */

void rays_declare_routine(generator *g, routine *r, const char *name, rf_denormals denormals);
void rays_call_routine(generator *g, const routine *r, rf_val depth, const rf_val *operands, rf_val payload,
                       uint32_t size);
void rays_define_routine(generator *g, const routine *r);

/* ---- shaders.c ---- */

void rays_copy_shader(invocation in, uint32_t shader);

#endif
