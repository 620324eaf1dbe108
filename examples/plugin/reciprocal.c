/* A plug-in whose pass multiplies by a constant's reciprocal instead of dividing. That can change the last bit. */
#include <math.h>
#include <string.h>

#include <tenon/pass.h>

static const TenonNode *replace_division(TenonContext *context, const TenonNode *node, void *builder)
{
    (void)context;
    double divisor = 0;
    if (strcmp(tenon_node_op(node), "div") != 0 || !tenon_node_real(tenon_node_operand(node, 1), &divisor))
        return node;
    if (!(fabs(divisor) > 1e-30 && fabs(divisor) < 1e30))
        return node;
    const TenonNode *reciprocal = tenon_real(builder, tenon_node_dtype(node), 1 / divisor);
    return tenon_operation(builder, "mul", TENON_LIST(tenon_node_operand(node, 0), reciprocal));
}

static const TenonNode *use_reciprocals(TenonContext *context, const TenonNode *body, void *data)
{
    (void)data;
    return tenon_node_rewrite(context, body, replace_division, tenon_kernel_new(context, "builder"));
}

TenonStatus tenon_plugin_init(TenonContext *context)
{
    TenonStatus status = tenon_register_pass(context, "UseReciprocals", "multiply instead of dividing by a constant",
                                             use_reciprocals, NULL);
    /* Phase 1 comes before VectorizeLoop, so the divisors are still scalars. */
    return status != TENON_OK ? status : tenon_set_option(context, "config", "tir.add_lower_pass=1:UseReciprocals");
}
