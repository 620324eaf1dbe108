/* Ensembles of decision trees. Each form is read into the same tables of weights, which one kernel walks. */
#include <inttypes.h>
#include <math.h>

#include "read/onnx/classic.h"

/* How a feature may compare with a threshold. A branch has the set of those that make its test true. */
enum { BELOW = 1, EQUAL = 2, ABOVE = 4, MISSING = 8 };

/* In the order of TreeEnsemble's codes. */
typedef enum Aggregate { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } Aggregate;
static const int64_t mode_outcomes[] = {BELOW | EQUAL, BELOW, ABOVE | EQUAL, ABOVE, EQUAL, BELOW | ABOVE | MISSING};
enum { MODE_MEMBER = 6 };

typedef VECTOR(double) RealVector;

/* A link is the position of a branch, or -1 less that of a leaf. */
typedef struct Forest {
    IntVector roots;
    IntVector features, outcomes, links; /* of each branch; it has two links, for false and for true */
    RealVector thresholds;
    IntVector first_votes; /* of each leaf, and then the number of votes */
    IntVector targets;     /* of each vote */
    RealVector weights;
} Forest;

static int64_t leaf_link(int64_t leaf)
{
    return -1 - leaf;
}

static void add_branch(Context *ctx, Forest *forest, int64_t feature, int64_t outcomes, double threshold, Ints links)
{
    PUSH(ctx, forest->features, feature);
    PUSH(ctx, forest->outcomes, outcomes);
    PUSH(ctx, forest->thresholds, threshold);
    PUSH(ctx, forest->links, links.at[0]);
    PUSH(ctx, forest->links, links.at[1]);
}

/* Takes away branches that nothing links to, until none is left. */
static void refuse_cycles(Context *ctx, const Forest *forest)
{
    int count = forest->features.count;
    int *parents = NEW_ARRAY(ctx, int, count);
    for (int i = 0; i < forest->links.count; i++)
        if (forest->links.at[i] >= 0)
            parents[forest->links.at[i]]++;
    IntVector removed = {0};
    for (int i = 0; i < count; i++)
        if (parents[i] == 0)
            PUSH(ctx, removed, i);
    for (int i = 0; i < removed.count; i++) {
        for (int side = 0; side < 2; side++) {
            int64_t child = forest->links.at[(2 * removed.at[i]) + side];
            if (child >= 0 && --parents[child] == 0)
                PUSH(ctx, removed, child);
        }
    }
    if (removed.count < count)
        fail(ctx, TENON_INVALID_INPUT, "the nodes of a tree form a cycle");
}

static const Node *integer_table(Context *ctx, const char *name, DType dtype, IntVector numbers)
{
    return graph_constant(ctx, onnx_tensor_of_bits(ctx, dtype, INTS(numbers.count), AS_INTS(numbers)), name);
}

/* A threshold is exact in the type of its attribute, so `dtype` must be as wide. */
static const Node *real_table(Context *ctx, const char *name, DType dtype, RealVector numbers)
{
    Tensor *table = tensor_new(ctx, dtype, INTS(numbers.count));
    for (int i = 0; i < numbers.count; i++)
        tensor_set(table, i, dtype_normalize(dtype, (Scalar){.real = numbers.at[i]}));
    return graph_constant(ctx, table, name);
}

static DType working_type(const Forest *forest, const Node *x)
{
    for (int i = 0; i < forest->thresholds.count; i++) {
        double threshold = forest->thresholds.at[i];
        if (!isnan(threshold) && dtype_normalize(DTYPE_F32, (Scalar){.real = threshold}).real != threshold)
            return DTYPE_F64;
    }
    return dtype_of(x) == DTYPE_F32 ? DTYPE_F32 : DTYPE_F64;
}

static const char walk_text[] =
    "(x: $T[samples, width], roots: i32[trees], features: i32[branches], thresholds: $T[branches],\n"
    " outcomes: u8[branches], links: i32[sides], first_votes: i32[leaves], targets: i32[votes],\n"
    " weights: $T[votes], columns: index) -> scores: $T[samples, columns] loops {\n"
    "  allocate link: i32[];\n"
    "  for sample in 0..samples {\n"
    "    for target in 0..columns { scores[sample, target] = $0; }\n"
    "    for tree in 0..trees {\n"
    "      link[] = roots[tree];\n"
    "      while link[] >= 0 {\n"
    "        let at = index(link[]);\n"
    "        let value = x[sample, index(features[at])];\n"
    "        let outcome = i32(value == thresholds[at]) + 2 * i32(value > thresholds[at]) + 3 * i32(value != value);\n"
    "        link[] = links[2 * at + index((i32(outcomes[at]) >> outcome) & 1)];\n"
    "      }\n"
    "      let leaf = -1 - index(link[]);\n"
    "      for vote in index(first_votes[leaf])..index(first_votes[leaf + 1]) {\n"
    "        let target = index(targets[vote]);\n"
    "        scores[sample, target] = $1(scores[sample, target], weights[vote]);\n"
    "      }\n"
    "    }\n"
    "  }\n"
    "}";

static const Node *forest_scores(Call *call, const Forest *forest, int64_t columns, Aggregate aggregate)
{
    Context *ctx = call->ctx;
    const Node *x = samples_input(call);
    check_range(call, "nodes_featureids", AS_INTS(forest->features), 0,
                min_int(fixed_size(ctx, shape_of(x).at[1]) - 1, INT32_MAX));
    check_range(call, "the targets of the leaves", AS_INTS(forest->targets), 0, columns - 1);
    refuse_cycles(ctx, forest);

    static const char *const combiners[] = {"add", "add", "min", "max"}, *const starts[] = {"0", "0", "inf", "-inf"};
    DType dtype = working_type(forest, x);
    KernelText kernel = {string_printf(ctx, "%s_tree_votes", combiners[aggregate]),
                         dtype,
                         "Walks each tree from its root to a leaf, and combines the leaves' votes",
                         walk_text,
                         {starts[aggregate], combiners[aggregate]}};
    Nodes arguments = NODES(make_convert(ctx, x, dtype), integer_table(ctx, "tree_roots", DTYPE_I32, forest->roots),
                            integer_table(ctx, "tree_features", DTYPE_I32, forest->features),
                            real_table(ctx, "tree_thresholds", dtype, forest->thresholds),
                            integer_table(ctx, "tree_outcomes", DTYPE_U8, forest->outcomes),
                            integer_table(ctx, "tree_links", DTYPE_I32, forest->links),
                            integer_table(ctx, "tree_first_votes", DTYPE_I32, forest->first_votes),
                            integer_table(ctx, "tree_targets", DTYPE_I32, forest->targets),
                            real_table(ctx, "tree_weights", dtype, forest->weights), make_index(ctx, columns));
    const Node *scores = call_kernel(call->kernels, kernel, arguments).at[0];
    if (aggregate == AGGREGATE_AVERAGE || aggregate == AGGREGATE_SUM)
        return aggregate == AGGREGATE_SUM ? scores : with_number(ctx, OP_DIV, scores, forest->roots.count);
    const Node *has_no_vote = with_number(ctx, OP_EQ, scores, aggregate == AGGREGATE_MIN ? INFINITY : -INFINITY);
    return select_where(ctx, has_no_vote, graph_fill_like(ctx, scores, 0), scores);
}

/* Attributes. */

static Ints column(Call *call, const char *name, int count)
{
    return sized_attribute(call, name, NO_INTS, count);
}

static RealVector reals_of(Context *ctx, const Tensor *tensor)
{
    RealVector reals = {0};
    for (int64_t i = 0; tensor && i < tensor->count; i++)
        PUSH(ctx, reals, tensor_get_real(tensor, i));
    return reals;
}

/* A list of floats, or the tensor NAME_as_tensor. */
static RealVector reals_attribute(Call *call, const char *name)
{
    const Tensor *tensor = tensor_attribute(call, string_printf(call->ctx, "%s_as_tensor", name), ONNX_TENSOR);
    return reals_of(call->ctx, tensor ? tensor : tensor_attribute(call, name, ONNX_FLOATS));
}

static RealVector of_length(const Call *call, const char *name, RealVector reals, int count)
{
    check_length(call, name, (Ints){NULL, reals.count}, count);
    return reals;
}

static Ints missing_outcomes(Call *call, int count)
{
    Ints flags = sized_attribute(call, "nodes_missing_value_tracks_true", ints_repeat(call->ctx, 0, count), count);
    IntVector outcomes = {0};
    for (int i = 0; i < count; i++)
        PUSH(call->ctx, outcomes, flags.at[i] ? MISSING : 0);
    return AS_INTS(outcomes);
}

/* TreeEnsemble. */

static Ints side_links(Call *call, const char *side, int branches, int leaves)
{
    const char *name = string_printf(call->ctx, "nodes_%snodeids", side);
    Ints ids = column(call, name, branches);
    Ints is_leaf = column(call, string_printf(call->ctx, "nodes_%sleafs", side), branches);
    IntVector links = {0};
    for (int i = 0; i < branches; i++) {
        check_range(call, name, INTS(ids.at[i]), 0, (is_leaf.at[i] ? leaves : branches) - 1);
        PUSH(call->ctx, links, is_leaf.at[i] ? leaf_link(ids.at[i]) : ids.at[i]);
    }
    return AS_INTS(links);
}

/* Makes a test of membership a chain of tests of equality. Gives where the next set starts, after a NaN. */
static int chain_members(Context *ctx, Forest *forest, int branch, RealVector members, int first)
{
    int64_t if_false = forest->links.at[2 * (int64_t)branch], if_true = forest->links.at[(2 * branch) + 1];
    int at = first;
    for (; at < members.count && !isnan(members.at[at]); at++) {
        add_branch(ctx, forest, forest->features.at[branch], EQUAL, members.at[at], INTS(if_false, if_true));
        if_false = forest->features.count - 1;
    }
    forest->links.at[2 * (int64_t)branch] = if_false;
    return at + 1;
}

static void read_branches(Call *call, Forest *forest, int leaves)
{
    Context *ctx = call->ctx;
    Ints features = ints_attribute(call, "nodes_featureids", NO_INTS);
    int count = features.count;
    RealVector modes =
        of_length(call, "nodes_modes", reals_of(ctx, tensor_attribute(call, "nodes_modes", ONNX_TENSOR)), count);
    RealVector splits =
        of_length(call, "nodes_splits", reals_of(ctx, tensor_attribute(call, "nodes_splits", ONNX_TENSOR)), count);
    Ints missing = missing_outcomes(call, count);
    Ints if_false = side_links(call, "false", count, leaves), if_true = side_links(call, "true", count, leaves);
    for (int i = 0; i < count; i++) {
        if (!(modes.at[i] >= 0 && modes.at[i] <= MODE_MEMBER))
            fail(ctx, TENON_INVALID_INPUT, "node %d has an unknown mode", i);
        int64_t outcomes = modes.at[i] == MODE_MEMBER ? 0 : mode_outcomes[(int)modes.at[i]];
        add_branch(ctx, forest, features.at[i], outcomes | missing.at[i], splits.at[i],
                   INTS(if_false.at[i], if_true.at[i]));
    }
    RealVector members = reals_of(ctx, tensor_attribute(call, "membership_values", ONNX_TENSOR));
    for (int i = 0, next = 0; i < count; i++)
        if (modes.at[i] == MODE_MEMBER)
            next = chain_members(ctx, forest, i, members, next);
    Ints roots = ints_attribute(call, "tree_roots", NO_INTS);
    check_range(call, "tree_roots", roots, 0, count - 1);
    for (int i = 0; i < roots.count; i++)
        PUSH(ctx, forest->roots, roots.at[i]);
}

const Node *onnx_tree_ensemble(Call *call)
{
    Context *ctx = call->ctx;
    Forest forest = {.weights = reals_of(ctx, tensor_attribute(call, "leaf_weights", ONNX_TENSOR))};
    Ints targets = column(call, "leaf_targetids", forest.weights.count);
    for (int leaf = 0; leaf < targets.count; leaf++) {
        PUSH(ctx, forest.first_votes, leaf);
        PUSH(ctx, forest.targets, targets.at[leaf]);
    }
    PUSH(ctx, forest.first_votes, targets.count);
    read_branches(call, &forest, targets.count);
    skip_attribute(call, "nodes_hitrates");

    int64_t aggregate = int_attribute(call, "aggregate_function", AGGREGATE_SUM);
    int64_t transform = int_attribute(call, "post_transform", POST_NONE);
    check_range(call, "aggregate_function", INTS(aggregate), 0, AGGREGATE_MAX);
    check_range(call, "post_transform", INTS(transform), 0, POST_PROBIT);
    const Node *scores = forest_scores(call, &forest, count_attribute(call, "n_targets"), (Aggregate)aggregate);
    return make_convert(ctx, post_transformed(ctx, scores, (PostTransform)transform), dtype_of(float_input(call, 0)));
}

/* The classifier and the regressor, which list branches and leaves together, under the ids of a tree and a node. */

static int64_t link_of(Context *ctx, const Map *links, int64_t tree, int64_t node)
{
    const int64_t *link = map_get_bytes(links, (const int64_t[]){tree, node}, 2 * sizeof tree);
    if (!link)
        fail(ctx, TENON_INVALID_INPUT, "tree %" PRId64 " has no node %" PRId64, tree, node);
    return *link;
}

static int64_t named_outcomes(Context *ctx, const char *mode)
{
    static const char *const names[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                        "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (string_equal(mode, names[i]))
            return mode_outcomes[i];
    fail(ctx, TENON_UNSUPPORTED, "the mode \"%.100s\" is not supported", mode);
}

/* Groups the votes by leaf. `role` starts the names of their attributes. */
static void read_votes(Call *call, Forest *forest, const Map *links, int leaves, const char *role)
{
    Context *ctx = call->ctx;
    RealVector weights = reals_attribute(call, string_printf(ctx, "%s_weights", role));
    Ints trees = column(call, string_printf(ctx, "%s_treeids", role), weights.count);
    Ints nodes = column(call, string_printf(ctx, "%s_nodeids", role), weights.count);
    Ints targets = column(call, string_printf(ctx, "%s_ids", role), weights.count);
    IntVector *votes = NEW_ARRAY(ctx, IntVector, leaves);
    for (int vote = 0; vote < weights.count; vote++) {
        int64_t link = link_of(ctx, links, trees.at[vote], nodes.at[vote]);
        if (link < 0) /* no walk ends at a branch */
            PUSH(ctx, votes[leaf_link(link)], vote);
    }
    for (int leaf = 0; leaf < leaves; leaf++) {
        PUSH(ctx, forest->first_votes, forest->targets.count);
        for (int i = 0; i < votes[leaf].count; i++) {
            PUSH(ctx, forest->targets, targets.at[votes[leaf].at[i]]);
            PUSH(ctx, forest->weights, weights.at[votes[leaf].at[i]]);
        }
    }
    PUSH(ctx, forest->first_votes, forest->targets.count);
}

static Forest read_listed_forest(Call *call, const char *role)
{
    Context *ctx = call->ctx;
    StringVector modes = strings_attribute(call, "nodes_modes");
    int count = modes.count, branches = 0, leaves = 0;
    Ints trees = column(call, "nodes_treeids", count), ids = column(call, "nodes_nodeids", count);
    Forest forest = {0};
    Map links = {0}, seen_trees = {0};
    int64_t *own = NEW_ARRAY(ctx, int64_t, count);
    for (int i = 0; i < count; i++) {
        own[i] = string_equal(modes.at[i], "LEAF") ? leaf_link(leaves++) : branches++;
        map_put_bytes(ctx, &links, (const int64_t[]){trees.at[i], ids.at[i]}, 2 * sizeof *own, &own[i]);
        if (!map_get_bytes(&seen_trees, &trees.at[i], sizeof *own)) /* a tree's first node is its root */
            PUSH(ctx, forest.roots, own[i]);
        map_put_bytes(ctx, &seen_trees, &trees.at[i], sizeof *own, own);
    }

    Ints features = column(call, "nodes_featureids", count), missing = missing_outcomes(call, count);
    Ints if_false = column(call, "nodes_falsenodeids", count), if_true = column(call, "nodes_truenodeids", count);
    RealVector values = of_length(call, "nodes_values", reals_attribute(call, "nodes_values"), count);
    for (int i = 0; i < count; i++)
        if (own[i] >= 0)
            add_branch(ctx, &forest, features.at[i], named_outcomes(ctx, modes.at[i]) | missing.at[i], values.at[i],
                       INTS(link_of(ctx, &links, trees.at[i], if_false.at[i]),
                            link_of(ctx, &links, trees.at[i], if_true.at[i])));
    read_votes(call, &forest, &links, leaves, role);
    skip_attribute(call, "nodes_hitrates");
    skip_attribute(call, "nodes_hitrates_as_tensor");
    return forest;
}

static const Node *with_base_values(Call *call, const Node *scores)
{
    Context *ctx = call->ctx;
    RealVector base = reals_attribute(call, "base_values");
    if (base.count > 0 && !is_int(shape_of(scores).at[1], base.count))
        fail(ctx, TENON_UNSUPPORTED, "\"base_values\" that are not one for each score are not supported");
    if (base.count == 0)
        return scores;
    return combine_from_axis(ctx, OP_ADD, scores, real_table(ctx, "base_values", dtype_of(scores), base), 1);
}

const Node *onnx_tree_regressor(Call *call)
{
    static const char *const names[] = {"SUM", "AVERAGE", "MIN", "MAX", NULL};
    static const Aggregate aggregates[] = {AGGREGATE_SUM, AGGREGATE_AVERAGE, AGGREGATE_MIN, AGGREGATE_MAX};
    Forest forest = read_listed_forest(call, "target");
    Aggregate aggregate = aggregates[choice_attribute(call, "aggregate_function", names)];
    const Node *scores =
        with_base_values(call, forest_scores(call, &forest, count_attribute(call, "n_targets"), aggregate));
    return make_convert(call->ctx, post_transformed(call->ctx, scores, post_transform_attribute(call)), DTYPE_F32);
}

/* Exporters give two classes one score, that of the second: a probability if no vote is negative, or else a margin. */
static const Node *two_class_scores(Call *call, const Forest *forest, PostTransform transform)
{
    Context *ctx = call->ctx;
    if (transform != POST_NONE && transform != POST_LOGISTIC)
        fail(ctx, TENON_UNSUPPORTED, "a softmax or a probit of one score for two classes is not supported");
    bool is_probability = transform == POST_NONE;
    for (int i = 0; i < forest->weights.count; i++)
        is_probability = is_probability && forest->weights.at[i] >= 0;
    const Node *second = with_base_values(call, forest_scores(call, forest, 1, AGGREGATE_SUM));
    const Node *first = make_binary(ctx, OP_SUB, graph_fill_like(ctx, second, is_probability), second);
    return graph_concat(ctx, NODES(first, second), 1);
}

const Node *onnx_tree_classifier(Call *call)
{
    Context *ctx = call->ctx;
    const Node *labels = class_labels(call, "classlabels_int64s");
    int64_t classes = fixed_size(ctx, shape_of(labels).at[0]);
    Forest forest = read_listed_forest(call, "class");
    PostTransform transform = post_transform_attribute(call);
    if (classes == 2 && forest.targets.count > 0 && ints_all(AS_INTS(forest.targets), 1))
        fail(ctx, TENON_UNSUPPORTED, "votes for only the second of two classes are not supported");
    const Node *scores = classes == 2 && ints_all(AS_INTS(forest.targets), 0)
                             ? two_class_scores(call, &forest, transform)
                             : with_base_values(call, forest_scores(call, &forest, classes, AGGREGATE_SUM));
    give_output(call, 1, make_convert(ctx, post_transformed(ctx, scores, transform), DTYPE_F32));
    return best_label(ctx, scores, labels);
}
