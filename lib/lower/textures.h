/* Textures: buffers of [height, width, 4] floats, which an OpenCL device keeps as images. */
#ifndef TENON_LOWER_TEXTURES_H
#define TENON_LOWER_TEXTURES_H

#include "ir/threads.h"
#include "pipeline/target.h"

enum { TEXEL_CHANNELS = 4 };

bool allocates_texture(const Node *statement);
bool fits_image(const Device *device, const Node *buffer); /* false if there is no device */
bool stays_in_one_texel(const Node *access);

/* What the allocation of a texture becomes without its scope. */
const Node *allocate_plain(Context *ctx, const Function *kernel, const Device *device, const Node *allocation,
                           const Node *buffer);

/* Whether a kernel could do this to an image: it only reads texels or their channels, or only writes whole texels. */
bool uses_as_image(Context *ctx, const Node *launch, const Node *buffer);

#endif
