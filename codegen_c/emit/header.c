/* The header, which is also the generated code's manual. */
#include <inttypes.h>

#include "codegen_c/emit/device.h"
#include "codegen_c/emit/packed.h"
#include "codegen_c/emit/prepared.h"
#include "codegen_c/emit/state.h"
#include "codegen_c/generate.h"
#include "ir/bounds.h"
#include "ir/rewrite.h"
#include "ir/scales.h"
#include "ir/true_sizes.h"
#include "lower/buffer_binding.h"
#include "lower/plan.h"
#include "lower/simplify.h"
#include "support/number.h"

static void print_scale_macros(Emitter *emitter, Text *out, const Node *tensor, const char *stem)
{
    TensorScale scale;
    if (!find_tensor_scale(emitter->ctx, emitter->entry, tensor, &scale))
        return;
    text_printf(out, "#define %s_SCALE %s\n", stem,
                literal_text(emitter->ctx, DTYPE_F32, (Scalar){.real = scale.scale}));
    text_printf(out,
                scale.zero_point < 0 ? "#define %s_ZERO_POINT (%" PRId64 ")\n" : "#define %s_ZERO_POINT %" PRId64 "\n",
                stem, scale.zero_point);
}

static void print_tensor_macros(Emitter *emitter, Text *out, Nodes tensors, const char *role, const char *offset_key)
{
    Context *ctx = emitter->ctx;
    const char *prefix = string_upper(ctx, emitter->options->name);
    for (int i = 0; i < tensors.count; i++) {
        if (is_tensor(tensors.at[i]) && shape_is_fixed(shape_of(tensors.at[i])))
            text_printf(out, "#define %s_%s_%d_ELEMENTS %" PRId64 "\n", prefix, role, i,
                        type_elements(ctx, tensors.at[i]->type));
        const Property *offset = function_property(emitter->entry, string_printf(ctx, offset_key, i));
        if (offset)
            text_printf(out, "#define %s_%s_%d_OFFSET %" PRId64 "\n", prefix, role, i, offset->number);
        print_scale_macros(emitter, out, tensors.at[i], string_printf(ctx, "%s_%s_%d", prefix, role, i));
    }
}

static void print_size_limit(Emitter *emitter, Text *out)
{
    Context *ctx = emitter->ctx;
    const char *prefix = string_upper(ctx, emitter->options->name);
    text_printf(out,
                "/* Each size may be from 0 to this; beyond it, counting bytes could overflow. */\n"
                "#if PTRDIFF_MAX > INT32_MAX\n#define %s_MAX_SIZE %" PRId64 "\n#else\n#define %s_MAX_SIZE %" PRId64
                "\n#endif\n\n",
                prefix, largest_safe_size(ctx, emitter->entry, 64), prefix, largest_safe_size(ctx, emitter->entry, 32));
}

static void print_workspace(Emitter *emitter, const char *name, Text *out)
{
    Context *ctx = emitter->ctx;
    const Function *entry = emitter->entry;
    const char *prefix = string_upper(ctx, name);
    int64_t bytes = type_bytes(ctx, entry->scratch.at[0]->type);
    text_add(out, "/* The working memory of one call. Its contents need not be set, or kept between calls. */\n");
    text_printf(out, "#define %s_WORKSPACE_BYTES %" PRId64 "\n", prefix, bytes);
    text_printf(out, "#define %s_WORKSPACE_ALIGN %d\n\n", prefix, emitter->options->target->alignment);

    bool is_used[DTYPE_COUNT] = {0};
    Nodes variables = find_nodes(ctx, entry->body, OP_VAR);
    Map parameters = set_of_nodes(ctx, function_parameters(ctx, entry));
    for (int i = 0; i < variables.count; i++)
        if (is_tensor(variables.at[i]) && (emitter->options->io_in_workspace || !map_get(&parameters, variables.at[i])))
            is_used[dtype_of(variables.at[i])] = true;

    text_add(out, "/* A workspace of the right size and alignment, to declare as a variable. */\n");
    text_printf(out, "typedef union %s_workspace {\n", name);
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (is_used[dtype] && dtype_bytes((DType)dtype) > 1)
            text_printf(out, "    %s %s[%" PRId64 "];\n", c_element_type((DType)dtype), dtype_name((DType)dtype),
                        max_int(1, ceil_div(bytes, dtype_bytes((DType)dtype))));
    for (int is_c = 0; is_c < 2; is_c++)
        text_printf(out, "%s\n    %s(%s_WORKSPACE_ALIGN) unsigned char bytes[%" PRId64 "];\n",
                    is_c ? "#else" : "#ifdef __cplusplus", is_c ? "_Alignas" : "alignas", prefix, max_int(1, bytes));
    text_printf(out, "#endif\n} %s_workspace;\n\n", name);
}

static void print_workspace_section(const Emitter *emitter, Text *out)
{
    const Options *options = emitter->options;
    if (options->workspace_section)
        text_printf(out,
                    "/* Write this after the name of a static workspace, to put it in its linker section. */\n"
                    "#define %s_WORKSPACE_SECTION __attribute__((section(\"%s\")))\n\n",
                    string_upper(emitter->ctx, options->name), options->workspace_section);
}

static const char *arena_macro(const Emitter *emitter, const Node *arena)
{
    return string_upper(emitter->ctx,
                        string_printf(emitter->ctx, "%s_ARENA_%s_BYTES", emitter->options->name, arena->name));
}

static void print_arenas(Emitter *emitter, Text *out)
{
    Nodes arenas = nodes_from(emitter->entry->scratch, 1);
    for (int i = 0; i < arenas.count; i++)
        text_printf(out, "#define %s %" PRId64 "\n", arena_macro(emitter, arenas.at[i]),
                    type_bytes(emitter->ctx, arenas.at[i]->type));
    text_add(out, arenas.count > 0 ? "\n" : "");
}

static void describe_binding(Text *manual, BufferBinding binding)
{
    if (binding.align > 0)
        text_printf(manual, "; aligned to %" PRId64 " bytes", binding.align);
    if (binding.strided)
        text_add(manual, "; laid out by its strides");
}

static void describe_layout_scalar(Emitter *emitter, Text *manual, LayoutScalar scalar)
{
    BufferBinding binding = buffer_binding(emitter->ctx, emitter->entry, scalar.tensor);
    const char *tensor = map_get(&emitter->names, scalar.tensor);
    text_printf(manual, "  %s: ", (const char *)map_get(&emitter->names, scalar.var));
    if (scalar.axis == LAYOUT_OFFSET)
        text_printf(manual, "the elements of %s to skip, a multiple of %" PRId64 "\n", tensor, binding.offset_factor);
    else
        text_printf(manual, "the elements from one position to the next on axis %d of %s; %s\n", scalar.axis, tensor,
                    binding.broadcast ? "0 broadcasts it" : "not negative");
}

static void describe_true_sizes(Emitter *emitter, Text *manual, int output)
{
    Nodes outputs = emitter->entry->outputs;
    for (int axis = 0; axis < rank_of(outputs.at[output]); axis++) {
        int size = true_size_output(emitter->ctx, emitter->entry, output, axis);
        if (size >= 0)
            text_printf(manual, "; on axis %d only the first *%s positions are results, and the rest mean nothing",
                        axis, (const char *)map_get(&emitter->names, outputs.at[size]));
    }
}

static void describe_tensors(Emitter *emitter, Text *manual, Nodes tensors, const char *role)
{
    Context *ctx = emitter->ctx;
    for (int i = 0; i < tensors.count; i++) {
        const Node *tensor = tensors.at[i];
        text_printf(manual, "  %s: %s %d, %s%s%s", (const char *)map_get(&emitter->names, tensor), role, i,
                    emit_type(emitter, tensor->type), dimensions_text(ctx, tensor),
                    dtype_of(tensor) == DTYPE_BOOL ? ", with 0 for false" : "");
        if (tensor->name && !string_equal(tensor->name, map_get(&emitter->names, tensor)))
            text_printf(manual, "; %s in the model", c_quote_name(ctx, tensor->name));
        describe_binding(manual, buffer_binding(ctx, emitter->entry, tensor));
        if (find_tensor_scale(ctx, emitter->entry, tensor, &(TensorScale){0}))
            text_add(manual, "; q stands for _SCALE * (q - _ZERO_POINT)");
        if (string_equal(role, "output"))
            describe_true_sizes(emitter, manual, i);
        text_add(manual, "\n");
    }
}

static const char *manual_text(Emitter *emitter)
{
    Context *ctx = emitter->ctx;
    const Function *entry = emitter->entry;
    const char *name = emitter->options->name;
    const char *prefix = string_upper(ctx, name);
    const Callee *self = map_get_name(&emitter->functions, entry->name);
    Text manual = {ctx};
    text_add(&manual, "Runs the model once. Returns 0");
    if (self->uses_device && !emitter->options->packed_api)
        text_printf(&manual,
                    "; or -1 if the device failed, or a check that ran on it, and %s_device_error then says why", name);
    if (self->can_fail || size_variables(ctx, entry).count > 0)
        text_add(&manual, emitter->options->packed_api ? ", or -1 with an error raised in the packed runtime"
                                                       : ", or 1 if a check failed, such as on a size or an index");
    text_add(&manual, ".\n\n");
    LayoutScalars layout = layout_scalars(ctx, entry);
    describe_tensors(emitter, &manual, (Nodes){entry->inputs.at, given_inputs(emitter).count - layout.count}, "input");
    if (emitter->module->preparation)
        text_printf(&manual, "  prepared: as %s_prepare left it; it is only read\n", name);
    for (int i = 0; i < layout.count; i++)
        describe_layout_scalar(emitter, &manual, layout.at[i]);
    Nodes sizes = implicit_sizes(ctx, entry);
    for (int i = 0; i < sizes.count; i++) {
        const char *bounds = bounds_text(ctx, size_bounds(ctx, entry, sizes.at[i]));
        text_printf(&manual, "  %s: the size %s in these shapes%s%s\n",
                    (const char *)map_get(&emitter->names, sizes.at[i]), c_quote_name(ctx, size_text(ctx, sizes.at[i])),
                    *bounds ? "; " : "", bounds);
    }
    describe_tensors(emitter, &manual, entry->outputs, "output");
    if (has_state(emitter))
        text_printf(&manual, "  state: as %s_reset or the last call left it; the call updates it%s\n", name,
                    self->can_fail ? ", and if it fails, the state must be reset" : "");
    if (shape_is_fixed(shape_of(entry->scratch.at[0])))
        text_printf(&manual, "  workspace: the address of a %s_workspace, or of %s_WORKSPACE_BYTES from a heap,", name,
                    prefix);
    else
        text_printf(&manual, "  workspace: as many bytes as %s_workspace_bytes gives,", name);
    text_printf(&manual, " aligned to %s_WORKSPACE_ALIGN\n", prefix);
    for (int i = 1; i < entry->scratch.count; i++)
        text_printf(&manual, "  %s: an arena of %s, on the same terms as the workspace\n",
                    (const char *)map_get(&emitter->names, entry->scratch.at[i]),
                    arena_macro(emitter, entry->scratch.at[i]));
    text_add(&manual, has_bindings(ctx, entry) ? "\nExcept as stated above, tensors are row-major. "
                                               : "\nTensors are row-major, in the model's own layout. ");
    text_add(&manual, emitter->options->io_in_workspace
                          ? "Each must lie in the workspace, at the byte offset that its _OFFSET macro gives. The call "
                            "may overwrite the inputs, and writing the next inputs may overwrite the outputs."
                      : !config_value(emitter->options, CONFIG_NOALIAS)
                          ? "They need only their element's alignment. They may overlap each other, but not the "
                            "workspace; elements are read and written in the order of the schedule."
                          : "They need only their element's alignment. An output must not overlap another tensor, and "
                            "no tensor may overlap the workspace.");
    if (has_state(emitter))
        text_add(&manual, " Nothing may overlap the state.");
    text_printf(&manual, "\n%s with separate workspaces%s may run at the same time.",
                self->uses_device ? "They are in the host's memory, and are copied to and from the device. Calls"
                                  : "There is no other state, so calls",
                has_state(emitter) ? " and states" : "");
    return text_string(&manual);
}

static void print_error_function(Emitter *emitter, Text *out)
{
    const char *name = emitter->options->name;
    text_add(out, "\n");
    c_print_comment(out,
                    string_printf(emitter->ctx,
                                  "%s_run returns 2 when an access is out of range or an assertion fails. This then "
                                  "gives the reason, until the workspace is used again.",
                                  name),
                    0);
    text_printf(out, "static inline const char *%s_error(const void *workspace)\n{\n", name);
    text_add(out, "    return (const char *)workspace;\n}\n");
}

const char *describe_preparation(Emitter *emitter, const CFunction *prepare)
{
    Context *ctx = emitter->ctx;
    const char *name = string_printf(ctx, "%s_prepare", emitter->options->name);
    Text out = {ctx}, manual = {ctx};
    print_tensor_macros(emitter, &out, emitter->entry->inputs, "STAGED", PROPERTY_INPUT_OFFSET);
    print_prepared_type(emitter, &out);
    print_workspace(emitter, name, &out);
    const Callee *self = map_get_name(&emitter->functions, emitter->entry->name);
    text_printf(
        &manual,
        "Does the work that depends only on the staged inputs, which are not needed afterwards. Returns 0%s.\n\n",
        self->can_fail ? ", or another value if a check failed" : "");
    describe_tensors(emitter, &manual, emitter->entry->inputs, "staged input");
    text_printf(&manual, "  prepared: what %s_run takes; it must not overlap an input\n", emitter->options->name);
    text_printf(&manual, "  workspace: the address of a %s_workspace, or of as many bytes, as aligned, from a heap",
                name);
    c_print_comment(&out, text_string(&manual), 0);
    c_print_statement(&out, &(CStatement){C_SIMPLE, .expression = prepare->signature}, 0);
    text_add(&out, "\n");
    return text_string(&out);
}

void print_header(Emitter *emitter, const CFunction *entry, const CFunction *workspace_function,
                  const char *preparation, Text *out)
{
    const char *prefix = string_upper(emitter->ctx, emitter->options->name);
    text_printf(out, "#ifndef %s_TENON_H\n#define %s_TENON_H\n\n#include <stddef.h>\n#include <stdint.h>\n\n", prefix,
                prefix);
    text_add(out, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n");
    size_t before_macros = out->length;
    print_tensor_macros(emitter, out, given_inputs(emitter), "INPUT", PROPERTY_INPUT_OFFSET);
    print_tensor_macros(emitter, out, emitter->entry->outputs, "OUTPUT", PROPERTY_OUTPUT_OFFSET);
    text_add(out, out->length > before_macros ? "\n" : "");
    if (size_variables(emitter->ctx, emitter->entry).count > 0)
        print_size_limit(emitter, out);
    if (shape_is_fixed(shape_of(emitter->entry->scratch.at[0])))
        print_workspace(emitter, emitter->options->name, out);
    else
        text_printf(out, "#define %s_WORKSPACE_ALIGN %d\n\n", prefix, emitter->options->target->alignment);
    print_workspace_section(emitter, out);
    print_arenas(emitter, out);
    text_add(out, preparation);
    if (has_state(emitter))
        print_state_interface(emitter, out);
    if (workspace_function) {
        text_add(
            out,
            "/* The bytes of working memory that one call needs at these sizes. They need not be set, or kept. */\n");
        c_print_statement(out, &(CStatement){C_SIMPLE, .expression = workspace_function->signature}, 0);
        text_add(out, "\n");
    }
    c_print_comment(out, manual_text(emitter), 0);
    c_print_statement(out, &(CStatement){C_SIMPLE, .expression = entry->signature}, 0);
    if (leaves_messages(emitter->options))
        print_error_function(emitter, out);
    if (emitter->self_test)
        text_add(out, emitter->self_test);
    if (has_device_kernels(emitter->module))
        describe_device_api(emitter, out);
    if (emitter->options->packed_api)
        describe_packed_api(emitter, out);
    text_add(out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
