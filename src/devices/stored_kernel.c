/* The bytes by which a kept kernel is found, and those in which it is kept. */
#include "devices/stored_kernel.h"

#include "ir/text/syntax.h"

#include <source_digest.h>

const char stored_source_digest[STORED_DIGEST_BYTES + 1] = RF_SOURCE_DIGEST;

/* ---- Keys ---- */

#define APPEND_WORDS(job, key, ...) \
    rf_append(job, key, (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

/* IR text has to keep all that a declaration says, so its tables of fields are the ones to ask. */
static void append_fields(rf_job *job, rf_text *key, const ir_field *fields, const void *owner)
{
    ir_print_fields(job, key, fields, owner);
    rf_append_string(job, key, "");
}

static void append_function(rf_job *job, rf_text *key, const ir_function *fn)
{
    append_fields(job, key, ir_function_fields, fn);
    APPEND_WORDS(job, key, fn->n_insts, fn->desc.param_count, fn->desc.result_count);
    rf_append(job, key, fn->desc.params, fn->desc.param_count * sizeof(rf_type));
    rf_append(job, key, fn->desc.results, fn->desc.result_count * sizeof(rf_type));
    for (const ir_inst *in = fn->insts; in < fn->insts + fn->n_insts; in++) {
        rf_append(job, key, in, offsetof(ir_inst, src));
        if (in->op == RF_OP_constant)
            rf_append(job, key, &in->bits, sizeof in->bits);
        else
            rf_append(job, key, in->src, (in->n_src + (size_t)__builtin_popcount(ir_ops[in->op].attrs)) * 4);
    }
}

/* Source lines and the names of all but the entry reach only messages, and are left out. */
void stored_append_module(rf_job *job, rf_text *key, const ir_module *module)
{
    const ir_entry *entry = &module->entries.at[0];
    rf_append_string(job, key, entry->info.name);
    append_fields(job, key, ir_entry_fields, entry);
    APPEND_WORDS(job, key, entry->function, module->marks_unknown_ids, module->free_gradients, module->bindings.count,
                 module->variables.count, module->tables.count, module->functions.count);
    for (uint32_t i = 0; i < module->bindings.count; i++)
        append_fields(job, key, ir_binding_fields, &module->bindings.at[i]);
    for (uint32_t i = 0; i < module->variables.count; i++) {
        const rf_variable_desc *variable = &module->variables.at[i];
        append_fields(job, key, ir_variable_fields, variable);
        APPEND_WORDS(job, key, variable->initial != NULL);
        rf_append(job, key, variable->initial, variable->initial ? variable->size : 0);
    }
    for (uint32_t i = 0; i < module->tables.count; i++) {
        const ir_table *table = &module->tables.at[i];
        APPEND_WORDS(job, key, table->count);
        rf_append(job, key, table->functions, table->count * sizeof *table->functions);
    }
    for (uint32_t i = 0; i < module->functions.count; i++)
        append_function(job, key, &module->functions.at[i]);
}

/* ---- Images ---- */

/* The code and the symbol follow, each with its zero byte. */
typedef struct header {
    uint32_t code_size;
    kernel_layout layout;
} header;

void stored_append_image(rf_job *job, rf_text *bytes, const kernel_image *image)
{
    const header h = {.code_size = image->size, .layout = image->layout};
    rf_append(job, bytes, &h, sizeof h);
    rf_append(job, bytes, image->code, image->size + (size_t)1);
    rf_append_string(job, bytes, image->symbol);
}

bool stored_read_image(const char *bytes, size_t size, kernel_image *image)
{
    const header *h = (const void *)bytes;
    if (size < sizeof *h + 2 || h->code_size > size - sizeof *h - 2)
        return false;
    const char *code = bytes + sizeof *h;
    *image = (kernel_image){.code = code, .size = h->code_size, .symbol = code + h->code_size + 1, .layout = h->layout};
    return !code[h->code_size] && !bytes[size - 1];
}
