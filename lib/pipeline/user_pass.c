#include "pipeline/user_pass.h"

#include <dlfcn.h>
#include <string.h>

#include "support/text.h"

/* An error never jumps over the user's code, since each public function catches its own. */
const Node *call_user(Context *ctx, const UserPass *user, const Node *node)
{
    TenonStatus earlier = ctx->last_failure;
    ctx->last_failure = TENON_OK;
    const Node *result = user->function(ctx, node, user->data);
    if (!result && ctx->last_failure == TENON_OK)
        fail(ctx, TENON_BAD_USAGE, "a function of %s returned NULL; to change nothing, it returns its node",
             ctx->pass ? ctx->pass : "a rewrite");
    require_handle(ctx, result, "a node");
    if (ctx->last_failure == TENON_OK)
        ctx->last_failure = earlier;
    return result;
}

typedef struct Registration {
    const char *name, *summary;
    UserPass user;
} Registration;

static void register_pass(Context *ctx, void *argument)
{
    const Registration *given = argument;
    Options *options = context_options(ctx);
    if (!given->name || !given->summary || !given->user.function)
        fail(ctx, TENON_BAD_USAGE, "tenon_register_pass needs a name, a summary and a function");
    size_t length = 0;
    while (is_letter(given->name[length]) || is_digit(given->name[length]) || given->name[length] == '_')
        length++;
    if (length == 0 || given->name[length] || string_equal(given->name, "all"))
        fail(ctx, TENON_BAD_USAGE, "a pass's name has only letters, digits and '_', and is not \"all\"");
    PassList passes = all_passes(ctx, options);
    for (int i = 0; i < passes.count; i++)
        if (string_equal(passes.at[i]->name, given->name))
            fail(ctx, TENON_BAD_USAGE, "there is already a pass \"%s\"", given->name);
    Pass *pass = NEW(ctx, Pass);
    *pass = (Pass){string_copy(ctx, given->name, length), string_printf(ctx, "%s", given->summary), FORM_LOOPS,
                   .user = arena_copy(ctx, &given->user, 1, sizeof given->user)};
    PUSH(ctx, options->user_passes, pass);
}

TenonStatus tenon_register_pass(TenonContext *context, const char *name, const char *summary, TenonRewrite function,
                                void *data)
{
    return protect(context, register_pass, &(Registration){name, summary, {function, data}});
}

void load_plugin(Context *ctx, Options *options, const char *path)
{
    /* Without a slash, the loader would search the system's folders. */
    void *library = dlopen(strchr(path, '/') ? path : path_join(ctx, ".", path), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail(ctx, TENON_INVALID_INPUT, "cannot load the plug-in: %s", dlerror());
    void *symbol = dlsym(library, "tenon_plugin_init");
    if (!symbol) {
        dlclose(library);
        fail(ctx, TENON_INVALID_INPUT, "%s is not a plug-in: it does not export tenon_plugin_init", path);
    }
    TenonStatus (*init)(TenonContext *) = NULL;
    memcpy((void *)&init, (const void *)&symbol, sizeof init);

    Options *outer = ctx->options;
    ctx->options = options;
    ctx->error[0] = '\0';
    TenonStatus status = init(ctx);
    ctx->options = outer;
    if (status != TENON_OK)
        fail(ctx, status, "the plug-in %s did not start%s%s", path, *ctx->error ? ": " : "", ctx->error);
}
