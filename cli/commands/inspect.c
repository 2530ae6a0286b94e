/* refract dis, validate and devices. */
#include "commands/commands.h"
#include "shaders/load.h"

static const option dis_options[] = {{"o", "FILE", "where the text goes (default: standard output)"}, {0}};

static int dis(task *t, const arguments *args)
{
    rf_blob *text;
    must(t, rf_shader_disassemble(shader_load(t, args, args->files.items[0], false), &text, task_error(t)));
    own_rf_blob(t, text);
    const char *path = option_text(args, "o");
    file_write(t, path ? path : "-", text->data, text->size);
    return EXIT_FINE;
}

const command dis_command = {
    "dis",
    "SHADER",
    "print a shader's DXIL as text",
    "Prints the signatures, resources and code of a shader, much as DXC does.",
    1,
    1,
    {dis_options, hlsl_options},
    dis,
};

static const option validate_options[] = {{"quiet", NULL, "say nothing of a valid shader"}, {0}};

static int validate_one(task *t, const arguments *args, const char *path)
{
    must(t, rf_shader_validate(shader_load(t, args, path, false), task_error(t)));
    if (!option_text(args, "quiet"))
        printf("%s: valid\n", printable(t, path));
    return EXIT_FINE;
}

static int validate(task *t, const arguments *args)
{
    (void)t;
    return for_each_file(args, validate_one);
}

const command validate_command = {
    "validate",
    "SHADER...",
    "check shaders against DXIL's rules",
    "Checks each instruction, and each operation's arguments, overload, stage and shader model. It goes on past a bad "
    "file.",
    1,
    SIZE_MAX,
    {validate_options, hlsl_options},
    validate,
};

static int devices(task *t, const arguments *args)
{
    (void)args;
    for (uint32_t i = 0; rf_device_kind(i); i++) {
        rf_device *device;
        if (rf_device_open(RF_DESC(rf_device_desc, .name = rf_device_kind(i)), &device, task_error(t))) {
            printf("%-12snot available: %s\n", rf_device_kind(i), task_error(t)->message);
            continue;
        }
        const rf_device_info *info = rf_device_describe(device);
        printf("%-12s%s; waves of %u", info->name, info->description, info->wave_min);
        if (info->wave_max > info->wave_min)
            printf(" to %u, by default %u", info->wave_max, info->wave_default);
        putchar('\n');
        rf_device_close(device);
    }
    return EXIT_FINE;
}

const command devices_command = {
    "devices",
    "",
    "list the devices that can run shaders",
    "Lists the names that --device takes, each with what it is or why it is not available here.",
    0,
    0,
    {NULL},
    devices,
};
