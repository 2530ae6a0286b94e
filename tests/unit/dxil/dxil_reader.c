/* The DXIL reader. Expected values come from the HLSL beside each file in shaders/reader, by Direct3D's rules. */
#include "support/test.h"

#include "base/map.h"
#include "dxil/module.h"

#include <glob.h>
#include <string.h>

typedef struct file {
    uint8_t *bytes;
    size_t size;
} file;

static file load(rf_job *job, const char *name)
{
    file f;
    f.bytes = test_read_file(job, rf_sprintf(job, "shaders/reader/%s.dxil", name), &f.size);
    return f;
}

static dxil_module *read_shader(rf_job *job, const char *name, unsigned flags)
{
    file f = load(job, name);
    return dxil_read(job, f.bytes, f.size, flags);
}

static void read_fully(rf_job *job, void *arg)
{
    const file *f = arg;
    const dxil_module *m = dxil_read(job, f->bytes, f->size, DXIL_READ_ALL);
    dxil_disassemble(job, m, &(rf_text){0});
    dxil_validate(job, m);
}

static const dxil_inst *find_inst(const dxil_function *function, dxil_code code, unsigned sub)
{
    for (uint32_t i = 0; i < function->inst_count; i++)
        if (function->insts[i].code == code && function->insts[i].sub == sub)
            return &function->insts[i];
    fail();
    return NULL;
}

JOB_TEST(bindings_and_the_entry_point_are_reflected)
{
    const rf_shader_info *info = &read_shader(job, "reflection", DXIL_READ_ALL)->info;
    const rf_entry_info *e = info->entries[0];
    assert_true(info->stage == RF_STAGE_COMPUTE && info->model_minor == 8 && info->groupshared_size == 40);
    assert_memory_equal(e->group_size, ((uint32_t[]){8, 4, 2}), sizeof e->group_size);
    assert_true(e->wave_min == 8 && e->wave_max == 32 && e->wave_preferred == 16);

    assert_int_equal(info->binding_count, 5);
    const rf_binding_info *maps = info->bindings[0], *points = info->bindings[1], *counts = info->bindings[2];
    assert_string_equal(maps->name, "maps");
    assert_true(maps->kind == RF_KIND_2D && maps->space == 4 && maps->reg == 3 && maps->count == RF_UNBOUNDED);
    assert_true(maps->type == RF_F32 && maps->channels == 2 && maps->is_normalized && !maps->is_signed);
    assert_true(points->stride == 12 && points->has_counter && !points->coherent);
    assert_true(counts->kind == RF_KIND_TYPED_BUFFER && counts->coherent && counts->is_signed && counts->channels == 1);
    assert_true(info->bindings[4]->comparison);
}

JOB_TEST(constant_buffers_are_flattened)
{
    static const rf_member_info want[] = {
        {"enabled", 0, RF_BOOL, 1, 1},
        {"lights[0].colour", 16, RF_F32, 1, 3},
        {"lights[0].cell", 28, RF_I16, 1, 2, .is_signed = true},
        {"lights[0].range", 32, RF_F64, 1, 1},
        {"lights[1].colour", 48, RF_F32, 1, 3},
        {"lights[1].cell", 60, RF_I16, 1, 2, .is_signed = true},
        {"lights[1].range", 64, RF_F64, 1, 1},
        {"wide", 80, RF_F32, 2, 3, 2, 32, .row_major = true},
        {"tall", 144, RF_F32, 2, 3, 2, 48},
        {"grid", 240, RF_I32, 1, 2, 6, 16},
    };
    const rf_binding_info *scene = read_shader(job, "reflection", DXIL_READ_REFLECTION)->info.bindings[3];
    assert_int_equal(scene->member_count, RF_COUNT(want));
    for (size_t i = 0; i < RF_COUNT(want); i++) {
        const rf_member_info *got = &scene->members[i];
        assert_string_equal(got->name, want[i].name);
        assert_memory_equal(&got->offset, &want[i].offset, 6 * sizeof(uint32_t));
        assert_true(got->is_signed == want[i].is_signed && got->row_major == want[i].row_major);
    }
    assert_int_equal(read_shader(job, "reflection", 0)->info.bindings[3]->member_count, 0);
}

JOB_TEST(an_embedded_root_signature_is_read)
{
    file f = load(job, "reflection");
    const rf_root_signature *root = dxil_read_root_signature(job, f.bytes, f.size);
    const rf_root_parameter *p = root->parameters;
    assert_true(root->version == 2 && root->flags == 0x20 && root->parameter_count == 3);
    assert_true(p[0].kind == RF_ROOT_CBV && p[0].reg == 2 && p[0].space == 1 && p[0].flags == 8);
    assert_true(p[1].kind == RF_ROOT_CONSTANTS && p[1].count == 3);
    const rf_root_range ranges[] = {
        {RF_CLASS_UAV, 0, 1, 2, 0}, {RF_CLASS_UAV, 0, 7, 1, 10}, {RF_CLASS_SRV, 4, 3, RF_UNBOUNDED, 11}};
    assert_int_equal(p[2].count, 3);
    assert_memory_equal(p[2].ranges, ranges, sizeof ranges);

    const rf_sampler *s = root->static_samplers[0].sampler;
    assert_int_equal(root->static_samplers[0].reg, 5);
    assert_true(s->min_filter == RF_FILTER_LINEAR && s->mag_filter == RF_FILTER_POINT &&
                s->mip_filter == RF_FILTER_LINEAR);
    assert_true(s->address[0] == RF_ADDRESS_WRAP && s->address[1] == RF_ADDRESS_BORDER && !s->max_anisotropy);
    assert_true(s->compare == RF_COMPARE_GREATER && s->lod_bias == 0.5f && s->max_lod == 4);
    assert_memory_equal(s->border, ((float[]){0, 0, 0, 1}), sizeof s->border);
}

static void read_root_signature(rf_job *job, void *arg)
{
    const file *f = arg;
    dxil_read_root_signature(job, f->bytes, f->size);
}

JOB_TEST(bare_root_signatures_have_the_layout_of_their_version)
{
    /* 1.0: a table whose ranges have no flags. */
    uint32_t first[] = {1, 1, 24, 0, 0, 0, 0, 5, 36, 2, 44, 0, 4, 9, 0, UINT32_MAX, 2, 1, 3, 6, UINT32_MAX};
    const rf_root_parameter *table = dxil_read_root_signature(job, first, sizeof first)->parameters;
    assert_true(table->visibility == 5 && table->count == 2);
    assert_memory_equal(&table->ranges[1], &((rf_root_range){RF_CLASS_CBV, 6, 3, 1, 4}), sizeof(rf_root_range));

    /* 1.2: samplers of 14 words, the second with D3D12_FILTER_MAXIMUM_ANISOTROPIC and a white border. */
    uint32_t third[6 + 2 * 14] = {3, 0, 0, 2, 24, 0, 0, 1, 1, 1, [20] = 0x1d5, 2, 3, 5, 0, 8, 0, 2, 0, 0, 7, 1};
    const rf_static_sampler *second = &dxil_read_root_signature(job, third, sizeof third)->static_samplers[1];
    assert_true(second->reg == 7 && second->space == 1 && second->sampler->border[0] == 1);
    assert_true(second->sampler->reduction == RF_REDUCE_MAX && second->sampler->max_anisotropy == 8);
    assert_int_equal(second->sampler->address[2], RF_ADDRESS_MIRROR_ONCE);

    rf_error error;
    CHECK_FAILS(rf_run_job(NULL, &error, read_root_signature, &(file){(uint8_t *)third, sizeof third - 4}), error,
                RF_ERR_MALFORMED, "the static samplers would take 112 bytes");
    first[12] = RF_UNBOUNDED;
    CHECK_FAILS(rf_run_job(NULL, &error, read_root_signature, &(file){(uint8_t *)first, sizeof first}), error,
                RF_ERR_MALFORMED, "follows an unbounded one");
}

JOB_TEST(a_library_has_entries_exports_and_subobjects)
{
    const dxil_module *m = read_shader(job, "subobjects", 0);
    const dxil_entry *hit = &m->entries[1];
    assert_true(m->entry_count == 3 && m->info.export_count == 1);
    assert_string_equal(m->info.exports[0], "reach");
    assert_string_equal(hit->info.name, "hit");
    assert_true(hit->info.stage == RF_STAGE_CLOSEST_HIT && hit->info.payload_size == 20 &&
                hit->info.attribute_size == 8);
    assert_int_equal(m->globals[m->resources[0].global].resource, 0);
    const dxil_function *body = &m->functions[hit->function];
    uint32_t non_uniform = 0;
    for (uint32_t i = 0; i < body->inst_count; i++)
        non_uniform += body->insts[i].code == DXIL_INST_GEP && body->insts[i].flags & DXIL_NON_UNIFORM;
    assert_int_equal(non_uniform, 1);

    const rf_subobject_info *s = m->info.subobjects;
    assert_int_equal(m->info.subobject_count, 8);
    assert_true(s[0].kind == RF_SUBOBJECT_GLOBAL_ROOT_SIGNATURE &&
                s[0].root_signature->parameters[1].kind == RF_ROOT_UAV);
    assert_true(s[1].kind == RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE && s[1].root_signature->parameters[0].count == 4);
    assert_true(!s[2].procedural && !*s[2].any_hit && s[3].procedural);
    assert_string_equal(rf_sprintf(job, "%s %s %s %s", s[3].name, s[3].any_hit, s[3].closest_hit, s[3].intersection),
                        "boxes skip hit box");
    assert_int_equal(s[4].export_count, 2);
    assert_string_equal(rf_sprintf(job, "%s %s", s[4].subobject, s[4].exports[1]), "local boxes");
    assert_true(s[5].max_payload_size == 20 && s[5].max_attribute_size == 8);
    assert_true(s[6].max_recursion == 3 && s[6].flags == 0x100 && s[7].flags == 1);
}

JOB_TEST(code_keeps_its_attributes_and_lines)
{
    const dxil_module *m = read_shader(job, "lines", DXIL_READ_LINES), *stripped = read_shader(job, "lines", 0);
    const dxil_function *main = &m->functions[m->entries[0].function];
    assert_true(main->denorm == DXIL_DENORM_PRESERVE && main->waves_include_helpers);
    assert_true(find_inst(main, DXIL_INST_OP, DXIL_OP_Sqrt)->flags & DXIL_PRECISE);
    assert_true(find_inst(main, DXIL_INST_BINARY, DXIL_MUL)->flags & DXIL_PRECISE);
    assert_false(find_inst(main, DXIL_INST_BINARY, DXIL_SUB)->flags & DXIL_PRECISE);

    const dxil_inst *sine = find_inst(main, DXIL_INST_OP, DXIL_OP_Sin);
    const dxil_location *at = &main->locations[sine - main->insts];
    assert_true(!(sine->flags & DXIL_PRECISE) && sine->overload == RF_F32 && at->line == 3 && at->column == 12);
    assert_string_equal(m->files[at->file].name, "lines.hlsli");
    assert_string_equal(m->files[at->file].text, test_read_file(job, "shaders/reader/lines.hlsli", NULL));

    const dxil_function *plain = &stripped->functions[stripped->entries[0].function];
    assert_true(stripped->info.has_debug_info && !plain->locations && plain->inst_count == main->inst_count);
    const rf_element_info *cell = &m->entries[0].info.elements[RF_SIGNATURE_INPUT][1];
    assert_true(cell->semantic_index == 3 && cell->rows == 2 && cell->columns == 2 && cell->is_signed);
}

JOB_TEST(the_disassembly_has_tables_and_code)
{
    static const char *const lines[] = {
        "; CELL                     3 xy          1    2       NONE    i32      0 nointerpolation\n",
        "define void @main() \"fp32-denorm-mode\"=\"preserve\" \"waveops-include-helper-lanes\" {\n",
        "  %6 = fsub fast float %2, %3  ; lines.hlsl:8:30\n",
        "  %7 = call float @dx.op.unary.f32(i32 13, float %6)  ; Sin(value)  ; lines.hlsli:3:12\n",
    };
    rf_text text = {0};
    dxil_disassemble(job, read_shader(job, "lines", DXIL_READ_ALL), &text);
    for (size_t i = 0; i < RF_COUNT(lines); i++)
        assert_non_null(strstr(text.at, lines[i]));
}

JOB_TEST(the_portable_decoder_reads_what_the_fast_one_does)
{
    glob_t found;
    assert_int_equal(glob(TEST_DIR "/corpus/*.dxil", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        file f;
        f.bytes = test_read_file(job, found.gl_pathv[i] + strlen(TEST_DIR "/"), &f.size);
        rf_text fast = {0}, portable = {0};
        dxil_disassemble(job, dxil_read(job, f.bytes, f.size, DXIL_READ_ALL), &fast);
        dxil_disassemble(job, dxil_read(job, f.bytes, f.size, DXIL_READ_ALL | DXIL_READ_PORTABLY), &portable);
        assert_string_equal(fast.at, portable.at);
    }
    globfree(&found);
}

typedef struct decoding {
    file file;
    unsigned flags;
    uint64_t hash; /* of the disassembly */
    rf_error error;
} decoding;

static void decode(rf_job *job, void *arg)
{
    decoding *d = arg;
    rf_text text = {0};
    dxil_disassemble(job, dxil_read(job, d->file.bytes, d->file.size, d->flags), &text);
    d->hash = rf_hash_bytes(0, text.at, text.count);
}

JOB_TEST(the_decoders_agree_on_every_flipped_bit)
{
    const file f = load(job, "reflection");
    uint8_t *const part = memmem(f.bytes, f.size, "HASH", 4), *const end = f.bytes + f.size;
    uint8_t *const bitcode = memmem(part, (size_t)(end - part), "BC\xc0\xde", 4);
    assert_non_null(bitcode);
    uint32_t refused = 0;
    for (ptrdiff_t bit = 0; bit < 8 * (end - bitcode); bit++) {
        decoding fast = {f}, portable = {f, DXIL_READ_PORTABLY};
        bitcode[bit / 8] ^= (uint8_t)(1 << bit % 8);
        refused += rf_run_job(NULL, &fast.error, decode, &fast) != RF_OK;
        rf_run_job(NULL, &portable.error, decode, &portable);
        bitcode[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_string_equal(fast.error.message, portable.error.message);
        assert_int_equal(fast.hash, portable.hash);
    }
    assert_in_range(refused, 1, 8 * (end - bitcode) - 1);
}

JOB_TEST(a_changed_container_is_reported_but_read)
{
    file f = load(job, "reflection");
    assert_false(dxil_read(job, f.bytes, f.size, DXIL_READ_DIGEST)->info.digest_mismatch);
    ((uint8_t *)memmem(f.bytes, f.size, "HASH", 4))[12] ^= 1;
    assert_true(dxil_read(job, f.bytes, f.size, DXIL_READ_DIGEST)->info.digest_mismatch);
    memset(f.bytes + 4, 0, 16);
    assert_false(dxil_read(job, f.bytes, f.size, DXIL_READ_DIGEST)->info.digest_mismatch);
}

JOB_TEST(other_files_are_named_for_what_they_are)
{
    const uint32_t spirv[] = {0x07230203, 0x10000, 0, 1, 0};
    const uint32_t dxbc[] = {0x43425844, [5] = 1, 44, 1, 36, 0x58454853, 0};
    file cut = load(job, "lines");
    cut.size = 100;
    const struct {
        file file;
        rf_status status;
        const char *message;
    } cases[] = {
        {{(uint8_t *)spirv, sizeof spirv}, RF_ERR_MALFORMED, "a: this is SPIR-V"},
        {{(uint8_t *)dxbc, sizeof dxbc}, RF_ERR_MALFORMED, "a: this is DXBC"},
        {{(uint8_t *)"void main() {}", 14}, RF_ERR_MALFORMED, "not a DXIL container"},
        {{NULL, 0}, RF_ERR_MALFORMED, "empty"},
        {cut, RF_ERR_MALFORMED, "truncated: it has 100 of its"},
        {load(job, "newer_model"), RF_ERR_UNSUPPORTED, "shader model 6.10 is newer than 6.9"},
    };
    rf_error error;
    for (size_t i = 0; i < RF_COUNT(cases); i++)
        CHECK_FAILS(rf_run_job("a", &error, read_fully, (void *)&cases[i].file), error, cases[i].status,
                    cases[i].message);
}

JOB_TEST(every_valid_shader_reads_and_validates)
{
    glob_t found;
    assert_int_equal(glob(TEST_DIR "/{corpus/*,cases/*/*/*,shaders/{lower/lib_*,vectors/*},"
                                   "shaders/reader/{matrices,work_graph,subobjects,reorder,micromaps}}.dxil",
                          GLOB_BRACE, NULL, &found),
                     0);
    assert_true(found.gl_pathc > 90);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        file f;
        f.bytes = test_read_file(job, found.gl_pathv[i] + sizeof TEST_DIR, &f.size);
        rf_error error;
        CHECK_OK(rf_run_job(found.gl_pathv[i], &error, read_fully, &f), error);
        assert_false(dxil_read(job, f.bytes, f.size, DXIL_READ_DIGEST)->info.digest_mismatch);
    }
    globfree(&found);
}

JOB_TEST(damage_gives_a_module_or_one_line)
{
    static const char *const names[] = {"reflection", "subobjects", "work_graph", "lines", "matrices"};
    uint64_t seed = 1;
    for (size_t n = 0; n < RF_COUNT(names); n++) {
        file f = load(job, names[n]);
        uint32_t refused = 0;
        for (int round = 0; round < 1000; round++) {
            size_t at = test_random(&seed) % f.size;
            uint8_t change = (uint8_t)(round % 2 ? 1u << round / 2 % 8 : test_random(&seed));
            f.bytes[at] ^= change;
            rf_error error;
            if (rf_run_job("a", &error, read_fully, &f) != RF_OK) {
                refused++;
                assert_true(error.status != RF_ERR_MEMORY && !strchr(error.message, '\n'));
            }
            f.bytes[at] ^= change;
        }
        assert_true(refused > 50);
    }
}
