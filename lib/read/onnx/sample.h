/* Reading images at coordinates that come from data. */
#ifndef TENON_READ_ONNX_SAMPLE_H
#define TENON_READ_ONNX_SAMPLE_H

#include "read/onnx/call.h"

typedef enum SampleMode { SAMPLE_LINEAR, SAMPLE_NEAREST, SAMPLE_CUBIC } SampleMode;

/* What lies outside an image: zeros, its nearest pixel, or its mirror image in its edge or its outermost pixels. */
typedef enum Surround { SURROUND_ZEROS, SURROUND_BORDER, SURROUND_MIRROR_AT_EDGE, SURROUND_MIRROR_AT_PIXEL } Surround;

typedef struct Sampler {
    const Node *images; /* [image, space..., channel] */
    SampleMode mode;
    Surround surround;
    Op combiner; /* of the weighted pixels around a point */
} Sampler;

const Node *channels_last(Context *ctx, const Node *x);
const Node *channels_second(Context *ctx, const Node *x);

/*
 * Gives [points..., channel]. `which` is the i64 position of each point's image. There are coordinates of that shape
 * for each space axis, in pixels from the centre of the first.
 */
const Node *sample_at(Context *ctx, Sampler sampler, const Node *which, Nodes coordinates);

#endif
