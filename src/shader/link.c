/* Linking shaders to each other and into a builder. */
#include "shader/shader.h"

#include "base/arguments.h"
#include "ir/text/text.h"
#include "passes/passes.h"

#include <string.h>

static void link_shader(rf_builder *b, void *shader)
{
    ir_module *module = ir_builder_module(b);
    ir_check_outside_function(b, "rf_link");
    if (!shader)
        ir_fail(b, RF_ERR_ARGUMENT, "rf_link: the shader is NULL");
    const char *own_name = module->job->file;
    module->job->file = shader_name(shader);
    shader_verify(module->job, shader);
    /* A lowered module points into its shader. Going through text makes a copy that owns every name and table. */
    rf_text text = {0};
    ir_print(module->job, shader_lower_all(module->job, shader, SHADER_LINES), &text);
    module->job->file = own_name;
    pass_link(module, ir_parse(module->job, text.at, text.count));
}

void rf_link(rf_builder *b, const rf_shader *shader)
{
    ir_guard(b, link_shader, (void *)shader);
}

typedef struct search {
    const char *name;
    uint32_t found;
} search;

static void find_function(rf_builder *b, void *arg)
{
    search *s = arg;
    const ir_module *module = ir_builder_module(b);
    const char *wanted = s->name ? s->name : "";
    uint32_t matches = 0;
    for (uint32_t i = 0; i < module->functions.count; i++) {
        const rf_function_desc *desc = &module->functions.at[i].desc;
        if (desc->exported &&
            (!strcmp(desc->name, wanted) || !strcmp(ir_plain_name(module->job, desc->name), wanted))) {
            s->found = i;
            matches++;
        }
    }
    if (matches != 1)
        ir_fail(b, RF_ERR_ARGUMENT, "%s exported function is named '%.200s'", matches ? "more than one" : "no", wanted);
}

uint32_t rf_find_function(rf_builder *b, const char *name)
{
    search s = {name, 0};
    ir_guard(b, find_function, &s);
    return s.found;
}

rf_status rf_shader_link(const rf_shader *const *parts, uint32_t count, const char *name, rf_shader **shader,
                         rf_error *error)
{
    if (NO_RESULT(error, shader) || (count && MISSING(error, parts)))
        return RF_ERR_ARGUMENT;
    rf_builder *b;
    rf_status status = rf_builder_create(name ? name : "linked shader", &b, error);
    if (status != RF_OK)
        return status;
    for (uint32_t i = 0; i < count; i++)
        rf_link(b, parts[i]);
    return rf_builder_finish(b, shader, error);
}
