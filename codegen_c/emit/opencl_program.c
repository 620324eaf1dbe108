/* N.cl: an OpenCL function for each device kernel. */
#include "codegen_c/emit/device.h"
#include "ir/rewrite.h"
#include "lower/blocks.h"
#include "lower/plan.h"
#include "lower/pragmas.h"
#include "lower/simplify.h"
#include "lower/textures.h"
#include "support/number.h"

static bool has_barriers(Context *ctx, const Node *statement)
{
    return find_nodes(ctx, statement, OP_BARRIER).count > 0;
}

/* PoCL 3.1 hangs, or gives wrong results, if work-items take different ways from a branch's last barrier to its end. */
static const Node *end_arms_at_barriers(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    for (int i = 1; node->op == OP_IF && i < node->in.count; i++) {
        const Node *arm = node->in.at[i];
        if (has_barriers(ctx, arm) && LAST(statements_of(ctx, arm))->op != OP_BARRIER) {
            arm = make_seq(ctx, NODES(arm, make_named(ctx, OP_BARRIER, SCOPE_SHARED, NO_NODES)));
            node = node_with(ctx, node, nodes_replace(ctx, node->in, i, arm));
        }
    }
    return node;
}

/* A work-item that fails returns, so the rest of its group must have no barrier left to wait at. */
static void check_assertions(Context *ctx, const DeviceKernel *kernel)
{
    Nodes statements = statements_of(ctx, kernel->launch.body);
    const Node *first = NULL;
    for (int i = 0; i < statements.count; i++) {
        Nodes assertions = find_nodes(ctx, statements.at[i], OP_ASSERT);
        if (!first && assertions.count > 0)
            first = assertions.at[0];
        if (first && has_barriers(ctx, statements.at[i]))
            fail(ctx, TENON_UNSUPPORTED,
                 "a work-item cannot stop for \"%s\" while its group may wait for it at a barrier; make the check in "
                 "a launch of its own, or use a schedule without shared memory",
                 first->text);
    }
}

static void check_kernel(Context *ctx, const DeviceKernel *kernel)
{
    for (int i = 0; i < kernel->launch.axes.count; i++)
        if (!is_int(kernel->launch.axes.at[i].begin, 0))
            fail(ctx, TENON_BAD_USAGE, "the loops of a launch must start at 0; run UnifyThreadBinding");
    Nodes parts = subnodes(ctx, kernel->launch.body);
    for (int i = 0; i < parts.count; i++) {
        const Node *part = parts.at[i];
        Op op = part->op;
        if (is_bound_loop(part))
            fail(ctx, TENON_BAD_USAGE, "a launch must have one loop for each thread tag; run UnifyThreadBinding");
        if (op == OP_ALLOCATE && string_equal(part->text, SCOPE_WARP))
            fail(ctx, TENON_BAD_USAGE, "OpenCL C has no memory for a warp; run LowerWarpMemory");
        if (op == OP_CONSTANT)
            fail(ctx, TENON_BAD_USAGE, "a device kernel must take its weights as parameters");
        if (op == OP_INVOKE || op == OP_CALL_PACKED || op == OP_LOOKUP || op == OP_UPLOAD || op == OP_DOWNLOAD)
            fail(ctx, TENON_UNSUPPORTED, "a work-item cannot run \"%s\"; move it out of the bound loops",
                 part->text ? part->text : op_text(op));
    }
    check_assertions(ctx, kernel);
}

/* `restrict` would let a compiler keep an element in a register across a barrier, while another item changes it. */
static bool shares_global_memory(Context *ctx, const DeviceKernel *kernel)
{
    Nodes barriers = find_nodes(ctx, kernel->launch.body, OP_BARRIER);
    for (int i = 0; i < barriers.count; i++)
        if (!is_group_scope(barriers.at[i]->text))
            return true;
    return false;
}

/* As in C, only the entry's own calls are sure to pass buffers that do not overlap. */
static Map find_aliasing(Context *ctx, const Module *module)
{
    Map nested = {0};
    Map aliasing = {0};
    for (int i = module->functions.count - 1; i >= 0; i--) {
        const Function *caller = module->functions.at[i];
        Nodes invokes = calls_in(ctx, caller);
        for (int j = 0; j < invokes.count; j++) {
            if (map_get_name(&nested, caller->name))
                map_put_name(ctx, &aliasing, invokes.at[j]->text, caller);
            if (caller != module_entry(module))
                map_put_name(ctx, &nested, invokes.at[j]->text, caller);
        }
    }
    return aliasing;
}

static const char *image_type(Emitter *emitter, const Function *kernel, const Node *image)
{
    Context *ctx = emitter->ctx;
    if (!uses_as_image(ctx, kernel->body, image))
        fail(ctx, TENON_UNSUPPORTED,
             "a kernel may only read the image \"%s\", or only write its whole texels; run ChooseImages", image->name);
    emitter->uses_images = true;
    set_space(emitter, image, SPACE_IMAGE);
    Nodes accesses = find_accesses(ctx, kernel->body, image);
    return accesses.count > 0 && accesses.at[0]->op == OP_STORE ? "__write_only image2d_t" : "__read_only image2d_t";
}

static const char *declare_argument(Emitter *emitter, const Function *kernel, const Node *argument, bool may_alias)
{
    Context *ctx = emitter->ctx;
    DType dtype = dtype_of(argument);
    bool is_input = nodes_find(kernel->inputs, argument) >= 0;
    const char *name = declare_variable(emitter, argument,
                                        !is_tensor(argument) ? "size"
                                        : is_input           ? "input"
                                                             : "output");
    if (!is_tensor(argument)) {
        if (dtype_bytes(dtype) < 4)
            dtype = dtype_is_signed(dtype) || dtype == DTYPE_BOOL ? DTYPE_I32 : DTYPE_U32;
        return string_printf(ctx, "const %s %s", emit_element_type(emitter, dtype), name);
    }
    if (is_image_parameter(ctx, kernel, argument))
        return string_printf(ctx, "%s %s", image_type(emitter, kernel, argument), name);
    set_space(emitter, argument, SPACE_GLOBAL);
    map_put(ctx, &emitter->read_only, argument, is_input ? argument : NULL);
    return string_printf(ctx, "%s%s%s", emit_pointer_type(emitter, argument), may_alias ? "" : "restrict ", name);
}

/* A pool is aligned only for the type of its parameter, so one of bytes arrives as a wide type. */
static const char *declare_pool(Emitter *emitter, const Node *pool, CStatements *into)
{
    Context *ctx = emitter->ctx;
    set_space(emitter, pool, SPACE_LOCAL);
    const char *type = string_printf(ctx, "__local %s *", emit_type(emitter, pool->type));
    const char *name = declare_variable(emitter, pool, "pool");
    if (dtype_of(pool) != DTYPE_U8)
        return string_printf(ctx, "%s%s", type, name);
    const char *aligned = claim_name(ctx, emitter->scope, string_printf(ctx, "aligned_%s", name));
    c_declare(ctx, into, string_printf(ctx, "%s%s", type, name), c_cast(ctx, type, c_atom(ctx, aligned)));
    return string_printf(ctx, "__local uint4 *%s", aligned);
}

static CExpressions declare_kernel_parameters(Emitter *emitter, const DeviceKernel *kernel, bool may_alias,
                                              CStatements *into)
{
    Context *ctx = emitter->ctx;
    CExpressions parameters = {0};
    for (int i = 0; i < kernel->arguments.count; i++)
        PUSH(ctx, parameters,
             c_atom(ctx, declare_argument(emitter, kernel->function, kernel->arguments.at[i], may_alias)));
    if (kernel->pool)
        PUSH(ctx, parameters, c_atom(ctx, declare_pool(emitter, kernel->pool, into)));
    emitter->assertions = kernel->assertions;
    if (kernel->assertions.count > 0) {
        emitter->failure = claim_name(ctx, emitter->scope, "failure");
        PUSH(ctx, parameters, c_atom(ctx, string_printf(ctx, "__global int *%s", emitter->failure)));
    }
    return parameters.count > 0 ? parameters : C_LIST(ctx, c_atom(ctx, "void"));
}

/* OpenCL C allows local memory only in a kernel's outermost scope. */
static void declare_shared_arrays(Emitter *emitter, const Node *body, CStatements *into)
{
    Context *ctx = emitter->ctx;
    Nodes allocations = find_nodes(ctx, body, OP_ALLOCATE);
    for (int i = 0; i < allocations.count; i++) {
        const Node *buffer = allocations.at[i]->in.at[0];
        if (!string_equal(allocations.at[i]->text, SCOPE_SHARED))
            continue;
        set_space(emitter, buffer, SPACE_LOCAL);
        c_do(ctx, into, emit_array(emitter, buffer, "__local "));
    }
}

static void declare_axes(Emitter *emitter, const Launch *launch, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const char *type = find_pragma(ctx, launch->body, PRAGMA_NARROW) ? "int" : "long";
    for (int i = 0; i < launch->axes.count; i++) {
        Loop axis = launch->axes.at[i];
        if (!contains(ctx, launch->body, axis.var))
            continue;
        bool is_group = is_group_kind(axis.kind);
        const char *name = declare_variable(emitter, axis.var, is_group ? "group" : "item");
        c_declare(ctx, into, string_printf(ctx, "const %s %s", type, name),
                  c_call(ctx, is_group ? "get_group_id" : "get_local_id",
                         C_LIST(ctx, c_integer(ctx, bound_dimension(axis.kind)))));
    }
}

/* "8 x 4", from dimension 0. */
static const char *extents_text(Context *ctx, const Launch *launch, bool (*is_wanted)(LoopKind))
{
    const char *extents[] = {"1", "1", "1"};
    int last = 0;
    for (int i = 0; i < launch->axes.count; i++) {
        Loop axis = launch->axes.at[i];
        if (!is_wanted(axis.kind))
            continue;
        const char *extent = size_text(ctx, axis.end);
        extents[bound_dimension(axis.kind)] = axis.end->in.count > 0 ? string_printf(ctx, "(%s)", extent) : extent;
        last = (int)max_int(last, bound_dimension(axis.kind));
    }
    Text text = {ctx};
    for (int i = 0; i <= last; i++)
        text_printf(&text, "%s%s", i > 0 ? " x " : "", extents[i]);
    return text_string(&text);
}

static const char *kernel_comment(Emitter *emitter, const DeviceKernel *kernel)
{
    static const char *const keys[] = {PROPERTY_SUMMARY, PROPERTY_LAYOUT};
    Context *ctx = emitter->ctx;
    Text comment = {ctx};
    for (int i = 0; i < COUNT_OF(keys); i++) {
        const Property *property = function_property(kernel->function, keys[i]);
        if (property && property->text)
            text_printf(&comment, "%s.\n", property->text);
    }
    text_printf(&comment, "Work-groups: %s. Work-items in each: %s.", extents_text(ctx, &kernel->launch, is_group_kind),
                extents_text(ctx, &kernel->launch, is_item_kind));
    return text_string(&comment);
}

static CFunction emit_kernel(Emitter *emitter, const Function *function, bool may_alias)
{
    Context *ctx = emitter->ctx;
    DeviceKernel kernel = device_kernel_parts(ctx, function);
    check_kernel(ctx, &kernel);
    Scope scope = {.outer = &emitter->file_scope};
    emitter->scope = &scope;
    emitter->facts = kernel_facts(ctx, function);
    find_narrow_lets(emitter, function);

    CFunction emitted = {kernel_comment(emitter, &kernel)};
    CExpressions parameters =
        declare_kernel_parameters(emitter, &kernel, may_alias || shares_global_memory(ctx, &kernel), &emitted.body);
    emitted.signature = c_call(ctx, string_printf(ctx, "__kernel void %s", function->name), parameters);
    declare_shared_arrays(emitter, kernel.launch.body, &emitted.body);
    declare_axes(emitter, &kernel.launch, &emitted.body);
    int declarations = emitted.body.count;
    Rewriter closer = {emitter->ctx, NULL, skip_expressions, end_arms_at_barriers};
    emit_statement(emitter, rewrite(&closer, kernel.launch.body), &emitted.body);
    NodeVector scalars = {0}; /* only the host needs a size that gives nothing but the extent of an axis */
    for (int i = 0; i < kernel.arguments.count; i++)
        if (!is_tensor(kernel.arguments.at[i]))
            PUSH(ctx, scalars, kernel.arguments.at[i]);
    mark_unused(emitter, AS_NODES(scalars), &emitted.body, declarations);
    emitter->scope = NULL;
    return emitted;
}

DeviceProgram emit_device_program(Context *ctx, const Options *options, const Module *module, Text file)
{
    Emitter emitter = {ctx,
                       options,
                       module,
                       module_entry(module),
                       .file_scope = {.is_opencl = true},
                       .helpers = {ctx},
                       .dialect = DIALECT_OPENCL};
    const Origin *origin = ctx->origin;
    Map aliasing = find_aliasing(ctx, module);
    Text kernels = {ctx};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (!is_device_kernel(function))
            continue;
        ctx->origin = function->origin;
        bool may_alias = map_get_name(&aliasing, function->name) || !config_value(options, CONFIG_NOALIAS);
        CFunction kernel = emit_kernel(&emitter, function, may_alias);
        text_add(&kernels, "\n");
        c_print_function(&kernels, &kernel);
    }
    ctx->origin = origin;

    if (emitter.uses_double)
        text_add(&file, "\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    text_printf(&file, "%s%s", text_string(&emitter.helpers), text_string(&kernels));
    return (DeviceProgram){text_string(&file), emitter.uses_double, emitter.uses_images};
}
