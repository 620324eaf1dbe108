/* Lowers a kernel through the installed library, with passes of its own and with the plug-in that argv[1] names. */
#include <stdio.h>
#include <string.h>

#include <tenon/pass.h>

static const char source[] = "kernel quarter(x: f32[7]) -> y: f32[7] { y[i] = x[i] / 4; }";

static const TenonNode *find_length(TenonContext *context, const TenonNode *node, void *length)
{
    (void)context;
    if (strcmp(tenon_node_op(node), "for") == 0)
        tenon_node_integer(tenon_node_operand(node, 2), length);
    return node;
}

static const TenonNode *swap_division(TenonContext *context, const TenonNode *node, void *data)
{
    (void)data;
    if (strcmp(tenon_node_op(node), "div") != 0)
        return node;
    return tenon_node_rebuild(context, node, TENON_LIST(tenon_node_operand(node, 1), tenon_node_operand(node, 0)));
}

static const TenonNode *misbehave(TenonContext *context, const TenonNode *node, void *how)
{
    if (strcmp(tenon_node_op(node), "for") != 0 || strcmp(how, "nothing") == 0)
        return strcmp(how, "nothing") == 0 ? NULL : node;
    if (strcmp(how, "refuse") == 0)
        return tenon_fail(context, "no loops, please");
    if (strcmp(how, "mistype") == 0)
        return tenon_node_rebuild(context, node, TENON_EMPTY);
    return tenon_node_operand(node, 3); /* the body, whose variable is now unbound */
}

typedef struct Visit {
    TenonRewrite function;
    void *data;
} Visit;

static const TenonNode *visit_body(TenonContext *context, const TenonNode *body, void *argument)
{
    const Visit *visit = argument;
    return tenon_node_rewrite(context, body, visit->function, visit->data);
}

/* Whether the lowered text, or else the error, has the phrase. */
static int lowers_to(const char *plugin, Visit visit, const char *phrase)
{
    TenonContext *context = tenon_context_new();
    tenon_register_pass(context, "Mine", "a test", visit_body, &visit);
    tenon_set_option(context, "config", "tir.add_lower_pass=0:Mine");
    if (plugin)
        tenon_set_option(context, "plugin", plugin);
    const TenonModule *module = tenon_module_parse(context, source);
    const char *text = tenon_module_text(context, plugin ? tenon_lower(context, module)
                                                         : tenon_run_passes(context, module, "ApplySchedule,Mine"));
    text = text ? text : tenon_error(context);
    int found = strstr(text, phrase) != NULL;
    if (!found)
        fprintf(stderr, "expected \"%s\" in:\n%s\n", phrase, text);
    tenon_context_free(context);
    return found;
}

static int is_named_op(const TenonNode *value, void *name)
{
    return strcmp(tenon_node_op(value), name) == 0;
}

/* With a policy that saves only the exponential, the known half stops there. */
static int follows_policy(void)
{
    TenonContext *context = tenon_context_new();
    tenon_register_remat_policy(context, "mine", is_named_op, "exp");
    const TenonModule *module =
        tenon_module_parse(context, "@properties(unknown_inputs = \"d\", linearize = 1)\n"
                                    "fn f(x: f32[3], d: f32[3]) -> f32[3] {\n"
                                    "    remat(fn(v: f32[3]) { sin(exp(x)) * v }, d, policy = \"mine\")\n}");
    const char *text = tenon_module_text(context, tenon_run_passes(context, module, "SplitFunction"));
    const char *unknown = text ? strstr(text, "fn f_unknown") : NULL;
    int follows = unknown && !strstr(unknown, "exp(") && strstr(text, "sin(") > unknown &&
                  tenon_register_remat_policy(context, "dots", is_named_op, "exp") == TENON_BAD_USAGE;
    if (!follows)
        fprintf(stderr, "the policy was not followed:\n%s\n", text ? text : tenon_error(context));
    tenon_context_free(context);
    return follows;
}

int main(int argc, char **argv)
{
    int64_t length = 0;
    return !(argc == 2 && follows_policy() && lowers_to(argv[1], (Visit){find_length, &length}, "x[i] * 0.25") &&
             length == 7 && lowers_to(NULL, (Visit){swap_division, NULL}, "4.0 / x[i]") &&
             lowers_to(NULL, (Visit){misbehave, "refuse"}, "Mine: no loops, please") &&
             lowers_to(NULL, (Visit){misbehave, "nothing"}, "Mine returned NULL") &&
             lowers_to(NULL, (Visit){misbehave, "mistype"}, "4 operands") &&
             lowers_to(NULL, (Visit){misbehave, "unbind"}, "the pass Mine left a module that is not valid"));
}
