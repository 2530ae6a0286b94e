/* Seeded copies between structured buffers, over the address shapes that the CPU target tells apart: strides, field
 * widths, clamps, rows, partial masks and the ends of buffers. The expected bytes come from a plain loop. */
#include "support/compute.h"

#include <string.h>

enum { ELEMENTS = 150, GROUPS = 3, MAX_STRIDE = 80 };
enum { LINEAR, CLAMPED, ROW, WRAPPED, SCRAMBLED, INDEX_KINDS };

typedef struct copy {
    uint32_t size[2], stride, first, count, split;
    rf_type type;
    uint32_t index_kind, shift, skip_every;
    bool scatters;
} copy;

static copy random_copy(uint64_t seed)
{
    static const uint32_t sizes[][2] = {{64, 1}, {8, 8}, {16, 3}, {12, 5}, {1, 1}, {50, 1}, {4, 8}};
    static const rf_type types[] = {RF_I32, RF_F32, RF_I32, RF_I16, RF_I64};
    const uint32_t *size = sizes[test_random(&seed) % RF_COUNT(sizes)];
    copy c = {{size[0], size[1]}, .type = types[test_random(&seed) % RF_COUNT(types)]};
    const uint32_t bytes = c.type == RF_I16 ? 2 : c.type == RF_I64 ? 8 : 4;
    const uint32_t fields = 1 + test_random(&seed) % (test_random(&seed) % 2 ? 4 : MAX_STRIDE / 8);
    c.stride = fields * bytes;
    c.count = test_random(&seed) % 2 ? fields : 1 + test_random(&seed) % fields;
    c.first = test_random(&seed) % (fields - c.count + 1) * bytes;
    c.split = test_random(&seed) % c.count;
    c.index_kind = test_random(&seed) % INDEX_KINDS;
    c.shift = test_random(&seed) % 7 - 3;
    c.skip_every = test_random(&seed) % 3 ? 0 : 37;
    c.scatters = test_random(&seed) % 4 == 0;
    return c;
}

static uint32_t source_index(const copy *c, uint32_t x, uint32_t y)
{
    const int32_t width = (int32_t)c->size[0] * GROUPS, moved = (int32_t)(x + c->shift);
    switch (c->index_kind) {
    case LINEAR: return y * width + moved;
    case CLAMPED: return y * width + RF_MIN(RF_MAX(moved, 0), width - 1);
    case ROW: return y + c->shift;
    case WRAPPED: return (uint32_t)moved % 100;
    default: return (x * 29 ^ y) % 160;
    }
}

static rf_val build_source_index(rf_builder *b, const copy *c, rf_val x, rf_val y, rf_val row)
{
    rf_val moved = rf_iadd(b, x, rf_u32(b, c->shift)), last = rf_u32(b, c->size[0] * GROUPS - 1);
    switch (c->index_kind) {
    case LINEAR: return rf_iadd(b, row, moved);
    case CLAMPED: return rf_iadd(b, row, rf_imin(b, rf_imax(b, moved, rf_u32(b, 0)), last));
    case ROW: return rf_iadd(b, y, rf_u32(b, c->shift));
    case WRAPPED: return rf_urem(b, moved, rf_u32(b, 100));
    default: return rf_urem(b, rf_ixor(b, rf_imul(b, x, rf_u32(b, 29)), y), rf_u32(b, 160));
    }
}

static rf_val structured(rf_builder *b, uint32_t reg, uint32_t stride)
{
    uint32_t binding = rf_add_binding(b, RF_DESC(rf_binding_info, .reg_class = RF_CLASS_UAV,
                                                 .kind = RF_KIND_STRUCTURED_BUFFER, .reg = reg, .stride = stride));
    return rf_handle(b, rf_u32(b, 0), RF_WITH(.index = binding));
}

/* The fields are read and written in two pieces, as DXC does with a struct. */
static rf_shader *build(const copy *c, uint32_t bytes)
{
    rf_builder *b = test_begin_kernel(c->size[0], c->size[1], 1);
    rf_val from = structured(b, 0, c->stride), to = structured(b, 1, c->stride), values[MAX_STRIDE];
    rf_val x = test_thread_id(b), y = rf_sysval(b, RF_WITH(.sysval = RF_SV_thread_id, .component = 1));
    rf_val row = rf_imul(b, y, rf_u32(b, c->size[0] * GROUPS)), id = rf_iadd(b, row, x);
    rf_if(b, c->skip_every ? rf_ine(b, rf_urem(b, id, rf_u32(b, c->skip_every)), rf_u32(b, 0)) : rf_imm(b, RF_BOOL, 1));
    rf_val source = build_source_index(b, c, x, y, row), target = c->scatters ? rf_ixor(b, id, rf_u32(b, 21)) : id;
    const uint32_t starts[] = {0, c->split, c->count};
    for (int stores = 0; stores < 2; stores++)
        for (int piece = !c->split; piece < 2; piece++) {
            const uint32_t first = starts[piece], count = starts[piece + 1] - first;
            rf_val offset = rf_u32(b, c->first + first * bytes);
            if (stores) {
                rf_buf_store(b, to, target, offset, values + first, count, NULL);
                continue;
            }
            rf_val loaded = rf_buf_load(b, from, source, offset, RF_WITH(.type = c->type, .count = count));
            for (uint32_t k = 0; k < count; k++)
                values[first + k] = loaded + k;
        }
    rf_end(b, NULL);
    return test_end_kernel(b);
}

TEST(copies_between_structured_buffers)
{
    static uint8_t input[ELEMENTS * MAX_STRIDE], want[ELEMENTS * MAX_STRIDE], got[ELEMENTS * MAX_STRIDE];
    uint64_t noise = 1;
    for (size_t i = 0; i < sizeof input; i++)
        input[i] = (uint8_t)(test_random(&noise) & 0xbf); /* no float is a NaN */
    for (uint64_t seed = 1; seed <= 120; seed++) {
        const copy c = random_copy(seed);
        const uint32_t bytes = c.type == RF_I16 ? 2 : c.type == RF_I64 ? 8 : 4, total = ELEMENTS * c.stride;
        memset(want, 0xcd, total);
        for (uint32_t id = 0, width = c.size[0] * GROUPS; id < width * c.size[1]; id++) {
            uint32_t source = source_index(&c, id % width, id / width), target = c.scatters ? id ^ 21 : id;
            for (uint32_t i = c.first; i < c.first + c.count * bytes; i++)
                if (target < ELEMENTS && (!c.skip_every || id % c.skip_every))
                    want[target * c.stride + i] = source < ELEMENTS ? input[source * c.stride + i] : 0;
        }
        rf_shader *shader = build(&c, bytes);
        for (const test_target *t = test_devices(); t->device; t++) {
            if (seed > 20 && strncmp(t->name, "cpu", 3) != 0)
                continue;
            memset(got, 0xcd, total);
            if (test_run(t, shader, GROUPS, (test_buffer[]){{input, total}, {got, total}}, 2) &&
                memcmp(got, want, total) != 0)
                fail_msg("seed %d differs on %s", (int)seed, t->name);
        }
        rf_shader_destroy(shader);
    }
}
