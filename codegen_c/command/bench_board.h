/* `tenon bench` on a microcontroller: instructions and memory, in place of time. */
#ifndef TENON_CODEGEN_C_COMMAND_BENCH_BOARD_H
#define TENON_CODEGEN_C_COMMAND_BENCH_BOARD_H

#include "codegen_c/command/command.h"
#include "codegen_c/command/layer_times.h"

/* Unless `layers` is NULL, they take the place of the table of each layer's memory. */
void bench_on_board(Context *ctx, const Arguments *arguments, const Module *lowered, TensorVector inputs,
                    const LayerTimes *layers);

#endif
