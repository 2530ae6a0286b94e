/* The SPIR-V options of compile and info, and info's Vulkan layout. */
#ifndef CLI_TARGETS_SPIRV_H
#define CLI_TARGETS_SPIRV_H

#include "common/command.h"
#include "output/report.h"

#include <refract/spirv.h>

extern const option spirv_options[];

const rf_spirv_desc *spirv_desc_from(task *t, const arguments *args);

/* One for each entry point, or the reason why it has no SPIR-V. */
void report_vulkan_layouts(report *r, const rf_shader *shader, const rf_spirv_desc *desc);

#endif
