/* A stand-in for libcuda that runs no kernel. It prints what it is asked to launch, refuses what is past an H100's
 * limits, and aborts where a call is made outside the context or leaves something behind.
 *
 * MOCK_CAPABILITY is the GPU's compute capability, such as 86. MOCK_LOG names a file that is the compiler's verbose
 * log. With MOCK_SEEN the log is empty unless the text ends in a comment, as if the driver's cache had it. The linker
 * runs the command MOCK_LINKER, which makes kernel.cubin of kernel.ptx with at most $REGISTERS registers. */
#undef NDEBUG /* the assertions are the mock's checks */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CAPABILITY_MAJOR = 75, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_FOUND = 500, NOT_SUPPORTED = 801 };
enum { INPUT_PTX = 1 };
enum { MAX_REGISTERS = 0, INFO_LOG = 3, INFO_LOG_SIZE = 4, LOG_VERBOSE = 12, MOST_OPTIONS = 64 };
enum { RESIDENT_THREADS = 132 * 2048 };

#define MEMORY_BYTES (80ull << 30)

#define REQUIRE(rule)                                         \
    do {                                                      \
        assert(contexts > 0);                                 \
        if (!(rule)) {                                        \
            fprintf(stderr, "%s: not %s\n", __func__, #rule); \
            return INVALID_VALUE;                             \
        }                                                     \
    } while (0)

typedef struct allocation {
    struct allocation *next;
    char *bytes;
    size_t size;
} allocation;

static int contexts, objects;
static size_t stack = 1024;
static allocation *allocations;

__attribute__((destructor)) static void check_nothing_is_left(void)
{
    assert(contexts == 0 && objects == 0);
}

static void *mock_create(size_t size)
{
    assert(contexts > 0);
    objects++;
    return malloc(size);
}

static int mock_destroy(void *object)
{
    assert(contexts > 0);
    objects--;
    free(object);
    return 0;
}

static bool mock_is_allocated(const void *address, size_t size)
{
    const allocation *a = allocations;
    while (a && ((uintptr_t)address < (uintptr_t)a->bytes || (uintptr_t)address + size > (uintptr_t)a->bytes + a->size))
        a = a->next;
    return a != NULL;
}

#include "mock_cuda_arrays.h"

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

int cuGetErrorString(int error, const char **text)
{
    *text = error == NOT_FOUND ? "not found" : "mock failure";
    return 0;
}

int cuDriverGetVersion(int *version)
{
    *version = getenv("MOCK_VERSION") ? (int)strtol(getenv("MOCK_VERSION"), NULL, 10) : 13000;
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
    REQUIRE(value <= 512 << 10);
    if (value * RESIDENT_THREADS > MEMORY_BYTES)
        return OUT_OF_MEMORY;
    stack = value;
    return limit;
}

int cuMemAlloc_v2(void **address, size_t size)
{
    REQUIRE(size);
    allocation *a = mock_create(sizeof *a);
    *a = (allocation){allocations, aligned_alloc(256, (size + 255) / 256 * 256), size};
    allocations = a;
    *address = a->bytes;
    return 0;
}

int cuMemFree_v2(void *address)
{
    allocation **link = &allocations;
    while (*link && (*link)->bytes != address)
        link = &(*link)->next;
    allocation *a = *link;
    assert(a);
    *link = a->next;
    free(address);
    return mock_destroy(a);
}

int cuMemsetD8_v2(void *address, unsigned char byte, size_t size)
{
    REQUIRE(mock_is_allocated(address, size));
    memset(address, byte, size);
    return 0;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size)
{
    REQUIRE(mock_is_allocated(to, size));
    memcpy(to, from, size);
    return 0;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size)
{
    REQUIRE(mock_is_allocated(from, size));
    memcpy(to, from, size);
    return 0;
}

static void write_log(const char *ptx, bool is_new, char *log, size_t size)
{
    const char *kernel = strstr(ptx, ".entry ") + strlen(".entry ");
    if (!getenv("MOCK_LOG")) {
        const char *format = "Function properties for %.*s\n8 bytes stack frame\n"
                             "Function properties for function_1\n64 bytes stack frame\n";
        snprintf(log, size, format, (int)strcspn(kernel, "("), kernel);
        return;
    }
    FILE *file = is_new || !getenv("MOCK_SEEN") ? fopen(getenv("MOCK_LOG"), "r") : NULL;
    log[file ? fread(log, 1, size - 1, file) : 0] = 0;
    if (file)
        fclose(file);
}

typedef struct linker {
    size_t registers;
    char *ptx;
    char cubin[4 << 20];
} linker;

static linker *open_linker;

int cuLinkCreate_v2(unsigned count, const int *options, void **values, linker **l)
{
    REQUIRE(count == 1 && options[0] == MAX_REGISTERS && !open_linker);
    *l = open_linker = mock_create(sizeof **l);
    (*l)->registers = (uintptr_t)values[0];
    (*l)->ptx = NULL;
    return 0;
}

int cuLinkAddData_v2(linker *l, int type, const char *text, size_t size)
{
    REQUIRE(type == INPUT_PTX && size && !text[size - 1]);
    l->ptx = strdup(text);
    return 0;
}

int cuLinkComplete(linker *l, void **cubin, size_t *size)
{
    FILE *file = fopen("kernel.ptx", "w");
    assert(file);
    fputs(l->ptx, file);
    fclose(file);
    char command[512];
    snprintf(command, sizeof command, "REGISTERS=%zu; %s", l->registers, getenv("MOCK_LINKER"));
    REQUIRE(!system(command)); /* NOLINT(bugprone-command-processor,cert-env33-c) */
    file = fopen("kernel.cubin", "rb");
    assert(file);
    *size = fread(*cubin = l->cubin, 1, sizeof l->cubin, file);
    fclose(file);
    return 0;
}

int cuLinkDestroy(linker *l)
{
    open_linker = NULL;
    free(l->ptx);
    return mock_destroy(l);
}

/* A module, and its one function, is a copy of the PTX, less a comment at its end. */
int cuModuleLoadDataEx(char **module, const char *text, unsigned count, const int *options, void **values)
{
    void *given[MOST_OPTIONS] = {0};
    for (unsigned i = 0; i < count; i++) {
        REQUIRE(options[i] < MOST_OPTIONS && !given[options[i]]);
        given[options[i]] = values[i];
    }
    if (open_linker && text == open_linker->cubin)
        text = open_linker->ptx;
    const char *last_comment = strstr(strrchr(text, '}'), "\n// ");
    if (given[INFO_LOG] && given[INFO_LOG_SIZE] && given[LOG_VERBOSE])
        write_log(text, last_comment != NULL, given[INFO_LOG], (uintptr_t)given[INFO_LOG_SIZE]);
    *module = memcpy(mock_create(strlen(text) + 1), text, strlen(text) + 1);
    if (last_comment)
        (*module)[last_comment - text] = 0;
    TRACE("load\n");
    return 0;
}

int cuModuleUnload(char *module)
{
    return mock_destroy(module);
}

int cuModuleGetFunction(const char **function, const char *module, const char *name)
{
    char entry[256];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    *function = module;
    return strstr(module, entry) ? 0 : NOT_FOUND;
}

/* 0 if the PTX does not have the text. */
static unsigned long number_after(const char *ptx, const char *text)
{
    const char *at = strstr(ptx, text);
    return at ? strtoul(at + strlen(text), NULL, 10) : 0;
}

/* It prints the whole PTX too, and adds one to the first word behind the first direct descriptor. */
int cuLaunchKernel(const char *function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned block_y,
                   unsigned block_z, unsigned shared, void *stream, uint32_t ***parameters, void **extra)
{
    assert(block_y == 1 && block_z == 1 && !shared && !stream && !extra);
    REQUIRE(x && x <= INT32_MAX && y && y <= 65535 && z && z <= 65535);
    REQUIRE(threads <= 1024 && threads == number_after(function, ".reqntid "));
    REQUIRE(sizeof(void *) + number_after(function, "_param_1[") <= 4096);
    REQUIRE(mock_is_allocated(*parameters[0], 1));
    fprintf(stderr, "launch grid %u %u %u threads %u stack %zu\n%s", x, y, z, threads, stack, function);
    uint32_t *first = *parameters[1];
    if (mock_is_allocated(first, sizeof *first))
        first[0]++;
    return 0;
}

int cuEventElapsedTime(float *ms)
{
    *ms = 12.5f;
    return 0;
}
