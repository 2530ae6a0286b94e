/* Built in place of the vulkan device when Vulkan's headers are missing. */
#include "devices/device.h"

static void refuse(rf_job *job, rf_device *device)
{
    (void)device;
    rf_fail(job, RF_ERR_UNSUPPORTED, "this needs Vulkan, and Refract was built without its headers");
}

const device_ops vulkan_device = {.name = "vulkan", .open = refuse};
