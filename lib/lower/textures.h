/* Textures: buffers of [height, width, 4] floats, which an OpenCL device keeps as images. */
#ifndef TENON_LOWER_TEXTURES_H
#define TENON_LOWER_TEXTURES_H

#include "ir/threads.h"

enum { TEXEL_CHANNELS = 4 };

/* Whether a kernel could do this to an image: it only reads texels or their channels, or only writes whole texels. */
bool uses_as_image(Context *ctx, const Node *launch, const Node *buffer);

#endif
