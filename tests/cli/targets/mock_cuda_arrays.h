/* The part of mock_cuda.c with arrays, and with texture and surface objects. Each refuses what cuda.h does not allow,
 * with an H100's limits. With MOCK_TRACE set it prints what it does. The structs are written from cuda.h, not from
 * Refract's. MOCK_NO_ARRAYS and MOCK_NO_OBJECTS refuse all of those, and MOCK_NO_FLAGS the arrays with any such flag.
 */
#include <math.h>

enum { LAYERED = 1, SURFACE = 2, CUBEMAP = 4, GATHER = 8 };
enum { READ_AS_INTEGER = 1, NORMALIZED = 2, SRGB = 0x10, KNOWN_TEXTURE_FLAGS = 0x73 };
enum { DEVICE_MEMORY = 2, ARRAY_MEMORY = 3, MOST_MIPS = 16 };

#define TRACE(...) (getenv("MOCK_TRACE") ? fprintf(stderr, __VA_ARGS__) : 0)

typedef struct array_desc {
    size_t width, height, depth;
    unsigned format, channels, flags;
} array_desc;

typedef struct array {
    struct mipmapped *whole;
    size_t row_bytes, height, depth;
    char *bytes;
} array;

typedef struct mipmapped {
    array_desc desc;
    unsigned mips, objects;
    array levels[MOST_MIPS];
} mipmapped;

/* ---- Arrays ---- */

static size_t channel_bytes(unsigned format)
{
    static const size_t sizes[] = {[1] = 1, [2] = 2, [3] = 4, [8] = 1, [9] = 2, [0xa] = 4, [0x10] = 2, [0x20] = 4};
    return format <= 0x20 ? sizes[format] : 0;
}

static size_t larger(size_t x, size_t y)
{
    return x > y ? x : y;
}

static int check_shape(const array_desc *d)
{
    const bool is_3d = d->depth && !(d->flags & (LAYERED | CUBEMAP));
    REQUIRE(d->width && d->flags <= (LAYERED | SURFACE | CUBEMAP | GATHER));
    REQUIRE(larger(d->width, d->height) <= (is_3d ? 16384u : 32768u) && d->depth <= (is_3d ? 16384u : 2048u));
    REQUIRE(!is_3d || d->height);
    REQUIRE(!(d->flags & LAYERED) || d->depth);
    REQUIRE(!(d->flags & GATHER) || (d->height && !d->depth));
    if (d->flags & CUBEMAP)
        REQUIRE(d->width == d->height && (d->flags & LAYERED ? d->depth % 6 == 0 : d->depth == 6));
    return 0;
}

int cuMipmappedArrayCreate(mipmapped **handle, const array_desc *d, unsigned mips)
{
    REQUIRE(channel_bytes(d->format) && (d->channels == 1 || d->channels == 2 || d->channels == 4));
    if (check_shape(d))
        return INVALID_VALUE;
    if (getenv("MOCK_NO_ARRAYS"))
        return OUT_OF_MEMORY;
    if (getenv("MOCK_NO_FLAGS") && d->flags & strtoul(getenv("MOCK_NO_FLAGS"), NULL, 10))
        return INVALID_VALUE;
    mipmapped *m = *handle = mock_create(sizeof *m);
    *m = (mipmapped){*d};
    for (size_t extent = larger(larger(d->width, d->height), d->depth); m->mips < larger(mips, 1) && extent;
         extent /= 2) {
        array *level = &m->levels[m->mips];
        *level = (array){m, larger(d->width >> m->mips, 1) * d->channels * channel_bytes(d->format),
                         larger(d->height >> m->mips, 1),
                         larger(d->flags & (LAYERED | CUBEMAP) ? d->depth : d->depth >> m->mips, 1)};
        level->bytes = malloc(level->row_bytes * level->height * level->depth);
        memset(level->bytes, 0xcd, level->row_bytes * level->height * level->depth);
        m->mips++;
    }
    TRACE("array %zu %zu %zu mips %u\n", d->width, d->height, d->depth, m->mips);
    return 0;
}

int cuMipmappedArrayGetLevel(array **level, mipmapped *m, unsigned mip)
{
    REQUIRE(mip < m->mips);
    *level = &m->levels[mip];
    return 0;
}

int cuMipmappedArrayDestroy(mipmapped *m)
{
    assert(!m->objects);
    for (unsigned i = 0; i < m->mips; i++)
        free(m->levels[i].bytes);
    return mock_destroy(m);
}

/* ---- Copies ---- */

typedef struct copy_side {
    size_t x, y, z, lod;
    int type;
    void *host;
    char *device;
    array *array;
    void *reserved;
    size_t pitch, height;
} copy_side;

typedef struct copy_desc {
    copy_side from, to;
    size_t row_bytes, height, depth;
} copy_desc;

/* NULL if the row is not all there. */
static char *find_row(const copy_desc *c, const copy_side *s, size_t y, size_t z)
{
    y += s->y;
    z += s->z;
    if (s->lod || s->reserved)
        return NULL;
    if (s->type == ARRAY_MEMORY) {
        const array *a = s->array;
        const bool inside = s->x + c->row_bytes <= a->row_bytes && y < a->height && z < a->depth;
        return inside ? a->bytes + (z * a->height + y) * a->row_bytes + s->x : NULL;
    }
    char *row = s->device + (z * s->height + y) * s->pitch + s->x;
    const bool inside = s->x + c->row_bytes <= s->pitch && y < s->height && mock_is_allocated(row, c->row_bytes);
    return s->type == DEVICE_MEMORY && inside ? row : NULL;
}

int cuMemcpy3D_v2(const copy_desc *c)
{
    for (size_t z = 0; z < c->depth; z++)
        for (size_t y = 0; y < c->height; y++) {
            char *from = find_row(c, &c->from, y, z), *to = find_row(c, &c->to, y, z);
            REQUIRE(from && to);
            memcpy(to, from, c->row_bytes);
        }
    TRACE("copy %s array\n", c->to.type == ARRAY_MEMORY ? "to" : "from");
    return 0;
}

/* ---- Objects. One is a pointer to its whole array. ---- */

typedef struct resource_desc {
    int is_mipmapped;
    union {
        array *array;
        mipmapped *mipmapped;
        int reserved[32];
    };
    unsigned flags;
} resource_desc;

typedef struct texture_desc {
    unsigned address[3], filter, flags, max_anisotropy, mip_filter;
    float bias, min_level, max_level, border[4];
    int reserved[12];
} texture_desc;

static mipmapped *whole_of(const resource_desc *r)
{
    return r->is_mipmapped ? r->mipmapped : r->array->whole;
}

static int create_object(mipmapped ***object, const resource_desc *r, const char *what)
{
    if (getenv("MOCK_NO_OBJECTS"))
        return OUT_OF_MEMORY;
    *object = mock_create(sizeof(void *));
    **object = whole_of(r);
    whole_of(r)->objects++;
    TRACE("%s object\n", what);
    return 0;
}

int cuTexObjectCreate(mipmapped ***object, const resource_desc *r, const texture_desc *t, const void *view)
{
    REQUIRE((r->is_mipmapped == 0 || r->is_mipmapped == 1) && !r->flags && !view);
    const array_desc *d = &whole_of(r)->desc;
    const bool gives_floats = d->format >= 0x10 || (channel_bytes(d->format) < 4 && !(t->flags & READ_AS_INTEGER));
    REQUIRE(!(t->flags & ~(unsigned)KNOWN_TEXTURE_FLAGS) && t->filter <= 1 && t->mip_filter <= 1);
    REQUIRE(gives_floats || (!t->filter && !t->mip_filter));
    REQUIRE(!r->is_mipmapped || t->flags & NORMALIZED);
    REQUIRE(!(t->flags & SRGB) || d->format == 1);
    REQUIRE(t->min_level <= t->max_level && !isnan(t->bias));
    for (unsigned i = 0; i < 3; i++)
        REQUIRE(t->address[i] <= 3 && (t->address[i] % 2 || t->flags & NORMALIZED));
    for (unsigned i = 0; i < 12; i++)
        REQUIRE(!t->reserved[i]);
    return create_object(object, r, "texture");
}

int cuSurfObjectCreate(mipmapped ***object, const resource_desc *r)
{
    REQUIRE(!r->is_mipmapped && !r->flags && whole_of(r)->desc.flags & SURFACE);
    return create_object(object, r, "surface");
}

int cuTexObjectDestroy(mipmapped **object)
{
    (*object)->objects--;
    return mock_destroy(object);
}

int cuSurfObjectDestroy(mipmapped **object) __attribute__((alias("cuTexObjectDestroy")));
