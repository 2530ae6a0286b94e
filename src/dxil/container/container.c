/* The container: finds its parts, and puts together what their readers give. Hosts are little-endian, as DXIL is. */
#include "dxil/bitcode/debug_info.h"
#include "dxil/container/digest.h"

#include <inttypes.h>
#include <string.h>

enum { SIZE_AT = 24, PART_COUNT_AT = 28, HEADER_SIZE = 32 };
enum { MAX_CONTAINER_SIZE = 256 << 20 };

typedef struct container {
    dxil_bytes whole, program, debug, reflection, root_signature, runtime_data, old_program;
} container;

dxil_bytes dxil_slice(rf_job *job, dxil_bytes bytes, uint64_t offset, uint64_t size, const char *what)
{
    if (offset > bytes.size || size > bytes.size - offset)
        rf_fail(job, RF_ERR_MALFORMED, "%s: %s would take %" PRIu64 " bytes at offset %" PRIu64 ", but there are %zu",
                bytes.name, what, size, offset, bytes.size);
    return (dxil_bytes){bytes.at + offset, size, bytes.name};
}

uint32_t dxil_word(rf_job *job, dxil_bytes bytes, uint64_t offset, const char *what)
{
    uint32_t word;
    memcpy(&word, dxil_slice(job, bytes, offset, sizeof word, what).at, sizeof word);
    return word;
}

static bool has_tag(dxil_bytes bytes, size_t offset, const char *tag)
{
    return bytes.size >= offset + 4 && !memcmp(bytes.at + offset, tag, 4);
}

static void check_magic(rf_job *job, dxil_bytes file)
{
    if (has_tag(file, 0, "DXBC"))
        return;
    const char *cause = "this is not a DXIL container: it does not start with \"DXBC\"";
    if (!file.size)
        cause = "the file is empty; expected a DXIL container";
    else if (has_tag(file, 0, "\x03\x02\x23\x07") || has_tag(file, 0, "\x07\x23\x02\x03"))
        cause = "this is SPIR-V, not DXIL; compile without -spirv";
    else if (has_tag(file, 0, "BC\xc0\xde"))
        cause = "this is bare LLVM bitcode, not a DXIL container";
    rf_fail(job, RF_ERR_MALFORMED, "%s", cause);
}

static container open_container(rf_job *job, const void *data, size_t size)
{
    static const struct {
        const char *name;
        size_t member;
    } wanted[] = {
        {"DXIL part", offsetof(container, program)},      {"ILDB part", offsetof(container, debug)},
        {"STAT part", offsetof(container, reflection)},   {"RTS0 part", offsetof(container, root_signature)},
        {"RDAT part", offsetof(container, runtime_data)}, {"SHDR part", offsetof(container, old_program)},
        {"SHEX part", offsetof(container, old_program)},
    };
    container c = {{data, size, "container"}};
    check_magic(job, c.whole);
    if (size < HEADER_SIZE)
        rf_fail(job, RF_ERR_MALFORMED, "the container is truncated: it has %zu bytes, less than a header", size);
    uint32_t stated = dxil_word(job, c.whole, SIZE_AT, "the header");
    if (stated > size)
        rf_fail(job, RF_ERR_MALFORMED, "the container is truncated: it has %zu of its %u bytes", size, stated);
    if (stated > MAX_CONTAINER_SIZE)
        rf_fail(job, RF_ERR_LIMIT, "the container has %u bytes; the limit is %d", stated, MAX_CONTAINER_SIZE);
    c.whole.size = stated;
    for (uint64_t i = 0, count = dxil_word(job, c.whole, PART_COUNT_AT, "the header"); i < count; i++) {
        uint64_t offset = dxil_word(job, c.whole, HEADER_SIZE + 4 * i, "the list of parts");
        dxil_bytes part = dxil_slice(job, c.whole, offset + 8, dxil_word(job, c.whole, offset + 4, "a part"), "a part");
        for (size_t w = 0; w < RF_COUNT(wanted); w++)
            if (has_tag(c.whole, offset, wanted[w].name))
                *(dxil_bytes *)((char *)&c + wanted[w].member) = (dxil_bytes){part.at, part.size, wanted[w].name};
    }
    return c;
}

enum { PROGRAM_MAGIC_AT = 8, BITCODE_OFFSET_AT = 16, BITCODE_SIZE_AT = 20 };

static void refuse_newer_model(rf_job *job, uint32_t major, uint32_t minor)
{
    if (major > 6 || (major == 6 && minor > DXIL_LATEST_MODEL && minor != DXIL_UNLINKED_MODEL))
        rf_fail(job, RF_ERR_UNSUPPORTED, "shader model %u.%u is newer than 6.%d, the latest that Refract knows", major,
                minor, DXIL_LATEST_MODEL);
}

static void read_program(dxil_reader *r, rf_job *job, dxil_bytes part, unsigned flags)
{
    if (!has_tag(part, PROGRAM_MAGIC_AT, "DXIL"))
        rf_fail(job, RF_ERR_MALFORMED, "%s: the program's header lacks the tag \"DXIL\"", part.name);
    const uint32_t version = dxil_word(job, part, 0, "the program's header");
    refuse_newer_model(job, version >> 4 & 0xf, version & 0xf); /* whose bitcode might be taken for malformed */
    uint64_t offset = dxil_word(job, part, BITCODE_OFFSET_AT, "the program's header");
    uint32_t size = dxil_word(job, part, BITCODE_SIZE_AT, "the program's header");
    dxil_bytes bitcode = dxil_slice(job, part, PROGRAM_MAGIC_AT + offset, size, "the bitcode");
    *r = (dxil_reader){job, flags, {job, part.name, bitcode.at, bitcode.size}, RF_NEW(job, dxil_module, 1)};
    dxil_read_module(r);
}

static bool find_profile(const char *profile, rf_stage *stage)
{
    for (*stage = 0; rf_stage_describe(*stage); ++*stage) {
        const char *own = rf_stage_describe(*stage)->profile;
        if (own && !strcmp(own, profile))
            return true;
    }
    return false;
}

static void read_model(dxil_reader *r)
{
    rf_shader_info *info = &r->module->info;
    r->subject = "dx.shaderModel";
    const dxil_node *model = dxil_list_at(r, &r->named[DXIL_NAMED_MODEL], 0);
    if (!model->count)
        dxil_reject(r, "it is missing");
    const char *profile = dxil_text_at(r, model, 0);
    info->model_major = dxil_number_at(r, model, 1);
    info->model_minor = dxil_number_at(r, model, 2);
    refuse_newer_model(r->job, info->model_major, info->model_minor);
    if (!find_profile(profile, &info->stage) || info->model_major != 6)
        dxil_reject(r, "there is no profile %s_%u_%u", profile, info->model_major, info->model_minor);
    r->subject = NULL;
}

/* The STAT part is the module again, without bodies, but with the names and layouts that were stripped from it. */
static void read_reflection(dxil_reader *r, dxil_resource *resources, dxil_bytes part)
{
    const dxil_module *m = r->module;
    if (!has_tag(part, PROGRAM_MAGIC_AT, "DXIL")) {
        dxil_read_members(r, resources, m->native_16_bit);
        return;
    }
    dxil_reader stat;
    read_program(&stat, r->job, part, 0);
    dxil_resource *named = dxil_read_resources(&stat);
    if (memcmp(stat.module->class_start, m->class_start, sizeof m->class_start) != 0)
        return;
    dxil_read_members(&stat, named, m->native_16_bit);
    for (uint32_t i = 0; i < m->resource_count; i++) {
        if (*named[i].info.name)
            resources[i].info.name = named[i].info.name;
        resources[i].info.members = named[i].info.members;
        resources[i].info.member_count = named[i].info.member_count;
        resources[i].info.bit_fields = named[i].info.bit_fields;
        resources[i].info.bit_field_count = named[i].info.bit_field_count;
        if (named[i].info.stride == resources[i].info.stride) {
            resources[i].info.scalars = named[i].info.scalars;
            resources[i].info.scalars_count = named[i].info.scalars_count;
        }
    }
}

static void read_signs(dxil_reader *r, dxil_resource *resources, dxil_bytes part)
{
    const dxil_module *m = r->module;
    dxil_read_signs(r, resources);
    if (!has_tag(part, PROGRAM_MAGIC_AT, "DXIL"))
        return;
    dxil_reader stat;
    read_program(&stat, r->job, part, 0);
    dxil_read_resources(&stat);
    if (!memcmp(stat.module->class_start, m->class_start, sizeof m->class_start))
        dxil_read_signs(&stat, resources);
}

static void summarize(dxil_module *m)
{
    uint64_t shared = 0;
    for (uint32_t i = 0; i < m->global_count; i++)
        if (m->globals[i].space == DXIL_SPACE_GROUPSHARED)
            shared += m->types[m->globals[i].type].size;
    m->info.groupshared_size = (uint32_t)RF_MIN(shared, UINT32_MAX);
    m->info.uses_resource_heap = m->flags & DXIL_FLAG_RESOURCE_HEAP;
    m->info.uses_sampler_heap = m->flags & DXIL_FLAG_SAMPLER_HEAP;
    m->native_16_bit = m->flags & DXIL_FLAG_NATIVE_16_BIT;
}

static dxil_bytes choose_program(rf_job *job, const container *c, unsigned flags)
{
    if (c->debug.at && (flags & DXIL_READ_LINES || !c->program.at))
        return c->debug;
    if (c->program.at)
        return c->program;
    const char *cause = "the container has no DXIL part";
    if (c->old_program.at)
        cause =
            "this is DXBC, of shader model 5.1 or earlier, not DXIL; compile with dxc for shader model 6.0 or later";
    else if (c->root_signature.at)
        cause = "the container has a root signature, but no DXIL part";
    rf_fail(job, RF_ERR_MALFORMED, "%s", cause);
}

dxil_module *dxil_read(rf_job *job, const void *data, size_t size, unsigned flags)
{
    container c = open_container(job, data, size);
    dxil_reader r;
    read_program(&r, job, choose_program(job, &c, flags), flags);
    dxil_module *m = r.module;
    read_model(&r);
    if (flags & DXIL_READ_LINES)
        dxil_read_sources(&r);
    if (flags & DXIL_READ_VARIABLES)
        dxil_read_globals(&r);
    dxil_read_bodies(&r);
    dxil_resource *resources = dxil_read_resources(&r);
    dxil_read_entries(&r);
    summarize(m);
    m->info.name = rf_strdup(job, job->file ? job->file : "");
    m->info.has_debug_info = c.debug.at || r.named[DXIL_NAMED_DEBUG_UNITS].count;
    if (c.root_signature.at)
        m->info.root_signature = dxil_parse_root_signature(job, c.root_signature);
    if (c.runtime_data.at)
        dxil_parse_subobjects(job, c.runtime_data, m);
    if (dxil_needs_signs(m))
        read_signs(&r, resources, c.reflection);
    if (flags & DXIL_READ_REFLECTION)
        read_reflection(&r, resources, c.reflection);
    if (flags & DXIL_READ_DIGEST)
        m->info.digest_mismatch = dxil_digest_mismatch(c.whole.at);
    return m;
}

const rf_root_signature *dxil_read_root_signature(rf_job *job, const void *data, size_t size)
{
    dxil_bytes bytes = {data, size, "root signature"};
    if (has_tag(bytes, 0, "DXBC")) {
        bytes = open_container(job, data, size).root_signature;
        if (!bytes.at)
            rf_fail(job, RF_ERR_MALFORMED, "the container has no root signature (RTS0 part)");
    }
    return dxil_parse_root_signature(job, bytes);
}
