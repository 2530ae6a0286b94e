// Launches a shader's PTX from a CUDA program that does not link to Refract. docs/targets/abi.md has the layouts.
//
//     refract compile -t ptx ../saxpy/saxpy.dxil -o saxpy.ptx
//     nvcc launch.cu -lcuda -o launch && ./launch saxpy.ptx
#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

enum { RAW_BUFFER = 11 };

struct view {
    uint64_t address, counter;
    uint32_t kind, format, size, mapped;
    uint32_t texture[22];
    uint64_t hardware[2];
};
static_assert(sizeof(view) == 136, "a view's descriptor");

// In the order of the comment at the top of the PTX.
enum { X, Y, PARAMS, BINDINGS };

struct arguments {
    uint32_t groups[3], fault;
    uint64_t reserved[2];
    struct {
        uint64_t address;
        uint32_t count, reserved;
    } ranges[BINDINGS];
    view descriptors[BINDINGS][2]; // each range ends with a null descriptor
};

static void check(CUresult result)
{
    const char *text = "unknown error";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorString(result, &text);
    std::fprintf(stderr, "launch: %s\n", text);
    std::exit(1);
}

static view upload(const void *data, uint32_t size)
{
    CUdeviceptr address;
    check(cuMemAlloc(&address, size));
    check(cuMemcpyHtoD(address, data, size));
    return view{address, 0, RAW_BUFFER, 0, size, size};
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::fprintf(stderr, "usage: launch saxpy.ptx\n");
        return 2;
    }
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    check(cuInit(0));
    check(cuDeviceGet(&device, 0));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoad(&module, argv[1]));
    check(cuModuleGetFunction(&kernel, module, "rf_main"));

    float x[4] = {1, 2, 3, 4}, y[4] = {10, 20, 30, 40};
    const struct {
        float a;
        uint32_t count;
    } params = {2, 4};
    view direct[BINDINGS] = {upload(x, sizeof x), upload(y, sizeof y), upload(&params, sizeof params)};

    CUdeviceptr block;
    check(cuMemAlloc(&block, sizeof(arguments)));
    arguments host = {{1, 1, 1}};
    for (int i = 0; i < BINDINGS; i++) {
        host.ranges[i] = {block + offsetof(arguments, descriptors) + i * sizeof host.descriptors[i], 1};
        host.descriptors[i][0] = direct[i];
    }
    check(cuMemcpyHtoD(block, &host, sizeof host));

    void *parameters[] = {&block, direct};
    check(cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, parameters, nullptr));
    check(cuMemcpyDtoH(y, direct[Y].address, sizeof y));
    std::printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
