/* An index from names to numbers, in a job's arena. Zero is empty. It keeps no copy of a name. */
#ifndef RF_KIT_NAMES_H
#define RF_KIT_NAMES_H

#include "base/array.h"
#include "base/map.h"

#include <refract/kit.h>

#include <string.h>

typedef struct kit_name {
    const char *text;
    size_t length;
} kit_name;

typedef struct kit_entry {
    kit_name name;
    uint32_t value;
} kit_entry;

typedef struct kit_index {
    RF_ARRAY(kit_entry) entries;
    rf_map positions; /* from 1, by a name's hash, or by the next free key after it */
} kit_index;

static inline kit_name kit_whole_name(const char *text)
{
    return (kit_name){text, strlen(text)};
}

static inline bool kit_same_name(kit_name a, kit_name b)
{
    return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

/* The name's value, or NULL. */
const uint32_t *kit_index_find(const kit_index *index, kit_name name);

/* Returns the name's value, which is the first that it was added with. */
uint32_t kit_index_add(rf_job *job, kit_index *index, kit_name name, uint32_t value);

/* The end of a message: "; did you mean 'Name'?", or "" if none is close. */
typedef struct kit_hint {
    char text[256];
} kit_hint;

kit_hint kit_hint_of(const rf_spelling *guess);

/* A buffer's members and then its bit fields, numbered together. */
static inline uint32_t kit_constant_count(const rf_binding_info *declared)
{
    return declared->member_count + declared->bit_field_count;
}

static inline const char *kit_constant_name(const rf_binding_info *declared, uint32_t i)
{
    uint32_t members = declared->member_count;
    return i < members ? declared->members[i].name : declared->bit_fields[i - members].name;
}

/* The numbers of a buffer's constants, by every name that rf_constants_set takes. */
kit_index kit_index_constants(rf_job *job, const rf_binding_info *declared);

/* rf_constants_create if `*constants` is NULL, and else rf_constants_redeclare. `index`, unless NULL, is that of
 * kit_index_constants, and its arena must outlive the constants. */
rf_status kit_constants_declare(rf_constants **constants, const rf_binding_info *declared, const kit_index *index,
                                rf_error *error);

#endif
