/* Looking names up. */
#include "kit/names.h"

#include <stdio.h>

/* The key that the name has, or would get. */
static uint64_t key_of(const kit_index *index, kit_name name)
{
    for (uint64_t key = rf_hash_bytes(0, name.text, name.length);; key++) {
        uint32_t position = rf_map_get(&index->positions, key);
        if (!position || kit_same_name(index->entries.at[position - 1].name, name))
            return key;
    }
}

const uint32_t *kit_index_find(const kit_index *index, kit_name name)
{
    uint32_t position = rf_map_get(&index->positions, key_of(index, name));
    return position ? &index->entries.at[position - 1].value : NULL;
}

uint32_t kit_index_add(rf_job *job, kit_index *index, kit_name name, uint32_t value)
{
    uint32_t *position = rf_map_slot(job, &index->positions, key_of(index, name));
    if (!*position)
        *position = 1 + RF_PUSH(job, &index->entries, (kit_entry){name, value});
    return index->entries.at[*position - 1].value;
}

kit_hint kit_hint_of(const rf_spelling *guess)
{
    kit_hint hint = {""};
    if (guess->best)
        snprintf(hint.text, sizeof hint.text, "; did you mean '%.200s'?", guess->best);
    return hint;
}
