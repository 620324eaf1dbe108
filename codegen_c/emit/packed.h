/* The packed-function ABI in generated code. runtime_c/include/tenon/packed.h has the functions that it calls. */
#ifndef TENON_CODEGEN_C_EMIT_PACKED_H
#define TENON_CODEGEN_C_EMIT_PACKED_H

#include "codegen_c/emit/emit.h"

#define LIBRARY_CONTEXT "LIBRARY_CONTEXT"

/* wrapper.c */
void print_wrapper(Emitter *emitter, const Function *wrapper, Text *out);

/* exports.c */
const CExpression *packed_signature(Context *ctx, const char *head);
void print_library_context(Emitter *emitter, Text *out);
void print_exports(Emitter *emitter, Text *out);
void describe_packed_api(Emitter *emitter, Text *header);

/* packed_values.c: {kDLFloat, 32, 1}, after `cast`. */
const CExpression *dl_dtype(Context *ctx, const char *cast, DType dtype);

/* Between a scalar and a TVMFFIAny: `slot` points to one, and `value` is the text of one. */
const CExpression *pack_scalar(Emitter *emitter, const CExpression *slot, DType dtype, const CExpression *scalar);
const CExpression *unpack_scalar(Emitter *emitter, const char *value, DType dtype);

/* lookup.c */
bool claim_lookup_names(Emitter *emitter, const char *stem); /* false if any was taken */
void print_kernel_lookup_macro(Emitter *emitter, Text *out);
void print_lookups(Emitter *emitter, Text *out);
void emit_lookup(Emitter *emitter, const Node *lookup, CStatements *into);
CStatement emit_packed_call(Emitter *emitter, const Node *call);

#endif
