/* bench_rays [THREADS [DEVICE[:ARCH]...]]: build time and rays per second on a million triangles, beside Embree.
 *
 * The scene is one mesh: a cave with 120 rocks in it. Primary rays come in 4 by 4 tiles; each diffuse ray leaves the
 * point that the ray before it hit, in a cosine-weighted direction. Everybody reads the same rays from memory, and
 * writes t, the primitive and its barycentrics. The devices are cpu and vulkan unless others are named. Contestants
 * take turns, and each one's best time counts. */
#include <refract/refract.h>

#include <embree3/rtcore.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    SIDE = 1024,
    RAYS = SIDE * SIDE,
    ROCKS = 120,
    ROCK_RINGS = 40,
    CAVE_RINGS = 241,
    ROUNDS = 5,
    MOST_THREADS = 256
};
enum { SETS = 3, MOST_CONTESTANTS = 8, PACKET = 16, CHUNK = 1024 };

typedef struct ray {
    float origin[3], t_min, direction[3], t_max;
} ray;

typedef struct hit {
    float t;
    uint32_t primitive;
    float u, v;
} hit;

typedef struct mesh {
    float (*vertices)[3];
    uint32_t (*triangles)[3];
    uint32_t vertex_count, triangle_count;
} mesh;

typedef struct contestant {
    char name[64];
    double build_ms, trace_ms[SETS];
    size_t differences;
    bool packets; /* of Embree, which has no device */
    rf_device *device;
    rf_resource *blas, *tlas, *rays, *hits;
    rf_bindings *bindings;
    rf_pipeline *pipeline;
} contestant;

static rf_error error;

static void must(rf_status status)
{
    if (status != RF_OK) {
        fprintf(stderr, "bench_rays: %s\n", error.message);
        exit(2);
    }
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        abort();
    return memory;
}

static double now_ms(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec * 1e3 + (double)t.tv_nsec / 1e6;
}

static double between(double low, double high)
{
    static unsigned short state[3] = {1, 2, 3};
    return low + (high - low) * erand48(state);
}

/* ---- The scene and its rays ---- */

static void add_rock(mesh *m, const double centre[3], double radius, uint32_t rings)
{
    uint32_t first = m->vertex_count, around = 2 * rings;
    double phase = between(0, 6);
    for (uint32_t ring = 0; ring <= rings; ring++)
        for (uint32_t step = 0; step < around; step++) {
            double down = M_PI * ring / rings, turn = M_PI * step / rings, across = ring % rings ? sin(down) : 0;
            double p[3] = {across * cos(turn), cos(down), across * sin(turn)}, height = 1;
            for (int waves = 2; waves < (int)rings / 2; waves *= 2)
                height += 0.25 / waves * sin(waves * (p[0] + p[1]) + phase) * sin(waves * (p[2] - p[1]) + 2 * phase);
            for (int k = 0; k < 3; k++)
                m->vertices[m->vertex_count][k] = (float)(centre[k] + radius * height * p[k]);
            m->vertex_count++;
            uint32_t a = first + ring * around + step, b = first + ring * around + (step + 1) % around;
            if (ring < rings) {
                memcpy(m->triangles[m->triangle_count], (uint32_t[]){a, b, b + around, a, b + around, a + around}, 24);
                m->triangle_count += 2;
            }
        }
}

static mesh make_scene(void)
{
    size_t most = 4 * ((size_t)ROCKS * ROCK_RINGS * ROCK_RINGS + (size_t)CAVE_RINGS * CAVE_RINGS);
    mesh m = {allocate(most, sizeof *m.vertices), allocate(most, sizeof *m.triangles)};
    add_rock(&m, (double[]){0, 0, 0}, 12, CAVE_RINGS);
    for (int i = 0; i < ROCKS; i++) {
        double centre[3];
        for (int k = 0; k < 3; k++)
            centre[k] = between(k == 2 ? -4 : -7, 7);
        add_rock(&m, centre, between(0.4, 1.3), ROCK_RINGS);
    }
    return m;
}

static ray *primary_rays(void)
{
    ray *rays = allocate(RAYS, sizeof *rays);
    for (int i = 0; i < RAYS; i++) {
        int x = i / 16 % (SIDE / 4) * 4 + i % 4, y = i / (4 * SIDE) * 4 + i / 4 % 4;
        rays[i] =
            (ray){{0, 0, -9}, 0, {((float)x + 0.5f) / SIDE - 0.5f, ((float)y + 0.5f) / SIDE - 0.5f, 0.7f}, INFINITY};
    }
    return rays;
}

static ray *diffuse_rays(const mesh *m, const ray *from, const hit *hits)
{
    ray *rays = memcpy(allocate(RAYS, sizeof *rays), from, RAYS * sizeof *rays);
    for (int i = 0; i < RAYS; i++) {
        if (hits[i].primitive == UINT32_MAX)
            continue;
        const uint32_t *corners = m->triangles[hits[i].primitive];
        const float *a = m->vertices[corners[0]], *b = m->vertices[corners[1]], *c = m->vertices[corners[2]];
        double normal[3], length = 0, facing = 0, z = between(-1, 1), angle = between(0, 2 * M_PI);
        const double spread[3] = {sqrt(1 - z * z) * cos(angle), sqrt(1 - z * z) * sin(angle), z};
        for (int k = 0; k < 3; k++) {
            int u = (k + 1) % 3, v = (k + 2) % 3;
            normal[k] = (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u]);
            length = hypot(length, normal[k]);
            facing += normal[k] * from[i].direction[k];
        }
        for (int k = 0; k < 3; k++) {
            normal[k] /= facing < 0 ? length : -length;
            rays[i].origin[k] += (float)(hits[i].t * from[i].direction[k] + 1e-4 * normal[k]);
            rays[i].direction[k] = (float)(normal[k] + 0.999 * spread[k]);
        }
    }
    return rays;
}

/* ---- Embree, with its default settings ---- */

typedef struct embree_run {
    RTCScene scene;
    const ray *rays;
    hit *hits;
    bool packets, coherent;
    atomic_int next;
} embree_run;

static RTCScene embree_build(RTCDevice device, const mesh *m)
{
    RTCScene scene = rtcNewScene(device);
    RTCGeometry g = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    rtcSetSharedGeometryBuffer(g, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, m->vertices, 0, 12, m->vertex_count);
    rtcSetSharedGeometryBuffer(g, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, m->triangles, 0, 12, m->triangle_count);
    rtcCommitGeometry(g);
    rtcAttachGeometry(scene, g);
    rtcReleaseGeometry(g);
    rtcCommitScene(scene);
    return scene;
}

static void embree_single(const embree_run *run, struct RTCIntersectContext *context, int i)
{
    const ray *r = &run->rays[i];
    struct RTCRayHit q = {{r->origin[0], r->origin[1], r->origin[2], r->t_min, r->direction[0], r->direction[1],
                           r->direction[2], 0, r->t_max, UINT32_MAX},
                          {.primID = UINT32_MAX, .geomID = RTC_INVALID_GEOMETRY_ID}};
    rtcIntersect1(run->scene, context, &q);
    run->hits[i] = (hit){q.ray.tfar, q.hit.primID, q.hit.u, q.hit.v};
}

static void embree_packet(const embree_run *run, struct RTCIntersectContext *context, int first)
{
    struct RTCRayHit16 q;
    _Alignas(64) int valid[PACKET];
    for (int i = 0; i < PACKET; i++) {
        const ray *r = &run->rays[first + i];
        q.ray.org_x[i] = r->origin[0], q.ray.org_y[i] = r->origin[1], q.ray.org_z[i] = r->origin[2];
        q.ray.dir_x[i] = r->direction[0], q.ray.dir_y[i] = r->direction[1], q.ray.dir_z[i] = r->direction[2];
        q.ray.tnear[i] = r->t_min, q.ray.tfar[i] = r->t_max, q.ray.time[i] = 0, q.ray.flags[i] = 0;
        q.ray.mask[i] = q.hit.primID[i] = q.hit.geomID[i] = UINT32_MAX;
        valid[i] = -1;
    }
    rtcIntersect16(valid, run->scene, context, &q);
    for (int i = 0; i < PACKET; i++)
        run->hits[first + i] = (hit){q.ray.tfar[i], q.hit.primID[i], q.hit.u[i], q.hit.v[i]};
}

static void *embree_work(void *arg)
{
    embree_run *run = arg;
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
    if (run->coherent)
        context.flags = RTC_INTERSECT_CONTEXT_FLAG_COHERENT;
    for (int first; (first = atomic_fetch_add(&run->next, CHUNK)) < RAYS;)
        for (int i = first; i < first + CHUNK; i += run->packets ? PACKET : 1)
            (run->packets ? embree_packet : embree_single)(run, &context, i);
    return NULL;
}

static double embree_trace(embree_run *run, uint32_t threads)
{
    pthread_t workers[MOST_THREADS];
    double start = now_ms();
    for (uint32_t i = 1; i < threads; i++)
        if (pthread_create(&workers[i], NULL, embree_work, run))
            abort();
    embree_work(run);
    for (uint32_t i = 1; i < threads; i++)
        pthread_join(workers[i], NULL);
    return now_ms() - start;
}

/* ---- Refract's devices ---- */

static rf_shader *load_shader(void)
{
    static char bytes[1 << 16];
    FILE *file = fopen(SHADER, "rb");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    if (file)
        fclose(file);
    rf_shader *shader;
    must(rf_shader_load(bytes, size, SHADER, &shader, &error));
    return shader;
}

static bool device_open(contestant *c, const char *wanted, uint32_t threads, const rf_shader *shader)
{
    snprintf(c->name, sizeof c->name, "%s", wanted);
    char *arch = strchr(c->name, ':');
    if (arch)
        *arch++ = 0;
    if (rf_device_open(RF_DESC(rf_device_desc, c->name, arch, threads), &c->device, &error) != RF_OK) {
        printf("%s is left out: %s\n", wanted, error.message);
        return false;
    }
    snprintf(c->name, sizeof c->name, "%s", wanted);
    printf("%s: %s\n", wanted, rf_device_describe(c->device)->description);
    must(rf_pipeline_create(c->device, RF_DESC(rf_pipeline_desc, shader), &c->pipeline, &error));
    must(rf_resource_create(c->device, RF_DESC(rf_resource_desc, "rays", RAYS * sizeof(ray)), &c->rays, &error));
    must(rf_resource_create(c->device, RF_DESC(rf_resource_desc, "hits", RAYS * sizeof(hit)), &c->hits, &error));
    must(rf_bindings_create(c->device, &c->bindings, &error));
    must(rf_bind(c->bindings, RF_CLASS_SRV, 0, 1, RF_DESC(rf_view, c->rays), &error));
    must(rf_bind(c->bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, c->hits), &error));
    return true;
}

static double device_build(contestant *c, const mesh *m)
{
    rf_resource_destroy(c->tlas);
    rf_resource_destroy(c->blas);
    double start = now_ms();
    const rf_geometry *geometry = RF_DESC(rf_geometry, true, m->vertices, m->vertex_count, .indices = m->triangles,
                                          .index_count = 3 * m->triangle_count);
    must(rf_blas_create(c->device, RF_DESC(rf_blas_desc, "cave", 1, &geometry), &c->blas, &error));
    const rf_instance instance = {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}, .mask = 0xff, .blas = c->blas};
    must(rf_tlas_create(c->device, RF_DESC(rf_tlas_desc, "scene", 1, &instance), &c->tlas, &error));
    double elapsed = now_ms() - start;
    must(rf_bind(c->bindings, RF_CLASS_SRV, 0, 0, RF_DESC(rf_view, c->tlas), &error));
    return elapsed;
}

static double device_trace(const contestant *c, const ray *rays, hit *hits)
{
    double elapsed;
    must(rf_resource_write(c->rays, 0, rays, RAYS * sizeof *rays, &error));
    must(rf_dispatch(c->pipeline, RF_DESC(rf_dispatch_desc, c->bindings, {RAYS / 64, 1, 1}, .elapsed_ms = &elapsed),
                     &error));
    must(rf_resource_read(c->hits, 0, hits, RAYS * sizeof *hits, &error));
    return elapsed;
}

/* ---- The contest ---- */

static void keep_best(double *best, double ms)
{
    *best = *best > 0 && *best < ms ? *best : ms;
}

static size_t count_differences(const hit *got, const hit *want)
{
    size_t count = 0;
    for (int i = 0; i < RAYS; i++)
        count += got[i].primitive != want[i].primitive && !(fabsf(got[i].t - want[i].t) < 1e-4f * (1 + want[i].t));
    return count;
}

static void report(const contestant *all, size_t count)
{
    printf("\n| | build, ms | primary, Mrays/s | diffuse | second bounce | hits unlike Embree's "
           "|\n|---|---|---|---|---|---|\n");
    for (const contestant *c = all; c < all + count; c++) {
        printf("| %s | %.0f |", c->name, c->build_ms);
        for (int set = 0; set < SETS; set++)
            printf(" %.2f |", RAYS / c->trace_ms[set] / 1e3);
        printf(" %zu |\n", c->differences);
    }
    const contestant *ours = all + 2;
    for (const contestant *c = all; count > 2 && c < all + count; c++)
        if (c != ours)
            printf("| %s's speed over %s | %.2f | %.2f | %.2f | %.2f | |\n", ours->name, c->name,
                   c->build_ms / ours->build_ms, c->trace_ms[0] / ours->trace_ms[0], c->trace_ms[1] / ours->trace_ms[1],
                   c->trace_ms[2] / ours->trace_ms[2]);
}

int main(int argc, char **argv)
{
    long asked = argc > 1 ? strtol(argv[1], NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN);
    if (asked < 1 || asked > MOST_THREADS || argc > MOST_CONTESTANTS) {
        fprintf(stderr, "usage: bench_rays [THREADS [DEVICE[:ARCH]...]]\n");
        return 2;
    }
    uint32_t threads = (uint32_t)asked;
    char text[32];
    snprintf(text, sizeof text, "%u", threads);
    setenv("LP_NUM_THREADS", text, 1); /* lavapipe's */
    snprintf(text, sizeof text, "threads=%u", threads);
    RTCDevice embree = rtcNewDevice(text);
    mesh m = make_scene();
    printf("%u triangles, %d rays in each set, %u threads, Embree " RTC_VERSION_STRING "\n", m.triangle_count, RAYS,
           threads);

    rf_shader *shader = load_shader();
    contestant all[MOST_CONTESTANTS] = {{"Embree, single rays"}, {"Embree, packets of 16", .packets = true}};
    size_t count = 2;
    for (int i = 2; i < (argc > 2 ? argc : 4); i++)
        count += device_open(&all[count], argc > 2 ? argv[i] : i == 2 ? "cpu" : "vulkan", threads, shader);

    RTCScene scene = NULL;
    for (int round = 0; round < 3; round++) {
        if (scene)
            rtcReleaseScene(scene);
        double start = now_ms();
        scene = embree_build(embree, &m);
        keep_best(&all[0].build_ms, now_ms() - start);
        all[1].build_ms = all[0].build_ms;
        for (contestant *c = all + 2; c < all + count; c++)
            keep_best(&c->build_ms, device_build(c, &m));
    }
    ray *rays = primary_rays();
    hit *want = allocate(RAYS, sizeof *want), *got = allocate(RAYS, sizeof *got);
    for (int set = 0; set < SETS; set++) {
        for (int round = 0; round < ROUNDS; round++)
            for (contestant *c = all; c < all + count; c++) {
                embree_run run = {scene, rays, c == all ? want : got, c->packets, c->packets && set == 0};
                keep_best(&c->trace_ms[set], c->device ? device_trace(c, rays, got) : embree_trace(&run, threads));
                c->differences += round ? 0 : count_differences(run.hits, want);
            }
        ray *next = diffuse_rays(&m, rays, want);
        free(rays);
        rays = next;
    }
    report(all, count);
    exit(0);
}
