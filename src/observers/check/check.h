/* The checker, as a device uses it. checker.h has its insides. */
#ifndef RF_OBSERVERS_CHECK_CHECK_H
#define RF_OBSERVERS_CHECK_CHECK_H

#include "base/map.h"
#include "observers/observer.h"

#include <refract/check.h>

typedef struct check_entry {
    rf_finding finding;
    uint64_t counted_step; /* with these lanes, the latest instruction to have been counted */
    lane_mask counted_lanes;
} check_entry;

/* The settings, and the findings of all dispatches. */
struct rf_checker {
    rf_job job;
    rf_device *device;
    rf_checker_desc desc;
    observer checks, trace, history;
    RF_ARRAY(check_entry *) entries;
    rf_map by_place; /* a hash of the kind and the source places, to 1 + a position in entries */
    bool seen_non_finite;
};

/* It checks each dispatch as it runs, and then runs it again at the other wave sizes. */
observer check_observer(rf_checker *log);

#endif
