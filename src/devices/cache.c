/* A key is the digest of Refract's source, the device, its settings, the whole module and the binding facts. */
#include "devices/cache.h"

#include "base/system/store.h"
#include "devices/stored_kernel.h"

cache_place cache_locate(rf_job *job, const rf_device *device, const ir_module *module, const binding_facts *facts,
                         const char *settings)
{
    cache_place place = {.folder = device->desc.no_cache ? NULL : store_folder(job)};
    if (!place.folder)
        return place;
    rf_append_string(job, &place.key, stored_source_digest);
    rf_append_string(job, &place.key, device->info.name);
    rf_append_string(job, &place.key, settings);
    stored_append_module(job, &place.key, module);
    rf_append(job, &place.key, facts, facts ? module->bindings.count * sizeof *facts : 0);
    return place;
}

bool cache_read(rf_job *job, const cache_place *place, kernel_image *image)
{
    rf_text entry;
    return place->folder && store_read(job, place->folder, &place->key, &entry) &&
           stored_read_image(entry.at, entry.count, image);
}

void cache_write(rf_job *job, const cache_place *place, const kernel_image *image)
{
    if (!place->folder)
        return;
    rf_text entry = {0};
    stored_append_image(job, &entry, image);
    store_write(job, place->folder, &place->key, &entry);
}
