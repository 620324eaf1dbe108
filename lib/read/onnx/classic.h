/* What the operators of ai.onnx.ml share. */
#ifndef TENON_READ_ONNX_CLASSIC_H
#define TENON_READ_ONNX_CLASSIC_H

#include "read/onnx/call.h"

/* In the order of TreeEnsemble's codes. */
typedef enum PostTransform { POST_NONE, POST_SOFTMAX, POST_LOGISTIC, POST_SOFTMAX_ZERO, POST_PROBIT } PostTransform;

PostTransform post_transform_attribute(Call *call);
const Node *post_transformed(Context *ctx, const Node *scores, PostTransform transform);

/* Input 0 as [samples, features]. */
const Node *samples_input(Call *call);

const Node *class_labels(Call *call, const char *name);

/* For scores of [samples, classes]: the label of the first that is greatest. */
const Node *best_label(Context *ctx, const Node *scores, const Node *labels);

#endif
