/* Short ways to write tensors and to run functions, for tests. */
#ifndef TENON_TESTS_TENSORS_H
#define TENON_TESTS_TENSORS_H

#include "eval/eval.h"
#include "ir/graph_build.h"

typedef struct Numbers {
    const double *at;
    int count;
} Numbers;

#define NUMBERS(...) ((Numbers){(const double[]){__VA_ARGS__}, COUNT_OF(((const double[]){__VA_ARGS__}))})
#define NO_NUMBERS ((Numbers){NULL, 0})

#define TENSORS(...) ((TensorVector){(const Tensor *[]){__VA_ARGS__}, COUNT_OF(((const Tensor *[]){__VA_ARGS__})), 0})
#define NO_TENSORS ((TensorVector){NULL, 0, 0})

/* These use the test's `ctx`. A ramp has four lanes. */
#define SHAPE(...) shape_from_ints(ctx, INTS(__VA_ARGS__))
#define FLOATS(name, ...) tensor_var(ctx, name, DTYPE_F32, INTS(__VA_ARGS__))
#define INDEX(value) make_index(ctx, value)
#define REAL(value) make_number(ctx, DTYPE_F32, value)
#define LOAD(buffer, ...) make_load(ctx, buffer, NODES(__VA_ARGS__))
#define STORE(buffer, index, value) make_store(ctx, buffer, NODES(index), value)
#define SEQ(...) make_seq(ctx, NODES(__VA_ARGS__))
#define RAMP(base, stride, active) make_ramp(ctx, INDEX(base), INDEX(stride), INDEX(active), 4)

const Tensor *tensor_of(Context *ctx, DType dtype, Ints shape, Numbers numbers);
const Node *constant_of(Context *ctx, DType dtype, Ints shape, Numbers numbers);
const Node *tensor_var(Context *ctx, const char *name, DType dtype, Ints shape);

/* A graph with one output, named "result". */
Function *graph_of(Context *ctx, const char *name, Nodes inputs, const Node *result);
Function *kernel_of(Context *ctx, const char *name, Form form, Nodes inputs, Nodes outputs, const Node *body);

/* A module of the callee and then its caller, which is the entry. */
const Module *module_of_two(Context *ctx, const Function *callee, const Function *caller);

/* A serial loop from 0 up to `end`. */
const Node *loop_to(Context *ctx, const Node *var, int64_t end, const Node *body);

/* Verifies the module, runs its entry, and returns the first output. */
const Tensor *run_module(Context *ctx, const Module *module, TensorVector inputs);

/* Elements are compared exactly, and a NaN equals a NaN. */
#define ASSERT_TENSOR(tensor, shape, numbers)                                    \
    do {                                                                         \
        const char *difference = tensor_difference(ctx, tensor, shape, numbers); \
        ck_assert_msg(!difference, "%s", difference);                            \
    } while (0)

const char *tensor_difference(Context *ctx, const Tensor *tensor, Ints shape, Numbers numbers);

#endif
