/* The table of resource kinds. */
#include "base/job.h"

#include <refract/spec.h>

enum { TEXTURE = 1, BUFFER = 2, FEEDBACK = 4, TYPED = 8, UNTYPED = 16, ARRAY = 32, CUBE = 64, MULTISAMPLED = 128 };

#define HAS(flags, flag) (((flags) & (flag)) != 0)

static const rf_kind_info kinds[] = {
#define RF_KIND(enumerator, name, dimensions, flags) \
    {name,                                           \
     dimensions,                                     \
     .is_texture = HAS(flags, TEXTURE),              \
     .is_buffer = HAS(flags, BUFFER),                \
     .is_feedback = HAS(flags, FEEDBACK),            \
     .is_typed = HAS(flags, TYPED),                  \
     .is_untyped = HAS(flags, UNTYPED),              \
     .is_array = HAS(flags, ARRAY),                  \
     .is_cube = HAS(flags, CUBE),                    \
     .is_multisampled = HAS(flags, MULTISAMPLED)},
#include <refract/tables/kinds.def>
};

const rf_kind_info *rf_kind_describe(rf_kind kind)
{
    return (size_t)kind < RF_COUNT(kinds) ? &kinds[kind] : NULL;
}

const char *rf_kind_name(rf_kind kind)
{
    const rf_kind_info *info = rf_kind_describe(kind);
    return info ? info->name : NULL;
}
