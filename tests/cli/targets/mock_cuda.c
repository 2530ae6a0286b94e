/* A stand-in for libcuda that runs no kernel and has no textures. It prints what it is asked to launch, and aborts
 * where a call is made outside the context or leaves something behind.
 *
 * MOCK_CAPABILITY is the GPU's compute capability, such as 86. */
#undef NDEBUG /* the assertions are the mock's checks */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPABILITY_MAJOR = 75, NOT_FOUND = 500, NOT_SUPPORTED = 801 };

static int contexts, objects;
static size_t stack = 1024;

__attribute__((destructor)) static void check_nothing_is_left(void)
{
    assert(contexts == 0 && objects == 0);
}

static int succeed(void)
{
    return 0;
}

static int refuse(void)
{
    return NOT_SUPPORTED;
}

static int create(void **handle)
{
    *handle = &objects;
    objects++;
    return 0;
}

static int destroy(void)
{
    objects--;
    return 0;
}

int cuInit(void) __attribute__((alias("succeed")));
int cuDeviceGet(void) __attribute__((alias("succeed")));
int cuStreamSynchronize(void) __attribute__((alias("succeed")));
int cuEventRecord(void) __attribute__((alias("succeed")));
int cuEventSynchronize(void) __attribute__((alias("succeed")));
int cuDevicePrimaryCtxRetain(void **context) __attribute__((alias("create")));
int cuEventCreate(void **event) __attribute__((alias("create")));
int cuDevicePrimaryCtxRelease_v2(void) __attribute__((alias("destroy")));
int cuEventDestroy_v2(void) __attribute__((alias("destroy")));
int cuPointerGetAttribute(void) __attribute__((alias("refuse")));
int cuMipmappedArrayCreate(void) __attribute__((alias("refuse")));
int cuMipmappedArrayGetLevel(void) __attribute__((alias("refuse")));
int cuMipmappedArrayDestroy(void) __attribute__((alias("refuse")));
int cuMemcpy3D_v2(void) __attribute__((alias("refuse")));
int cuSurfObjectCreate(void) __attribute__((alias("refuse")));
int cuSurfObjectDestroy(void) __attribute__((alias("refuse")));
int cuTexObjectCreate(void) __attribute__((alias("refuse")));
int cuTexObjectDestroy(void) __attribute__((alias("refuse")));

int cuGetErrorString(int error, const char **text)
{
    *text = error == NOT_FOUND ? "not found" : "mock failure";
    return 0;
}

int cuDeviceGetName(char *name, int size)
{
    snprintf(name, (size_t)size, "Mock card");
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute)
{
    const char *text = getenv("MOCK_CAPABILITY");
    assert(text);
    const int capability = (int)strtol(text, NULL, 10);
    *value = attribute == CAPABILITY_MAJOR ? capability / 10 : capability % 10;
    return 0;
}

int cuCtxPushCurrent_v2(void)
{
    contexts++;
    return 0;
}

int cuCtxPopCurrent_v2(void)
{
    contexts--;
    return 0;
}

int cuCtxGetLimit(size_t *value, int limit)
{
    *value = stack;
    return limit;
}

int cuCtxSetLimit(int limit, size_t value)
{
    stack = value;
    return limit;
}

int cuMemAlloc_v2(void **address, size_t size)
{
    assert(contexts > 0);
    *address = malloc(size);
    objects++;
    return 0;
}

int cuMemFree_v2(void *address)
{
    assert(contexts > 0);
    free(address);
    return destroy();
}

int cuMemsetD8_v2(void *address, unsigned char byte, size_t size)
{
    memset(address, byte, size);
    return 0;
}

static int copy(void *to, const void *from, size_t size)
{
    assert(contexts > 0);
    memcpy(to, from, size);
    return 0;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) __attribute__((alias("copy")));
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) __attribute__((alias("copy")));

/* A module, and its one function, is a copy of the PTX. */
int cuModuleLoadDataEx(char **module, const char *text)
{
    assert(contexts > 0);
    *module = strdup(text);
    objects++;
    return 0;
}

int cuModuleUnload(char *module)
{
    free(module);
    return destroy();
}

int cuModuleGetFunction(const char **function, const char *module, const char *name)
{
    char entry[256];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    *function = module;
    return strstr(module, entry) ? 0 : NOT_FOUND;
}

/* It prints the whole PTX too, and adds one to the first word behind the first direct descriptor. */
int cuLaunchKernel(const char *function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned block_y,
                   unsigned block_z, unsigned shared, void *stream, uint32_t ***parameters, void **extra)
{
    assert(contexts > 0 && block_y == 1 && block_z == 1 && !shared && !stream && !extra);
    fprintf(stderr, "launch grid %u %u %u threads %u stack %zu\n%s", x, y, z, threads, stack, function);
    uint32_t *first = *parameters[1];
    first[0]++;
    return 0;
}

int cuEventElapsedTime(float *ms)
{
    *ms = 12.5f;
    return 0;
}
