/*
 * Checks the scope of each allocation, and packs those in named arenas by lifetime. A kernel gets one scratch buffer
 * for each arena and element type, since C cannot view one type as another. Its callers allocate those in turn, up to
 * the entry, which gets each arena as a scratch buffer after the workspace.
 */
#include <inttypes.h>

#include "ir/rewrite.h"
#include "lower/device.h"
#include "lower/plan.h"
#include "lower/pools.h"
#include "pipeline/passes.h"
#include "support/text.h"

typedef struct Packer {
    const Options *options;
    const Module *source;
    Module *packed;
    Map arenas; /* by the scratch buffers added so far: their arenas' names */
} Packer;

static void check_scope(Context *ctx, const Module *module, const Node *allocation)
{
    const char *scope = allocation->text;
    const Node *buffer = allocation->in.at[0];
    if (is_workspace_scope(scope) || string_equal(scope, SCOPE_DEVICE))
        return;
    ctx->origin = allocation->origin;
    bool is_local = string_equal(scope, SCOPE_LOCAL);
    if (is_device_scope(scope))
        fail(ctx, TENON_UNSUPPORTED, "\"%s\" is in %s, which only a GPU has; on a CPU use local, global or an arena",
             buffer->name, scope);
    if (!is_local && !module_arena(module, scope))
        fail(ctx, TENON_INVALID_INPUT, "\"%s\" is in %s, which is not declared; add \"arena %s: N bytes;\"",
             buffer->name, scope, scope);
    if (!shape_is_fixed(shape_of(buffer)))
        fail(ctx, TENON_UNSUPPORTED, "\"%s\" is in %s, so it needs a fixed size, but it is %s", buffer->name, scope,
             type_text(ctx, buffer->type));
    if (!is_local && buffer->type->lanes > 1)
        fail(ctx, TENON_UNSUPPORTED, "an arena cannot hold vectors; give \"%s\" scalar elements", buffer->name);
}

/* What a callee now needs in addition, its caller allocates in the same arenas. */
static const Node *allocate_for_callee(Rewriter *rewriter, const Node *node)
{
    Context *ctx = rewriter->ctx;
    const Packer *packer = rewriter->state;
    if (node->op != OP_INVOKE)
        return node;
    Nodes added = nodes_from(function_parameters(ctx, module_find(packer->packed, node->text)), node->in.count);
    Nodes lent = renew_variables(ctx, added);
    NodeVector statements = {0};
    for (int i = 0; i < added.count; i++)
        PUSH(ctx, statements, make_named(ctx, OP_ALLOCATE, map_get(&packer->arenas, added.at[i]), NODES(lent.at[i])));
    PUSH(ctx, statements, node_with(ctx, node, nodes_join(ctx, node->in, lent)));
    return make_seq(ctx, AS_NODES(statements));
}

static Residents residents_in(Context *ctx, Residents residents, const Arena *arena)
{
    Residents chosen = {0};
    for (int i = 0; i < residents.count; i++)
        if (string_equal(residents.at[i]->scope, arena->name))
            PUSH(ctx, chosen, residents.at[i]);
    return chosen;
}

/* The entry's buffer has the declared size, so that a caller's code outlasts changes to the kernels. */
static const Node *fill_arena(Context *ctx, const Packer *packer, const Arena *arena, Residents residents, Map *views)
{
    const Node *used = make_pool(ctx, packer->options, arena->name, DTYPE_U8, residents, views);
    ctx->origin = arena->origin;
    if (type_bytes(ctx, used->type) > arena->bytes)
        fail(ctx, TENON_INVALID_INPUT,
             "the arena %s overflows: %" PRId64 " bytes are needed, and %" PRId64 " are available", arena->name,
             type_bytes(ctx, used->type), arena->bytes);
    const Node *whole = make_var(ctx, arena->name, tensor_type(ctx, DTYPE_U8, NODES(make_index(ctx, arena->bytes))));
    for (int i = 0; i < residents.count; i++) {
        const Node *view = map_get(views, residents.at[i]->buffer);
        map_put(ctx, views, residents.at[i]->buffer, node_with_operand(ctx, view, 1, whole));
    }
    return whole;
}

static const Function *pack_kernel(Context *ctx, Packer *packer, const Function *kernel)
{
    bool is_entry = kernel == module_entry(packer->source);
    ctx->origin = kernel->origin;
    const Node *body = rewrite(&(Rewriter){ctx, packer, skip_expressions, allocate_for_callee}, kernel->body);
    Residents all = find_residents(ctx, body, is_entry && packer->options->threads > 1);
    Map views = {0};
    NodeVector pools = {0};
    for (int i = 0; i < packer->source->arenas.count; i++) {
        const Arena *arena = &packer->source->arenas.at[i];
        Residents residents = residents_in(ctx, all, arena);
        if (is_entry)
            PUSH(ctx, pools, fill_arena(ctx, packer, arena, residents, &views));
        for (int dtype = 0; dtype < DTYPE_COUNT && !is_entry; dtype++) {
            Residents group = residents_of_type(ctx, residents, (DType)dtype);
            if (group.count == 0)
                continue;
            const char *name = string_printf(ctx, "%s_%s_space", arena->name, dtype_name((DType)dtype));
            PUSH(ctx, pools, make_pool(ctx, packer->options, name, (DType)dtype, group, &views));
            map_put(ctx, &packer->arenas, LAST(pools), arena->name);
        }
    }
    Function *packed = function_copy(ctx, kernel);
    packed->scratch = nodes_join(ctx, kernel->scratch, AS_NODES(pools));
    packed->body = move_into_pools(ctx, body, &views);
    return packed;
}

static const Module *lower_arenas(Context *ctx, const Options *options, const Module *module)
{
    const Origin *origin = ctx->origin;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        bool is_on_host = function->form == FORM_LOOPS && !is_for_device(ctx, options, function);
        Nodes allocations = is_on_host ? find_nodes(ctx, function->body, OP_ALLOCATE) : NO_NODES;
        for (int j = 0; j < allocations.count; j++)
            check_scope(ctx, module, allocations.at[j]);
    }
    ctx->origin = origin;
    const Function *entry = module_entry(module);
    if (module->arenas.count == 0)
        return module;
    if (!function_property(entry, PROPERTY_EXPORTED_NAME))
        fail(ctx, TENON_BAD_USAGE, "LowerDeviceStorageAccessInfo needs a planned entry; run StorageRewrite before it");
    if (entry->scratch.count > 1)
        return module;

    Packer packer = {options, module, NEW(ctx, Module)};
    packer.packed->entry = module->entry;
    for (int i = 0; i < module->functions.count; i++) {
        const Function *function = module->functions.at[i];
        if (function->form == FORM_LOOPS)
            function = pack_kernel(ctx, &packer, function);
        PUSH(ctx, packer.packed->functions, function);
    }
    ctx->origin = origin;
    return packer.packed;
}

const Pass lower_arenas_pass = {"LowerDeviceStorageAccessInfo",
                                "check scopes, and pack the allocations in named arenas", .on_module = lower_arenas};
