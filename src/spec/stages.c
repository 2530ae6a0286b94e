/* The tables of stages, and of what passes between them. */
#include "base/job.h"

#include <refract/spec.h>

const rf_stage_info *rf_stage_describe(rf_stage stage)
{
    static const rf_stage_info stages[] = {
#define RF_STAGE(enumerator, name, pipeline, ...) {name, RF_PIPELINE_##pipeline, __VA_ARGS__},
#include <refract/tables/stages.def>
    };
    return (size_t)stage < RF_COUNT(stages) ? &stages[stage] : NULL;
}

const char *rf_stage_name(rf_stage stage)
{
    const rf_stage_info *info = rf_stage_describe(stage);
    return info ? info->name : NULL;
}

const char *rf_semantic_name(rf_semantic semantic)
{
    static const char *const names[] = {
#define RF_SEMANTIC(enumerator, name) name,
#include <refract/tables/semantics.def>
    };
    return (size_t)semantic < RF_COUNT(names) ? names[semantic] : NULL;
}

const rf_interpolation_info *rf_interpolation_describe(rf_interpolation interpolation)
{
    static const rf_interpolation_info modes[] = {
        [RF_INTERPOLATION_NONE] = {"-"},
        [RF_INTERPOLATION_FLAT] = {"nointerpolation", .is_flat = true},
        [RF_INTERPOLATION_LINEAR] = {"linear"},
        [RF_INTERPOLATION_CENTROID] = {"centroid", .at_centroid = true},
        [RF_INTERPOLATION_NO_PERSPECTIVE] = {"noperspective", .no_perspective = true},
        [RF_INTERPOLATION_NO_PERSPECTIVE_CENTROID] = {"noperspective_centroid", .no_perspective = true,
                                                      .at_centroid = true},
        [RF_INTERPOLATION_SAMPLE] = {"sample", .at_sample = true},
        [RF_INTERPOLATION_NO_PERSPECTIVE_SAMPLE] = {"noperspective_sample", .no_perspective = true, .at_sample = true},
    };
    return (size_t)interpolation < RF_COUNT(modes) ? &modes[interpolation] : NULL;
}

const rf_primitive_info *rf_primitive_describe(rf_primitive primitive)
{
    static const rf_primitive_info primitives[] = {
        [RF_PRIMITIVE_POINT] = {"point", 1},
        [RF_PRIMITIVE_LINE] = {"line", 2},
        [RF_PRIMITIVE_TRIANGLE] = {"triangle", 3},
        [RF_PRIMITIVE_LINE_ADJACENCY] = {"lineadj", 4},
        [RF_PRIMITIVE_TRIANGLE_ADJACENCY] = {"triangleadj", 6},
    };
    return (size_t)primitive < RF_COUNT(primitives) && primitives[primitive].name ? &primitives[primitive] : NULL;
}
