/* A texture on cuda has linear memory and images. Whatever writes one of them, every reader sees it. */
#include "support/cuda.h"
#include "support/objects.h"

#include "devices/cuda/cuda.h"

enum { WIDTH = 8, MIPS = 2, LAYERS = 2, LAYER_TEXELS = WIDTH + WIDTH / 2, TEXELS = LAYERS * LAYER_TEXELS };

static rf_error error;

#define OK(call) CHECK_OK(call, error)

/* ---- Kernels. Each thread has the column %x, and the word %n of u0, which becomes %r. ---- */

#define SRV "binding @T class=srv kind=texture_2d_array type=f32 channels=1 "
#define UAV "binding @T class=uav kind=texture_2d_array type=f32 channels=1 "
#define SAMPLER "\nbinding @S class=sampler kind=sampler"
#define LOAD "%r:f32 = tex_load texture=%t x=%x y=0 layer=0"
#define STORE "%r = fadd %n, 0.0\ntex_store texture=%t x=%x y=0 layer=0 value0=%r"
#define SAMPLE                                                                                              \
    "%s = handle @S, 0\n%w = tex_size texture=%t\n%wf:f32 = u2f %w\n%xf:f32 = u2f %x\n%c = fadd %xf, 0.5\n" \
    "%u = fdiv %c, %wf\n%r:f32 = tex_sample texture=%t sampler=%s x=%u y=0.5 layer=0.0 level=0.0"

typedef enum action { SAMPLES, LOADS, HEAP_SAMPLES, STORES, ADDS, STORES_AND_LOADS, HEAP_STORES, KERNELS } action;

static const char *const sources[KERNELS][2] = {
    [SAMPLES] = {SRV SAMPLER, SAMPLE},
    [LOADS] = {SRV, LOAD},
    [HEAP_SAMPLES] = {SRV "in_heap" SAMPLER, SAMPLE},
    [STORES] = {UAV "reg=1", STORE},
    [ADDS] = {UAV "reg=1", "%o:f32 = tex_load texture=%t x=%x y=0 layer=0\n%r = fadd %o, %n\n"
                           "tex_store texture=%t x=%x y=0 layer=0 value0=%r"},
    [STORES_AND_LOADS] = {UAV "reg=1\nbinding @V class=uav kind=texture_2d_array type=f32 channels=1 reg=2",
                          "tex_store texture=%t x=%x y=0 layer=0 value0=%n\n%v = handle @V, 0\n"
                          "%r:f32 = tex_load texture=%v x=%x y=0 layer=0"},
    [HEAP_STORES] = {UAV "in_heap", STORE},
};

static rf_pipeline *new_kernel(rf_job *job, rf_device *device, action a)
{
    const char *text =
        rf_sprintf(job,
                   "refract-ir 1\nbinding @Out class=uav kind=structured_buffer stride=4\n%s\n"
                   "entry @main stage=compute group_size=%d\nfunction @main() {\n%%x = sysval thread_id\n"
                   "%%out = handle @Out, 0\n%%n:f32 = buf_load %%out, %%x, 0\n%%t = handle @T, 0\n%s\n"
                   "buf_store %%out, %%x, 0, %%r\n}\n",
                   sources[a][0], WIDTH, sources[a][1]);
    return test_new_pipeline(job, device, test_own_shader(job, test_parse_shader(text)));
}

/* ---- A texture, and what it should hold ---- */

typedef struct rig {
    rf_job *job;
    rf_device *device;
    rf_pipeline *kernels[KERNELS];
    rf_resource *texture, *words;
    rf_heap *heap;
    float want[TEXELS], count;
} rig;

static rig new_rig(rf_job *job, rf_device *device)
{
    rig r = {job, device, .words = test_new_buffer(job, device, NULL, sizeof(float[WIDTH]))};
    r.heap = test_new_heap(job, device, false);
    for (action a = 0; a < KERNELS; a++)
        r.kernels[a] = new_kernel(job, device, a);
    return r;
}

static void new_texture(rig *r)
{
    for (size_t i = 0; i < TEXELS; i++)
        r->want[i] = ++r->count;
    r->texture = test_new_resource(r->job, r->device,
                                   RF_DESC(rf_resource_desc, .kind = RF_KIND_2D_ARRAY, .format = RF_FORMAT_R32_FLOAT,
                                           .width = WIDTH, .layers = LAYERS, .mips = MIPS, .data = r->want));
}

static rf_bindings *bind_view(const rig *r, action a, const rf_view *view)
{
    rf_bindings *bindings = test_new_bindings(r->job, r->device);
    test_bind(bindings, RF_CLASS_UAV, 0, 0, RF_DESC(rf_view, r->words));
    test_bind(bindings, RF_CLASS_SRV, 0, 0, view);
    test_bind(bindings, RF_CLASS_UAV, 0, 1, view);
    test_bind(bindings, RF_CLASS_UAV, 0, 2, view);
    OK(rf_bind_sampler(bindings, 0, 0, RF_DESC(rf_sampler, RF_FILTER_LINEAR, RF_FILTER_LINEAR), &error));
    if (a == HEAP_SAMPLES || a == HEAP_STORES) {
        OK(rf_heap_write(r->heap, 0, a == HEAP_STORES ? RF_CLASS_UAV : RF_CLASS_SRV, view, &error));
        OK(rf_bind_heaps(bindings, r->heap, NULL, &error));
    }
    return bindings;
}

/* A view from layer 0 has both layers. */
static void run(rig *r, action a, uint32_t mip, uint32_t layer)
{
    float given[WIDTH], *row = &r->want[layer * LAYER_TEXELS + mip * WIDTH];
    for (size_t x = 0; x < WIDTH; x++)
        given[x] = ++r->count;
    OK(rf_resource_write(r->words, 0, given, sizeof given, &error));
    const rf_view view = {sizeof view, r->texture, .first_mip = mip, .mip_count = 1, .first_layer = layer};
    test_run_pipeline(r->kernels[a], bind_view(r, a, &view), 1);
    const float *got = test_contents(r->job, r->words);
    for (uint32_t x = 0; x < (uint32_t)WIDTH >> mip; x++) {
        if (a >= STORES)
            row[x] = given[x] + (a == ADDS ? row[x] : 0);
        assert_float_equal(got[x], row[x], 0);
    }
}

static void check_contents(const rig *r)
{
    assert_memory_equal(test_contents(r->job, r->texture), r->want, sizeof r->want);
}

static uint32_t stale_mips(const rig *r)
{
    return ((const gpu_resource *)r->texture->state)->stale;
}

/* Another resource over the same memory, which is how a test can touch that on a GPU. */
static rf_resource *alias_of(const rig *r)
{
    void *memory = (void *)(uintptr_t)rf_resource_address(r->texture);
    return test_new_resource(r->job, r->device, RF_DESC(rf_resource_desc, .size = sizeof r->want, .memory = memory));
}

static void write_texel(rig *r, rf_resource *resource, uint64_t index)
{
    r->want[index] = ++r->count;
    OK(rf_resource_write(resource, index * sizeof(float), &r->want[index], sizeof(float), &error));
}

/* ---- Tests ---- */

JOB_TEST(passes_meet_in_the_image_with_no_copy)
{
    FOR_CUDA (t) {
        rig r = new_rig(job, t->device);
        new_texture(&r);
        run(&r, STORES, 1, 0);
        assert_int_equal(stale_mips(&r), 0);
        run(&r, SAMPLES, 1, 0);
        run(&r, STORES, 1, 0);
        run(&r, SAMPLES, 1, 0);
        run(&r, LOADS, 1, 0);
        run(&r, ADDS, 0, 0);
        assert_int_equal(stale_mips(&r), 1 << 1);
        check_contents(&r);
        assert_int_equal(stale_mips(&r), 0);
    }
}

JOB_TEST(an_address_shows_what_a_surface_wrote)
{
    FOR_CUDA (t) {
        rig r = new_rig(job, t->device);
        new_texture(&r);
        run(&r, SAMPLES, 0, 0);
        run(&r, STORES, 0, 0);
        assert_int_equal(stale_mips(&r), 1);
        rf_resource *alias = alias_of(&r);
        assert_memory_equal(test_contents(job, alias), r.want, sizeof r.want);
        run(&r, STORES, 0, 0);
        assert_memory_equal(test_contents(job, alias), r.want, sizeof r.want);
        write_texel(&r, alias, 3);
        run(&r, SAMPLES, 0, 0);
    }
}

/* A heap and an address each end the use of surfaces for good, so they come rarely. */
static void take_random_step(rig *r, uint64_t *seed)
{
    static const action usual[] = {SAMPLES, SAMPLES, LOADS, STORES, STORES, STORES, ADDS, STORES_AND_LOADS};
    const uint32_t choice = test_random(seed) % 100, mip = test_random(seed) % MIPS, layer = test_random(seed) % 4 == 0;
    if (choice < 2)
        write_texel(r, alias_of(r), test_random(seed) % TEXELS);
    else if (choice < 10)
        run(r, choice < 7 ? HEAP_SAMPLES : HEAP_STORES, mip, layer);
    else if (choice < 15)
        write_texel(r, r->texture, test_random(seed) % TEXELS);
    else if (choice < 20)
        check_contents(r);
    else
        run(r, usual[choice % RF_COUNT(usual)], mip, layer);
}

/* Returns after how many steps linear memory was out of date. */
static uint32_t take_random_walks(rig *r, uint64_t count)
{
    uint32_t stale_steps = 0;
    for (uint64_t trial = 0; trial < count; trial++) {
        uint64_t seed = trial;
        new_texture(r);
        for (unsigned step = 0; step < 30; step++) {
            take_random_step(r, &seed);
            stale_steps += stale_mips(r) != 0;
        }
        check_contents(r);
    }
    return stale_steps;
}

JOB_TEST(every_reader_sees_every_writer)
{
    FOR_CUDA (t) {
        rig r = new_rig(job, t->device);
        assert_true(take_random_walks(&r, 100) > 100);
    }
}

/* ---- A driver that refuses one image or object in three ---- */

static const cuda_textures *willing;
static uint64_t whim;

static void create_some_images(rf_job *job, gpu_device *gpu, gpu_image_copy *image)
{
    if (test_random(&whim) % 3)
        willing->images.create(job, gpu, image);
}

static uint64_t create_some_objects(rf_job *job, gpu_device *gpu, const gpu_image_copy *image,
                                    const cuda_object_desc *desc)
{
    return test_random(&whim) % 3 ? willing->create_object(job, gpu, image, desc) : 0;
}

JOB_TEST(a_refusal_changes_no_result)
{
    FOR_CUDA (t) {
        gpu_device *gpu = t->device->state;
        cuda_common *cuda = gpu->state;
        const gpu_driver *usual = gpu->driver;
        willing = cuda->textures;
        cuda_textures textures = *willing;
        textures.images.create = create_some_images;
        textures.create_object = create_some_objects;
        gpu_driver driver = *usual;
        driver.images = &textures.images;
        gpu->driver = &driver;
        cuda->textures = &textures;

        rig r = new_rig(job, t->device);
        while (!t->device->lost_images) { /* the first refusal meets code that has no other way */
            new_texture(&r);
            run(&r, SAMPLES, 0, 0);
        }
        assert_true(take_random_walks(&r, 40) > 0);
        assert_true(t->device->lost_images > 20);
        gpu->driver = usual;
        cuda->textures = willing;
    }
}
