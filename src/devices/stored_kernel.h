/* What the disk cache and the packs of precompiled kernels share. Both hold only for one source of Refract. */
#ifndef RF_DEVICES_STORED_KERNEL_H
#define RF_DEVICES_STORED_KERNEL_H

#include "abi/kernel_image.h"
#include "ir/ir.h"

enum { STORED_DIGEST_BYTES = 32 };

extern const char stored_source_digest[STORED_DIGEST_BYTES + 1];

/* Appends all of the module that shapes its code. */
void stored_append_module(rf_job *job, rf_text *key, const ir_module *module);

void stored_append_image(rf_job *job, rf_text *bytes, const kernel_image *image);

/* Returns whether the bytes, which are aligned to 8, are an image. It points into them. */
bool stored_read_image(const char *bytes, size_t size, kernel_image *image);

#endif
