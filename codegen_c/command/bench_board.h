/* `tenon bench` on a microcontroller: instructions and memory, in place of time. */
#ifndef TENON_CODEGEN_C_COMMAND_BENCH_BOARD_H
#define TENON_CODEGEN_C_COMMAND_BENCH_BOARD_H

#include "codegen_c/command/command.h"
#include "codegen_c/driver/driver.h"

void bench_on_board(Context *ctx, const Arguments *arguments, const Module *lowered, TensorVector inputs);

#endif
