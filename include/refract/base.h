/* Statuses, errors and byte blobs, and the conventions of every Refract header.
 *
 * - A call that can fail returns an rf_status and, if its last argument is not NULL, describes the failure there.
 *   It then leaves nothing to free.
 * - A struct that the caller fills starts with `struct_size`, and zero is the default of every other field. Later
 *   releases only append fields. RF_DESC fills in the size. A size that no such struct can have, as 0, is
 *   RF_ERR_ARGUMENT, and a field of a later release that is not zero is RF_ERR_UNSUPPORTED.
 * - A struct that the library returns by pointer belongs to its object and may grow at the end.
 * - Destroy functions accept NULL. Other functions answer a missing object with RF_ERR_ARGUMENT, or with NULL. */
#ifndef REFRACT_BASE_H
#define REFRACT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define RF_API extern "C" __attribute__((visibility("default")))
#else
#define RF_API extern __attribute__((visibility("default")))
#endif

/* A pointer to a temporary description, in C: RF_DESC(rf_view, .resource = buffer, .stride = 16). */
#define RF_DESC(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})

typedef enum rf_status {
    RF_OK,
    RF_ERR_MALFORMED,   /* a shader or another input is damaged or breaks its format's rules */
    RF_ERR_ARGUMENT,    /* the call is wrong: a missing binding, a size that does not fit */
    RF_ERR_UNSUPPORTED, /* valid, but not possible here: a missing device, an op that the target lacks */
    RF_ERR_LIMIT,       /* past one of the limits in docs/using/limits.md */
    RF_ERR_MEMORY,
    RF_ERR_DEVICE,    /* a driver or LLVM reported a failure */
    RF_ERR_SHADER,    /* the shader did something at run time that has no result, such as recursing too deep */
    RF_ERR_CANCELLED, /* by rf_device_cancel or a time-out */
} rf_status;

typedef struct rf_error {
    rf_status status;
    char message[1020]; /* one line: the file, the place and the cause */
} rf_error;

/* Bytes that the library made. A zero byte follows them, so text can be used as a C string. */
typedef struct rf_blob {
    const void *data;
    size_t size;
} rf_blob;

RF_API void rf_blob_destroy(rf_blob *blob);

/* "major.minor.patch" */
RF_API const char *rf_version(void);

#endif
