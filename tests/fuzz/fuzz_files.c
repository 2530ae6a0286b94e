/* The command's own parsers. Each sees every input: the pipeline file, DDS and OBJ. */
#include "fuzz.h"

#include "../../cli/image.h"
#include "../../cli/pipeline.h"

#include <string.h>

static bytes input;

/* The linker sends the command's calls of file_read here, so that no path in an input reaches the disk. */
bytes __wrap_file_read(task *t, const char *path, const char *place)
{
    bytes copy = {NEW(t, uint8_t, input.size + 1), input.size};
    if (input.size)
        memcpy(copy.data, input.data, input.size);
    return copy;
}

static int read_pipeline(task *t, void *unused)
{
    pipeline_read(t, "input.yaml");
    return 0;
}

static int read_dds(task *t, void *unused)
{
    const rf_resource_desc texture = dds_decode(t, file_read(t, "input.dds", NULL), "input.dds");
    dds_encode(t, &texture); /* reads every byte that the decoder vouched for */
    return 0;
}

static int read_obj(task *t, void *unused)
{
    obj_decode(t, file_read(t, "input.obj", NULL), "input.obj");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (bytes){(uint8_t *)data, size};
    task_run(read_pipeline, NULL);
    task_run(read_dds, NULL);
    task_run(read_obj, NULL);
    return 0;
}
