/* Dynamic dispatch over the IR builder: values of an interface, whose implementation may differ in every lane.
 * docs/embedding/builder.md is the guide.
 *
 * A value is 32-bit words: the implementation's id, then a payload of the interface's size that holds its fields.
 * Fields lie in order, little-endian, each at a multiple of its size or of 4 bytes, whichever is less. A bool takes a
 * word. A 64-bit field or a handle is its low word, then its high one. The layout is the same on every device. */
#ifndef REFRACT_DISPATCH_H
#define REFRACT_DISPATCH_H

#include "ir.h"

/* A scalar, or an RF_HANDLE, which `binding` gives its type. With a binding that is in_heap, the field holds an
 * rf_heap_handle, and any other bits are the null descriptor. With a cuda_object one, it holds a CUtexObject.
 * With another, it holds what handle_to_bits gave in the
 * same dispatch. */
typedef struct rf_field {
    rf_type type;
    uint32_t binding;
} rf_field;

typedef struct rf_implementation {
    uint32_t struct_size;
    const char *name; /* for messages */
    uint32_t field_count;
    const rf_field *fields;
    /* For each method, a function that takes the fields, with a handle as the i64 for handle_from_bits, and then the
     * method's parameters. One from HLSL may take the fields as one struct of scalars and vectors. The host's writer
     * does not need them. */
    const uint32_t *functions;
} rf_implementation;

typedef struct rf_interface_desc {
    uint32_t struct_size;
    const char *name;
    uint32_t payload_size; /* in bytes, a multiple of 4 */
    uint32_t method_count, implementation_count;
    const rf_function_desc *const *methods;          /* their names, parameters and results */
    const rf_implementation *const *implementations; /* an id is a position here */
} rf_interface_desc;

/* How many words a value takes. */
#define RF_ANY_WORDS(payload_size) (1 + (payload_size) / 4)

/* ---- In a shader. Errors are the builder's. ---- */

typedef struct rf_interface rf_interface; /* belongs to its builder */

/* Copies the description. Call it outside a function. Fields that do not fit the payload are an error. */
RF_API const rf_interface *rf_add_interface(rf_builder *b, const rf_interface_desc *desc);

/* Between an implementation's fields, in which a handle is a handle, and the i32 words of a value. */
RF_API void rf_any_pack(rf_builder *b, const rf_interface *type, uint32_t id, const rf_val *fields, rf_val *words);
RF_API void rf_any_unpack(rf_builder *b, const rf_interface *type, uint32_t id, const rf_val *words, rf_val *fields);

/* Calls the method of whichever implementation the value has, and gives the first result. A constant id makes a direct
 * call; an unknown one gives zeros. */
RF_API rf_val rf_any_call(rf_builder *b, const rf_interface *type, uint32_t method, const rf_val *words,
                          const rf_val *arguments, uint32_t count);

/* ---- On the host ---- */

/* The 64 bits that stand, on every device, for a slot of the resource heap or the sampler heap. */
static inline uint64_t rf_heap_handle(uint32_t slot)
{
    return (uint64_t)UINT32_MAX << 32 | slot;
}

typedef union rf_field_value {
    uint64_t bits; /* an integer, a bool or a handle */
    double real;   /* a float of any width, which rounds to nearest */
} rf_field_value;

/* Writes the RF_ANY_WORDS words of a value, with zeros for padding. */
RF_API rf_status rf_any_write(const rf_interface_desc *type, uint32_t id, const rf_field_value *fields, uint32_t *words,
                              rf_error *error);

#endif
