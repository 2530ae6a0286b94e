/* The ref device: the interpreter over host memory, and a list of those who watch it. */
#ifndef RF_DEVICES_REF_REF_H
#define RF_DEVICES_REF_REF_H

#include "devices/device.h"
#include "interp/draw/draw.h"
#include "observers/observer.h"

#include <refract/debugger.h>

extern const device_ops ref_device;

typedef struct ref_state {
    uint32_t threads;
    atomic_uint_fast64_t programs; /* the next one's number */
    observer *observers;
    pthread_mutex_t lock;  /* held during a dispatch that they watch */
    rf_checker *checker;   /* whose observers are among them, or NULL */
    rf_debugger *debugger; /* likewise */
    bool traces;           /* the checker does */
    bool counts_lines;     /* it has coverage */
} ref_state;

/* Observers are told in the order in which they were attached. No dispatch may be running. */
void ref_attach(rf_device *device, observer *added);
void ref_detach(rf_device *device, const observer *removed);

/* The device may be of any kind. */
bool ref_has_checker(const rf_device *device);
bool ref_wants_variables(const rf_device *device);
rf_debugger *ref_debugger(const rf_device *device); /* or NULL */

/* As interp_run, under the device's observers. */
void ref_run_observed(rf_job *job, rf_device *device, const device_shader *shader, const device_dispatch *dispatch,
                      const interp_program *program, uint64_t number, const interp_launch *launch);

/* A draw that is ready to run. */
typedef struct ref_drawing {
    const raster_state *state;
    const draw_program *program;
    uint64_t number; /* of its first stage */
    interp_launch launches[RASTER_MOST_STAGES];
} ref_drawing;

/* As draw_run, likewise. */
void ref_draw_observed(rf_job *job, rf_device *device, const ref_drawing *drawing, device_draw *draw);

#endif
