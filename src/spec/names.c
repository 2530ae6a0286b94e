/* The names of the public enumerations, as reflection and IR text spell them. */
#include "base/job.h"

#include <refract/shader.h>

const char *rf_stage_name(rf_stage stage)
{
    static const char *const names[] = {
        "pixel",        "vertex",  "geometry",    "hull", "domain",   "compute", "library",       "ray_generation",
        "intersection", "any_hit", "closest_hit", "miss", "callable", "mesh",    "amplification", "node"};
    return (size_t)stage < RF_COUNT(names) ? names[stage] : NULL;
}

const char *rf_kind_name(rf_kind kind)
{
    static const char *const names[] = {"none",
                                        "texture_1d",
                                        "texture_2d",
                                        "texture_2d_ms",
                                        "texture_3d",
                                        "texture_cube",
                                        "texture_1d_array",
                                        "texture_2d_array",
                                        "texture_2d_ms_array",
                                        "texture_cube_array",
                                        "typed_buffer",
                                        "raw_buffer",
                                        "structured_buffer",
                                        "constant_buffer",
                                        "sampler",
                                        "texture_buffer",
                                        "acceleration_structure",
                                        "feedback_2d",
                                        "feedback_2d_array"};
    return (size_t)kind < RF_COUNT(names) ? names[kind] : NULL;
}

const char *rf_type_name(rf_type type)
{
    static const char *const names[] = {"void", "bool", "i8",  "i16",    "i32", "i64",
                                        "f16",  "f32",  "f64", "handle", "ref"};
    return (size_t)type < RF_COUNT(names) ? names[type] : NULL;
}
