/* Sets of stages, with a bit for each rf_stage, for tables that are filled at compile time. */
#ifndef RF_SPEC_STAGES_H
#define RF_SPEC_STAGES_H

#include <refract/spec.h>

#define STAGE(name) (1 << RF_STAGE_##name)

/* clang-format off */
enum {
    STAGE_COUNT = 0
#define RF_STAGE(...) + 1 /* NOLINT(bugprone-macro-parentheses) */
#include <refract/tables/stages.def>
    , STAGES_WITH_GROUPS = 0
#define RF_STAGE(enumerator, name, pipeline, has_groups, ...) | ((has_groups) ? 1 << RF_STAGE_##enumerator : 0)
#include <refract/tables/stages.def>
    , STAGES_OF_RAYS = 0
#define RF_STAGE(enumerator, name, pipeline, ...) \
    | (RF_PIPELINE_##pipeline == RF_PIPELINE_RAYS ? 1 << RF_STAGE_##enumerator : 0)
#include <refract/tables/stages.def>
    , ALL_STAGES = (1 << STAGE_COUNT) - 1
};
/* clang-format on */

static inline bool stage_is_of_rays(rf_stage stage)
{
    return rf_stage_describe(stage)->pipeline == RF_PIPELINE_RAYS;
}

#endif
