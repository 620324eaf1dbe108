/* Every pass. Each is defined, and explained, in the file of its name. */
#ifndef TENON_PIPELINE_PASSES_H
#define TENON_PIPELINE_PASSES_H

#include "pipeline/pipeline.h"

/* graph/ */
extern const Pass differentiate_pass; /* in transform/ */
extern const Pass drop_hints_pass;
extern const Pass inline_calls_pass;
extern const Pass lambda_lift_pass;
extern const Pass dead_code_pass;
extern const Pass sink_transposes_pass;
extern const Pass fold_scales_pass;
extern const Pass simplify_graph_pass;
extern const Pass fold_constants_pass;
extern const Pass fold_control_flow_pass;
extern const Pass check_indices_pass;
extern const Pass lower_scatter_pass;
extern const Pass propagate_constants_pass;
extern const Pass fuse_attention_pass;
extern const Pass fuse_pass;
extern const Pass lower_control_flow_pass;
extern const Pass share_functions_pass;

/* transform/partial_passes.c */
extern const Pass prune_operations_pass;
extern const Pass split_function_pass;
extern const Pass prune_function_pass;
extern const Pass reorder_parameters_pass;
extern const Pass constants_to_parameters_pass;
extern const Pass parameters_to_constants_pass;

/* schedule/ */
extern const Pass winograd_pass;
extern const Pass merge_axes_pass;
extern const Pass tile_integer_layers_pass;
extern const Pass auto_schedule_pass;
extern const Pass apply_schedule_pass;

/* lower/ */
extern const Pass infer_fragment_pass;
extern const Pass lower_cross_thread_reduction_pass;
extern const Pass lower_thread_allreduce_pass;
extern const Pass lower_init_block_pass;
extern const Pass plan_allocations_pass;
extern const Pass convert_blocks_pass;
extern const Pass lower_match_buffer_pass;
extern const Pass lower_opaque_block_pass;
extern const Pass storage_flatten_pass;
extern const Pass bf16_legalize_pass;          /* in legalize_types.c */
extern const Pass lower_custom_datatypes_pass; /* likewise */
extern const Pass texture_flatten_pass;
extern const Pass choose_images_pass;
extern const Pass simplify_pass;
extern const Pass loop_partition_pass;
extern const Pass remove_no_op_pass;
extern const Pass compact_buffers_pass;
extern const Pass vectorize_pass;
extern const Pass inject_prefetch_pass;
extern const Pass inject_virtual_thread_pass;
extern const Pass inject_double_buffer_pass;
extern const Pass unroll_pass;
extern const Pass rewrite_unsafe_select_pass;
extern const Pass hoist_if_then_else_pass;
extern const Pass thread_sync_global_pass;
extern const Pass lower_warp_memory_pass;
extern const Pass merge_dynamic_shared_pass;
extern const Pass thread_sync_pass;
extern const Pass thread_sync_shared_pass;  /* in thread_sync.c */
extern const Pass thread_sync_dynamic_pass; /* likewise */
extern const Pass thread_sync_warp_pass;    /* likewise */
extern const Pass instrument_bound_checkers_pass;
extern const Pass flatten_buffers_pass;
extern const Pass narrow_data_type_pass;
extern const Pass skip_assert_pass;
extern const Pass lower_intrin_pass;
extern const Pass name_values_pass;
extern const Pass filter_pass;
extern const Pass bind_target_pass;
extern const Pass bind_buffers_pass;
extern const Pass bridge_devices_pass;
extern const Pass bind_default_threads_pass;
extern const Pass unify_thread_binding_pass;
extern const Pass verify_memory_pass;
extern const Pass split_host_device_pass;
extern const Pass annotate_entry_pass;
extern const Pass make_unpacked_api_pass;
extern const Pass plan_memory_pass;
extern const Pass lower_arenas_pass;
extern const Pass form_team_pass;
extern const Pass make_packed_api_pass;
extern const Pass lower_builtin_pass;
extern const Pass combine_context_call_pass;

#endif
