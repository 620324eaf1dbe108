#include "transform/remat_policy.h"

#include <string.h>

#include "ir/node.h"
#include "support/suggest.h"
#include "support/text.h"

static const char names_prefix[] = "names:";

static int allows_nothing(const Node *value, void *data)
{
    (void)value;
    (void)data;
    return false;
}

static int allows_everything(const Node *value, void *data)
{
    return !allows_nothing(value, data);
}

static int allows_dots(const Node *value, void *data)
{
    (void)data;
    return value->op == OP_DOT || value->op == OP_CONV;
}

static int allows_names(const Node *value, void *data)
{
    const StringVector *names = data;
    for (int i = 0; i < names->count && value->op == OP_CHECKPOINT_NAME; i++)
        if (string_equal(names->at[i], value->text))
            return true;
    return false;
}

static const RematPolicy built_in[] = {
    {"nothing", allows_nothing}, {"everything", allows_everything}, {"dots", allows_dots}};

/* Also lists the names that it passed over. */
static const RematPolicy *look_up(Context *ctx, const Options *options, const char *name, StringVector *others)
{
    for (int i = 0; i < COUNT_OF(built_in) + options->remat_policies.count; i++) {
        const RematPolicy *policy =
            i < COUNT_OF(built_in) ? &built_in[i] : options->remat_policies.at[i - COUNT_OF(built_in)];
        if (string_equal(policy->name, name))
            return policy;
        PUSH(ctx, *others, policy->name);
    }
    return NULL;
}

const RematPolicy *find_remat_policy(Context *ctx, const Options *options, const char *text)
{
    if (string_starts_with(text, names_prefix)) {
        StringVector names = string_split(ctx, text + strlen(names_prefix), ',');
        RematPolicy policy = {text, allows_names, arena_copy(ctx, &names, 1, sizeof names)};
        return arena_copy(ctx, &policy, 1, sizeof policy);
    }
    StringVector others = {0};
    const RematPolicy *policy = look_up(ctx, options, text, &others);
    if (!policy)
        fail(ctx, TENON_INVALID_INPUT,
             "remat has no policy \"%s\"; give \"nothing\", \"everything\", \"dots\", \"names:A,B\", or one that "
             "tenon_register_remat_policy has added%s",
             text, suggest_name(ctx, text, others));
    return policy;
}

static void register_policy(Context *ctx, void *argument)
{
    RematPolicy *policy = arena_copy(ctx, argument, 1, sizeof *policy);
    Options *options = context_options(ctx);
    if (!policy->name || !*policy->name || !policy->allows)
        fail(ctx, TENON_BAD_USAGE, "tenon_register_remat_policy needs a name and a function");
    if (string_starts_with(policy->name, names_prefix) || look_up(ctx, options, policy->name, &(StringVector){0}))
        fail(ctx, TENON_BAD_USAGE, "there is already a policy \"%s\"", policy->name);
    policy->name = string_printf(ctx, "%s", policy->name);
    PUSH(ctx, options->remat_policies, policy);
}

TenonStatus tenon_register_remat_policy(TenonContext *context, const char *name, TenonRematPolicy function, void *data)
{
    return protect(context, register_policy, &(RematPolicy){name, function, data});
}
