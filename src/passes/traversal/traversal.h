/* The passes that turn ray queries into code. */
#ifndef RF_PASSES_TRAVERSAL_TRAVERSAL_H
#define RF_PASSES_TRAVERSAL_TRAVERSAL_H

#include "passes/passes.h"

/* Replaces the query ops by a traversal of bvh/layout.h. Runs after pass_select_entry, before pass_lower_resources. */
void pass_lower_ray_queries(ir_module *module);

/* The same, but neighbouring rays go together where they can. It adds wave ops, whose results the shader never sees. */
void pass_lower_ray_queries_for_simd(ir_module *module);

/* For a target without linear memory. It gives the base of the global_loads from a handle's scene, or 0 for none. */
typedef rf_val scene_finder(rf_builder *b, rf_val handle);
void pass_lower_ray_queries_with(ir_module *module, scene_finder *find_scene);

/* The first bit of a point's state in a micromap whose states have `bits`; and that state, from the aligned word that
 * holds its byte, which is at the address `at`. */
rf_val micromap_find(rf_builder *b, rf_val level, rf_val bits, const rf_val barycentrics[2]);
rf_val micromap_extract(rf_builder *b, rf_val word, rf_val at, rf_val first_bit, rf_val bits);

#endif
