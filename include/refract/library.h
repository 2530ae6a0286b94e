/* What reflection tells of a DXIL library: the nodes of work graphs, and the subobjects of ray tracing pipelines. */
#ifndef REFRACT_LIBRARY_H
#define REFRACT_LIBRARY_H

#include "base.h"

/* ---- Nodes ---- */

typedef enum rf_node_launch { RF_LAUNCH_BROADCASTING = 1, RF_LAUNCH_COALESCING, RF_LAUNCH_THREAD } rf_node_launch;

typedef struct rf_node_id {
    const char *name; /* "" for none */
    uint32_t index;
} rf_node_id;

/* A node's input, or one of its outputs. */
typedef struct rf_node_port {
    uint32_t record_size; /* in bytes; 0 for empty records */
    uint32_t max_records; /* of an output, those of its budget */
    bool writable, coherent;
    bool tracks_sharing;                         /* the record has [NodeTrackRWInputSharing] */
    uint32_t grid_offset, grid_bytes, grid_axes; /* SV_DispatchGrid: where, and its numbers' size and count, or 0 */

    /* Of an output: */
    rf_node_id target;
    uint32_t array_size; /* 1 unless it is an array; may be RF_UNBOUNDED */
    bool sparse;
    uint32_t budget; /* the output whose MaxRecords it counts against: itself, unless it has [MaxRecordsSharedWith] */
} rf_node_port;

typedef struct rf_node_info {
    rf_node_launch launch;
    rf_node_id id, shares; /* the latter is its [NodeShareInputOf] */
    uint32_t grid[3];      /* fixed, or the most that a record may ask for */
    bool grid_in_record, is_program_entry;
    uint32_t max_recursion;
    int32_t local_root_index; /* its [NodeLocalRootArgumentsTableIndex], or -1 */
    rf_node_port input;       /* of empty records if the shader declares none */
    uint32_t output_count;
    const rf_node_port *outputs;
} rf_node_info;

/* ---- Subobjects ---- */

/* Numbered as D3D12_STATE_SUBOBJECT_TYPE. */
typedef enum rf_subobject_kind {
    RF_SUBOBJECT_STATE_OBJECT_CONFIG = 0,
    RF_SUBOBJECT_GLOBAL_ROOT_SIGNATURE = 1,
    RF_SUBOBJECT_LOCAL_ROOT_SIGNATURE = 2,
    RF_SUBOBJECT_ASSOCIATION = 8,
    RF_SUBOBJECT_SHADER_CONFIG = 9,
    RF_SUBOBJECT_PIPELINE_CONFIG = 10,
    RF_SUBOBJECT_HIT_GROUP = 11,
    RF_SUBOBJECT_PIPELINE_CONFIG1 = 12,
} rf_subobject_kind;

/* Fields that its kind lacks are 0, "" or NULL. */
typedef struct rf_subobject_info {
    rf_subobject_kind kind;
    const char *name;
    uint32_t flags; /* of a state object or pipeline config */
    uint32_t max_recursion, max_payload_size, max_attribute_size;
    const struct rf_root_signature *root_signature;
    const void *serialized; /* the same as the file has it, without a container */
    size_t serialized_size;
    bool procedural; /* a hit group's */
    const char *any_hit, *closest_hit, *intersection;
    const char *subobject; /* an association's */
    uint32_t export_count;
    const char *const *exports;
} rf_subobject_info;

#endif
