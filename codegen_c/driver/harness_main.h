/* The few lines that join one generated model to runtime_c/harness/harness.c. */
#ifndef TENON_CODEGEN_C_DRIVER_HARNESS_MAIN_H
#define TENON_CODEGEN_C_DRIVER_HARNESS_MAIN_H

#include "codegen_c/driver/watch.h"
#include "codegen_c/interface.h"

/* What the harness does besides running each set of inputs. */
typedef struct HarnessTask {
    bool in_turn;     /* each set after the first finds the state that the one before it left */
    int milliseconds; /* to spend on timing the first set; or 0 */
    Watch *watch;     /* of the model's probes; or NULL */
} HarnessTask;

/* It is compiled in a folder just below the model's, and its argument is the folder of the tensors. */
const char *harness_main(Context *ctx, const Options *options, const Interface *interface, HarnessTask task);

#endif
