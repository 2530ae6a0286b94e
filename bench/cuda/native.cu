// saxpy, matmul and nbody in plain CUDA C: the shaders' own algorithms, with no bounds checks and no tuning.
//
// usage: native NAME FOLDER REPEATS, on a folder that shaders/prepare.py wrote.
// Checks the result, and prints the best time between two events, as `refract run --repeat` does.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

__global__ void saxpy(unsigned count, float a, const float *__restrict__ x, const float *__restrict__ y, float *out)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = a * x[i] + y[i];
}

constexpr unsigned TILE = 16;

__global__ void matmul(unsigned n, unsigned depth, const float *__restrict__ a, const float *__restrict__ b, float *c)
{
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    unsigned x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (unsigned start = 0; start < depth; start += TILE) {
        tile_a[y][x] = a[row * depth + start + x];
        tile_b[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++)
            sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

constexpr unsigned GROUP = 128;

struct body {
    float4 position, velocity; // w is the mass, and the age
};

__global__ void nbody(unsigned count, float step, float softening, const body *__restrict__ bodies, body *next)
{
    __shared__ float4 tile[GROUP];
    unsigned i = blockIdx.x * GROUP + threadIdx.x;
    float4 p = bodies[i].position, v = bodies[i].velocity;
    float3 pull = {0, 0, 0};
    for (unsigned start = 0; start < count; start += GROUP) {
        tile[threadIdx.x] = bodies[start + threadIdx.x].position;
        __syncthreads();
        for (unsigned j = 0; j < GROUP; j++) {
            float3 d = {tile[j].x - p.x, tile[j].y - p.y, tile[j].z - p.z};
            float inverse = rsqrtf(d.x * d.x + d.y * d.y + d.z * d.z + softening);
            float scale = tile[j].w * inverse * inverse * inverse;
            pull = {pull.x + d.x * scale, pull.y + d.y * scale, pull.z + d.z * scale};
        }
        __syncthreads();
    }
    v = {v.x + pull.x * step, v.y + pull.y * step, v.z + pull.z * step, v.w + step};
    next[i] = {{p.x + v.x * step, p.y + v.y * step, p.z + v.z * step, p.w}, v};
}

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

template <class T> static std::vector<T> read_file(const std::string &path)
{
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

template <class Launch> static float best_ms(int repeats, Launch launch)
{
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    float best = INFINITY, elapsed;
    for (int i = 0; i < repeats; i++) {
        check(cudaEventRecord(start));
        launch();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&elapsed, start, end));
        best = std::min(best, elapsed);
    }
    return best;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        fail("usage: native saxpy|matmul|nbody FOLDER REPEATS");
    const std::string name = argv[1], folder = std::string(argv[2]) + "/";
    const int repeats = std::atoi(argv[3]);
    const auto words = read_file<unsigned>(folder + "params.bin");
    const auto reals = read_file<float>(folder + "params.bin"), expected = read_file<float>(folder + "expected.bin");
    auto input = [&](const char *file) { return upload(read_file<float>(folder + file)); };
    std::vector<float> got(expected.size());
    float *out = upload(got), best;
    if (name == "saxpy") {
        const float *x = input("x.bin"), *y = input("y.bin");
        best = best_ms(repeats, [&] { saxpy<<<(words[0] + 255) / 256, 256>>>(words[0], reals[1], x, y, out); });
    } else if (name == "matmul") {
        const float *a = input("a.bin"), *b = input("b.bin");
        const dim3 groups(words[1] / TILE, words[0] / TILE), threads(TILE, TILE);
        best = best_ms(repeats, [&] { matmul<<<groups, threads>>>(words[1], words[2], a, b, out); });
    } else if (name == "nbody") {
        const body *bodies = upload(read_file<body>(folder + "bodies.bin"));
        body *next = reinterpret_cast<body *>(out);
        best =
            best_ms(repeats, [&] { nbody<<<words[0] / GROUP, GROUP>>>(words[0], reals[1], reals[2], bodies, next); });
    } else {
        fail("there is no benchmark " + name);
    }
    check(cudaMemcpy(got.data(), out, got.size() * sizeof(float), cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < got.size(); i++)
        if (!(std::fabs(got[i] - expected[i]) <= 5e-4f))
            fail("element " + std::to_string(i) + " is wrong");
    std::fprintf(stderr, "dispatch: best %.4f ms\n", best);
}
