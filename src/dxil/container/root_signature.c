/* Serialised root signatures, versions 1.0 to 1.2: 32-bit words, with offsets counted from the first. */
#include "base/number.h"
#include "dxil/bitcode/reader.h"

enum { VERSION_1_0 = 1, VERSION_1_1, VERSION_1_2 };
enum { LAST_VISIBILITY = 7 };

typedef struct parser {
    rf_job *job;
    dxil_bytes bytes;
    uint32_t version;
    size_t range_bytes; /* so far: tables do not share ranges, so these fit in the whole */
} parser;

/* A copy of `count` records of `words` each. */
static const uint32_t *records(const parser *p, uint32_t offset, uint32_t count, uint32_t words, const char *what)
{
    dxil_bytes slice = dxil_slice(p->job, p->bytes, count ? offset : 0, (uint64_t)count * words * 4, what);
    return rf_memdup(p->job, slice.at, slice.size);
}

static uint32_t in_range(const parser *p, uint32_t value, uint32_t least, uint32_t most, const char *what)
{
    if (value < least || value > most)
        rf_fail(p->job, RF_ERR_MALFORMED, "%s: %s is %u; expected %u to %u", p->bytes.name, what, value, least, most);
    return value;
}

static void read_table(parser *p, uint32_t offset, rf_root_parameter *table)
{
    const uint32_t append = UINT32_MAX;
    const uint32_t *header = records(p, offset, 1, 2, "a descriptor table");
    uint32_t count = header[0], words = p->version == VERSION_1_0 ? 5 : 6;
    const uint32_t *word = records(p, header[1], count, words, "the ranges of a table");
    p->range_bytes += (size_t)count * words * 4;
    dxil_slice(p->job, p->bytes, 0, p->range_bytes, "the ranges of all tables");
    rf_root_range *ranges = RF_NEW(p->job, rf_root_range, count);
    uint64_t next = 0;
    for (uint32_t i = 0; i < count; i++, word += words) {
        uint64_t start = word[words - 1] == append ? next : word[words - 1];
        if (start >= append)
            rf_fail(p->job, RF_ERR_MALFORMED, "%s: range %u of a table follows an unbounded one", p->bytes.name, i);
        ranges[i] = (rf_root_range){
            .reg_class = (rf_class)in_range(p, word[0], 0, RF_CLASS_SAMPLER, "the type of a range"),
            .count = word[1],
            .reg = word[2],
            .space = word[3],
            .flags = p->version == VERSION_1_0 ? 0 : word[4],
            .offset = (uint32_t)start,
        };
        next = start + word[1];
    }
    table->count = count;
    table->ranges = ranges;
}

static rf_root_parameter read_parameter(parser *p, const uint32_t *header)
{
    rf_root_parameter parameter = {
        .kind = (rf_root_kind)in_range(p, header[0], 0, RF_ROOT_UAV, "the type of a parameter"),
        .visibility = in_range(p, header[1], 0, LAST_VISIBILITY, "the visibility of a parameter"),
    };
    if (parameter.kind == RF_ROOT_TABLE) {
        read_table(p, header[2], &parameter);
        return parameter;
    }
    bool is_constants = parameter.kind == RF_ROOT_CONSTANTS, has_flags = !is_constants && p->version != VERSION_1_0;
    const uint32_t *word = records(p, header[2], 1, is_constants || has_flags ? 3 : 2, "a root parameter");
    parameter.reg = word[0];
    parameter.space = word[1];
    parameter.count = is_constants ? word[2] : 0;
    parameter.flags = has_flags ? word[2] : 0;
    return parameter;
}

static void set_filter(rf_sampler *sampler, uint32_t filter, uint32_t anisotropy, uint32_t comparison)
{
    enum { MIP_LINEAR = 1, MAG_LINEAR = 4, MIN_LINEAR = 0x10, ANISOTROPIC = 0x40, REDUCTION_SHIFT = 7 };
    enum { STANDARD, COMPARISON, MINIMUM, MAXIMUM };
    uint32_t reduction = filter >> REDUCTION_SHIFT & 3;
    sampler->min_filter = filter & MIN_LINEAR ? RF_FILTER_LINEAR : RF_FILTER_POINT;
    sampler->mag_filter = filter & MAG_LINEAR ? RF_FILTER_LINEAR : RF_FILTER_POINT;
    sampler->mip_filter = filter & MIP_LINEAR ? RF_FILTER_LINEAR : RF_FILTER_POINT;
    sampler->max_anisotropy = filter & ANISOTROPIC ? anisotropy : 0;
    sampler->reduction = reduction == MINIMUM   ? RF_REDUCE_MIN
                         : reduction == MAXIMUM ? RF_REDUCE_MAX
                                                : RF_REDUCE_AVERAGE;
    sampler->compare = reduction == COMPARISON ? (rf_compare)comparison : RF_COMPARE_NONE;
}

static rf_static_sampler read_static_sampler(const parser *p, const uint32_t *word)
{
    enum { FILTER, ADDRESS, BIAS = 4, ANISOTROPY, COMPARISON, BORDER, MIN_LOD, MAX_LOD, REGISTER, SPACE, VISIBILITY };
    enum { TRANSPARENT_BLACK, BLACK, WHITE, INTEGER_BLACK, INTEGER_WHITE };
    rf_sampler *sampler = RF_NEW(p->job, rf_sampler, 1);
    sampler->struct_size = sizeof *sampler;
    set_filter(sampler, word[FILTER], in_range(p, word[ANISOTROPY], 0, RF_MAX_ANISOTROPY, "a sampler's anisotropy"),
               in_range(p, word[COMPARISON], 0, RF_COMPARE_ALWAYS, "a sampler's comparison"));
    uint32_t border = in_range(p, word[BORDER], 0, INTEGER_WHITE, "a sampler's border colour");
    for (int i = 0; i < 3; i++) {
        sampler->address[i] = (rf_address_mode)(in_range(p, word[ADDRESS + i], 1, 5, "a sampler's address mode") - 1);
        sampler->border[i] = border == WHITE || border == INTEGER_WHITE ? 1.0f : 0.0f;
    }
    sampler->border[3] = border == TRANSPARENT_BLACK ? 0.0f : 1.0f;
    sampler->lod_bias = rf_bits_float(word[BIAS]);
    sampler->min_lod = rf_bits_float(word[MIN_LOD]);
    sampler->max_lod = rf_bits_float(word[MAX_LOD]);
    uint32_t visibility = in_range(p, word[VISIBILITY], 0, LAST_VISIBILITY, "the visibility of a sampler");
    return (rf_static_sampler){word[SPACE], word[REGISTER], visibility, sampler};
}

const rf_root_signature *dxil_parse_root_signature(rf_job *job, dxil_bytes bytes)
{
    enum { VERSION, PARAMETER_COUNT, PARAMETERS, SAMPLER_COUNT, SAMPLERS, FLAGS, HEADER_WORDS };
    parser p = {job, bytes};
    const uint32_t *header = records(&p, 0, 1, HEADER_WORDS, "the header");
    p.version = in_range(&p, header[VERSION], VERSION_1_0, VERSION_1_2, "the root signature's version");

    const uint32_t *word = records(&p, header[PARAMETERS], header[PARAMETER_COUNT], 3, "the root parameters");
    rf_root_parameter *parameters = RF_NEW(job, rf_root_parameter, header[PARAMETER_COUNT]);
    for (uint32_t i = 0; i < header[PARAMETER_COUNT]; i++, word += 3)
        parameters[i] = read_parameter(&p, word);

    uint32_t words = p.version == VERSION_1_2 ? 14 : 13;
    word = records(&p, header[SAMPLERS], header[SAMPLER_COUNT], words, "the static samplers");
    rf_static_sampler *samplers = RF_NEW(job, rf_static_sampler, header[SAMPLER_COUNT]);
    for (uint32_t i = 0; i < header[SAMPLER_COUNT]; i++, word += words)
        samplers[i] = read_static_sampler(&p, word);

    rf_root_signature root = {p.version,  header[FLAGS], header[PARAMETER_COUNT], header[SAMPLER_COUNT],
                              parameters, samplers};
    return rf_memdup(job, &root, sizeof root);
}
