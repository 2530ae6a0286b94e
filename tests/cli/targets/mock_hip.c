/* A stand-in for libamdhip64 that runs no kernel. It prints what it is asked to launch, and aborts where a call breaks
 * HIP's rules or leaves something behind. Device addresses are not the host's, so nobody else can follow them.
 *
 * MOCK_CHIP is the GPU's architecture, or unset for none; MOCK_FAILS names a function that fails; MOCK_SAVES names a
 * file for the code object. */
#undef NDEBUG /* the assertions are the mock's checks */
#include <assert.h>
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 128, SLOT_SHIFT = 40, OUT_OF_MEMORY = 2, NO_DEVICE = 100, LAUNCH_FAILURE = 719, CHIP_OFFSET = 396 };

static struct {
    char *bytes;
    size_t size;
} memory[MOST];
static int current = 1, objects; /* the program is using its second GPU */
static size_t stack = 1024;

static int fails(const char *function)
{
    const char *chosen = getenv("MOCK_FAILS");
    assert(current == 0);
    return chosen && !strcmp(chosen, function);
}

static void *at(uint64_t address, size_t size)
{
    const uint64_t slot = address >> SLOT_SHIFT, offset = address - (slot << SLOT_SHIFT);
    assert(current == 0 && slot < MOST && memory[slot].bytes && offset + size <= memory[slot].size);
    return memory[slot].bytes + offset;
}

__attribute__((destructor)) static void check_nothing_is_left(void)
{
    assert(objects == 0 && current == 1);
}

const char *hipGetErrorString(int error)
{
    return error == NO_DEVICE ? "no device" : "mock failure";
}

int hipGetDevice(int *device)
{
    *device = current;
    return 0;
}

int hipSetDevice(int device)
{
    current = device;
    return 0;
}

int hipGetDeviceProperties(char *properties, int device)
{
    const char *chip = getenv("MOCK_CHIP");
    if (!chip || device)
        return NO_DEVICE;
    snprintf(properties, 256, "Mock gfx card");
    snprintf(properties + CHIP_OFFSET, 256, "%s", chip);
    return 0;
}

int hipRuntimeGetVersion(int *version)
{
    const char *chosen = getenv("MOCK_VERSION");
    *version = chosen ? atoi(chosen) : 60443482;
    return 0;
}

int hipDeviceGetLimit(size_t *value, int limit)
{
    *value = stack;
    return limit;
}

int hipDeviceSetLimit(int limit, size_t value)
{
    stack = value;
    return limit || fails(__func__) || value >= 128 << 10;
}

int hipMalloc(uint64_t *address, size_t size)
{
    uint64_t slot = 1;
    while (slot < MOST && memory[slot].bytes)
        slot++;
    if (slot == MOST || fails(__func__))
        return OUT_OF_MEMORY;
    memory[slot].bytes = memset(malloc(size), 0xcd, size);
    memory[slot].size = size;
    *address = slot << SLOT_SHIFT;
    objects++;
    return 0;
}

int hipFree(uint64_t address)
{
    free(at(address, 0));
    memory[address >> SLOT_SHIFT].bytes = NULL;
    objects--;
    return 0;
}

int hipMemset(uint64_t address, int byte, size_t size)
{
    memset(at(address, size), byte, size);
    return fails(__func__);
}

int hipMemcpy(void *to, void *from, size_t size, int kind)
{
    assert(kind == 1 || kind == 2);
    memcpy(kind == 1 ? at((uintptr_t)to, size) : to, kind == 2 ? at((uintptr_t)from, size) : from, size);
    return 0;
}

int hipMemGetAddressRange(void)
{
    return 1;
}

int hipModuleLoadData(const void **module, const Elf64_Ehdr *image)
{
    assert(image->e_type == ET_DYN && image->e_machine == EM_AMDGPU);
    if (fails(__func__))
        return 1;
    if (getenv("MOCK_SAVES")) {
        FILE *file = fopen(getenv("MOCK_SAVES"), "wb");
        assert(file && fwrite(image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr), 1, file) && !fclose(file));
    }
    *module = image;
    objects++;
    return 0;
}

int hipModuleGetFunction(const void **function, const Elf64_Ehdr *image, const char *name)
{
    char symbol[256];
    snprintf(symbol, sizeof symbol, "%s.kd", name);
    *function = memmem(image, image->e_shoff, symbol, strlen(symbol) + 1);
    return !*function;
}

/* Finds the last texel of a view's first mip as gfx11 would, from nothing but the words of a linear image of 32-bit
 * texels. The whole image must lie in one allocation. */
static uint32_t *last_texel(uint64_t descriptor)
{
    enum { R32_UINT = 20, TYPE_2D_ARRAY = 13 };
    assert(descriptor % 32 == 0);
    const uint32_t *w = at(descriptor, 32);
    assert((w[1] >> 20 & 0xff) == R32_UINT && w[3] >> 28 == TYPE_2D_ARRAY && (w[3] >> 20 & 31) == 0);
    const uint64_t base = (w[0] | (uint64_t)(w[1] & 0xff) << 32) << 8;
    const uint32_t width = (w[1] >> 30 | (w[2] & 0xfff) << 2) + 1, height = (w[2] >> 14 & 0x3fff) + 1;
    const uint32_t layers = (w[4] & 0x1fff) + 1, level = w[3] >> 12 & 15;
    uint64_t slice = 0, offset = 0;
    for (uint32_t mip = (w[1] >> 16 & 15) + 1; mip--;) {
        const uint32_t round = (1u << mip) - 1, pitch = (((width + round) >> mip) * 4 + 255) / 256 * 256;
        if (mip == level)
            offset = slice + ((height >> mip) - 1) * pitch + ((width >> mip) - 1) * 4;
        slice += pitch * ((height + round) >> mip);
    }
    return (uint32_t *)((char *)at(base, layers * slice) + (layers - 1) * slice + offset);
}

/* It prints the group counts of the argument block too, and the first word behind the first direct descriptor, to
 * which it adds one. With MOCK_IMAGE, that descriptor must have an image, and the word is its last texel. */
int hipModuleLaunchKernel(const char *function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned block_y,
                          unsigned block_z, unsigned lds, void *stream, const uint64_t **parameters, void **extra)
{
    assert(block_y == 1 && block_z == 1 && !lds && !stream && !extra);
    const uint32_t *block = at(*parameters[0], 32);
    uint32_t *first = getenv("MOCK_IMAGE") ? last_texel(parameters[1][15]) : at(*parameters[1], 4);
    fprintf(stderr, "launch %s grid %u %u %u threads %u block %u %u %u first %u stack %zu\n", function, x, y, z,
            threads, block[0], block[1], block[2], first[0], stack);
    first[0]++;
    return 0;
}

int hipEventCreate(void **event)
{
    *event = &objects;
    objects++;
    return 0;
}

static int destroy(void)
{
    objects--;
    return 0;
}

int hipEventDestroy(void)
{
    return destroy();
}

int hipModuleUnload(void)
{
    return destroy();
}

int hipEventRecord(void)
{
    return 0;
}

int hipEventSynchronize(void)
{
    return fails(__func__) ? LAUNCH_FAILURE : 0;
}

int hipEventElapsedTime(float *ms)
{
    *ms = 12.5f;
    return 0;
}
