/* Buffer instructions on raw descriptors, for hip-model. An access is wholly in range or wholly out of it, since the
 * generations differ on the others. */
#include "devices/hip/model.h"

#include <stdlib.h>
#include <string.h>

/* From the overload that ends the name: i8, i16, i32 or vNi32. */
static void read_type(const char *name, uint32_t *count, uint32_t *bytes)
{
    const char *type = strrchr(name, '.') + 1;
    *count = *type == 'v' ? (uint32_t)strtoul(type + 1, NULL, 10) : 1;
    *bytes = (uint32_t)strtoul(strchr(type, 'i') + 1, NULL, 10) / 8;
}

void hip_model_buffer(model_run *m, model_call *call)
{
    const uint32_t how = call->intrinsic->detail;
    uint32_t count, bytes;
    read_type(call->name, &count, &bytes);
    const uint64_t *descriptor = call->in + (how == HIP_BUFFER_STORE ? count : 0);
    const uint64_t base = descriptor[0] | descriptor[1] << 32, limit = descriptor[2], offset = descriptor[4];
    memset(call->out, 0, count * sizeof *call->out);
    if (offset >= limit)
        return;
    if (base >> 48)
        model_fail(m, "%s has a descriptor that is not raw", call->name);
    else if (offset + count * bytes > limit)
        model_fail(m, "%s is partly out of range", call->name);
    else if ((base + offset) % bytes || (how == HIP_SCALAR_BUFFER_LOAD && offset % 4))
        model_fail(m, "%s is misaligned", call->name);
    char *memory = (char *)(uintptr_t)(base + offset);
    for (uint32_t i = 0; i < count; i++, memory += bytes)
        if (how == HIP_BUFFER_STORE)
            memcpy(memory, &call->in[i], bytes);
        else
            memcpy(&call->out[i], memory, bytes);
}
