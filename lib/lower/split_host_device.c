/* Makes each launch a device kernel, which takes what the launch uses from outside. lower/device.h has the result. */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/device_buffers.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Splitter {
    const Module *source;
    Module *split;
    const Function *layer;
    int kernel_count;
    NodeVector views; /* the host's views and lets of vectors, in order */
    Map images;       /* the buffers that are allocated as textures */
} Splitter;

/* What work-items need when their buffers are too large to be private. */
typedef struct Slicer {
    const Launch *launch;
    NodeVector allocations; /* for the host to make */
} Slicer;

static void require_scalars(Context *ctx, const Node *allocation)
{
    if (allocation->in.at[0]->type->lanes == 1)
        return;
    point_at_origin(ctx, allocation->origin);
    fail(ctx, TENON_UNSUPPORTED,
         "only a small allocation inside a launch can hold vectors; give \"%s\" scalar elements",
         allocation->in.at[0]->name);
}

static const Node *take_slice(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Slicer *slicer = rewriter->state;
    if (node->op != OP_ALLOCATE || is_local_array(ctx, node) || is_group_scope(node->text))
        return skip_expressions(rewriter, node);
    require_scalars(ctx, node);
    const Node *buffer = node->in.at[0];
    const Node *item = make_index(ctx, 0);
    const Node *items = make_index(ctx, 1);
    for (int i = 0; i < slicer->launch->axes.count; i++) {
        Loop axis = slicer->launch->axes.at[i];
        item = index_op(ctx, OP_ADD, index_op(ctx, OP_MUL, item, axis.end), axis.var);
        items = index_op(ctx, OP_MUL, items, index_op(ctx, OP_MAX, axis.end, make_index(ctx, 0)));
    }
    const Node *elements = shape_product(ctx, shape_of(buffer));
    const Type *type = tensor_type(ctx, dtype_of(buffer), NODES(items, elements));
    const Node *slices = make_var(ctx, string_printf(ctx, "%s_slices", buffer->name ? buffer->name : "buffer"), type);
    PUSH(ctx, slicer->allocations, make_named(ctx, OP_ALLOCATE, SCOPE_DEVICE, NODES(slices)));
    return make_op(ctx, OP_VIEW, NODES(buffer, slices, index_op(ctx, OP_MUL, item, elements)));
}

/* The variables and constants that a statement uses, and does not declare. */
static Nodes free_leaves(Context *ctx, const Node *statement)
{
    Nodes parts = subnodes(ctx, statement);
    Map declared = {0};
    for (int i = 0; i < parts.count; i++)
        if (parts.at[i]->op == OP_FOR || is_declaration(parts.at[i]))
            map_put(ctx, &declared, parts.at[i]->in.at[0], parts.at[i]);
    NodeVector leaves = {0};
    for (int i = 0; i < parts.count; i++)
        if ((parts.at[i]->op == OP_VAR || parts.at[i]->op == OP_CONSTANT) && !map_get(&declared, parts.at[i]))
            PUSH(ctx, leaves, parts.at[i]);
    return AS_NODES(leaves);
}

/* The host cannot point into a buffer or pass a vector, so the kernel declares those itself. */
static const Node *with_views(Context *ctx, const Splitter *splitter, const Node *body)
{
    for (int i = splitter->views.count - 1; i >= 0; i--)
        if (nodes_find(free_leaves(ctx, body), splitter->views.at[i]->in.at[0]) >= 0)
            body = make_seq(ctx, NODES(splitter->views.at[i], body));
    return body;
}

/* The layer's own order, which a reader knows, and then whatever else is used. */
static Nodes kernel_arguments(Context *ctx, const Function *layer, const Node *launch)
{
    Nodes used = free_leaves(ctx, launch);
    used = nodes_join(ctx, used, scalar_variables(ctx, used));
    Nodes candidates = nodes_join(ctx, function_parameters(ctx, layer), used);
    NodeVector arguments = {0};
    for (int part = 0; part < 3; part++) {
        for (int i = 0; i < candidates.count; i++) {
            const Node *leaf = candidates.at[i];
            bool is_wanted = nodes_find(used, leaf) >= 0 && nodes_find(AS_NODES(arguments), leaf) < 0;
            if (is_wanted && part == (!is_tensor(leaf) ? 1 : is_stored_to(ctx, launch, launch, leaf) ? 2 : 0))
                PUSH(ctx, arguments, leaf);
        }
    }
    return AS_NODES(arguments);
}

static const char *kernel_name(Context *ctx, Splitter *splitter)
{
    for (;;) {
        const char *stem = identifier_from(ctx, splitter->layer->name);
        const char *name = string_printf(ctx, "%s_kernel%d", stem, splitter->kernel_count++);
        if (!module_find(splitter->source, name) && !module_find(splitter->split, name))
            return name;
    }
}

static Function *make_kernel(Context *ctx, Splitter *splitter, Launch launch, Nodes arguments)
{
    static const char *const inherited[] = {PROPERTY_TARGET, PROPERTY_SUMMARY, PROPERTY_LAYOUT};
    Nodes parameters = renew_variables(ctx, arguments);
    int input_count = 0;
    for (int i = 0; i < arguments.count; i++) {
        if (!is_tensor(arguments.at[i]))
            parameters = nodes_replace(ctx, parameters, i, arguments.at[i]);
        input_count += !is_tensor(arguments.at[i]) || !is_stored_to(ctx, launch.body, launch.body, arguments.at[i]);
        if (map_get(&splitter->images, arguments.at[i]))
            launch.body =
                make_seq(ctx, NODES(make_named(ctx, OP_PRAGMA, PRAGMA_IMAGE, NODES(arguments.at[i])), launch.body));
    }
    Function *kernel = NEW(ctx, Function);
    *kernel = (Function){kernel_name(ctx, splitter),
                         splitter->layer->origin,
                         FORM_LOOPS,
                         {parameters.at, input_count},
                         nodes_from(parameters, input_count),
                         .body = clone_substituting(ctx, make_launch(ctx, &launch), arguments, parameters)};
    function_set_property(ctx, kernel, (Property){PROPERTY_IS_DEVICE_KERNEL, .number = true});
    for (int i = 0; i < COUNT_OF(inherited); i++)
        if (function_property(splitter->layer, inherited[i]))
            function_set_property(ctx, kernel, *function_property(splitter->layer, inherited[i]));
    return kernel;
}

static const Node *split_launch(Context *ctx, Launch launch, void *state)
{
    Splitter *splitter = state;
    Nodes known = free_leaves(ctx, make_launch(ctx, &launch));
    Slicer slicer = {&launch};
    launch.body = with_views(ctx, splitter, rewrite(&(Rewriter){ctx, &slicer, .before = take_slice}, launch.body));
    for (int i = 0; i < slicer.allocations.count; i++) {
        Nodes sizes = scalar_variables(ctx, slicer.allocations.at[i]->in);
        for (int j = 0; j < sizes.count; j++)
            if (nodes_find(known, sizes.at[j]) < 0)
                fail(ctx, TENON_UNSUPPORTED,
                     "the size of a buffer depends on %s, so it cannot be planned; allocate the most it needs",
                     size_text(ctx, sizes.at[j]));
    }
    Nodes arguments = kernel_arguments(ctx, splitter->layer, make_launch(ctx, &launch));
    PUSH(ctx, splitter->split->functions, make_kernel(ctx, splitter, launch, arguments));
    const Node *invoke = make_named(ctx, OP_INVOKE, LAST(splitter->split->functions)->name, arguments);
    return make_seq(ctx, nodes_join(ctx, AS_NODES(slicer.allocations), NODES(invoke)));
}

/* Notes what the host declares, and drops what only the kernels have a use for. */
static const Node *survey_host(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Splitter *splitter = rewriter->state;
    bool is_for_kernels = node->op == OP_VIEW || (node->op == OP_LET && node->in.at[0]->type->lanes > 1);
    if (is_for_kernels)
        PUSH(ctx, splitter->views, node);
    if (node->op == OP_ALLOCATE)
        require_scalars(ctx, node);
    if (node->op == OP_ALLOCATE && is_texture_scope(node->text))
        map_put(ctx, &splitter->images, node->in.at[0], node);
    bool is_about_memory = node->op == OP_PRAGMA && node->in.count > 0 && is_tensor(node->in.at[0]);
    if (is_for_kernels || node->op == OP_PREFETCH || is_about_memory)
        return make_nothing(ctx);
    if (node->op == OP_SEQ)
        return make_seq(ctx, rewrite_all(rewriter, node->in));
    return is_bound_loop(node) ? node : skip_expressions(rewriter, node);
}

static const Function *split_layer(Context *ctx, const Options *options, Splitter splitter)
{
    if (!config_value(options, CONFIG_NOALIAS))
        fail(ctx, TENON_UNSUPPORTED,
             "a device works on copies of the tensors, so tir.noalias=false needs a CPU target");
    Function *bound = function_copy(ctx, splitter.layer);
    function_set_property(ctx, bound, (Property){PROPERTY_TARGET, function_target(ctx, options, bound)->name});
    if (!has_bound_loops(ctx, bound->body) && find_nodes(ctx, bound->body, OP_ASSERT).count > 0)
        bound->body = in_one_group(ctx, bound->body); /* so that a layer without a launch has no effect */
    splitter.layer = bound;
    const Function *host = rewrite_kernel(&(Rewriter){ctx, &splitter, .before = survey_host}, bound);
    return rewrite_launches(ctx, host, split_launch, &splitter);
}

typedef struct Idler {
    const Options *options;
    const Module *module;
} Idler;

static const Node *drop_device_use(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Idler *idler = rewriter->state;
    bool is_dropped =
        is_device_allocation(node) || node->op == OP_UPLOAD || node->op == OP_DOWNLOAD ||
        (node->op == OP_INVOKE && is_for_device(ctx, idler->options, module_find(idler->module, node->text)));
    return is_dropped ? make_nothing(ctx) : skip_expressions(rewriter, node);
}

/* If every layer for the device is empty, as with a size of 0, the program needs no device. */
static const Module *without_device(Context *ctx, const Options *options, const Module *module)
{
    Module *plain = NEW(ctx, Module);
    plain->entry = module->entry;
    Rewriter dropper = {ctx, &(Idler){options, module}, .before = drop_device_use};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (!is_for_device(ctx, options, function))
            PUSH(ctx, plain->functions, function->form == FORM_LOOPS ? rewrite_kernel(&dropper, function) : function);
    }
    return plain;
}

static void warn_if_idle(Context *ctx, const Options *options, const Module *split)
{
    if (options->device_target && !has_device_kernels(split))
        ctx->warning = string_printf(ctx,
                                     "the target is %s, but no kernel runs on the device: each is empty, is bound to a "
                                     "CPU target, or calls a function on the host",
                                     options->device_target->name);
}

static const Module *split_host_device(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    Module *split = NEW(ctx, Module);
    split->entry = module->entry;
    bool has_changed = false;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        ctx->origin = function->origin;
        bool is_layer = function->form == FORM_LOOPS && !is_device_kernel(function);
        if (is_layer && is_for_device(ctx, options, function))
            function = split_layer(ctx, options, (Splitter){module, split, function});
        else if (is_layer && has_bound_loops(ctx, function->body))
            fail(ctx, TENON_INVALID_INPUT,
                 "\"%s\" binds loops to blockIdx or threadIdx, which the target %s lacks; use --target opencl, or "
                 "parallel loops",
                 function->name, function_target(ctx, options, function)->name);
        has_changed |= function != module->functions.at[i];
        PUSH(ctx, split->functions, function);
    }
    ctx->origin = origin;
    warn_if_idle(ctx, options, split);
    if (!has_changed)
        return module;
    bool is_planned = function_property(module_entry(split), PROPERTY_EXPORTED_NAME) != NULL;
    return is_planned && !has_device_kernels(split) ? without_device(ctx, options, split) : split;
}

const Pass split_host_device_pass = {"SplitHostDevice", "make each launch a kernel that the host calls",
                                     .on_module = split_host_device};
