#include "codegen_c/driver/watch.h"

#include <string.h>

#include "codegen_c/generate.h"
#include "ir/arith.h"
#include "ir/call_graph.h"
#include "ir/rewrite.h"
#include "ir/state.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "lower/simplify.h"
#include "support/text.h"
#include "transform/stage.h"

#define GIVES_PROBE "tenon_rt_site_gives_%s" /* then an element type, or ON_DEVICE */
#define ON_DEVICE "on_device"

typedef struct Prober {
    Context *ctx;
    const Options *options;
    Watch *watch;
    const Module *source;
    Module *probed;
    Map declared;          /* the probes, by name */
    NodeVector statements; /* of the probe in hand */
} Prober;

/* A probe is a C function that takes the site, and then perhaps a buffer and its bytes. */
static void call_probe(Prober *prober, const char *name, const Node *buffer, bool is_on_device)
{
    Context *ctx = prober->ctx;
    Nodes parameters = nodes_copy(ctx, NODES(make_index_var(ctx, "site")));
    Nodes arguments = nodes_copy(ctx, NODES(make_index(ctx, prober->watch->sites.count - 1)));
    if (buffer) {
        const Node *bytes = make_index_var(ctx, "bytes");
        const Node *values = make_var(ctx, "values", tensor_type(ctx, dtype_of(buffer), NODES(bytes)));
        const Node *size = index_affine(ctx, shape_product(ctx, shape_of(buffer)), element_bytes(buffer), 0);
        parameters = nodes_join(ctx, parameters, NODES(values, bytes));
        arguments = nodes_join(ctx, arguments, NODES(buffer, size));
    }
    if (!map_get_name(&prober->declared, name)) {
        Function *probe = NEW(ctx, Function);
        *probe = (Function){name, .form = FORM_C, .inputs = parameters, .symbol = name};
        if (is_on_device)
            function_set_property(ctx, probe, (Property){PROPERTY_TAKES_DEVICE_MEMORY, .number = true});
        map_put_name(ctx, &prober->declared, name, probe);
        PUSH(ctx, prober->probed->functions, probe);
    }
    PUSH(ctx, prober->statements, make_named(ctx, OP_INVOKE, name, arguments));
}

/* A scalar goes through a local variable. A size is widened, since a board's has fewer bytes than the interpreter's. */
static void give(Prober *prober, const Node *value, bool is_on_device)
{
    Context *ctx = prober->ctx;
    if (!is_tensor(value)) {
        DType dtype = dtype_of(value) == DTYPE_INDEX ? DTYPE_I64 : dtype_of(value);
        const Node *copy = make_var(ctx, "watched", tensor_type(ctx, dtype, NO_NODES));
        PUSH(ctx, prober->statements, make_op(ctx, OP_ALLOCATE, NODES(copy)));
        PUSH(ctx, prober->statements, make_store(ctx, copy, NO_NODES, make_convert(ctx, value, dtype)));
        value = copy;
    }
    const char *name = string_printf(ctx, GIVES_PROBE, is_on_device ? ON_DEVICE : dtype_name(dtype_of(value)));
    call_probe(prober, name, value, is_on_device);
}

/* In a team, one thread runs a probe while the others wait. */
static void place_probe(Prober *prober, const Function *caller, NodeVector *body)
{
    Context *ctx = prober->ctx;
    const Node *probe = make_seq(ctx, AS_NODES(prober->statements));
    prober->statements = (NodeVector){0};
    if (function_property(caller, PROPERTY_IS_TEAM)) {
        const Node *barrier = make_op(ctx, OP_BARRIER, NO_NODES);
        Loop once = {make_index_var(ctx, "once"), make_index(ctx, 0), make_index(ctx, 1), probe, LOOP_SHARED};
        probe = make_seq(ctx, NODES(barrier, make_for(ctx, once), barrier));
    }
    PUSH(ctx, *body, probe);
}

/* The command knows what it gave the model, except for the state, which is in the outputs by now. */
static Nodes starting_variables(const Prober *prober, const Function *caller, bool is_model)
{
    Context *ctx = prober->ctx;
    return is_model ? state_outputs(prober->source) : nodes_join(ctx, size_variables(ctx, caller), caller->inputs);
}

static void watch_start(Prober *prober, const Function *caller, bool is_model, NodeVector *body)
{
    Site site = {prober->source, caller, .given = starting_variables(prober, caller, is_model)};
    PUSH(prober->ctx, prober->watch->sites, site);
    call_probe(prober, "tenon_rt_site_starts", NULL, false);
    for (int i = 0; i < site.given.count; i++)
        give(prober, site.given.at[i], false);
    call_probe(prober, "tenon_rt_site_ends", NULL, false);
    place_probe(prober, caller, body);
}

static void watch_layer(Prober *prober, const Function *caller, const Node *invoke, int position, NodeVector *body)
{
    Context *ctx = prober->ctx;
    const Function *layer = module_find(prober->source, invoke->text);
    Nodes outputs = {invoke->in.at + layer->inputs.count, layer->outputs.count};
    PUSH(ctx, prober->watch->sites, (Site){prober->source, caller, invoke, position, outputs});
    call_probe(prober, "tenon_rt_site_starts", NULL, false);
    place_probe(prober, caller, body);
    PUSH(ctx, *body, invoke);

    /* Only reading from a device waits for it. */
    bool is_on_device = is_for_device(ctx, prober->options, layer);
    for (int i = 0; i < outputs.count && (prober->watch->kind == WATCH_VALUES || (is_on_device && i == 0)); i++)
        give(prober, outputs.at[i], is_on_device);
    call_probe(prober, "tenon_rt_site_ends", NULL, false);
    place_probe(prober, caller, body);
}

static const Function *watch_function(Prober *prober, const Function *caller, bool is_model)
{
    Context *ctx = prober->ctx;
    Nodes statements = statements_of(ctx, caller->body);
    NodeVector body = {0};
    int next = 0, layers = 0;
    while (next < statements.count && statements.at[next]->op == OP_ASSERT) /* a team starts after these */
        PUSH(ctx, body, statements.at[next++]);
    if (prober->watch->kind == WATCH_VALUES)
        watch_start(prober, caller, is_model, &body);
    for (; next < statements.count; next++) {
        if (statements.at[next]->op == OP_INVOKE)
            watch_layer(prober, caller, statements.at[next], layers++, &body);
        else
            PUSH(ctx, body, statements.at[next]);
    }
    Function *watched = function_copy(ctx, caller);
    watched->body = make_seq(ctx, AS_NODES(body));
    return watched;
}

/* By name: the functions that several threads may be in at once. */
static Map concurrent_functions(Context *ctx, const Options *options, const Module *module)
{
    Functions roots = {0};
    for (int i = 0; i < module->functions.count && options->threads > 1; i++) {
        const Node *body = module->functions.at[i]->body;
        Nodes loops = body ? find_nodes(ctx, body, OP_FOR) : NO_NODES;
        for (int j = 0; j < loops.count; j++) {
            Nodes invokes =
                loop_parts(loops.at[j]).kind == LOOP_PARALLEL ? find_nodes(ctx, loops.at[j], OP_INVOKE) : NO_NODES;
            for (int k = 0; k < invokes.count; k++)
                PUSH(ctx, roots, module_find(module, invokes.at[k]->text));
        }
    }
    return reached_functions(ctx, module, roots);
}

/* The probes are declared first, since callees come before their callers. */
static Module *watch_module(Context *ctx, const Options *options, const Module *module, Watch *watch, bool is_model)
{
    Prober prober = {ctx, options, watch, module, arena_copy(ctx, module, 1, sizeof *module)};
    prober.probed->functions.at = NULL;
    prober.probed->functions.count = prober.probed->functions.capacity = 0;
    Map concurrent = concurrent_functions(ctx, options, module);
    const Function *entry = module_entry(module);
    Functions functions = {0};
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        bool is_body = function_property(function, PROPERTY_WAS_GRAPH) && !is_recursive_kernel(function) &&
                       !map_get_name(&concurrent, function->name);
        PUSH(ctx, functions,
             function == entry || is_body ? watch_function(&prober, function, is_model && function == entry)
                                          : function);
    }
    for (int i = 0; i < functions.count; i++)
        PUSH(ctx, prober.probed->functions, functions.at[i]);
    return prober.probed;
}

const Module *add_probes(Context *ctx, const Options *options, const Module *lowered, Watch *watch)
{
    Module *probed = watch_module(ctx, options, lowered, watch, true);
    if (lowered->preparation && watch->kind == WATCH_VALUES) {
        Preparation *preparation = arena_copy(ctx, lowered->preparation, 1, sizeof *preparation);
        preparation->module = watch_module(ctx, options, preparation->module, watch, false);
        probed->preparation = preparation;
    }
    return probed;
}

const char *probe_definitions(Context *ctx, const Options *options, const Watch *watch, bool uses_device)
{
    Text text = {ctx};
    text_printf(&text, "#define TENON_RT_SITES %d\n#define TENON_RT_TIMES_SITES %d\n", watch->sites.count,
                watch->kind == WATCH_TIMES);
    if (options->target->is_microcontroller)
        text_add(&text, "#define TENON_RT_BOARD\n");
    if (uses_device)
        text_printf(&text, "#define TENON_RT_DOWNLOAD %s_cl_download\n", options->name);
    text_add(&text, "#include \"watch.h\"\n\n");
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        text_printf(&text,
                    "void " GIVES_PROBE "(ptrdiff_t site, const %s *values, ptrdiff_t bytes)\n"
                    "{\n    tenon_rt_site_gives(site, values, bytes);\n}\n\n",
                    dtype_name(dtype), c_element_type(dtype));
    return text_string(&text);
}

/* A faulty model may have ended in the middle of an event, or have overwritten the harness's memory. */
void read_events(Context *ctx, Watch *watch, const char *folder)
{
    const char *path = string_printf(ctx, TENON_RT_EVENTS_FILE, folder);
    Bytes rest = path_exists(path) ? read_file(ctx, path) : (Bytes){0};
    TenonRtEvent event;
    while (rest.size >= sizeof event) {
        memcpy(&event, rest.at, sizeof event);
        bool has_site = event.kind != TENON_RT_CALL_ENDS;
        if (event.bytes > rest.size - sizeof event || (has_site && event.site >= (uint32_t)watch->sites.count))
            return;
        Bytes data = {rest.at + sizeof event, (size_t)event.bytes};
        PUSH(ctx, watch->events,
             (Event){(TenonRtEventKind)event.kind, has_site ? &watch->sites.at[event.site] : NULL, data});
        rest = (Bytes){data.at + data.size, rest.size - sizeof event - data.size};
    }
}
