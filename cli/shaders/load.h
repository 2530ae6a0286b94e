/* Loading shaders from DXIL, IR text or, through DXC, HLSL. */
#ifndef CLI_SHADERS_LOAD_H
#define CLI_SHADERS_LOAD_H

#include "common/command.h"
#include "pipeline/pipeline.h"

/* --dxc, -T, -E, -D, -I and -Xdxc. */
extern const option hlsl_options[];

/* The DXIL or IR text that a file holds or compiles to. With `debug`, HLSL is compiled with its lines. */
bytes shader_read(task *t, const arguments *args, const char *path, bool debug);
const rf_shader *shader_from(task *t, bytes code, const char *path);
const rf_shader *shader_load(task *t, const arguments *args, const char *path, bool debug);

/* Except in SPIR-V, a ray generation shader's code holds the library's other ray tracing shaders. */
bool is_part_of_another(const rf_shader_info *info, uint32_t index, rf_target target);

/* A shader and the entry point in it, for one item of a pipeline file's Shaders. */
typedef struct stage {
    const rf_shader *shader;
    const rf_entry_info *entry;
} stage;

/* One stage for each of the file's Shaders. The paths pair with those that name no File; one path may serve them all.
 */
const stage *stages_load(task *t, const arguments *args, const pipeline_file *file, const char *const *paths,
                         size_t count, bool debug);

#endif
