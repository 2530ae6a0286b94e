/* The command's own parsers. Each sees every input: the pipeline file, DDS, OBJ, NumPy arrays and CSV. */
#include "fuzz.h"

#include "formats/obj.h"
#include "pipeline/pipeline.h"

#include <string.h>

static bytes input;

/* The linker sends the command's calls of file_read here, so that no path in an input reaches the disk. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
bytes __wrap_file_read(task *t, const char *path, const char *place)
{
    (void)path, (void)place;
    bytes copy = {NEW(t, uint8_t, input.size + 1), input.size};
    if (input.size)
        memcpy(copy.data, input.data, input.size);
    return copy;
}

static int read_pipeline(task *t, void *path)
{
    pipeline_read(t, path);
    return 0;
}

static int read_dds(task *t, void *path)
{
    const rf_resource_desc texture = dds_decode(t, file_read(t, path, NULL), path);
    dds_encode(t, &texture); /* reads every byte that the decoder vouched for */
    return 0;
}

static int read_obj(task *t, void *path)
{
    obj_decode(t, file_read(t, path, NULL), path);
    return 0;
}

static int read_array(task *t, void *path)
{
    const node key = {.path = "input.yaml", .text = path};
    array_layout b = {.name = "In", .file_key = &key, .array_size = 1, .format_name = "Hex16", .element_size = 4};
    b.scalar = scalar_format_find(b.format_name);
    (has_extension(path, ".npy") ? npy_decode : csv_decode)(t, &b, file_read(t, path, NULL), path);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (bytes){(uint8_t *)data, size};
    task_run(read_pipeline, "input.yaml");
    task_run(read_dds, "input.dds");
    task_run(read_obj, "input.obj");
    task_run(read_array, "input.npy");
    task_run(read_array, "input.csv");
    return 0;
}
