/* Refract: compile a Direct3D 12 shader once and run it anywhere. The IR builder is apart, in ir.h and
 * dispatch.h. */
#ifndef REFRACT_REFRACT_H
#define REFRACT_REFRACT_H

#include "amdgcn.h"
#include "check.h"
#include "coverage.h"
#include "debugger.h"
#include "device.h"
#include "graphics.h"
#include "heap.h"
#include "kit.h"
#include "library.h"
#include "rays.h"
#include "root.h"
#include "shader.h"
#include "spirv.h"
#include "work_graph.h"

#endif
