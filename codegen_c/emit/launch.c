/* The host's part in using a device: its buffers, copies to and from them, and launches. */
#include "codegen_c/emit/launch.h"

#include "codegen_c/emit/packed.h"
#include "codegen_c/emit/state.h"
#include "codegen_c/emit/tensor_names.h"
#include "ir/call.h"
#include "ir/rewrite.h"
#include "lower/device_buffers.h"

bool holds_device_memory(const Emitter *emitter, const Function *function)
{
    return is_for_device(emitter->ctx, emitter->options, function) ||
           (function->form == FORM_C && function_property(function, PROPERTY_TAKES_DEVICE_MEMORY));
}

void note_device_use(Emitter *emitter, Callee *self)
{
    const Function *function = self->function;
    self->uses_device = is_device_kernel(function);
    self->can_fail |= self->uses_device;
    if (self->uses_device || !function->body)
        return;
    Nodes parts = subnodes(emitter->ctx, function->body);
    for (int i = 0; i < parts.count; i++) {
        const Callee *callee =
            parts.at[i]->op == OP_INVOKE ? map_get_name(&emitter->functions, parts.at[i]->text) : NULL;
        self->uses_device |= is_device_allocation(parts.at[i]) || (callee && callee->uses_device);
    }
    self->can_fail |= self->uses_device;
}

static const CExpression *emit_bytes(Emitter *emitter, const Node *buffer)
{
    Context *ctx = emitter->ctx;
    int64_t element = (int64_t)dtype_bytes(dtype_of(buffer)) * buffer->type->lanes;
    return emit_sizes(emitter, NODES(index_affine(ctx, shape_product(ctx, shape_of(buffer)), element, 0))).at[0];
}

static CStatement emit_device_allocation(Emitter *emitter, const Node *allocation)
{
    Context *ctx = emitter->ctx;
    const Node *buffer = allocation->in.at[0];
    CExpressions arguments = C_LIST(ctx, c_integer(ctx, *map_counter(ctx, &emitter->buffer_numbers, buffer)));
    bool is_image = is_texture_scope(allocation->text);
    if (is_image)
        PUSH(ctx, arguments, emit_sizes(emitter, shape_of(buffer)).at[1]);
    PUSH(ctx, arguments, is_image ? emit_sizes(emitter, shape_of(buffer)).at[0] : emit_bytes(emitter, buffer));
    const char *name = declare_variable(emitter, buffer, tensor_fallback_name(ctx, allocation));
    return (CStatement){C_SIMPLE,
                        string_printf(ctx, "%s%s", dtype_name(dtype_of(buffer)), dimensions_text(ctx, buffer)),
                        c_binary(ctx, c_atom(ctx, string_printf(ctx, "TenonClBuffer *const %s", name)), "=",
                                 c_call(ctx, is_image ? "tenon_cl_image" : "tenon_cl_buffer", arguments))};
}

static const CExpression *emit_device_buffer(Emitter *emitter, const Node *buffer)
{
    Context *ctx = emitter->ctx;
    if (buffer->op != OP_CONSTANT)
        return emit_pointer(emitter, buffer);
    const char *symbol = use_weights(emitter, buffer);
    if (++*map_counter(ctx, &emitter->upload_counts, symbol) == 1)
        PUSH(ctx, emitter->uploaded, buffer);
    return c_call(ctx, "tenon_cl_weights", C_LIST(ctx, c_atom(ctx, symbol)));
}

/* The runtime has the reason for any failure. */
static CStatement require_success(Context *ctx, const CExpression *call)
{
    CStatement branch = {C_IF, .expression = c_binary(ctx, call, "!=", c_integer(ctx, 0))};
    c_append(ctx, &branch.body, (CStatement){C_RETURN, .expression = c_integer(ctx, -1)});
    return branch;
}

static CStatement emit_transfer(Emitter *emitter, const Node *transfer)
{
    Context *ctx = emitter->ctx;
    CExpressions arguments = C_LIST(ctx, emit_pointer(emitter, transfer->in.at[0]));
    PUSH(ctx, arguments, emit_pointer(emitter, transfer->in.at[1]));
    PUSH(ctx, arguments, emit_bytes(emitter, transfer->in.at[0]));
    return require_success(ctx, c_call(ctx, string_printf(ctx, "tenon_cl_%s", op_text(transfer->op)), arguments));
}

static const CExpression *launch_argument(Emitter *emitter, const Node *argument)
{
    Context *ctx = emitter->ctx;
    if (is_tensor(argument))
        return c_call(ctx, "BUFFER", C_LIST(ctx, emit_device_buffer(emitter, argument)));
    DType dtype = dtype_of(argument);
    const CExpression *value = emit_sizes(emitter, NODES(argument)).at[0];
    bool is_real = dtype_is_float(dtype) && !dtype_is_small_float(dtype);
    return c_call(ctx, is_real ? "REAL" : "INTEGER",
                  C_LIST(ctx, dtype == DTYPE_U64 ? c_cast(ctx, "int64_t", value) : value));
}

static const CExpression *emit_launch(Emitter *emitter, const Function *function, const Node *invoke)
{
    Context *ctx = emitter->ctx;
    DeviceKernel kernel = device_kernel_parts(ctx, function);
    Nodes parameters = function_parameters(ctx, function);
    NodeVector sizes = {0};
    for (int i = 0; i < kernel.launch.axes.count; i++)
        PUSH(ctx, sizes, kernel.launch.axes.at[i].end);
    if (kernel.pool)
        PUSH(ctx, sizes,
             index_affine(ctx, shape_product(ctx, shape_of(kernel.pool)), dtype_bytes(dtype_of(kernel.pool)), 0));
    CallSizes settled = call_sizes(ctx, function, invoke->in);
    Nodes extents = shape_in_caller(ctx, &settled, AS_NODES(sizes));

    CExpressions arguments = C_LIST(ctx, c_atom(ctx, function->name));
    for (int i = 0; i < kernel.arguments.count; i++)
        PUSH(ctx, arguments, launch_argument(emitter, invoke->in.at[nodes_find(parameters, kernel.arguments.at[i])]));
    for (int i = 0; i < extents.count; i++)
        PUSH(ctx, arguments, launch_argument(emitter, extents.at[i]));
    return c_call(ctx, "LAUNCH", arguments);
}

const CExpression *emit_device_call(Emitter *emitter, const Callee *callee, const Node *invoke)
{
    if (is_device_kernel(callee->function))
        return emit_launch(emitter, callee->function, invoke);
    CExpressions arguments = emit_invoke_arguments(emitter, callee, invoke);
    Nodes parameters = function_parameters(emitter->ctx, callee->function);
    for (int i = 0; i < parameters.count && holds_device_memory(emitter, callee->function); i++)
        if (is_tensor(parameters.at[i]))
            arguments.at[i] = emit_device_buffer(emitter, invoke->in.at[i]);
    return c_call(emitter->ctx, callee->name, arguments);
}

bool emit_device_statement(Emitter *emitter, const Node *statement, CStatements *into)
{
    Context *ctx = emitter->ctx;
    const Callee *callee = statement->op == OP_INVOKE ? map_get_name(&emitter->functions, statement->text) : NULL;
    if (is_device_allocation(statement)) {
        c_append(ctx, into, emit_device_allocation(emitter, statement));
    } else if (statement->op == OP_UPLOAD || statement->op == OP_DOWNLOAD) {
        c_append(ctx, into, emit_transfer(emitter, statement));
    } else if (callee && (callee->uses_device || holds_device_memory(emitter, callee->function))) {
        const CExpression *call = emit_device_call(emitter, callee, statement);
        c_append(ctx, into, callee->can_fail ? require_success(ctx, call) : (CStatement){C_SIMPLE, .expression = call});
    } else {
        return false;
    }
    return true;
}

void print_launch_macros(Emitter *emitter, Text *out)
{
    print_kernel_lookup_macro(emitter, out);
    text_add(
        out,
        "\n/* A launch takes the kernel's arguments, its numbers of groups and of items, then any dynamic bytes. */\n"
        "#define BUFFER tenon_cl_pointer\n#define INTEGER tenon_cl_integer\n#define REAL tenon_cl_real\n"
        "#define LAUNCH(kernel, ...) \\\n"
        "    tenon_cl_call(kernel##_find(), (const TVMFFIAny[]){__VA_ARGS__}, \\\n"
        "        (int)(sizeof((const TVMFFIAny[]){__VA_ARGS__}) / sizeof(TVMFFIAny)))\n");
}

CFunction wrap_device_entry(Emitter *emitter, CFunction *entry)
{
    Context *ctx = emitter->ctx;
    CFunction wrapper = {NULL, entry->signature};
    entry->signature = c_call(ctx, "static int " DEVICE_ENTRY, entry->signature->operands);
    Nodes parameters = nodes_join(ctx, entry_parameters(ctx, emitter->entry), emitter->entry->scratch);
    CExpressions arguments = {0};
    for (int i = 0; i < parameters.count; i++) {
        if (has_state(emitter) && parameters.at[i] == emitter->entry->scratch.at[0])
            PUSH(ctx, arguments, c_atom(ctx, STATE_PARAMETER));
        PUSH(ctx, arguments, c_atom(ctx, map_get(&emitter->names, parameters.at[i])));
    }
    c_append(ctx, &wrapper.body, require_success(ctx, c_call(ctx, "tenon_cl_begin", (CExpressions){0})));
    c_append(ctx, &wrapper.body,
             (CStatement){C_RETURN, .expression = c_call(ctx, "tenon_cl_end",
                                                         C_LIST(ctx, c_call(ctx, DEVICE_ENTRY, arguments)))});
    return wrapper;
}
