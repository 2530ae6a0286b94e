/* What the host tells the compiler of the bindings, so that code can be specialised on them. */
#ifndef RF_ABI_BINDING_FACTS_H
#define RF_ABI_BINDING_FACTS_H

#include "abi/descriptor.h"

#include <stdbool.h>

/* What is known, at compile time, of all that one binding holds and is of its kind. Zero knows nothing. */
typedef struct binding_facts {
    uint64_t formats[2];       /* bit f: some descriptor has rf_format f; none set: any format may occur */
    uint64_t image_formats[2]; /* those of them in which every view is of a texture that `is_image` */
    bool one_sampler;          /* every descriptor but the null ones equals `sampler` */
    rf_sampler_descriptor sampler;
    uint32_t alignment; /* a power of two that divides every view's address */
    bool plain_borders; /* no sampler has SAMPLER_BORDER_OTHER */
    bool complete;      /* the binding has a bounded count, and each element is bound and of its kind */
    bool holds_stride;  /* each constant buffer is as large as the shader declares */
    bool all_mapped;    /* no buffer has a part without memory */
    bool one_mip;       /* no view has more */
    bool two_wide;      /* no texture is narrower in its first mip */

    /* Loads and stores go to surface objects: a view's `address` is that of a table with one for each of its mips. See
     * devices/gpu/images.h. */
    bool in_image;
    bool may_lack_objects; /* the driver may have refused a view's image or texture object */
} binding_facts;

#endif
