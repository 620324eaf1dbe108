/* The order in which compilation runs the passes. */
#include "pipeline/passes.h"

/* In the list, these stand for the passes that users add to each phase. */
static const Pass added_to_phase[PHASE_COUNT];

/* clang-format off */
static const Pass *const standard[] = {
    /* Graphs. */
    &filter_pass,
    &differentiate_pass,
    &drop_hints_pass,
    &inline_calls_pass,
    &prune_operations_pass,
    &fold_control_flow_pass,
    &fuse_attention_pass,
    &lambda_lift_pass,
    &dead_code_pass,
    &propagate_constants_pass,
    &bf16_legalize_pass, /* here for the reductions of graphs */
    &lower_custom_datatypes_pass,
    &sink_transposes_pass,
    &fold_scales_pass,
    &simplify_graph_pass,
    &fold_constants_pass,
    &winograd_pass,
    &fold_constants_pass, /* for its weights */
    &check_indices_pass,
    &lower_scatter_pass,
    &fuse_pass,

    /* Schedules. */
    &merge_axes_pass,
    &share_functions_pass,
    &lower_control_flow_pass,
    &bind_target_pass,
    &tile_integer_layers_pass,
    &auto_schedule_pass,
    &fold_constants_pass, /* packs the weights */
    &apply_schedule_pass,

    /* Phase 0: users' passes only. */
    &added_to_phase[0],

    /* Phase 1: from blocks and special types to plain loops. */
    &infer_fragment_pass,
    &lower_cross_thread_reduction_pass,
    &lower_init_block_pass,
    &plan_allocations_pass,
    &convert_blocks_pass,
    &lower_match_buffer_pass,
    &lower_opaque_block_pass,
    &bf16_legalize_pass,
    &lower_custom_datatypes_pass,
    &inject_prefetch_pass,

    &bridge_devices_pass,
    &bind_buffers_pass,
    &bind_default_threads_pass,
    &unify_thread_binding_pass,
    &texture_flatten_pass,
    &simplify_pass,
    &added_to_phase[1],

    /* Phase 2: loops and buffers. */
    &loop_partition_pass,
    &simplify_pass,
    &remove_no_op_pass,
    &compact_buffers_pass, /* after partitioning, so that a narrow last tile gets a narrow buffer */

    &inject_virtual_thread_pass,
    &inject_double_buffer_pass,
    &vectorize_pass,
    &unroll_pass,
    &added_to_phase[2],

    /* Phase 3: tidying. */
    &simplify_pass,
    &remove_no_op_pass,
    &rewrite_unsafe_select_pass,
    &hoist_if_then_else_pass,
    &added_to_phase[3],

    /* Launches on a device. */
    &verify_memory_pass,
    /* Work-items that share memory. */
    &lower_thread_allreduce_pass,
    &thread_sync_global_pass,
    &lower_warp_memory_pass,
    &thread_sync_pass,
    &merge_dynamic_shared_pass,
    &thread_sync_dynamic_pass, /* for the space that the pool reuses */

    /* Towards C. */
    &choose_images_pass,
    &instrument_bound_checkers_pass,
    &flatten_buffers_pass, /* after the last Simplify, so that an index still shows one term for each axis */
    &narrow_data_type_pass, /* on the indices that C will compute */
    &lower_intrin_pass,
    &name_values_pass,

    /* The interface. */
    &make_unpacked_api_pass,
    &plan_memory_pass,
    &dead_code_pass, /* drops the layers that are only used in place */
    &skip_assert_pass,
    &split_host_device_pass,
    &lower_arenas_pass,
    &form_team_pass,
    &annotate_entry_pass,
    &make_packed_api_pass,
    &lower_builtin_pass,
    &combine_context_call_pass,
};
/* clang-format on */

static bool is_left_out(Context *ctx, const Options *options, const Pass *pass)
{
    bool is_disabled = false;
    for (int i = 0; i < options->disabled_passes.count; i++)
        is_disabled |= find_pass(ctx, options, options->disabled_passes.at[i]) == pass;
    return is_disabled || (options->simple && pass == &loop_partition_pass);
}

PassList configured_passes(Context *ctx, const Options *options)
{
    PassList passes = {0};
    for (int i = 0; i < COUNT_OF(standard); i++) {
        if (standard[i]->name && !is_left_out(ctx, options, standard[i]))
            PUSH(ctx, passes, standard[i]);
        for (int j = 0; j < options->added_passes.count; j++)
            if (standard[i] == &added_to_phase[options->added_passes.at[j].phase])
                PUSH(ctx, passes, find_pass(ctx, options, options->added_passes.at[j].name));
    }
    return passes;
}

PassList standard_passes(Context *ctx)
{
    return configured_passes(ctx, &(Options){0});
}

PassList all_passes(Context *ctx, const Options *options)
{
    PassList passes = {0};
    for (int i = 0; i < COUNT_OF(standard); i++) {
        int first = 0;
        while (standard[first] != standard[i])
            first++;
        if (first == i && standard[i]->name)
            PUSH(ctx, passes, standard[i]);
    }
    PUSH(ctx, passes, &split_function_pass);
    PUSH(ctx, passes, &prune_function_pass);
    PUSH(ctx, passes, &reorder_parameters_pass);
    PUSH(ctx, passes, &constants_to_parameters_pass);
    PUSH(ctx, passes, &parameters_to_constants_pass);
    PUSH(ctx, passes, &storage_flatten_pass);
    PUSH(ctx, passes, &thread_sync_shared_pass);
    PUSH(ctx, passes, &thread_sync_warp_pass);
    for (int i = 0; i < options->user_passes.count; i++)
        PUSH(ctx, passes, options->user_passes.at[i]);
    return passes;
}
