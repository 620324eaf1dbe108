#include "codegen_c/driver/footprint.h"

#include "codegen_c/driver/emulator.h"
#include "codegen_c/generate.h"
#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "support/number.h"

static int64_t value_of(Context *ctx, const Map *symbols, const char *name)
{
    const Symbol *symbol = map_get_name(symbols, name);
    if (!symbol)
        fail(ctx, TENON_TOOL_FAILED, "the linked model lacks the symbol %s", name);
    return symbol->value;
}

/* A function that the C compiler has inlined has no symbol, and is counted in its caller's. */
static int64_t code_bytes(Context *ctx, const Module *lowered, const Function *layer, const Map *c_names,
                          const Map *symbols)
{
    Map reached = reached_functions(ctx, lowered, (Functions){&layer, 1, 1});
    int64_t bytes = 0;
    for (int i = 0; i < lowered->functions.count; i++) {
        const char *name = lowered->functions.at[i]->name;
        const char *c_name = map_get_name(&reached, name) ? map_get_name(c_names, name) : NULL;
        const Symbol *symbol = c_name ? map_get_name(symbols, c_name) : NULL;
        bytes += symbol ? symbol->size : 0;
    }
    return bytes;
}

static int position_in(StringVector names, const char *name)
{
    for (int i = 0; i < names.count; i++)
        if (string_equal(names.at[i], name))
            return i;
    return -1;
}

/* Each call belongs to the next invoke of its function. In a loop, that may lie before the last one. */
static void add_calls(ProbedCalls calls, const int *probe_of_invoke, Footprint *footprint)
{
    int next = 0, count = footprint->layers.count;
    for (int i = 0; i < calls.count; i++) {
        for (int tried = 0; tried < count && probe_of_invoke[next] != (int)calls.at[i].probe; tried++)
            next = (next + 1) % count;
        LayerFootprint *layer = &footprint->layers.at[next];
        layer->instructions += (int64_t)calls.at[i].instructions;
        layer->stack_bytes = max_int(layer->stack_bytes, calls.at[i].stack_bytes);
        next = (next + 1) % count;
    }
}

void measure_footprint(const Firmware *firmware, const Module *lowered, Footprint *footprint)
{
    Context *ctx = firmware->ctx;
    Map symbols = link_model_alone(firmware);
    footprint->static_bytes = value_of(ctx, &symbols, "tenon_rt_static_bytes");
    footprint->flash_bytes = value_of(ctx, &symbols, "tenon_rt_flash_bytes");
    footprint->code_bytes = value_of(ctx, &symbols, "tenon_rt_code_bytes");
    footprint->weight_bytes = value_of(ctx, &symbols, "tenon_rt_weight_bytes");

    Map c_names = c_function_names(ctx, firmware->options, lowered);
    Nodes invokes = find_nodes(ctx, module_entry(lowered)->body, OP_INVOKE);
    int *probe_of_invoke = NEW_ARRAY(ctx, int, invokes.count);
    StringVector probed = {0};
    for (int i = 0; i < invokes.count; i++) {
        const Function *layer = module_find(lowered, invokes.at[i]->text);
        const char *name = map_get_name(&c_names, layer->name);
        const Symbol *symbol = layer->form == FORM_C ? NULL : map_get_name(&symbols, name);
        if (symbol && !symbol->is_only_copies && position_in(probed, name) < 0)
            PUSH(ctx, probed, name);
        probe_of_invoke[i] = position_in(probed, name);
        PUSH(ctx, footprint->layers,
             (LayerFootprint){.code_bytes = code_bytes(ctx, lowered, layer, &c_names, &symbols)});
    }
    Outcome outcome = run_image(firmware, link_image(firmware, PROBE_LAYERS, probed), 1);
    if (outcome.exit_status != 0)
        fail(ctx, TENON_TOOL_FAILED, "with its layers measured, the model %s\n%s", outcome.ending, outcome.output);
    add_calls(read_probed_calls(firmware), probe_of_invoke, footprint);
}
