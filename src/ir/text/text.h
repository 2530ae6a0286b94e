/* The IR's text form, as docs/embedding/ir-text.md describes it. */
#ifndef RF_IR_TEXT_TEXT_H
#define RF_IR_TEXT_TEXT_H

#include "ir/ir.h"

void ir_print(rf_job *job, const ir_module *module, rf_text *text);

/* The text of each instruction of each function in turn; NULL for constants and the others that have none. */
const char **ir_print_instructions(rf_job *job, const ir_module *module);

/* Whether the bytes start as IR text does. */
bool ir_is_text(const void *data, size_t size);

ir_module *ir_parse(rf_job *job, const char *text, size_t size);

#endif
