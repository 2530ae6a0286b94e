/* Stream output as transform feedback. Vulkan captures whole variables, each once, and Direct3D any components. So a
 * word that is not part of a whole variable gets an output of its own, after all the others. */
#include "spec/outputs.h"
#include "targets/spirv/writer.h"

typedef struct capture {
    uint32_t number; /* of the buffer */
    const raster_stream_buffer *buffer;
    uint32_t first_row, copies; /* the words of one location must be of one stream */
} capture;

static void decorate(spirv_writer *w, const capture *c, SpvId id, uint32_t offset)
{
    SPV_DECORATE(w, id, XfbBuffer, c->number);
    SPV_DECORATE(w, id, XfbStride, c->buffer->stride);
    SPV_DECORATE(w, id, Offset, offset);
}

/* Whether the buffer's words from `first` on are all of the element's variable, in order. */
static bool is_whole(const capture *c, uint32_t first, const spirv_element *element)
{
    const raster_stream_word *words = c->buffer->words + first;
    if (element->is_captured || element->rows || element->columns > c->buffer->word_count - first ||
        (element->is_built_in && element->info->system_value != RF_SEMANTIC_POSITION))
        return false;
    for (uint32_t i = 0; i < element->columns; i++)
        if (words[i].source.element != words->source.element || words[i].source.component != i ||
            words[i].offset != words->offset + 4 * i)
            return false;
    return true;
}

static void declare_copy(spirv_writer *w, capture *c, spirv_element *element, const raster_stream_word *word)
{
    const SpvId id = spirv_declare_variable(w, SpvStorageClassOutput, w->u32, 0, NULL);
    SPV_DECORATE(w, id, Location, c->first_row + c->copies / 4);
    SPV_DECORATE(w, id, Component, c->copies % 4);
    c->copies++;
    decorate(w, c, id, word->offset);
    if (c->buffer->stream) {
        SPV_REQUIRE(w, GeometryStreams);
        SPV_DECORATE(w, id, Stream, c->buffer->stream);
    }
    RF_PUSH(w->job, &element->captured, (spirv_captured){word->source.row, word->source.component, id});
}

static void declare_buffer(spirv_writer *w, capture *c)
{
    for (uint32_t k = 0; k < c->buffer->word_count;) {
        const raster_stream_word *word = &c->buffer->words[k];
        spirv_element *element = spirv_element_of(w, RF_SIGNATURE_OUTPUT, word->source.element);
        if (is_whole(c, k, element)) {
            decorate(w, c, element->id, word->offset);
            element->is_captured = true;
            k += element->columns;
        } else {
            declare_copy(w, c, element, word);
            k++;
        }
    }
}

void spirv_declare_streams(spirv_writer *w)
{
    const rf_spirv_desc *desc = w->desc;
    if (!desc->stream_entry_count)
        return;
    raster_stream_buffer buffers[RF_MAX_STREAMS] = {0};
    outputs_lay_out_streams(w->job, &w->entry->info, desc->stream_entries, desc->stream_entry_count,
                            desc->stream_strides, buffers);
    SPV_REQUIRE(w, TransformFeedback);
    SPV_MODE(w, SpvExecutionModeXfb);
    uint32_t row = spirv_rows_before(&w->entry->info, RF_SIGNATURE_OUTPUT, RF_MAX_STREAMS);
    for (uint32_t i = 0; i < RF_MAX_STREAMS; i++) {
        capture c = {.number = i, .buffer = &buffers[i], .first_row = row};
        declare_buffer(w, &c);
        row += (c.copies + 3) / 4;
    }
}

void spirv_copy_captured(spirv_writer *w, const ir_inst *in, const spirv_element *element, SpvId value)
{
    for (uint32_t i = 0; i < element->captured.count; i++) {
        const spirv_captured *word = &element->captured.at[i];
        if (word->column != IR_ATTR(in, component))
            continue;
        SpvId bits = element->type == RF_F32 ? SPV_OP(w, Bitcast, w->u32, value) : value;
        if (element->info->rows > 1) {
            SpvId row = spirv_clamped_index(w, in->src[0], element->info->rows, 1, 0);
            SpvId is_row = SPV_OP(w, IEqual, w->boolean, row, spirv_u32(w, word->row));
            bits = SPV_OP(w, Select, w->u32, is_row, bits, SPV_OP(w, Load, w->u32, word->id));
        }
        SPV_DO(w, Store, word->id, bits);
    }
}
