/* The kernel of loops that a switch, a while_loop, a scan or a map becomes. */
#ifndef TENON_LOWER_CONTROL_KERNELS_H
#define TENON_LOWER_CONTROL_KERNELS_H

#include "ir/module.h"
#include "pipeline/options.h"

typedef struct ControlKernel {
    Function *kernel; /* under the name that it wants */
    Nodes arguments;  /* of the call that replaces the operation */
} ControlKernel;

/* The operation's functions are all made by make_closure. */
ControlKernel control_kernel(Context *ctx, const Options *options, const Module *module, const Node *operation);

#endif
