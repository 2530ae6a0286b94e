/* The parsers of the command and the kit. Each sees every input: the pipeline file, OBJ, NumPy arrays, CSV, DDS and the
 * printf log. */
#include "fuzz.h"

#include "formats/obj.h"
#include "pipeline/pipeline.h"

#include <stdlib.h>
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

/* Writing it again reads every byte that the decoder vouched for. */
static void read_dds(void)
{
    rf_dds *dds;
    rf_blob *file;
    if (rf_dds_decode(input.data, input.size, "input.dds", &dds, NULL))
        return;
    if (rf_dds_encode(dds->texture, &file, NULL))
        abort();
    rf_blob_destroy(file);
    rf_dds_destroy(dds);
}

static void read_log(void)
{
    uint8_t start[8 + 4 * 640] = {0}; /* the counts and four messages */
    if (input.size)
        memcpy(start, input.data, input.size < sizeof start ? input.size : sizeof start);
    rf_device *device;
    rf_resource *buffer;
    rf_log *log;
    if (rf_device_open(RF_DESC(rf_device_desc, .name = "ref"), &device, NULL) ||
        rf_resource_create(device, RF_DESC(rf_resource_desc, .size = sizeof start, .data = start), &buffer, NULL) ||
        rf_log_read(buffer, &log, NULL))
        abort();
    rf_log_destroy(log);
    rf_resource_destroy(buffer);
    rf_device_close(device);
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
    task_run(read_obj, "input.obj");
    task_run(read_array, "input.npy");
    task_run(read_array, "input.csv");
    read_dds();
    read_log();
    return 0;
}
