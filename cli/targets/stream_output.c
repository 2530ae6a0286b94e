/* The option --stream-output. The library checks the entries against the shader. */
#include "targets/stream_output.h"

#include "pipeline/passes/draw.h"

#include <stdlib.h>
#include <string.h>

typedef LIST(rf_stream_entry) entry_list;

static _Noreturn void reject(task *t, const char *item)
{
    fail(t, RF_ERR_ARGUMENT,
         "--stream-output takes outputs such as COLOR1 or UV.yz, and skip=WORDS, stream=N and stride=BYTES, not '%s'",
         printable(t, item));
}

/* Whether the item is this key, with its '=', and a number. */
static bool read_setting(task *t, const char *item, const char *key, uint32_t *value)
{
    enum { MOST_DIGITS = 9 };
    if (strncmp(item, key, strlen(key)) != 0)
        return false;
    const char *digits = item + strlen(key);
    const size_t length = strspn(digits, "0123456789");
    if (!length || length > MOST_DIGITS || digits[length])
        reject(t, item);
    *value = (uint32_t)strtoul(digits, NULL, 10);
    return true;
}

/* A semantic, and perhaps a dot and neighbouring components. */
static rf_stream_entry read_output(task *t, const char *item)
{
    static const char components[] = "xyzw";
    const size_t length = strcspn(item, ".=");
    if (!length || item[length] == '=')
        reject(t, item);
    rf_stream_entry entry = {0};
    entry.semantic = semantic_read(t, text_of(t, "%.*s", (int)length, item), &entry.semantic_index);
    if (!item[length])
        return entry;
    const char *mask = item + length + 1, *found = strstr(components, mask);
    if (!*mask || !found)
        reject(t, item);
    entry.first_component = (uint32_t)(found - components);
    entry.component_count = (uint32_t)strlen(mask);
    return entry;
}

static void read_buffer(task *t, const char *list, uint32_t buffer, entry_list *entries, uint32_t *stride)
{
    const size_t first = entries->count;
    uint32_t stream = 0;
    while (list) {
        const char *item = option_item(t, &list);
        if (read_setting(t, item, "stream=", &stream) || read_setting(t, item, "stride=", stride))
            continue;
        rf_stream_entry entry = {0};
        if (!read_setting(t, item, "skip=", &entry.component_count))
            entry = read_output(t, item);
        *APPEND(t, *entries) = entry;
    }
    if (entries->count == first)
        fail(t, RF_ERR_ARGUMENT, "--stream-output names no output for buffer %u", buffer);
    for (size_t i = first; i < entries->count; i++) {
        entries->items[i].stream = stream;
        entries->items[i].buffer = buffer;
    }
}

void stream_output_read(task *t, const arguments *args, rf_spirv_desc *desc)
{
    entry_list entries = {0};
    uint32_t buffer = 0;
    FOR_EACH (given, args->options) {
        if (strcmp(given->option->name, "stream-output") != 0)
            continue;
        if (buffer == RF_MAX_STREAMS)
            fail(t, RF_ERR_ARGUMENT, "--stream-output is given once for each buffer, and there are %d", RF_MAX_STREAMS);
        read_buffer(t, given->value, buffer, &entries, &desc->stream_strides[buffer]);
        buffer++;
    }
    desc->stream_entries = entries.items;
    desc->stream_entry_count = (uint32_t)entries.count;
}
