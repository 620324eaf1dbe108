/* The positions that indices reach while some loops run, in terms of whatever stays fixed meanwhile. */
#ifndef TENON_IR_REGION_H
#define TENON_IR_REGION_H

#include "ir/build.h"

/* From `low` to `high`, both included. A zeroed span is empty. */
typedef struct Span {
    const Node *low, *high;
    bool is_unknown;
} Span;

/* Widens a span to cover `index` over every iteration of `loops`, outermost first. Their bodies are not used. */
void span_include(Context *ctx, Span *span, const Node *index, const LoopVector *loops);

/* For each axis of a buffer, a span that covers every access to it during one run of `statement`. */
Span *accessed_spans(Context *ctx, const Node *statement, const Node *buffer);

/* Where a span starts and how long it is, on an axis of this size. */
typedef struct Extent {
    const Node *start, *length;
} Extent;

/* The whole axis, unless the span is of a fixed length that is or may be shorter. */
Extent span_extent(Context *ctx, const Span *span, const Node *size);

#endif
