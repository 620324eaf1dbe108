/* The limits on what tenon takes in. They are far above real models; docs/limits.md states them. */
#ifndef TENON_SUPPORT_LIMITS_H
#define TENON_SUPPORT_LIMITS_H

#include <stdint.h>

#define MAX_FILE_BYTES ((int64_t)4 << 30)
#define MAX_PIPED_BYTES ((int64_t)512 << 20) /* A pipe's size is known only once it is all in memory. */
#define MAX_EXTERNAL_DATA_BYTES ((int64_t)128 << 30)
#define MAX_TENSOR_ELEMENTS ((int64_t)1 << 40)

enum {
    MAX_RANK = 16,
    MAX_MODEL_NODES = 1000 * 1000, /* both as written, and once calls and unrolled loops are expanded */
    MAX_SEQUENCE_LENGTH = 1 << 16,
    MAX_TUPLE_VALUES = 1 << 16,
    MAX_TABLE_ENTRIES = 1 << 24, /* of the tables that readers make for an operator */
    MAX_UNROLLED_STEPS = 1024
};

/* What nests is walked by recursion, so these protect the stack. Dataflow is not, and may be of any depth. */
enum {
    MAX_NESTING = 500, /* of expressions and statements */
    MAX_SUBGRAPH_NESTING = 64,
    MAX_JAXPR_NESTING = 200, /* of brackets, and of calls */
    MAX_INLINING_DEPTH = 1000,
    MAX_DERIVATIVE_DEPTH = 200,
    MAX_INTERPRETER_DEPTH = 2048
};

/* What reading a model, or one pass, may take: a base, and more for a larger model; see budget.h. */
enum {
    BUDGET_BASE_BYTES = 1 << 30,
    BUDGET_BYTES_PER_BYTE = 16, /* of memory in use */
    BUDGET_BYTES_PER_NODE = 1 << 16,
    BUDGET_BASE_STEPS = 1 << 28,
    BUDGET_DEFERRED_STEPS_PER_STEP = 16, /* of large float weights, which are computed as they are written */
    BUDGET_STEPS_PER_BYTE = 64           /* of files and tensors */
};

#endif
