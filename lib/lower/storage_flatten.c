/* One name for the passes that take blocks and buffers of many axes to flat storage. Compilation runs them apart. */
#include "pipeline/passes.h"

static const Function *flatten_storage(Context *ctx, const Options *options, const Function *kernel)
{
    static const Pass *const parts[] = {
        &lower_init_block_pass,   &plan_allocations_pass, &convert_blocks_pass,  &lower_match_buffer_pass,
        &lower_opaque_block_pass, &compact_buffers_pass,  &flatten_buffers_pass,
    };
    for (int i = 0; i < COUNT_OF(parts); i++)
        kernel = parts[i]->on_function(ctx, options, kernel);
    return kernel;
}

const Pass storage_flatten_pass = {"StorageFlatten", "lower blocks, then place, compact and flatten buffers",
                                   FORM_LOOPS, .on_function = flatten_storage};
