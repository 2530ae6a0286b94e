/* The words in which observers tell people of sites, elements and values. */
#ifndef RF_OBSERVERS_DESCRIBE_H
#define RF_OBSERVERS_DESCRIBE_H

#include "observers/observer.h"

#include <refract/check.h>

/* ---- Sites ---- */

static inline uint32_t current_site(const machine *m)
{
    return m->frame->code->first_site + m->frame->pc;
}

/* May be NULL. */
static inline const char *shader_file(const machine *m)
{
    return m->launch->name ? m->launch->name : m->job->file;
}

const ir_inst *inst_at_site(const interp_program *program, uint32_t site);

/* NULL if it has no line. The second then guesses one. */
const ir_location *location_of(const interp_program *program, uint32_t site);
const ir_location *nearest_location(const interp_program *program, uint32_t site);

/* `instructions` is from ir_print_instructions. The result is all in `job`. */
const rf_site *describe_site(rf_job *job, const machine *m, const char *const *instructions, uint32_t site);

/* ---- The running instruction ---- */

static inline bool result_is_used(const machine *m, uint32_t k)
{
    return m->frame->code->steps[m->frame->pc + k].used;
}

/* ---- Names ---- */

/* What was bound where a descriptor is, or NULL for the null descriptor after a range. */
const observed_slot *slot_of(const machine *m, const observed_dispatch *dispatch, const void *descriptor,
                             uint32_t binding);

/* Where an access goes: "tile" and "[17]". */
typedef struct spot_name {
    char resource[112], element[96];
} spot_name;

/* In bytes, as the shader has computed it. */
int64_t access_offset(const machine *m, const ir_inst *in, const interp_access *access);

spot_name name_binding(const machine *m, const observed_dispatch *dispatch, rf_val handle, unsigned lane);
spot_name name_variable(const rf_variable_desc *desc, int64_t offset, uint32_t size);
spot_name name_access(const machine *m, const observed_dispatch *dispatch, const ir_inst *in,
                      const interp_access *access);

/* A value as text: "1.5", or "-1 (0xffffffff)". */
typedef struct value_text {
    char text[96];
} value_text;

value_text show_value(rf_type type, uint64_t bits);
value_text show_texel(rf_format format, const void *texel);

#endif
