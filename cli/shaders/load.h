/* Loading shaders from DXIL, IR text or, through DXC, HLSL. */
#ifndef CLI_SHADERS_LOAD_H
#define CLI_SHADERS_LOAD_H

#include "common/command.h"
#include "files/files.h"

/* --dxc, -T, -E, -D, -I and -Xdxc. */
extern const option hlsl_options[];

/* The DXIL or IR text that a file holds or compiles to. With `debug`, HLSL is compiled with its lines. */
bytes shader_read(task *t, const arguments *args, const char *path, bool debug);
const rf_shader *shader_from(task *t, bytes code, const char *path);
const rf_shader *shader_load(task *t, const arguments *args, const char *path, bool debug);
const rf_shader_info *shader_reflect(task *t, const rf_shader *shader);

/* What to load: a file and, for HLSL, how to compile it. NULL gives the defaults of rf_hlsl_desc. */
typedef struct shader_source {
    const char *path;
    const char *place; /* where the path was written, or NULL */
    const char *profile, *entry;
    LIST(const char *) dxc_args;
    bool debug;
} shader_source;

/* Adds the HLSL options of the command line, which override what the source has. */
void source_add_options(task *t, const arguments *args, shader_source *source);
bytes source_read(task *t, const arguments *args, const shader_source *source);
bool sources_give_the_same(const shader_source *a, const shader_source *b);

/* Except in SPIR-V, a ray generation shader's code holds the library's other ray tracing shaders. */
bool is_part_of_another(const rf_shader_info *info, uint32_t index, rf_target target);

#endif
