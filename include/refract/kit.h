/* The kit: what most programs around the library want, written on the rest of the public API. */
#ifndef REFRACT_KIT_H
#define REFRACT_KIT_H

#include "device.h"

/* ---- Misspelt names ---- */

/* Set `word`, and offer each name that it could have meant. `best` is then the nearest, or NULL if none is close. */
typedef struct rf_spelling {
    const char *word, *best;
    size_t distance;
} rf_spelling;

RF_API void rf_spelling_offer(rf_spelling *spelling, const char *name);

/* ---- HLSL, through DXC ---- */

#define RF_HLSL_MODEL "6_6" /* the shader model of the default profile */

typedef struct rf_hlsl_desc {
    uint32_t struct_size;
    const char *path;
    const char *profile; /* NULL: a compute shader of RF_HLSL_MODEL */
    const char *entry;   /* NULL: "main"; a library has none */
    const char *dxc;     /* NULL: $DXC, or else "dxc"; a name without a slash is looked for on PATH */
    bool debug_info;     /* keep the source and its lines, for the checker's findings */
    uint32_t define_count, folder_count, argument_count;
    const char *const *defines;   /* "NAME" or "NAME=VALUE" */
    const char *const *folders;   /* where #include looks */
    const char *const *arguments; /* for DXC as they are; they come last, and so override the rest */
} rf_hlsl_desc;

/* Runs DXC as a child process, never through a shell. It is RF_ERR_UNSUPPORTED if DXC cannot be started, and
 * RF_ERR_MALFORMED if it refuses the source. `messages`, unless NULL, gets what DXC printed, or NULL if that is
 * nothing; unlike other results, it must be destroyed after a failure too. */
RF_API rf_status rf_hlsl_compile(const rf_hlsl_desc *desc, rf_blob **dxil, rf_blob **messages, rf_error *error);

/* The files that the source includes, at any depth, from another run of DXC. A zero byte ends each path. */
RF_API rf_status rf_hlsl_list_includes(const rf_hlsl_desc *desc, rf_blob **paths, rf_error *error);

/* ---- DDS files ---- */

typedef struct rf_dds {
    /* With its data and its size and no extent of 0, ready for rf_resource_create. Texels of an older layout that DXGI
     * lacks are widened to a format that holds them. */
    const rf_resource_desc *texture;
    /* NULL, or the name of the file's format if that leaves the type open; the texture has one format of its family. */
    const char *typeless;
} rf_dds;

/* `name`, which may be NULL, is for messages, and becomes the texture's. The result does not need the arguments. */
RF_API rf_status rf_dds_decode(const void *data, size_t size, const char *name, rf_dds **dds, rf_error *error);
RF_API void rf_dds_destroy(rf_dds *dds);

/* A file with the DX10 header and the texture's `data`. It cannot be multisampled. It may be larger than a resource can
 * be, but must then give its `size`. */
RF_API rf_status rf_dds_encode(const rf_resource_desc *texture, rf_blob **file, rf_error *error);

/* ---- The printf and assert of refract/debug.hlsli ---- */

enum { RF_LOG_SPACE = 9000 }; /* they write to a raw buffer at u0 of this space */

RF_API bool rf_binding_is_log(const rf_binding_info *binding);

/* An empty buffer with room for 16384 messages, which rf_resource_destroy frees. Each dispatch adds to it. */
RF_API rf_status rf_log_buffer_create(rf_device *device, rf_resource **buffer, rf_error *error);
RF_API rf_status rf_log_buffer_bind(rf_bindings *bindings, rf_resource *buffer, rf_error *error);
RF_API rf_status rf_log_buffer_clear(rf_resource *buffer, rf_error *error);

/* One assert of the source, and how many of the kept messages say that it failed. */
typedef struct rf_assertion {
    const char *condition, *file;
    uint32_t line, count;
} rf_assertion;

/* Its texts are ASCII, with no control characters but the tabs and new lines of `text`. */
typedef struct rf_log {
    const char *text;       /* all that printf wrote */
    uint32_t message_count; /* the calls of printf and the failures of assert */
    uint32_t kept_count;    /* those that the buffer had room for */
    uint32_t failure_count; /* of assert, kept or not */
    uint32_t assertion_count;
    const rf_assertion *const *assertions; /* in the order in which they first failed */
} rf_log;

/* The buffer stays as it is, and the log does not need it afterwards. */
RF_API rf_status rf_log_read(rf_resource *buffer, rf_log **log, rf_error *error);
RF_API void rf_log_destroy(rf_log *log);

#endif
