/* From a lowered module to C source files. */
#ifndef TENON_CODEGEN_C_GENERATE_H
#define TENON_CODEGEN_C_GENERATE_H

#include "pipeline/options.h"
#include "support/map.h"

/*
 * N.h, N.c, N_weights.c and any headers that they need, for a module that has been through standard_passes(). N.h is
 * first, and every C file includes it: that keeps a half-replaced folder from building.
 */
FileSet generate_c(Context *ctx, const Options *options, const Module *lowered);

/* What N.c calls each function of the module, by its name there. The entry has none. */
Map c_function_names(Context *ctx, const Options *options, const Module *lowered);

/* The C type that holds an element in memory: "float", "int64_t", and "uint8_t" for bool. */
const char *c_element_type(DType dtype);

#endif
