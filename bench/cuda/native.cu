// Times one of kernels.cuh. Build it with `nvcc -O3 -ftz=true`, since shaders flush denormals too.
//
// usage: native NAME FOLDER REPEATS, on a folder that shaders/prepare.py wrote.
// Checks the result, and prints the best time between two events. As in `refract run --repeat`, the output is filled
// from the host before each launch, so both sides find the GPU and its caches in the same state.
#include "kernels.cuh"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

static std::string folder;
static int repeats;

[[noreturn]] static void fail(const std::string &message)
{
    std::fprintf(stderr, "native: %s\n", message.c_str());
    std::exit(1);
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess)
        fail(cudaGetErrorString(status));
}

template <class T> static std::vector<T> read_file(const std::string &stem)
{
    const std::string path = folder + "/" + stem + ".bin";
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file)
        fail("cannot read " + path);
    std::vector<T> items(file.tellg() / sizeof(T));
    file.seekg(0).read(reinterpret_cast<char *>(items.data()), items.size() * sizeof(T));
    return items;
}

template <class T> static T *upload(const std::vector<T> &items)
{
    T *memory;
    check(cudaMalloc(&memory, items.size() * sizeof(T)));
    check(cudaMemcpy(memory, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
    return memory;
}

template <class T> static const T *input(const char *stem)
{
    return upload(read_file<T>(stem));
}

template <class T> static T params()
{
    return read_file<T>("params").at(0);
}

static cudaTextureObject_t mipmapped_input(const char *stem, unsigned size, unsigned levels)
{
    const auto texels = read_file<float4>(stem);
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    check(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {size, size, 0}, levels));
    const float4 *next = texels.data();
    for (unsigned level = 0; level < levels; level++) {
        const size_t side = size >> level, row = side * sizeof(float4);
        cudaArray_t array;
        check(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
        check(cudaMemcpy2DToArray(array, 0, 0, next, row, row, side, cudaMemcpyHostToDevice));
        next += side * side;
    }
    cudaTextureDesc sampler = {};
    sampler.filterMode = cudaFilterModeLinear;
    sampler.normalizedCoords = 1;
    sampler.maxMipmapLevelClamp = levels - 1;
    cudaTextureObject_t texture;
    check(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    return texture;
}

// `launch` gets the output, whose elements of type T must then lie within `tolerance` of expected.bin's.
template <class T, class Launch> static void measure(double tolerance, Launch launch)
{
    const auto expected = read_file<T>("expected");
    std::vector<T> got(expected.size());
    const size_t size = got.size() * sizeof(T);
    T *out = upload(got);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    float best = INFINITY, elapsed;
    for (int i = 0; i < repeats; i++) {
        check(cudaMemcpy(out, got.data(), size, cudaMemcpyHostToDevice));
        check(cudaDeviceSynchronize());
        check(cudaEventRecord(start));
        launch(out);
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&elapsed, start, end));
        best = std::min(best, elapsed);
    }
    check(cudaMemcpy(got.data(), out, size, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < got.size(); i++)
        if (!(std::fabs(double(got[i]) - double(expected[i])) <= tolerance))
            fail("element " + std::to_string(i) + " is wrong");
    std::fprintf(stderr, "dispatch: best %.4f ms\n", best);
}

static unsigned groups(unsigned items, unsigned each)
{
    return (items + each - 1) / each;
}

static const dim3 SQUARE(8, 8);

static dim3 squares(unsigned width, unsigned height)
{
    return dim3(groups(width, SQUARE.x), groups(height, SQUARE.y));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        fail("usage: native NAME FOLDER REPEATS");
    const std::string name = argv[1];
    folder = argv[2];
    repeats = std::atoi(argv[3]);
    if (name == "saxpy") {
        const auto p = params<saxpy_params>();
        const float *x = input<float>("x"), *y = input<float>("y");
        measure<float>(0, [&](float *out) { saxpy<<<groups(p.count, 256), 256>>>(p, x, y, out); });
    } else if (name == "mandelbrot") {
        const auto p = params<mandelbrot_params>();
        const auto *jitter = input<float2>("jitter");
        const dim3 grid = squares(p.size.x, p.size.y);
        measure<unsigned>(0, [&](unsigned *out) { mandelbrot<<<grid, SQUARE>>>(p, jitter, out); });
    } else if (name == "matmul") {
        const auto p = params<matmul_params>();
        const float *a = input<float>("a"), *b = input<float>("b");
        const dim3 grid(p.columns / TILE, p.rows / TILE);
        measure<float>(5e-4, [&](float *out) { matmul<<<grid, dim3(TILE, TILE)>>>(p, a, b, out); });
    } else if (name == "nbody") {
        const auto p = params<nbody_params>();
        const auto *bodies = input<body>("bodies");
        measure<float>(5e-4, [&](float *out) { nbody<<<p.count / BODIES, BODIES>>>(p, bodies, (body *)out); });
    } else if (name == "scan") {
        const auto *values = input<uint4>("values");
        const std::vector<unsigned> zeros(read_file<unsigned>("expected_totals").size());
        unsigned *totals = upload(zeros);
        measure<unsigned>(0, [&](unsigned *out) { scan<<<zeros.size(), SCANNERS>>>(values, (uint4 *)out, totals); });
    } else if (name == "histogram") {
        const auto count = params<unsigned>(), *pixels = input<unsigned>("pixels");
        const unsigned grid = groups(count, BINS * PIXELS_EACH);
        measure<unsigned>(0, [&](unsigned *out) { histogram<<<grid, BINS>>>(count, pixels, out); });
    } else if (name == "blur") {
        const auto p = params<blur_params>();
        const auto *source = input<float4>("source");
        measure<float>(1e-5,
                       [&](float *out) { blur<<<squares(p.width, p.height), SQUARE>>>(p, source, (float4 *)out); });
    } else if (name == "warp_sample") {
        const auto p = params<warp_params>();
        const auto source = mipmapped_input("source", p.texture_size, p.last_level + 1);
        const dim3 grid = squares(p.size.x, p.size.y);
        measure<float>(4e-3, [&](float *out) { warp_sample<<<grid, SQUARE>>>(p, source, (float4 *)out); });
    } else if (name == "pathtrace") {
        const auto p = params<scene>();
        const auto *spheres = input<sphere>("spheres");
        const auto *seeds = input<unsigned>("seeds");
        const dim3 grid = squares(p.size.x, p.size.y);
        measure<float>(2e-3, [&](float *out) { pathtrace<<<grid, SQUARE>>>(p, spheres, seeds, (float4 *)out); });
    } else {
        fail("there is no benchmark " + name);
    }
}
