#include "lower/device.h"

#include "ir/rewrite.h"
#include "lower/plan.h"
#include "support/text.h"

bool is_device_kernel(const Function *function)
{
    return function_property(function, PROPERTY_IS_DEVICE_KERNEL) != NULL;
}

bool has_device_kernels(const Module *module)
{
    for (int i = 0; i < module->functions.count; i++)
        if (is_device_kernel(module->functions.at[i]))
            return true;
    return false;
}

bool is_for_device(Context *ctx, const Options *options, const Function *function)
{
    return (function->form & (FORM_STAGES | FORM_LOOPS)) && !function_property(function, PROPERTY_EXPORTED_NAME) &&
           !function_property(function, PROPERTY_IS_PACKED_WRAPPER) && function_target(ctx, options, function)->device;
}

bool is_stored_to(Context *ctx, const Node *scope, const Node *statement, const Node *buffer)
{
    Nodes parts = subnodes(ctx, statement);
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_STORE && access_buffer(parts.at[i]) == buffer)
            return true;
    Nodes views = find_nodes(ctx, scope, OP_VIEW);
    for (int i = 0; i < views.count; i++)
        if (views.at[i]->in.at[1] == buffer && is_stored_to(ctx, scope, statement, views.at[i]->in.at[0]))
            return true;
    return false;
}

static const Node *find_pool(Context *ctx, const Node *body)
{
    const Node *pool = NULL;
    Nodes allocations = find_nodes(ctx, body, OP_ALLOCATE);
    for (int i = 0; i < allocations.count; i++) {
        if (!string_equal(allocations.at[i]->text, SCOPE_SHARED_DYNAMIC))
            continue;
        if (pool)
            fail(ctx, TENON_BAD_USAGE, "a kernel takes one buffer in %s; run MergeDynamicSharedMemoryAllocations",
                 SCOPE_SHARED_DYNAMIC);
        pool = allocations.at[i]->in.at[0];
    }
    return pool;
}

DeviceKernel device_kernel_parts(Context *ctx, const Function *kernel)
{
    if (!is_bound_loop(kernel->body))
        fail(ctx, TENON_INVALID_INPUT, "the body of the device kernel \"%s\" must be one launch", kernel->name);
    Nodes parameters = function_parameters(ctx, kernel);
    NodeVector arguments = {0};
    for (int scalars = 0; scalars < 2; scalars++)
        for (int i = 0; i < parameters.count; i++)
            if (is_tensor(parameters.at[i]) != scalars)
                PUSH(ctx, arguments, parameters.at[i]);
    return (DeviceKernel){kernel, launch_parts(ctx, kernel->body), AS_NODES(arguments), find_pool(ctx, kernel->body),
                          find_nodes(ctx, kernel->body, OP_ASSERT)};
}

bool is_image_parameter(Context *ctx, const Function *kernel, const Node *parameter)
{
    Nodes pragmas = find_nodes(ctx, kernel->body, OP_PRAGMA);
    for (int i = 0; i < pragmas.count; i++)
        if (string_equal(pragmas.at[i]->text, PRAGMA_IMAGE) && nodes_find(pragmas.at[i]->in, parameter) >= 0)
            return true;
    return false;
}
