/* Wavefront OBJ meshes. */
#ifndef CLI_FORMATS_OBJ_H
#define CLI_FORMATS_OBJ_H

#include "files/files.h"

/* The triangles of a Wavefront OBJ file, as three of these for each. A missing normal is the triangle's own. */
typedef struct obj_corner {
    float position[3], normal[3], uv[2];
} obj_corner;

bytes obj_decode(task *t, bytes text, const char *path);

#endif
