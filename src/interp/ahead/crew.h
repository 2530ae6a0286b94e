/* Runs the groups of a dispatch on several threads, with the results that one would give. */
#ifndef RF_INTERP_AHEAD_CREW_H
#define RF_INTERP_AHEAD_CREW_H

#include "interp/machine.h"

/* The machine is new, and has no observers. It runs the groups that must have their turn. */
void crew_run_groups(machine *leader);

#endif
