"""The structs of the C headers, by the same names. One that may grow has only the fields that are used here."""

import ctypes
from ctypes import POINTER, c_bool, c_char, c_char_p, c_float, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any


def _fields(*runs: tuple[Any, str]) -> list[Any]:
    return [(name, c_type) for c_type, names in runs for name in names.split()]


class Description(ctypes.Structure):
    """A struct that the caller fills in, and that starts with its own size."""

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class rf_error(ctypes.Structure):
    _fields_ = _fields((c_uint32, "status"), (c_char * 1020, "message"))


class rf_blob(ctypes.Structure):
    _fields_ = _fields((c_void_p, "data"), (c_size_t, "size"))


class rf_format_info(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_uint32, "format bytes encoding"),
        (c_char_p, "channels"),
        (c_uint8 * 4, "bits"),
        (c_size_t, "block_extent"),
        (c_bool, "is_compressed is_integer is_depth"),
    )


class rf_kind_info(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_uint32, "dimensions"),
        (c_bool, "is_texture is_buffer is_feedback is_typed is_untyped is_array is_cube is_multisampled"),
    )


class rf_member_info(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_uint32, "offset type rows columns elements element_stride"),
        (c_bool, "is_signed row_major"),
    )


class rf_bit_field_info(ctypes.Structure):
    _fields_ = _fields((c_char_p, "name"), (c_uint32, "offset first_bit bits"), (c_bool, "is_signed"))


class rf_scalars_info(ctypes.Structure):
    _fields_ = _fields((c_char_p, "name"), (c_uint32, "offset count type"), (c_bool, "is_signed is_unsigned"))


class rf_binding_info(ctypes.Structure):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_char_p, "name"),
        (c_uint32, "reg_class kind space reg count stride type channels samples"),
        (c_bool, "is_signed is_normalized in_heap has_counter coherent rasterizer_ordered comparison"),
        (c_uint32, "member_count"),
        (POINTER(rf_member_info), "members"),
        (POINTER(rf_bit_field_info), "bit_fields"),
        (c_uint32, "bit_field_count"),
        (POINTER(rf_scalars_info), "scalars"),
        (c_uint32, "scalars_count"),
    )


class rf_element_info(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "semantic"),
        (c_uint32, "semantic_index system_value interpolation stream type"),
        (c_bool, "is_signed"),
        (c_uint32, "rows columns start_row start_column"),
    )


class rf_entry_info(ctypes.Structure):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_char_p, "name"),
        (c_uint32, "stage"),
        (c_uint32 * 3, "group_size"),
        (c_uint32, "wave_min wave_max wave_preferred payload_size attribute_size input_primitive output_topology"),
        (c_uint32, "max_vertices max_primitives instances stream_mask domain partitioning output_primitive"),
        (c_uint32, "input_control_points output_control_points"),
        (c_float, "max_tess_factor"),
        (c_bool, "early_depth_stencil"),
        (c_uint32 * 3, "element_count"),
        (POINTER(rf_element_info) * 3, "elements"),
        (c_void_p, "mangled_name node"),
    )


class rf_shader_info(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "name"),
        (c_uint32, "stage model_major model_minor entry_count binding_count export_count"),
        (POINTER(POINTER(rf_entry_info)), "entries"),
        (POINTER(POINTER(rf_binding_info)), "bindings"),
    )


class rf_compile_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size target"),
        (c_char_p, "entry arch"),
        (c_uint32, "wave_size"),
        (c_bool, "assembly debug_info"),
        (c_void_p, "spirv symbol"),
        (c_bool, "header linear_textures"),
        (c_uint64, "min_precision"),
    )


class rf_spirv_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_uint64, "has lacks"),
        (c_void_p, "bind context root_signature local_root_signature"),
        (c_bool, "ignore_root_signature shifted"),
        (c_uint32 * 5, "shifts"),
        (c_uint32, "heap_set"),
        (c_bool, "root_in_buffer"),
        (c_uint32, "root_set root_binding"),
        (c_void_p, "previous_stage"),
        (c_bool, "dual_source"),
        (c_uint32, "sample_count"),
        (c_bool, "relaxed_precision"),
    )


class rf_hlsl_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_char_p, "path profile entry dxc"),
        (c_bool, "debug_info"),
        (c_uint32, "define_count folder_count argument_count"),
        (POINTER(c_char_p), "defines folders arguments"),
        (c_char_p, "source"),
        (c_bool, "no_cache"),
    )


class rf_hlsl_value(ctypes.Structure):
    pass


rf_hlsl_value._fields_ = _fields(
    (c_char_p, "name"),
    (c_uint32, "type"),
    (c_bool, "is_signed is_input is_output has_default"),
    (c_uint32, "offset size rank field_count"),
    (POINTER(c_uint32), "shape"),
    (POINTER(POINTER(rf_hlsl_value)), "fields"),
)


class rf_hlsl_function(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "signature obstacle"),
        (POINTER(rf_hlsl_value), "result"),
        (c_uint32, "parameter_count"),
        (POINTER(POINTER(rf_hlsl_value)), "parameters"),
    )


class rf_device_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_char_p, "name arch"),
        (c_uint32, "threads"),
        (c_bool, "validate no_cache"),
        (c_uint32, "min_precision"),
        (c_char_p, "kernels"),
        (c_size_t, "kernels_size"),
        (c_char_p, "kernels_name"),
        (c_bool, "compile_only"),
    )


class rf_device_info(ctypes.Structure):
    _fields_ = _fields((c_char_p, "name description"), (c_uint32, "wave_min wave_max wave_default"))


class rf_feedback_desc(Description):
    _fields_ = _fields((c_uint32, "struct_size width height layers mips region_width region_height"))


class rf_resource_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_char_p, "name"),
        (c_uint64, "size"),
        (c_uint32, "kind format width height depth layers mips samples"),
        (c_void_p, "data memory"),
        (c_bool, "reserved"),
        (c_uint32, "mapped_tiles"),
    )


class rf_view(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_void_p, "resource"),
        (c_uint32, "kind format"),
        (c_uint64, "offset size"),
        (c_uint32, "stride first_mip mip_count first_layer layer_count"),
        (c_void_p, "counter"),
        (c_uint64, "counter_offset"),
        (c_uint32, "scalar"),
    )


class rf_sampler(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size min_filter mag_filter mip_filter reduction"),
        (c_uint32 * 3, "address"),
        (c_uint32, "compare max_anisotropy"),
        (c_float, "lod_bias min_lod max_lod"),
        (c_float * 4, "border"),
    )


class rf_pipeline_desc(Description):
    _fields_ = _fields((c_uint32, "struct_size"), (c_void_p, "shader"), (c_char_p, "entry"), (c_uint32, "wave_size"))


class rf_dispatch_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_void_p, "bindings"),
        (c_uint32 * 3, "groups"),
        (c_void_p, "indirect"),
        (c_uint64, "indirect_offset"),
        (c_uint32, "timeout_ms"),
        (POINTER(ctypes.c_double), "elapsed_ms"),
    )


class rf_geometry(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_bool, "opaque"),
        (c_void_p, "vertices"),
        (c_uint32, "vertex_count vertex_stride vertex_format"),
        (c_void_p, "indices"),
        (c_uint32, "index_count index_format"),
        (c_void_p, "transform boxes"),
        (c_uint32, "box_count box_stride"),
        (c_void_p, "micromaps"),
        (c_uint32, "micromap_count micromap_index_count"),
        (c_void_p, "micromap_indices micromap_data"),
        (c_size_t, "micromap_data_size"),
    )


class rf_blas_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_char_p, "name"),
        (c_uint32, "geometry_count"),
        (POINTER(POINTER(rf_geometry)), "geometries"),
    )


class rf_instance(ctypes.Structure):
    _fields_ = _fields((c_float * 12, "transform"), (c_uint32, "id mask hit_group_offset flags"), (c_void_p, "blas"))


class rf_tlas_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"), (c_char_p, "name"), (c_uint32, "instance_count"), (POINTER(rf_instance), "instances")
    )


class rf_hit_group(ctypes.Structure):
    _fields_ = _fields((c_char_p, "name closest_hit any_hit intersection"))


class rf_ray_pipeline_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size library_count"),
        (POINTER(c_void_p), "libraries"),
        (c_uint32, "export_count"),
        (POINTER(c_char_p), "exports"),
        (c_uint32, "hit_group_count"),
        (POINTER(rf_hit_group), "hit_groups"),
        (c_uint32, "local_root_count"),
        (c_void_p, "local_roots"),
        (c_uint32, "max_recursion max_payload_size max_attribute_size flags wave_size"),
    )


class rf_shader_record(ctypes.Structure):
    _fields_ = _fields((c_char_p, "name arguments"), (c_size_t, "size"))


class rf_ray_dispatch_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_void_p, "bindings"),
        (c_uint32 * 3, "size"),
        (rf_shader_record, "generation"),
        (c_uint32, "miss_count hit_group_count callable_count"),
        (POINTER(rf_shader_record), "misses hit_groups callables"),
        (c_uint32, "timeout_ms"),
        (POINTER(ctypes.c_double), "elapsed_ms"),
    )


class rf_graph_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size library_count"),
        (POINTER(c_void_p), "libraries"),
        (c_char_p, "entry"),
        (c_uint32, "wave_size"),
    )


class rf_graph_dispatch_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size record_count"),
        (c_void_p, "records bindings"),
        (c_uint32, "timeout_ms"),
        (POINTER(ctypes.c_double), "elapsed_ms"),
    )


class rf_dds(ctypes.Structure):
    _fields_ = _fields((POINTER(rf_resource_desc), "texture"), (c_char_p, "typeless"))


class rf_assertion(ctypes.Structure):
    _fields_ = _fields((c_char_p, "condition file"), (c_uint32, "line count"))


class rf_log(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "text"),
        (c_uint32, "message_count kept_count failure_count assertion_count"),
        (POINTER(POINTER(rf_assertion)), "assertions"),
    )


MAX_TARGETS, MAX_VERTEX_BUFFERS, MAX_VIEW_INSTANCES, MAX_STREAMS, _RASTER_STAGES = 8, 16, 4, 4, 15


class rf_graphics_stage(ctypes.Structure):
    _fields_ = _fields((c_void_p, "shader"), (c_char_p, "entry"))


class rf_vertex_attribute(ctypes.Structure):
    _fields_ = _fields((c_char_p, "semantic"), (c_uint32, "semantic_index format buffer offset"))


class rf_vertex_layout(ctypes.Structure):
    _fields_ = _fields((c_uint32, "stride"), (c_bool, "per_instance"))


class rf_stream_entry(ctypes.Structure):
    _fields_ = _fields(
        (c_char_p, "semantic"), (c_uint32, "semantic_index first_component component_count stream buffer")
    )


class rf_view_instance(ctypes.Structure):
    _fields_ = _fields((c_uint32, "viewport layer"))


class rf_viewport(ctypes.Structure):
    _fields_ = _fields((c_float, "x y width height min_depth max_depth"))


class rf_rect(ctypes.Structure):
    _fields_ = _fields((ctypes.c_int32, "left top right bottom"))


class rf_stencil_face(ctypes.Structure):
    _fields_ = _fields((c_uint32, "compare fail depth_fail pass"), (c_uint8, "ignored_bits kept_bits"))


class rf_blend_equation(ctypes.Structure):
    _fields_ = _fields((c_uint32, "op source dest"))


class rf_blend(ctypes.Structure):
    _fields_ = _fields((rf_blend_equation, "color alpha"), (c_uint32, "kept_channels"))


class rf_graphics_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size stage_count attribute_count vertex_layout_count"),
        (POINTER(rf_graphics_stage), "stages"),
        (POINTER(rf_vertex_attribute), "attributes"),
        (POINTER(rf_vertex_layout), "vertex_layouts"),
        (c_uint32, "topology cull"),
        (c_bool, "front_counter_clockwise"),
        (c_uint32 * MAX_TARGETS, "target_formats"),
        (c_uint32, "depth_format depth_compare"),
        (c_bool, "depth_read_only"),
        (c_uint32, "samples wave_size strip_cut"),
        (c_uint32 * MAX_VERTEX_BUFFERS, "step_rates"),
        (POINTER(rf_stream_entry), "stream_entries"),
        (c_uint32, "stream_entry_count"),
        (c_uint32 * MAX_STREAMS, "stream_strides"),
        (c_uint32, "rasterized_stream line_mode"),
        (c_bool, "wireframe conservative no_depth_clip"),
        (c_float, "depth_bias slope_scaled_depth_bias depth_bias_clamp"),
        (c_uint32, "view_instance_count"),
        (rf_view_instance * MAX_VIEW_INSTANCES, "view_instances"),
        (c_bool, "depth_bounds_test alpha_to_coverage"),
        (c_uint32, "disabled_samples"),
        (rf_stencil_face, "stencil_front stencil_back"),
        (rf_blend * MAX_TARGETS, "blends"),
        (c_uint32, "logic_op"),
    )


class rf_subresources(ctypes.Structure):
    _fields_ = _fields((c_uint32, "mip first_layer layer_count"))


class rf_stream_target(ctypes.Structure):
    _fields_ = _fields((c_void_p, "buffer counter"), (c_uint64, "offset size counter_offset"))


class rf_draw_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_void_p, "bindings"),
        (c_void_p * MAX_TARGETS, "targets"),
        (c_void_p, "depth"),
        (c_void_p * MAX_VERTEX_BUFFERS, "vertex_buffers"),
        (c_void_p, "index_buffer"),
        (c_uint32, "index_format vertex_count first_vertex"),
        (ctypes.c_int32, "base_vertex"),
        (c_uint32, "instance_count first_instance"),
        (c_uint32 * 3, "groups"),
        (POINTER(ctypes.c_double), "elapsed_ms"),
        (c_uint32, "timeout_ms"),
        (c_void_p * _RASTER_STAGES, "stage_bindings"),
        (c_uint64 * MAX_VERTEX_BUFFERS, "vertex_offsets"),
        (c_uint64, "index_offset"),
        (rf_subresources * MAX_TARGETS, "target_parts"),
        (rf_subresources, "depth_part"),
        (c_uint32, "viewport_count scissor_count"),
        (POINTER(rf_viewport), "viewports"),
        (POINTER(rf_rect), "scissors"),
        (c_float * 4, "blend_constant"),
        (c_float * 2, "depth_bounds"),
        (c_uint8, "stencil_reference_front stencil_reference_back"),
        (c_uint32, "disabled_view_instances shading_rate"),
        (c_uint32 * 2, "rate_combiners"),
        (c_void_p, "shading_rate_image"),
        (rf_stream_target * MAX_STREAMS, "stream_targets"),
        (c_void_p, "stream_counts indirect"),
        (c_uint64, "indirect_offset"),
        (c_uint32, "indirect_count indirect_stride"),
        (c_void_p, "count_buffer"),
        (c_uint64, "count_offset"),
    )


class rf_clear_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_void_p, "texture"),
        (rf_subresources, "part"),
        (POINTER(rf_rect), "rect"),
        (ctypes.c_double * 4, "color"),
        (c_float, "depth"),
        (c_uint8, "stencil"),
        (c_bool, "keep_depth keep_stencil"),
    )


class rf_resolve_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_void_p, "source dest"),
        (rf_subresources, "source_part dest_part"),
        (c_uint32, "mode"),
    )


class rf_numbers(ctypes.Structure):
    _fields_ = _fields((c_char_p, "data"), (c_size_t, "count"), (c_uint32, "type"), (c_bool, "is_signed"))


class rf_constant(ctypes.Structure):
    _fields_ = _fields((POINTER(rf_member_info), "member"), (POINTER(rf_bit_field_info), "bit_field"))


class rf_place(ctypes.Structure):
    _fields_ = _fields(
        (c_void_p, "binding"),
        (c_char_p, "constant"),
        (c_uint32, "reg_class space reg"),
        (c_bool, "is_ambiguous is_undeclared"),
    )


class rf_array_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size item_size"),
        (c_uint64, "size"),
        (POINTER(rf_scalars_info), "scalars"),
        (c_uint32, "scalars_count"),
        (c_char_p, "type_name"),
    )


class rf_site(ctypes.Structure):
    _fields_ = _fields((c_char_p, "shader instruction file"), (c_uint32, "line column"), (c_char_p, "source"))


class rf_pixel_event(ctypes.Structure):
    _fields_ = _fields((c_uint32, "instance primitive layer sample fate"), (c_char_p, "message"))


HISTORY = ctypes.CFUNCTYPE(None, c_void_p, POINTER(rf_pixel_event))
TRACE = ctypes.CFUNCTYPE(None, c_void_p, POINTER(rf_site), c_char_p)


class rf_checker_file(ctypes.Structure):
    _fields_ = _fields((c_char_p, "name data"), (ctypes.c_size_t, "size"))


class rf_checker_desc(Description):
    _fields_ = _fields(
        (c_uint32, "struct_size"),
        (c_bool, "one_wave_size non_finite"),
        (c_uint64, "max_steps"),
        (TRACE, "trace"),
        (c_uint32 * 3, "trace_thread"),
        (c_void_p, "progress context"),
        (HISTORY, "history"),
        (c_uint32 * 2, "history_pixel"),
        (c_uint32, "trace_stage"),
        (POINTER(rf_checker_file), "suppressions baseline"),
        (c_bool, "one_precision"),
    )


class rf_finding_side(ctypes.Structure):
    _fields_ = _fields((c_char_p, "action"), (POINTER(rf_site), "site"), (c_uint32 * 3, "thread group"))


class rf_finding(ctypes.Structure):
    _fields_ = _fields(
        (c_uint32, "kind"),
        (c_bool, "is_error"),
        (c_char_p, "message advice resource element"),
        (POINTER(rf_finding_side), "side other"),
        (c_uint32, "wave_size"),
        (c_uint64, "count"),
        (POINTER(rf_finding_side), "use"),
        (c_char_p, "accepted_by"),
        (c_uint32, "cause"),
        (c_bool, "values_differ"),
    )


class rf_covered_line(ctypes.Structure):
    _fields_ = _fields((c_char_p, "file"), (c_uint32, "line"), (c_uint64, "count lanes"))
