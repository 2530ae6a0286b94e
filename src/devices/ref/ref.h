/* The ref device. Its state is its rf_checker, or NULL. */
#ifndef RF_DEVICES_REF_REF_H
#define RF_DEVICES_REF_REF_H

#include "devices/device.h"
#include "observers/check/check.h"

extern const device_ops ref_device;

/* Runs a dispatch under the device's checker. */
void ref_check(rf_job *job, const device_kernel *kernel, const device_dispatch *dispatch, const interp_launch *launch);

#endif
