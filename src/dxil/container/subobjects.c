/* A library's ray tracing subobjects, which only its RDAT part has: a table of records, whose strings, lists and
 * bytes lie in other sections of the part. */
#include "dxil/bitcode/reader.h"

#include <string.h>

enum { SECTION_STRINGS = 1, SECTION_LISTS, SECTION_BYTES = 5, SECTION_SUBOBJECTS, SECTION_COUNT };

/* Records may share a name, a list or a root signature. It counts for each, as each costs its users the time. */
enum { MAX_EXPANDED_BYTES = 16 << 20 };

typedef struct parser {
    rf_job *job;
    dxil_bytes sections[SECTION_COUNT];
    const char *strings; /* a terminated copy of that section */
    uint64_t expanded;
} parser;

static void spend(parser *p, uint64_t bytes)
{
    p->expanded += bytes;
    if (p->expanded > MAX_EXPANDED_BYTES)
        rf_fail(p->job, RF_ERR_LIMIT, "RDAT part: the subobjects have more than %d bytes", MAX_EXPANDED_BYTES);
}

static const char *string_at(parser *p, uint32_t offset)
{
    dxil_slice(p->job, p->sections[SECTION_STRINGS], offset, 1, "a name");
    spend(p, strlen(p->strings + offset));
    return p->strings + offset;
}

static void read_exports(parser *p, uint32_t list, rf_subobject_info *association)
{
    if (list == DXIL_NONE)
        return;
    uint64_t count = dxil_word(p->job, p->sections[SECTION_LISTS], 4 * (uint64_t)list, "a list of exports");
    dxil_bytes names = dxil_slice(p->job, p->sections[SECTION_LISTS], 4 * (uint64_t)list + 4, 4 * count, "the exports");
    spend(p, names.size);
    const char **exports = RF_NEW(p->job, const char *, count);
    for (uint64_t i = 0; i < count; i++)
        exports[i] = string_at(p, dxil_word(p->job, names, 4 * i, "an export"));
    association->exports = exports;
    association->export_count = (uint32_t)count;
}

static void read_root_signature(parser *p, dxil_bytes bytes, rf_subobject_info *s)
{
    spend(p, bytes.size);
    s->root_signature = dxil_parse_root_signature(p->job, bytes);
    s->serialized = rf_memdup(p->job, bytes.at, bytes.size);
    s->serialized_size = bytes.size;
}

static rf_subobject_info read_subobject(parser *p, dxil_bytes record)
{
    uint32_t word[6];
    memcpy(word, dxil_slice(p->job, record, 0, sizeof word, "a subobject").at, sizeof word);
    rf_subobject_info s = {(rf_subobject_kind)word[0], string_at(p, word[1])};
    s.any_hit = s.closest_hit = s.intersection = s.subobject = "";
    switch (word[0]) {
    case RF_SUBOBJECT_STATE_OBJECT_CONFIG: s.flags = word[2]; break;
    case RF_SUBOBJECT_GLOBAL_ROOT_SIGNATURE:
    case RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE:
        read_root_signature(p, dxil_slice(p->job, p->sections[SECTION_BYTES], word[2], word[3], "a root signature"),
                            &s);
        break;
    case RF_SUBOBJECT_ASSOCIATION:
        s.subobject = string_at(p, word[2]);
        read_exports(p, word[3], &s);
        break;
    case RF_SUBOBJECT_SHADER_CONFIG:
        s.max_payload_size = word[2];
        s.max_attribute_size = word[3];
        break;
    case RF_SUBOBJECT_PIPELINE_CONFIG:
    case RF_SUBOBJECT_PIPELINE_CONFIG1:
        s.max_recursion = word[2];
        s.flags = word[0] == RF_SUBOBJECT_PIPELINE_CONFIG1 ? word[3] : 0;
        break;
    case RF_SUBOBJECT_HIT_GROUP:
        s.procedural = word[2];
        s.any_hit = string_at(p, word[3]);
        s.closest_hit = string_at(p, word[4]);
        s.intersection = string_at(p, word[5]);
        break;
    default:
        rf_fail(p->job, RF_ERR_MALFORMED, "RDAT part: subobject '%.100s' has the unknown kind %u", s.name, word[0]);
    }
    return s;
}

void dxil_parse_subobjects(rf_job *job, dxil_bytes part, dxil_module *module)
{
    enum { RELEASED_VERSION = 0x10 };
    if (dxil_word(job, part, 0, "the version") < RELEASED_VERSION)
        return;
    parser p = {job};
    for (int i = 0; i < SECTION_COUNT; i++)
        p.sections[i].name = part.name;
    for (uint64_t i = 0, count = dxil_word(job, part, 4, "the header"); i < count; i++) {
        uint64_t offset = dxil_word(job, part, 8 + 4 * i, "the list of sections");
        uint32_t kind = dxil_word(job, part, offset, "a section"), size = dxil_word(job, part, offset + 4, "a section");
        if (kind < SECTION_COUNT)
            p.sections[kind] = dxil_slice(job, part, offset + 8, size, "a section");
    }
    dxil_bytes table = p.sections[SECTION_SUBOBJECTS], strings = p.sections[SECTION_STRINGS];
    if (!table.at)
        return;
    char *copy = RF_NEW(job, char, strings.size + 1);
    p.strings = strings.size ? memcpy(copy, strings.at, strings.size) : copy;
    uint64_t count = dxil_word(job, table, 0, "the subobjects"), stride = dxil_word(job, table, 4, "the subobjects");
    RF_ARRAY(rf_subobject_info) subobjects = {0};
    for (uint64_t i = 0; i < count; i++)
        RF_PUSH(job, &subobjects, read_subobject(&p, dxil_slice(job, table, 8 + i * stride, stride, "a subobject")));
    module->info.subobjects = subobjects.at;
    module->info.subobject_count = subobjects.count;
}
