/* The names of the types, as reflection and IR text spell them. */
#include "base/job.h"

#include <refract/shader.h>

const char *rf_type_name(rf_type type)
{
    static const char *const names[] = {"void", "bool", "i8",  "i16",    "i32", "i64",
                                        "f16",  "f32",  "f64", "handle", "ref"};
    return (size_t)type < RF_COUNT(names) ? names[type] : NULL;
}
