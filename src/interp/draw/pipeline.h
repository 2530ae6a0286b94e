/* What the parts of a draw share. Each hands a primitive on as soon as it has one:
 *
 *   vertices.c -> patches.c -> geometry.c -> streams.c -> clip.c -> shapes.c -> pixels.c -> merge.c
 *                                                mesh.c -^
 *
 * prepare.c lays out the signatures, and unit.c runs a shader on a group of threads. */
#ifndef RF_INTERP_DRAW_PIPELINE_H
#define RF_INTERP_DRAW_PIPELINE_H

#include "base/number.h"
#include "interp/draw/draw.h"
#include "interp/observer.h"
#include "interp/stage.h"

enum {
    DRAW_GROUP = RF_MAX_WAVE_SIZE, /* the threads of a group, in a stage that has no groups of its own */
    DRAW_MOST_CORNERS = 32,        /* a patch's control points, and a geometry shader's instances */
    DRAW_SIGNATURES = RF_SIGNATURE_PATCH + 1,
};

/* ---- What passes between stages ---- */

typedef enum word_state { WORD_UNWRITTEN, WORD_SET, WORD_UNDEFINED } word_state;

/* A float of any width is kept as float32, and an integer in 32 bits. A record has one for each port of a signature. */
typedef struct draw_word {
    uint32_t bits;
    word_state state;
} draw_word;

static inline draw_word word_of(uint32_t bits)
{
    return (draw_word){bits, WORD_SET};
}

typedef struct draw_slot {
    interp_port port;
    uint32_t site; /* of a store to it, or else of the shader's end */
    bool is_final; /* as in interp_transfer */
} draw_slot;

typedef struct draw_layout {
    uint32_t words;
    uint32_t *first; /* by element; rows follow each other */
    draw_slot *slots;
} draw_layout;

typedef struct draw_primitive {
    uint32_t id, count;
    const draw_word *vertices[DRAW_MOST_CORNERS]; /* the leading one first, unless it has adjacency */
    const draw_word *own;                         /* a record of the signature PATCH, or NULL */
} draw_primitive;

/* ---- Shaders ---- */

typedef struct draw_shader {
    const rf_entry_info *info;
    const interp_program *code; /* a hull shader's patch function is entry point 1 */
    draw_layout layouts[DRAW_SIGNATURES];
    const raster_links *links;
    const struct draw_shader *before; /* NULL in the first */
    bool needs_helpers;               /* it could tell if they did not run */
} draw_shader;

struct draw_program {
    const raster_state *state;
    draw_shader shaders[RASTER_MOST_STAGES];
};

static inline uint32_t slot_of_port(const draw_shader *shader, rf_signature signature, uint32_t element, uint32_t row,
                                    uint32_t column)
{
    return shader->layouts[signature].first[element] + row * shader->info->elements[signature][element].columns +
           column;
}

/* What `writer` gave a vertex of a primitive, or the primitive itself. A source that is not given is 0. */
draw_word draw_read(const draw_shader *writer, const draw_primitive *primitive, uint32_t vertex, raster_source source,
                    uint32_t column);

/* ---- Units: a shader with its machine ---- */

typedef struct draw_unit draw_unit;
typedef struct draw_pipeline draw_pipeline;

/* What load_input or interpolate asks for. The row is in its element. */
typedef struct draw_request {
    const ir_inst *in;
    unsigned lane;
    uint32_t position;
    rf_signature signature;
    uint32_t element;
    interp_port port;
    uint32_t vertex;
} draw_request;

/* What differs between the stages. Any may be NULL. */
typedef struct draw_kind {
    void (*start)(draw_unit *unit);                                   /* makes `own` and the outputs */
    draw_word (*input)(draw_unit *unit, const draw_request *request); /* in place of draw_linked_input */
    uint32_t (*value)(draw_unit *unit, uint32_t position, rf_sysval_id which, uint32_t component);
    void (*op)(draw_unit *unit, const ir_inst *in); /* those that only it has */
} draw_kind;

extern const draw_kind draw_vertex_kind, draw_hull_kind, draw_domain_kind, draw_geometry_kind;
extern const draw_kind draw_amplification_kind, draw_mesh_kind, draw_pixel_kind;

struct draw_unit {
    draw_pipeline *p;
    const draw_shader *shader;
    const draw_kind *kind;
    machine *m;
    void *own;
    uint64_t groups; /* that it has run */

    /* Of the group that is about to run. */
    uint32_t entry;
    interp_thread *threads;
    lane_mask helpers; /* by position */
    const draw_primitive *input;
    draw_word *outputs[DRAW_SIGNATURES]; /* records: by the store's vertex operand, or else by position */
    uint32_t room[DRAW_SIGNATURES];      /* how many may be written */
};

/* One run of a draw. */
struct draw_pipeline {
    rf_job *job;
    const raster_state *state;
    device_draw *draw;
    draw_unit *units[RF_STAGE_AMPLIFICATION + 1]; /* by rf_stage; NULL where there is none */
    draw_unit *last;                              /* before the rasteriser */
    uint32_t instance;                            /* or the count of earlier mesh groups */
    uint32_t until_poll;
    bool stopped;
    bool tells_samples; /* an observer wants to hear of each */
};

draw_unit *draw_create_unit(draw_pipeline *p, const draw_shader *shader, const interp_launch *launch);

/* Counts a step of work outside the shaders, so that a time-out or a cancellation can end it. */
void draw_poll(draw_pipeline *p);

/* Makes room for that many records. */
void draw_create_outputs(draw_unit *unit, rf_signature signature, uint32_t count);
void draw_clear_outputs(draw_unit *unit, rf_signature signature, uint32_t first, uint32_t count);

static inline draw_word *draw_record(const draw_unit *unit, rf_signature signature, uint32_t index)
{
    return unit->outputs[signature] + (size_t)index * unit->shader->layouts[signature].words;
}

/* Runs the first `count` of the unit's threads. */
void draw_run_group(draw_unit *unit, uint32_t count);

static inline uint32_t draw_position(const machine *m, unsigned lane)
{
    return m->wave->index * m->width + lane;
}

static inline uint32_t draw_operand(const machine *m, rf_val value, unsigned lane)
{
    return (uint32_t)interp_row(m, value)[lane];
}

draw_word draw_linked_input(draw_unit *unit, const draw_request *request);

/* Tells observers. Without a site, the running instruction is to blame. */
void draw_fault(const draw_unit *unit, interp_fault fault, const char *format, ...) RF_PRINTF(3, 4);

/* Tells them of the final outputs of one stream that a record lacks. */
void draw_check_record(const draw_unit *unit, rf_signature signature, const draw_word *record, uint32_t position,
                       uint32_t stream);

/* ---- The steps ---- */

void draw_vertices(draw_pipeline *p);
void draw_meshes(draw_pipeline *p);
void draw_patch(draw_pipeline *p, const draw_primitive *patch);

/* Through the geometry shader, if there is one. */
void draw_geometry(draw_pipeline *p, const draw_primitive *primitive);

/* A point, line or triangle of the last stage before the rasteriser. */
void draw_stream_out(draw_pipeline *p, const draw_primitive *primitive, uint32_t stream);
void draw_rasterize(draw_pipeline *p, const draw_primitive *primitive);

#endif
