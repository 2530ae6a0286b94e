/* What the public table of resource kinds leaves out. */
#ifndef RF_SPEC_KINDS_H
#define RF_SPEC_KINDS_H

#include <refract/spec.h>

/* The kind of the views that a binding of this kind takes. A feedback map is a texture like its paired one. */
static inline rf_kind view_kind_for(rf_kind kind)
{
    if (kind == RF_KIND_FEEDBACK_2D_ARRAY)
        return RF_KIND_2D_ARRAY;
    return kind == RF_KIND_FEEDBACK_2D ? RF_KIND_2D : kind;
}

#endif
