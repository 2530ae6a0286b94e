/* What the stages of a draw tell observers, beyond what the interpreter does. */
#ifndef RF_INTERP_EVENTS_H
#define RF_INTERP_EVENTS_H

#include <refract/check.h>
#include <refract/shader.h>

/* One column of one row of a signature's element. */
typedef struct interp_port {
    const rf_element_info *element;
    uint32_t row, column;
} interp_port;

/* As HLSL has it: "TEXCOORD1.y". */
typedef struct port_name {
    char text[112];
} port_name;

port_name interp_name_port(interp_port port);

/* The running instruction loads an input or stores an output in one lane. */
typedef struct interp_transfer {
    interp_port port;
    unsigned lane;
    bool is_unset; /* an input that its writer did not write, or wrote an undefined value to */
    bool is_final; /* an output that the pipeline itself uses, such as a position or a colour */
} interp_transfer;

/* A rule of its stage that a thread of the latest group has broken. */
typedef struct interp_fault {
    rf_finding_kind kind;
    bool is_error;
    uint32_t site, position;
    const char *action, *advice; /* these two last for ever */
    const char *message;
} interp_fault;

/* What became of one sample that a primitive covers. */
typedef struct interp_sample {
    uint32_t x, y, layer, sample;
    uint32_t instance, primitive;
    uint32_t position; /* of its thread in the pixel shader's latest group, if it has passed */
    rf_sample_fate fate;
    float depth, stored_depth; /* the first is NaN if these four have not been set by a test */
    uint32_t stencil_reference, stored_stencil;
    const uint8_t *texels[RF_MAX_TARGETS + 1]; /* as they are now; the last is the depth target's */
    rf_format formats[RF_MAX_TARGETS + 1];     /* RF_FORMAT_NONE where there is no texel */
} interp_sample;

#endif
