#include "read/kernels.h"

#include "ir/closure.h"
#include "ir/rewrite.h"
#include "lower/plan.h"
#include "read/compose.h"
#include "support/text.h"
#include "text/tn.h"

static const Function *parse_kernel(Context *ctx, KernelText kernel, const char *name)
{
    Text source = {ctx};
    text_printf(&source, "kernel %s", name);
    for (const char *at = kernel.text; *at; at++) {
        if (*at != '$')
            text_append(&source, at, 1);
        else if (*++at == 'T')
            text_add(&source, dtype_name(kernel.dtype));
        else
            text_add(&source, kernel.parts[*at - '0']);
    }
    Bytes bytes = {(const void *)text_string(&source), source.length};
    Function *function = function_copy(ctx, module_entry(parse_module(ctx, name, bytes)));
    function->origin = ctx->origin;
    function_set_property(ctx, function, (Property){PROPERTY_SUMMARY, kernel.summary});
    return function;
}

static bool all_known(Known *known, Nodes arguments)
{
    for (int i = 0; i < arguments.count; i++)
        if (is_tensor(arguments.at[i]) ? !is_known(known, arguments.at[i]) : !is_literal(arguments.at[i]))
            return false;
    return true;
}

static Nodes compute_now(Kernels *kernels, const Function *function, Nodes arguments)
{
    Context *ctx = kernels->ctx;
    TensorVector inputs = {0};
    for (int i = 0; i < arguments.count; i++) {
        const Node *argument = arguments.at[i];
        Tensor *scalar = tensor_new(ctx, dtype_of(argument), NO_INTS);
        tensor_set(scalar, 0, argument->value);
        PUSH(ctx, inputs, is_tensor(argument) ? known_value(kernels->known, argument) : scalar);
    }
    TensorVector outputs = eval_function(ctx, &kernels->module, function, inputs);
    NodeVector results = {0};
    for (int i = 0; i < outputs.count; i++)
        PUSH(ctx, results, graph_constant(ctx, outputs.at[i], NULL));
    return AS_NODES(results);
}

Nodes call_kernel(Kernels *kernels, KernelText kernel, Nodes arguments)
{
    Context *ctx = kernels->ctx;
    const char *name = string_printf(ctx, "%s_%s", kernel.name, dtype_name(kernel.dtype));
    if (!module_find(&kernels->module, name))
        PUSH(ctx, kernels->module.functions, parse_kernel(ctx, kernel, name));
    const Function *function = module_find(&kernels->module, name);
    if (all_known(kernels->known, arguments))
        return compute_now(kernels, function, arguments);
    return results_of(ctx, graph_call_function(ctx, function, arguments));
}

const Module *module_with_kernels(const Kernels *kernels, const Function *entry)
{
    Context *ctx = kernels->ctx;
    Module *module = module_of(ctx, entry);
    if (kernels->module.functions.count == 0)
        return module;
    module->functions.count = 0;
    StringVector callees = callee_names(ctx, entry);
    for (int i = 0; i < callees.count; i++)
        if (!module_find(module, callees.at[i]))
            PUSH(ctx, module->functions, module_find(&kernels->module, callees.at[i]));
    PUSH(ctx, module->functions, entry);
    return module;
}

const char *sorts_before_text(Context *ctx, DType dtype, const char *a, const char *b)
{
    if (dtype == DTYPE_BOOL)
        return string_printf(ctx, "(!%s & %s)", a, b);
    if (dtype_is_float(dtype))
        return string_printf(ctx, "(%s == %s & !(%s >= %s))", a, a, a, b);
    return string_printf(ctx, "(%s < %s)", a, b);
}

/* The first n / 2 steps build a heap, and each later one takes its top, so the time is n + k log n. */
static const char heap_select_text[] = "(keys: $T[rows, n], k: index) -> (order: i64[rows, k], heap: i32[n]) loops {\n"
                                       "  allocate hole: i32[];\n"
                                       "  assert k <= n, \"k is larger than the axis\";\n"
                                       "  for row in 0..rows {\n"
                                       "    for i in 0..n { heap[i] = i32(i); }\n"
                                       "    for step in 0..n / 2 + k {\n"
                                       "      let size = min(n, n + n / 2 - step - 1);\n"
                                       "      if step >= n / 2 {\n"
                                       "        order[row, step - n / 2] = i64(heap[0]);\n"
                                       "        heap[0] = heap[size];\n"
                                       "      }\n"
                                       "      hole[] = i32(max(n / 2 - step - 1, 0));\n"
                                       "      while index(hole[]) < size / 2 {\n"
                                       "        let parent = index(hole[]);\n"
                                       "        let other = min(parent * 2 + 2, size - 1);\n"
                                       "        let left = keys[row, index(heap[parent * 2 + 1])];\n"
                                       "        let right = keys[row, index(heap[other])];\n"
                                       "        let child = select($0, other, parent * 2 + 1);\n"
                                       "        let upper = heap[parent];\n"
                                       "        let lower = heap[child];\n"
                                       "        let above = keys[row, index(upper)];\n"
                                       "        let below = keys[row, index(lower)];\n"
                                       "        if $1 {\n"
                                       "          heap[parent] = lower;\n"
                                       "          heap[child] = upper;\n"
                                       "          hole[] = i32(child);\n"
                                       "        } else {\n"
                                       "          hole[] = i32(size);\n"
                                       "        }\n"
                                       "      }\n"
                                       "    }\n"
                                       "  }\n"
                                       "}";

static const char *wins_text(Context *ctx, DType dtype, bool is_descending, const char *a, const char *b,
                             const char *tie_breaker)
{
    const char *less = sorts_before_text(ctx, dtype, a, b), *greater = sorts_before_text(ctx, dtype, b, a);
    return string_printf(ctx, "%s | !%s & %s", is_descending ? greater : less, is_descending ? less : greater,
                         tie_breaker);
}

const Node *sorted_positions(Kernels *kernels, const Node *keys, const Node *count, bool is_descending)
{
    Context *ctx = kernels->ctx;
    int last = rank_of(keys) - 1;
    const Node *length = shape_of(keys).at[last];
    if (is_literal(length) && length->value.integer > INT32_MAX)
        fail(ctx, TENON_UNSUPPORTED, "an axis of 2^31 elements or more cannot be sorted");
    DType dtype = dtype_of(keys);
    KernelText kernel = {is_descending ? "find_greatest" : "find_least",
                         dtype,
                         "Lists the positions of the first k keys of each row in sorted order, using a heap",
                         heap_select_text,
                         {wins_text(ctx, dtype, is_descending, "right", "left", "heap[other] < heap[parent * 2 + 1]"),
                          wins_text(ctx, dtype, is_descending, "below", "above", "lower < upper")}};
    const Node *order = call_kernel(kernels, kernel, NODES(merge_axes(ctx, keys, 0, last), count)).at[0];
    return graph_reshape(ctx, order, nodes_replace(ctx, shape_of(keys), last, count));
}

const Node *filled_with_size(Context *ctx, const Node *size, Nodes shape)
{
    const Node *scalar =
        is_literal(size) ? make_literal(ctx, DTYPE_I64, size->value) : make_convert(ctx, size, DTYPE_I64);
    return graph_fill(ctx, scalar, shape);
}

const Node *around_axis(Context *ctx, const Node *x, int axis)
{
    const Node *before = shape_product(ctx, (Nodes){shape_of(x).at, axis});
    const Node *after = shape_product(ctx, nodes_from(shape_of(x), axis + 1));
    return graph_reshape(ctx, x, NODES(before, shape_of(x).at[axis], after));
}

const Node *move_axis(Context *ctx, const Node *x, int from, int to)
{
    Ints others = other_axes(ctx, INTS(from), rank_of(x));
    IntVector axes = {0};
    for (int axis = 0; axis < rank_of(x); axis++)
        PUSH(ctx, axes, axis == to ? from : others.at[axis - (axis > to)]);
    return graph_transpose(ctx, x, AS_INTS(axes));
}
