// The nine benchmarks in plain CUDA C: the shaders' own algorithms, with no bounds checks and no tuning. Like the
// shaders, they use the hardware's approximate exponentials and sines. Each struct is a shader's constant buffer.
#pragma once

static __device__ float3 operator+(float3 a, float3 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}
static __device__ float3 operator-(float3 a, float3 b)
{
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}
static __device__ float3 operator*(float3 a, float3 b)
{
    return {a.x * b.x, a.y * b.y, a.z * b.z};
}
static __device__ float3 operator*(float s, float3 a)
{
    return {s * a.x, s * a.y, s * a.z};
}
static __device__ float4 operator+(float4 a, float4 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}
static __device__ float4 operator*(float s, float4 a)
{
    return {s * a.x, s * a.y, s * a.z, s * a.w};
}
static __device__ float dot(float3 a, float3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
static __device__ float3 normalize(float3 a)
{
    return rsqrtf(dot(a, a)) * a;
}
static __device__ float3 reflect(float3 a, float3 normal)
{
    return a - 2 * dot(a, normal) * normal;
}
static __device__ float3 xyz(float4 a)
{
    return {a.x, a.y, a.z};
}

static __device__ uint2 thread_id()
{
    return {blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y};
}

// ---- saxpy ----

struct saxpy_params {
    unsigned count;
    float a;
};

__global__ void saxpy(saxpy_params p, const float *__restrict__ x, const float *__restrict__ y, float *out)
{
    unsigned i = thread_id().x;
    if (i < p.count)
        out[i] = p.a * x[i] + y[i];
}

// ---- mandelbrot ----

struct mandelbrot_params {
    uint2 size;
    float2 origin;
    float step;
    unsigned limit;
};

__global__ void mandelbrot(mandelbrot_params p, const float2 *__restrict__ jitter, unsigned *counts)
{
    uint2 id = thread_id();
    if (id.x >= p.size.x || id.y >= p.size.y)
        return;
    unsigned pixel = id.y * p.size.x + id.x, n = 0;
    float2 c = {p.origin.x + (id.x + jitter[pixel].x) * p.step, p.origin.y + (id.y + jitter[pixel].y) * p.step};
    for (float2 z = {0, 0}; n < p.limit && z.x * z.x + z.y * z.y <= 4; n++)
        z = {z.x * z.x - z.y * z.y + c.x, 2 * z.x * z.y + c.y};
    counts[pixel] = n;
}

// ---- matmul ----

constexpr unsigned TILE = 16;

struct matmul_params {
    unsigned rows, columns, depth;
};

__global__ void matmul(matmul_params p, const float *__restrict__ a, const float *__restrict__ b, float *c)
{
    __shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
    unsigned x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (unsigned start = 0; start < p.depth; start += TILE) {
        tile_a[y][x] = a[row * p.depth + start + x];
        tile_b[y][x] = b[(start + y) * p.columns + column];
        __syncthreads();
        for (unsigned k = 0; k < TILE; k++)
            sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    c[row * p.columns + column] = sum;
}

// ---- nbody ----

constexpr unsigned BODIES = 128;

struct nbody_params {
    unsigned count;
    float step, softening;
};

struct body {
    float4 position, velocity; // w is the mass, and the age
};

__global__ void nbody(nbody_params p, const body *__restrict__ bodies, body *next)
{
    __shared__ float4 tile[BODIES];
    unsigned i = thread_id().x;
    body own = bodies[i];
    float3 pull = {0, 0, 0};
    for (unsigned start = 0; start < p.count; start += BODIES) {
        tile[threadIdx.x] = bodies[start + threadIdx.x].position;
        __syncthreads();
        for (unsigned j = 0; j < BODIES; j++) {
            float3 d = xyz(tile[j]) - xyz(own.position);
            float inverse = rsqrtf(dot(d, d) + p.softening);
            pull = pull + tile[j].w * inverse * inverse * inverse * d;
        }
        __syncthreads();
    }
    float3 v = xyz(own.velocity) + p.step * pull, at = xyz(own.position) + p.step * v;
    next[i] = {{at.x, at.y, at.z, own.position.w}, {v.x, v.y, v.z, own.velocity.w + p.step}};
}

// ---- scan ----

constexpr unsigned SCANNERS = 256, WARP = 32;

static __device__ unsigned inclusive_sum(unsigned x)
{
    for (unsigned step = 1; step < WARP; step *= 2) {
        unsigned below = __shfl_up_sync(~0u, x, step);
        x += threadIdx.x % WARP >= step ? below : 0;
    }
    return x;
}

__global__ void scan(const uint4 *__restrict__ values, uint4 *prefix, unsigned *totals)
{
    __shared__ unsigned offsets[SCANNERS / WARP];
    unsigned i = thread_id().x, lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    uint4 v = values[i];
    unsigned own = v.x + v.y + v.z + v.w, through = inclusive_sum(own);
    if (lane == WARP - 1)
        offsets[warp] = through;
    __syncthreads();
    if (warp == 0) {
        unsigned total = lane < SCANNERS / WARP ? offsets[lane] : 0, sum = inclusive_sum(total);
        if (lane < SCANNERS / WARP)
            offsets[lane] = sum - total;
        if (lane == WARP - 1)
            totals[blockIdx.x] = sum;
    }
    __syncthreads();
    unsigned start = offsets[warp] + through - own;
    prefix[i] = {start, start + v.x, start + v.x + v.y, start + v.x + v.y + v.z};
}

// ---- histogram ----

constexpr unsigned BINS = 256, PIXELS_EACH = 8;

__global__ void histogram(unsigned count, const unsigned *__restrict__ pixels, unsigned *totals)
{
    __shared__ unsigned bins[BINS];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = 0; i < PIXELS_EACH; i++) {
        unsigned at = (blockIdx.x * PIXELS_EACH + i) * BINS + threadIdx.x;
        if (at < count) {
            unsigned c = pixels[at];
            atomicAdd(&bins[(54 * (c & 255) + 183 * (c >> 8 & 255) + 19 * (c >> 16 & 255)) >> 8], 1);
        }
    }
    __syncthreads();
    if (bins[threadIdx.x])
        atomicAdd(&totals[threadIdx.x], bins[threadIdx.x]);
}

// ---- blur ----

struct blur_params {
    int width, height, padding[2];
    float weights[5][5];
};

__global__ void blur(blur_params p, const float4 *__restrict__ source, float4 *target)
{
    int x = thread_id().x, y = thread_id().y;
    if (x >= p.width || y >= p.height)
        return;
    float4 sum = {0, 0, 0, 0};
    for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++) {
            int column = min(max(x + i - 2, 0), p.width - 1), row = min(max(y + j - 2, 0), p.height - 1);
            sum = sum + p.weights[j][i] * source[row * p.width + column];
        }
    target[y * p.width + x] = sum;
}

// ---- warp_sample ----

struct warp_params {
    float4 rows[3]; // the last w is the barrel's strength
    uint2 size;
    float texture_size, last_level;
};

static __device__ float2 warp(const warp_params &p, float x, float y)
{
    float3 at = {(2 * x - p.size.x) / p.size.x, (2 * y - p.size.y) / p.size.x, 0};
    at = (1 + p.rows[2].w * dot(at, at)) * at;
    at.z = 1;
    float depth = dot(xyz(p.rows[2]), at);
    return {dot(xyz(p.rows[0]), at) / depth, dot(xyz(p.rows[1]), at) / depth};
}

__global__ void warp_sample(warp_params p, cudaTextureObject_t source, float4 *target)
{
    uint2 id = thread_id();
    if (id.x >= p.size.x || id.y >= p.size.y)
        return;
    float x = id.x + 0.5f, y = id.y + 0.5f;
    float2 uv = warp(p, x, y), right = warp(p, x + 1, y), below = warp(p, x, y + 1);
    float3 dx = p.texture_size * float3{right.x - uv.x, right.y - uv.y, 0};
    float3 dy = p.texture_size * float3{below.x - uv.x, below.y - uv.y, 0};
    float lod = fminf(fmaxf(0.5f * __log2f(fmaxf(dot(dx, dx), dot(dy, dy))), 0), p.last_level), level = floorf(lod);
    float4 fine = tex2DLod<float4>(source, uv.x, uv.y, level);
    float4 coarse = tex2DLod<float4>(source, uv.x, uv.y, fminf(level + 1, p.last_level));
    target[id.y * p.size.x + id.x] = (1 - (lod - level)) * fine + (lod - level) * coarse;
}

// ---- pathtrace ----

struct scene {
    float3 eye;
    unsigned sphere_count;
    float3 forward;
    unsigned samples;
    float3 right;
    unsigned bounces;
    float3 up;
    float floor_radius;
    float3 sun;
    float exposure;
    uint2 size;
};

enum material : unsigned { DIFFUSE, METAL, GLASS, LIGHT };

struct sphere {
    float3 center;
    float radius;
    float3 color;
    material kind;
    float parameter;
};

constexpr float NO_HIT = 1e30f;

static __device__ float draw(unsigned &state)
{
    unsigned h = state += 0x9e3779b9u;
    h = (h ^ h >> 16) * 0x85ebca6bu;
    h = (h ^ h >> 13) * 0xc2b2ae35u;
    return ((h ^ h >> 16) >> 8) / 16777216.0f;
}

static __device__ float3 draw_direction(unsigned &state)
{
    float z = 2 * draw(state) - 1, s, c;
    __sincosf(6.28318530718f * (draw(state) - 0.5f), &s, &c);
    float r = sqrtf((1 - z) * (1 + z));
    return {r * c, r * s, z};
}

static __device__ float3 sky(const scene &p, float3 direction)
{
    float3 blue = float3{0.8f, 0.8f, 0.85f} + __saturatef(direction.y) * float3{-0.6f, -0.45f, -0.05f};
    return blue + __expf(12 * (dot(direction, p.sun) - 1)) * float3{4.0f, 3.4f, 2.4f};
}

static __device__ float intersect(const scene &p, const sphere *spheres, float3 origin, float3 direction, int &index)
{
    float nearest = NO_HIT;
    index = -1;
    if (direction.y < 0) {
        float t = -origin.y / direction.y;
        float3 at = origin + t * direction;
        if (sqrtf(at.x * at.x + at.z * at.z) < p.floor_radius)
            nearest = t;
    }
    for (unsigned i = 0; i < p.sphere_count; i++) {
        float3 to_center = spheres[i].center - origin;
        float along = dot(to_center, direction);
        float3 across = to_center - along * direction;
        float half_chord_squared = spheres[i].radius * spheres[i].radius - dot(across, across);
        if (half_chord_squared > 0) {
            float half_chord = sqrtf(half_chord_squared);
            float t = along > half_chord ? along - half_chord : along + half_chord;
            if (t > 0 && t < nearest) {
                nearest = t;
                index = i;
            }
        }
    }
    return nearest;
}

static __device__ float3 trace(const scene &p, const sphere *spheres, float3 direction, unsigned state)
{
    float3 origin = p.eye, throughput = {1, 1, 1};
    for (unsigned bounce = 0; bounce < p.bounces; bounce++) {
        int index;
        float t = intersect(p, spheres, origin, direction, index), parameter = 0;
        if (t == NO_HIT)
            return throughput * sky(p, direction);
        float3 at = origin + t * direction, normal = {0, 1, 0};
        material kind = DIFFUSE;
        if (index < 0) {
            throughput = ((int(floorf(at.x)) ^ int(floorf(at.z))) & 1 ? 0.25f : 0.7f) * throughput;
            at.y = 0;
        } else {
            sphere hit = spheres[index];
            normal = normalize(at - hit.center);
            at = hit.center + hit.radius * normal;
            throughput = throughput * hit.color;
            kind = hit.kind;
            parameter = hit.parameter;
        }
        if (kind == LIGHT)
            return throughput;
        bool inside = dot(direction, normal) > 0;
        if (inside)
            normal = -1.0f * normal;
        if (kind == DIFFUSE) {
            direction = normal + 0.99f * draw_direction(state);
        } else if (kind == METAL) {
            direction = reflect(direction, normal) + parameter * draw_direction(state);
            if (dot(direction, normal) <= 0)
                break;
        } else {
            float eta = inside ? parameter : 1 / parameter, cosine = -dot(direction, normal);
            float refracted_squared = 1 - eta * eta * (1 - cosine * cosine);
            float fresnel = 0.04f + 0.96f * __powf(fmaxf(1 - cosine, 1e-4f), 5);
            if (draw(state) < fresnel || refracted_squared <= 0) {
                direction = reflect(direction, normal);
            } else {
                direction = eta * direction + (eta * cosine - sqrtf(refracted_squared)) * normal;
                normal = -1.0f * normal;
            }
        }
        direction = normalize(direction);
        origin = at + 2e-3f * normal;
    }
    return {0, 0, 0};
}

static __device__ float tone_map(const scene &p, float sum)
{
    return __powf(fmaxf(1 - __expf(-p.exposure * sum / p.samples), 1e-3f), 1 / 2.2f);
}

__global__ void pathtrace(scene p, const sphere *__restrict__ spheres, const unsigned *__restrict__ seeds,
                          float4 *picture)
{
    uint2 id = thread_id();
    if (id.x >= p.size.x || id.y >= p.size.y)
        return;
    unsigned pixel = id.y * p.size.x + id.x;
    float3 sum = {0, 0, 0};
    for (unsigned s = 0; s < p.samples; s++) {
        unsigned state = seeds[pixel] + s * 0x632be5abu;
        float x = (2 * (id.x + draw(state)) - p.size.x) / p.size.y;
        float y = (2 * (id.y + draw(state)) - p.size.y) / p.size.y;
        sum = sum + trace(p, spheres, normalize(p.forward + x * p.right - y * p.up), state);
    }
    picture[pixel] = {tone_map(p, sum.x), tone_map(p, sum.y), tone_map(p, sum.z), 1};
}
