/*
 * Lets a kernel on the host invoke one on a device, through a bridge: a host kernel of the same signature that copies
 * the tensors over and back. The memory planner does better for graphs and for most entries, by leaving tensors where
 * they are; only an entry whose tensors have strides or offsets needs a bridge, which makes them compact.
 */
#include "ir/arith.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/blocks.h"
#include "lower/buffer_binding.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Bridger {
    const Options *options;
    const Module *source;
    Module *bridged;
    Map bridges; /* by the name of the device's kernel */
    Map copiers; /* by name: the functions whose arguments may end up as copies on the device */
    Map views;   /* by buffer: the view that declares it */
} Bridger;

static const char *unused_name(Context *ctx, const Bridger *bridger, const char *name, const char *suffix)
{
    name = string_printf(ctx, "%s_%s", name, suffix);
    while (module_find(bridger->source, name) || module_find(bridger->bridged, name))
        name = string_printf(ctx, "%s_", name);
    return name;
}

static const Node *copy_elements(Context *ctx, const Node *to, const Node *from)
{
    NodeVector axes = {0};
    for (int axis = 0; axis < rank_of(to); axis++)
        PUSH(ctx, axes, make_index_var(ctx, "i"));
    const Node *body = make_store(ctx, to, AS_NODES(axes), make_load(ctx, from, AS_NODES(axes)));
    for (int axis = axes.count - 1; axis >= 0; axis--)
        body = make_for(ctx, (Loop){axes.at[axis], make_index(ctx, 0), shape_of(to).at[axis], body});
    return body;
}

typedef struct Crossing {
    NodeVector before, after;
} Crossing;

static const Node *allocate_like(Context *ctx, Crossing *crossing, const Node *tensor, const char *scope)
{
    const Node *copy =
        make_var(ctx, string_printf(ctx, "%s_%s", tensor->name, scope ? "on_device" : "compact"), tensor->type);
    PUSH(ctx, crossing->before, make_named(ctx, OP_ALLOCATE, scope, NODES(copy)));
    return copy;
}

/* Gives the tensor's copy on the device. */
static const Node *carry_over(Context *ctx, Crossing *crossing, const Function *bridge, const Node *tensor)
{
    bool is_output = nodes_find(bridge->outputs, tensor) >= 0;
    bool is_read = is_output ? function_property(bridge, PROPERTY_MAY_READ_OUTPUTS) != NULL
                             : nodes_find(bridge->inputs, tensor) >= 0;
    const Node *compact =
        buffer_binding(ctx, bridge, tensor).strided ? allocate_like(ctx, crossing, tensor, NULL) : tensor;
    const Node *copy = allocate_like(ctx, crossing, tensor, SCOPE_DEVICE);
    if (is_read && compact != tensor)
        PUSH(ctx, crossing->before, copy_elements(ctx, compact, tensor));
    if (is_read)
        PUSH(ctx, crossing->before, make_binary(ctx, OP_UPLOAD, copy, compact));
    if (is_output)
        PUSH(ctx, crossing->after, make_binary(ctx, OP_DOWNLOAD, compact, copy));
    if (is_output && compact != tensor)
        PUSH(ctx, crossing->after, copy_elements(ctx, tensor, compact));
    return copy;
}

static const Function *make_bridge(Context *ctx, const Bridger *bridger, const Function *kernel, const char *name)
{
    Function *bridge = function_copy(ctx, kernel);
    bridge->name = name;
    bridge->form = FORM_LOOPS;
    bridge->schedule = (Schedule){0};
    Nodes arguments = function_parameters(ctx, kernel);
    Crossing crossing = {0};
    for (int i = 0; i < arguments.count; i++)
        if (is_tensor(arguments.at[i]))
            arguments = nodes_replace(ctx, arguments, i, carry_over(ctx, &crossing, bridge, arguments.at[i]));
    PUSH(ctx, crossing.before, make_named(ctx, OP_INVOKE, kernel->name, arguments));
    bridge->body = make_seq(ctx, nodes_join(ctx, AS_NODES(crossing.before), AS_NODES(crossing.after)));
    function_set_property(ctx, bridge, (Property){PROPERTY_TARGET, bridger->options->target->name});
    function_set_property(ctx, bridge, (Property){PROPERTY_IS_BRIDGE, .number = true});
    function_drop_property(bridge, PROPERTY_OVERWRITABLE_INPUTS);
    return bridge;
}

/* Where a tensor lies, in bytes of the buffer that is behind all its views. */
typedef struct Stretch {
    const Node *base, *begin, *end;
} Stretch;

static Stretch stretch_of(Context *ctx, const Bridger *bridger, const Node *tensor)
{
    const Node *bytes = index_affine(ctx, shape_product(ctx, shape_of(tensor)), element_bytes(tensor), 0);
    const Node *begin = make_index(ctx, 0);
    for (const Node *view; (view = map_get(&bridger->views, tensor)) != NULL; tensor = view->in.at[1])
        begin = index_op(ctx, OP_ADD, begin, index_affine(ctx, view->in.at[2], element_bytes(view->in.at[1]), 0));
    return (Stretch){tensor, begin, index_op(ctx, OP_ADD, begin, bytes)};
}

static const Node *lie_apart(Context *ctx, Stretch a, Stretch b)
{
    if (a.base != b.base)
        return make_bool(ctx, true);
    const Node *gap =
        index_op(ctx, OP_SUB, index_op(ctx, OP_MAX, a.begin, b.begin), index_op(ctx, OP_MIN, a.end, b.end));
    return simplify_comparison(ctx, NULL, make_binary(ctx, OP_GE, gap, make_index(ctx, 0)));
}

/* Copies would not see each other's changes, so an output must overlap no other argument. Gives any checks of that. */
static Nodes overlap_checks(Context *ctx, const Bridger *bridger, const Function *callee, const Node *invoke)
{
    const char *message = string_printf(ctx,
                                        "an output of %s overlaps another argument, but a device works on copies; "
                                        "give the output a buffer of its own",
                                        callee->name);
    NodeVector checks = {0};
    for (int i = callee->inputs.count; i < callee->inputs.count + callee->outputs.count; i++) {
        Stretch output = stretch_of(ctx, bridger, invoke->in.at[i]);
        for (int j = 0; j < i; j++) {
            if (!is_tensor(function_parameters(ctx, callee).at[j]))
                continue;
            const Node *is_apart = lie_apart(ctx, output, stretch_of(ctx, bridger, invoke->in.at[j]));
            point_at_origin(ctx, invoke->origin);
            if (is_int(is_apart, false))
                fail(ctx, TENON_UNSUPPORTED, "%s", message);
            if (!is_int(is_apart, true))
                PUSH(ctx, checks, make_named(ctx, OP_ASSERT, message, NODES(is_apart)));
        }
    }
    return AS_NODES(checks);
}

static const char *bridge_name(Context *ctx, Bridger *bridger, const Function *callee)
{
    if (!map_get_name(&bridger->bridges, callee->name)) {
        PUSH(ctx, bridger->bridged->functions,
             make_bridge(ctx, bridger, callee, unused_name(ctx, bridger, callee->name, "from_host")));
        map_put_name(ctx, &bridger->bridges, callee->name, LAST(bridger->bridged->functions)->name);
    }
    return map_get_name(&bridger->bridges, callee->name);
}

static const Node *invoke_bridge(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    Bridger *bridger = rewriter->state;
    if (node->op == OP_VIEW)
        map_put(ctx, &bridger->views, node->in.at[0], node);
    const Function *callee = node->op == OP_INVOKE ? map_get_name(&bridger->copiers, node->text) : NULL;
    if (!callee)
        return node;
    Nodes checks = overlap_checks(ctx, bridger, callee, node);
    if (is_for_device(ctx, bridger->options, callee))
        node = make_named(ctx, OP_INVOKE, bridge_name(ctx, bridger, callee), node->in);
    return make_seq(ctx, nodes_join(ctx, checks, NODES(node)));
}

static bool invokes_copier(Context *ctx, const Bridger *bridger, const Function *function)
{
    Nodes invokes = function->form == FORM_LOOPS ? calls_in(ctx, function) : NO_NODES;
    for (int i = 0; i < invokes.count; i++)
        if (map_get_name(&bridger->copiers, invokes.at[i]->text))
            return true;
    return false;
}

static const Module *bridge_devices(Context *ctx, const Options *options, const Module *module)
{
    Bridger bridger = {options, module, NEW(ctx, Module)};
    bridger.bridged->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        bool is_on_device = is_for_device(ctx, options, function);
        if (is_on_device || invokes_copier(ctx, &bridger, function))
            map_put_name(ctx, &bridger.copiers, function->name, function);
        bool is_settled = function->form != FORM_LOOPS || function_property(function, PROPERTY_IS_BRIDGE) ||
                          function_property(function, PROPERTY_EXPORTED_NAME);
        if (!is_settled && !is_on_device) {
            function = rewrite_kernel(&(Rewriter){ctx, &bridger, skip_expressions, invoke_bridge}, function);
        } else if (!is_settled && function == module_entry(module) && has_bindings(ctx, function)) {
            Function *renamed = function_copy(ctx, function);
            renamed->name = unused_name(ctx, &bridger, function->name, "on_device");
            PUSH(ctx, bridger.bridged->functions, renamed);
            function = make_bridge(ctx, &bridger, renamed, function->name);
        }
        PUSH(ctx, bridger.bridged->functions, function);
    }
    return bridger.bridged->functions.count > module->functions.count ? bridger.bridged : module;
}

const Pass bridge_devices_pass = {"BridgeDevices",
                                  "copy tensors to and from a device where a host kernel calls one on it",
                                  .on_module = bridge_devices};
