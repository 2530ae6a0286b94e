/* Failing with a position in the DXIL, and the names that messages and the disassembler use. */
#include "dxil/bitcode/reader.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PLACE = 400, MAX_TYPE_TEXT = 400 };

void dxil_fail(const dxil_place *place, rf_status status, const char *format, ...)
{
    const dxil_function *function = place->function;
    char where[MAX_PLACE];
    int length = function ? snprintf(where, sizeof where, "function %.100s", function->plain_name) : 0;
    if (function && place->inst) {
        ptrdiff_t index = place->inst - function->insts;
        length += snprintf(where + length, sizeof where - length, ", instruction %td (%s)", index,
                           dxil_inst_name(place->module, place->inst));
        const dxil_location *at = function->locations ? &function->locations[index] : NULL;
        if (at && at->line)
            snprintf(where + length, sizeof where - length, " at %.150s:%u:%u", place->module->files[at->file].name,
                     at->line, at->column);
    }
    va_list args;
    va_start(args, format);
    rf_vfail(place->job, status, function ? where : NULL, format, args);
}

static _Noreturn RF_PRINTF(3, 0) void fail_reading(const dxil_reader *r, rf_status status, const char *format,
                                                   va_list args)
{
    char where[MAX_PLACE];
    if (r->function)
        snprintf(where, sizeof where, "function %.100s, instruction %u", r->function->plain_name, r->inst);
    else if (r->subject)
        snprintf(where, sizeof where, "%s, metadata %s", r->stream.part, r->subject);
    else
        dxil_stream_vfail(&r->stream, status, format, args);
    rf_vfail(r->job, status, where, format, args);
}

void dxil_reject(const dxil_reader *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail_reading(r, RF_ERR_MALFORMED, format, args);
}

void dxil_refuse(const dxil_reader *r, rf_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail_reading(r, status, format, args);
}

const char *dxil_inst_name(const dxil_module *module, const dxil_inst *inst)
{
    static const char *const names[] = {
        [DXIL_INST_CALL] = "call",
        [DXIL_INST_SELECT] = "select",
        [DXIL_INST_PHI] = "phi",
        [DXIL_INST_EXTRACT_VALUE] = "extractvalue",
        [DXIL_INST_INSERT_VALUE] = "insertvalue",
        [DXIL_INST_EXTRACT_ELEMENT] = "extractelement",
        [DXIL_INST_INSERT_ELEMENT] = "insertelement",
        [DXIL_INST_SHUFFLE] = "shufflevector",
        [DXIL_INST_ALLOCA] = "alloca",
        [DXIL_INST_GEP] = "getelementptr",
        [DXIL_INST_LOAD] = "load",
        [DXIL_INST_STORE] = "store",
        [DXIL_INST_ATOMIC] = "atomicrmw",
        [DXIL_INST_CMPXCHG] = "cmpxchg",
        [DXIL_INST_FENCE] = "fence",
        [DXIL_INST_JUMP] = "br",
        [DXIL_INST_BRANCH] = "br",
        [DXIL_INST_SWITCH] = "switch",
        [DXIL_INST_RETURN] = "ret",
        [DXIL_INST_UNREACHABLE] = "unreachable",
    };
    static const char *const integer_ops[] = {"add", "sub",  "mul",  "udiv", "sdiv", "urem", "srem",
                                              "shl", "lshr", "ashr", "and",  "or",   "xor"};
    static const char *const float_ops[] = {"fadd", "fsub", "fmul", [DXIL_SDIV] = "fdiv", [DXIL_SREM] = "frem"};
    static const char *const casts[] = {"trunc",   "zext",  "sext",     "fptoui",   "fptosi",  "uitofp",       "sitofp",
                                        "fptrunc", "fpext", "ptrtoint", "inttoptr", "bitcast", "addrspacecast"};
    switch (inst->code) {
    case DXIL_INST_OP: return dxil_ops[inst->sub].name;
    case DXIL_INST_CAST: return casts[inst->sub];
    case DXIL_INST_COMPARE: return inst->sub < DXIL_ICMP_EQ ? "fcmp" : "icmp";
    case DXIL_INST_BINARY: {
        const dxil_type *type = &module->types[inst->type];
        if (type->kind == DXIL_TYPE_VECTOR)
            type = &module->types[type->element];
        return (type->kind == DXIL_TYPE_FLOAT ? float_ops : integer_ops)[inst->sub];
    }
    default: return names[inst->code];
    }
}

void dxil_append_name(rf_job *job, rf_text *text, char sigil, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-$";
    size_t length = strlen(name);
    rf_append(job, text, &sigil, 1);
    if (length && strspn(name, plain) == length && (name[0] < '0' || name[0] > '9'))
        rf_append(job, text, name, length);
    else
        rf_append_quoted(job, text, name, length);
}

/* Stops once the text has `limit` bytes: a few types can spell an exponentially long one. */
static void append_type(rf_job *job, rf_text *text, const dxil_module *module, uint32_t number, uint32_t limit)
{
    const dxil_type *type = &module->types[number];
    switch (type->kind) {
    case DXIL_TYPE_VOID: rf_appendf(job, text, "void"); return;
    case DXIL_TYPE_LABEL: rf_appendf(job, text, "label"); return;
    case DXIL_TYPE_METADATA: rf_appendf(job, text, "metadata"); return;
    case DXIL_TYPE_INT: rf_appendf(job, text, "i%u", type->bits); return;
    case DXIL_TYPE_FLOAT:
        rf_appendf(job, text, type->bits == 16 ? "half" : type->bits == 32 ? "float" : "double");
        return;
    case DXIL_TYPE_POINTER:
        append_type(job, text, module, type->element, limit);
        if (type->space)
            rf_appendf(job, text, " addrspace(%u)", type->space);
        rf_appendf(job, text, "*");
        return;
    case DXIL_TYPE_VECTOR:
    case DXIL_TYPE_ARRAY:
        rf_appendf(job, text, type->kind == DXIL_TYPE_VECTOR ? "<%u x " : "[%u x ", type->count);
        append_type(job, text, module, type->element, limit);
        rf_appendf(job, text, type->kind == DXIL_TYPE_VECTOR ? ">" : "]");
        return;
    case DXIL_TYPE_FUNCTION: append_type(job, text, module, type->element, limit); break;
    default:
        if (*type->name) {
            dxil_append_name(job, text, '%', type->name);
            return;
        }
    }
    rf_appendf(job, text, type->kind == DXIL_TYPE_FUNCTION ? " (" : "{ ");
    uint32_t i = 0;
    for (; i < type->count && text->count < limit; i++) {
        rf_appendf(job, text, "%s", i ? ", " : "");
        append_type(job, text, module, type->members[i], limit);
    }
    rf_appendf(job, text, "%s%s", i < type->count ? "..." : "", type->kind == DXIL_TYPE_FUNCTION ? ")" : " }");
}

const char *dxil_type_name(rf_job *job, const dxil_module *module, uint32_t type)
{
    rf_text text = {0};
    append_type(job, &text, module, type, MAX_TYPE_TEXT);
    return text.at;
}
