/* Tells the caller of each primitive that covers one pixel, and why its samples passed or failed. */
#include "observers/history.h"

#include "observers/describe.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct message {
    char text[128 * (RF_MAX_TARGETS + 1)];
} message;

static RF_PRINTF(2, 3) void append(message *to, const char *format, ...)
{
    const size_t length = strlen(to->text);
    va_list args;
    va_start(args, format);
    vsnprintf(to->text + length, sizeof to->text - length, format, args);
    va_end(args);
}

static message describe(const interp_sample *s)
{
    static const char *const fates[] = {
        [RF_SAMPLE_PASSED] = "passed",
        [RF_SAMPLE_CULLED] = "culled for the way that it faces",
        [RF_SAMPLE_SCISSORED] = "outside the scissor or the viewport",
        [RF_SAMPLE_MASKED] = "left out by the sample mask",
        [RF_SAMPLE_DISCARDED] = "discarded by the pixel shader",
        [RF_SAMPLE_UNCOVERED] = "left out by the pixel shader's coverage or alpha",
        [RF_SAMPLE_DEPTH_BOUNDS_FAILED] = "failed the depth bounds test",
        [RF_SAMPLE_STENCIL_FAILED] = "failed the stencil test",
        [RF_SAMPLE_DEPTH_FAILED] = "failed the depth test",
    };
    message out = {0};
    append(&out, "%s", fates[s->fate]);
    if (s->fate == RF_SAMPLE_DEPTH_BOUNDS_FAILED)
        append(&out, ": %.9g is stored", s->stored_depth);
    else if (s->fate == RF_SAMPLE_STENCIL_FAILED)
        append(&out, ": %u against %u", s->stencil_reference, s->stored_stencil);
    else if (s->fate == RF_SAMPLE_DEPTH_FAILED)
        append(&out, ": %.9g against %.9g", s->depth, s->stored_depth);
    else if (!isnan(s->depth))
        append(&out, " at depth %.9g", s->depth);
    for (uint32_t i = 0; s->fate == RF_SAMPLE_PASSED && i < RF_MAX_TARGETS; i++)
        if (s->texels[i])
            append(&out, "; target %u is now %s", i, show_texel(s->formats[i], s->texels[i]).text);
    return out;
}

static void tell(void *context, const machine *m, const interp_sample *s)
{
    (void)m;
    const rf_checker_desc *desc = context;
    if (s->x != desc->history_pixel[0] || s->y != desc->history_pixel[1])
        return;
    const message words = describe(s);
    const rf_pixel_event event = {
        .instance = s->instance,
        .primitive = s->primitive,
        .layer = s->layer,
        .sample = s->sample,
        .fate = s->fate,
        .message = words.text,
    };
    desc->history(desc->context, &event);
}

/* Every stage would hear of the same samples. */
static interp_observer begin(rf_job *job, void *desc, const observed_dispatch *dispatch)
{
    (void)job;
    const bool listens = dispatch->draw && observed_stage(dispatch) == dispatch->draw->first_stage;
    return (interp_observer){.context = desc, .sample = listens ? tell : NULL};
}

observer history_observer(rf_checker_desc *desc)
{
    return (observer){.context = desc, .begin = begin};
}
