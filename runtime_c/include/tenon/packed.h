/* What code generated with --api packed shares: checking a call's arguments, raising errors, and calling out. */
#ifndef TENON_PACKED_H
#define TENON_PACKED_H

#include <stdbool.h>
#include <stdlib.h>

#ifndef TENON_FFI_H
#include "ffi.h"
#endif

/* Where each call gets its workspace. Define both to use other memory; it need not be aligned. NULL is a failure. */
#ifndef TENON_WORKSPACE_ALLOC
#define TENON_WORKSPACE_ALLOC(bytes) malloc(bytes)
#define TENON_WORKSPACE_FREE(memory) free(memory)
#endif

/*
 * With 1, a callee gets plain DLTensor pointers, and calling out allocates nothing. Otherwise it gets Tensor objects
 * over the same data, which Python needs in order to see them as arrays.
 */
#ifndef TENON_TENSOR_POINTERS
#define TENON_TENSOR_POINTERS 0
#endif

#define TENON_MAX_ELEMENTS ((int64_t)1 << 40)
#define TENON_SCALAR (-1)

typedef struct {
    const char *name;
    DLDataType dtype;
    int rank;      /* or TENON_SCALAR */
    bool is_apart; /* it is written, and may overlap no parameter before it */
} TenonParameter;

/* What a tensor may be besides compact, at offset 0, and aligned for its elements. */
typedef struct {
    int align;         /* in bytes, or 0 */
    int offset_factor; /* in elements; 0 allows no offset */
    bool is_strided;
    bool is_broadcast; /* any axis may have size 1 */
} TenonBinding;

/* After the first failure, whose error stays raised, every function below does nothing and gives 0. */
typedef struct {
    const char *function;
    const TenonParameter *parameters;
    const TVMFFIAny *args;
    bool has_failed;
    const TenonBinding *bindings; /* one for each parameter, or NULL */
} TenonCall;

/* Messages are put together by hand, since printf is large on a microcontroller. */
typedef struct {
    char text[320];
    size_t length;
} TenonMessage;

static inline void tenon_say(TenonMessage *message, const char *text)
{
    while (*text != '\0' && message->length + 1 < sizeof message->text)
        message->text[message->length++] = *text++;
    message->text[message->length] = '\0';
}

static inline void tenon_say_number(TenonMessage *message, int64_t number)
{
    char digits[24] = {0};
    size_t first = sizeof digits - 1;
    for (uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number; rest > 0 || !digits[first]; rest /= 10)
        digits[--first] = (char)('0' + rest % 10);
    tenon_say(message, number < 0 ? "-" : "");
    tenon_say(message, &digits[first]);
}

static inline void tenon_say_list(TenonMessage *message, const int64_t *numbers, int count)
{
    tenon_say(message, "[");
    for (int i = 0; i < count; i++) {
        tenon_say(message, i > 0 ? ", " : "");
        tenon_say_number(message, numbers[i]);
    }
    tenon_say(message, "]");
}

static inline void tenon_say_dtype(TenonMessage *message, DLDataType dtype)
{
    static const char *const codes[] = {"int", "uint", "float", "handle", "bfloat", "unknown", "bool"};
    tenon_say(message, dtype.code <= kDLBool            ? codes[dtype.code]
                       : dtype.code == kDLFloat8_e4m3fn ? "float8_e4m3fn"
                                                        : "unknown");
    if ((dtype.code != kDLBool && dtype.code != kDLFloat8_e4m3fn) || dtype.bits != 8)
        tenon_say_number(message, dtype.bits);
    if (dtype.lanes != 1) {
        tenon_say(message, "x");
        tenon_say_number(message, dtype.lanes);
    }
}

static inline const char *tenon_kind_text(int32_t type_index)
{
    switch (type_index) {
    case kTVMFFINone:
        return "None";
    case kTVMFFIInt:
        return "an integer";
    case kTVMFFIBool:
        return "a boolean";
    case kTVMFFIFloat:
        return "a float";
    case kTVMFFIDLTensorPtr:
    case kTVMFFITensor:
        return "a tensor";
    case kTVMFFIRawStr:
    case kTVMFFISmallStr:
    case kTVMFFIStr:
        return "a string";
    default:
        return type_index >= kTVMFFIStaticObjectBegin ? "another kind of object" : "another kind of value";
    }
}

static inline int tenon_raise(const char *kind, const char *message)
{
    TVMFFIErrorSetRaisedFromCStr(kind, message);
    return -1;
}

/* Starts "main: argument 0 (x): expected ", or for a negative position, "callee: result: expected ". */
static inline TenonMessage *tenon_expected(TenonMessage *message, const TenonCall *call, int position, const char *what)
{
    message->length = 0;
    tenon_say(message, call->function);
    tenon_say(message, position < 0 ? ": result" : ": argument ");
    if (position >= 0) {
        tenon_say_number(message, position);
        tenon_say(message, " (");
        tenon_say(message, call->parameters[position].name);
        tenon_say(message, ")");
    }
    tenon_say(message, ": expected ");
    tenon_say(message, what);
    return message;
}

static inline void tenon_refuse(TenonCall *call, const char *kind, const TenonMessage *message)
{
    call->has_failed = tenon_raise(kind, message->text) != 0;
}

static inline void tenon_require(TenonCall *call, int position, bool holds, const char *kind, const char *expected,
                                 const char *actual)
{
    if (holds || call->has_failed)
        return;
    TenonMessage message;
    tenon_say(tenon_expected(&message, call, position, expected), ", but got ");
    tenon_say(&message, actual);
    tenon_refuse(call, kind, &message);
}

/* `what` ends with a space: "rank " gives "expected rank 2, but got 3". */
static inline void tenon_require_range(TenonCall *call, int position, const char *what, int64_t least, int64_t most,
                                       int64_t actual)
{
    if ((actual >= least && actual <= most) || call->has_failed)
        return;
    TenonMessage message;
    tenon_say_number(tenon_expected(&message, call, position, what), least);
    if (most != least) {
        tenon_say(&message, " to ");
        tenon_say_number(&message, most);
    }
    tenon_say(&message, ", but got ");
    tenon_say_number(&message, actual);
    tenon_refuse(call, "ValueError", &message);
}

static inline void tenon_refuse_list(TenonCall *call, int position, const char *what, const int64_t *expected,
                                     const int64_t *actual)
{
    TenonMessage message;
    tenon_say_list(tenon_expected(&message, call, position, what), expected, call->parameters[position].rank);
    tenon_say(&message, ", but got ");
    tenon_say_list(&message, actual, call->parameters[position].rank);
    tenon_refuse(call, "ValueError", &message);
}

static inline void tenon_check_scalar(TenonCall *call, int position, DLDataType dtype, const TVMFFIAny *value)
{
    bool is_integer = value->type_index == kTVMFFIInt || value->type_index == kTVMFFIBool;
    if (dtype.code == kDLFloat || dtype.code == kDLBfloat || dtype.code == kDLFloat8_e4m3fn) {
        tenon_require(call, position, is_integer || value->type_index == kTVMFFIFloat, "TypeError", "a number",
                      tenon_kind_text(value->type_index));
        return;
    }
    tenon_require(call, position, is_integer, "TypeError", dtype.code == kDLBool ? "a boolean" : "an integer",
                  tenon_kind_text(value->type_index));
    if (is_integer && dtype.bits < 64 && dtype.code != kDLBool) {
        int64_t span = (int64_t)1 << dtype.bits;
        int64_t least = dtype.code == kDLInt ? -span / 2 : 0;
        tenon_require_range(call, position, "a value from ", least, least + span - 1, value->v_int64);
    }
}

static inline const DLTensor *tenon_tensor(const TenonCall *call, int position)
{
    const TVMFFIAny *value = &call->args[position];
    return value->type_index == kTVMFFITensor ? (const DLTensor *)(value->v_obj + 1) : (const DLTensor *)value->v_ptr;
}

static inline size_t tenon_tensor_bytes(const DLTensor *tensor)
{
    size_t bytes = tensor->dtype.bits / 8U;
    for (int axis = 0; axis < tensor->ndim; axis++)
        bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

static inline const TenonBinding *tenon_binding(const TenonCall *call, int position)
{
    static const TenonBinding none = {0, 0, false, false};
    return call->bindings != NULL ? &call->bindings[position] : &none;
}

/* In elements. It is 0 on an axis of size 1, which broadcasts that axis, and in an empty tensor. */
static inline ptrdiff_t tenon_stride(const TenonCall *call, int position, int axis)
{
    const DLTensor *tensor = tenon_tensor(call, position);
    int64_t compact = 1;
    if (tensor->shape[axis] == 1 || tenon_tensor_bytes(tensor) == 0)
        return 0;
    for (int inner = axis + 1; inner < tensor->ndim; inner++)
        compact *= tensor->shape[inner];
    return (ptrdiff_t)(tensor->strides != NULL ? tensor->strides[axis] : compact);
}

static inline ptrdiff_t tenon_offset(const TenonCall *call, int position)
{
    const DLTensor *tensor = tenon_tensor(call, position);
    return tenon_tensor_bytes(tensor) == 0 ? 0 : (ptrdiff_t)(tensor->byte_offset / (tensor->dtype.bits / 8U));
}

/* The bytes from the start of the first element to the end of the last. */
static inline size_t tenon_span(const TenonCall *call, int position)
{
    const DLTensor *tensor = tenon_tensor(call, position);
    size_t elements = 1;
    if (!tenon_binding(call, position)->is_strided || tenon_tensor_bytes(tensor) == 0)
        return tenon_tensor_bytes(tensor);
    for (int axis = 0; axis < tensor->ndim; axis++)
        elements += (size_t)(tensor->shape[axis] - 1) * (size_t)tenon_stride(call, position, axis);
    return elements * (tensor->dtype.bits / 8U);
}

static inline void tenon_require_multiple(TenonCall *call, int position, const char *what, uint64_t actual,
                                          int64_t factor)
{
    if (factor == 0 || actual % (uint64_t)factor == 0 || call->has_failed)
        return;
    TenonMessage message;
    tenon_say_number(tenon_expected(&message, call, position, what), factor);
    tenon_say(&message, ", but got a remainder of ");
    tenon_say_number(&message, (int64_t)(actual % (uint64_t)factor));
    tenon_refuse(call, "ValueError", &message);
}

/* No position, with its offset, comes to more than `most` elements. */
static inline void tenon_check_binding(TenonCall *call, int position, const DLTensor *tensor, int64_t most)
{
    const TenonBinding *binding = tenon_binding(call, position);
    int64_t bytes = tensor->dtype.bits / 8;
    tenon_require_multiple(call, position, "an address that is a multiple of ", (uintptr_t)tensor->data,
                           binding->align);
    tenon_require_range(call, position, "a byte offset from ", 0, most / 2, (int64_t)tensor->byte_offset);
    tenon_require_multiple(call, position, "a byte offset that is a multiple of ", tensor->byte_offset,
                           binding->offset_factor * bytes);
    most /= 2;
    for (int axis = 0; binding->is_strided && tensor->strides != NULL && axis < tensor->ndim; axis++) {
        int64_t steps = tensor->shape[axis] - 1;
        if (steps == 0 || call->has_failed)
            continue;
        tenon_require_range(call, position, "a stride from ", call->parameters[position].is_apart ? 1 : 0, most / steps,
                            tensor->strides[axis]);
        most -= call->has_failed ? 0 : steps * tensor->strides[axis];
    }
}

/* The sizes are sensible and the elements compact. An axis of size 1, or an empty tensor, may have any strides. */
static inline void tenon_check_layout(TenonCall *call, int position, const DLTensor *tensor)
{
    int64_t most = PTRDIFF_MAX / 8 < TENON_MAX_ELEMENTS ? PTRDIFF_MAX / 8 : TENON_MAX_ELEMENTS;
    int64_t compact[16] = {0};
    int64_t elements = 1;
    bool is_compact = true;
    for (int axis = tensor->ndim - 1; axis >= 0 && !call->has_failed; axis--) {
        int64_t size = tensor->shape[axis];
        tenon_require_range(call, position, "a size from ", 0, most / elements, size);
        compact[axis] = elements;
        is_compact = is_compact && (tensor->strides == NULL || size == 1 || tensor->strides[axis] == elements);
        elements *= size > 0 && !call->has_failed ? size : 1;
    }
    if (call->has_failed || tenon_tensor_bytes(tensor) == 0)
        return;
    if (call->bindings != NULL)
        tenon_check_binding(call, position, tensor, most);
    if (!is_compact && !tenon_binding(call, position)->is_strided && !call->has_failed)
        tenon_refuse_list(call, position, "the compact strides ", compact, tensor->strides);
    tenon_require(call, position, tensor->data != NULL, "ValueError", "data", "a null pointer");
    tenon_require(call, position, (uintptr_t)tensor->data % (tensor->dtype.bits / 8U) == 0, "ValueError",
                  "data aligned for its elements", "a misaligned pointer");
}

static inline void tenon_check_tensor(TenonCall *call, int position)
{
    const TenonParameter *parameter = &call->parameters[position];
    int32_t kind = call->args[position].type_index;
    tenon_require(call, position, kind == kTVMFFITensor || kind == kTVMFFIDLTensorPtr, "TypeError", "a tensor",
                  tenon_kind_text(kind));
    tenon_require(call, position, call->args[position].v_ptr != NULL, "TypeError", "a tensor", "a null pointer");
    if (call->has_failed)
        return;

    const DLTensor *tensor = tenon_tensor(call, position);
    if (tensor->dtype.code != parameter->dtype.code || tensor->dtype.bits != parameter->dtype.bits ||
        tensor->dtype.lanes != 1) {
        TenonMessage message;
        tenon_say_dtype(tenon_expected(&message, call, position, "elements of type "), parameter->dtype);
        tenon_say(&message, ", but got ");
        tenon_say_dtype(&message, tensor->dtype);
        tenon_refuse(call, "TypeError", &message);
    }
    tenon_require_range(call, position, "rank ", parameter->rank, parameter->rank, tensor->ndim);
    tenon_require(call, position, tensor->ndim == 0 || tensor->shape != NULL, "ValueError", "a shape",
                  "a null pointer");
    tenon_require_range(call, position, "the CPU, device type ", kDLCPU, kDLCPU, tensor->device.device_type);
    tenon_require_range(call, position, "device id ", 0, 0, tensor->device.device_id);
    if (tenon_binding(call, position)->offset_factor == 0)
        tenon_require_range(call, position, "byte offset ", 0, 0, (int64_t)tensor->byte_offset);
    if (!call->has_failed)
        tenon_check_layout(call, position, tensor);
}

/* Layers assume that what they write is not also something else that they were given. */
static inline void tenon_check_apart(TenonCall *call, int output)
{
    const DLTensor *written = tenon_tensor(call, output);
    for (int other = 0; other < output; other++) {
        if (call->parameters[other].rank == TENON_SCALAR)
            continue;
        const DLTensor *tensor = tenon_tensor(call, other);
        uintptr_t start = (uintptr_t)written->data + (uintptr_t)written->byte_offset;
        uintptr_t other_start = (uintptr_t)tensor->data + (uintptr_t)tensor->byte_offset;
        size_t bytes = tenon_span(call, output);
        size_t other_bytes = tenon_span(call, other);
        if (bytes == 0 || other_bytes == 0 || start >= other_start + other_bytes || other_start >= start + bytes)
            continue;
        TenonMessage message;
        tenon_say(tenon_expected(&message, call, output, "memory of its own, but it overlaps "),
                  call->parameters[other].name);
        tenon_refuse(call, "ValueError", &message);
        return;
    }
}

/* Checks everything about the arguments but their shapes, which may depend on one another. */
static inline TenonCall tenon_begin_bound_call(const char *function, const TenonParameter *parameters, int count,
                                               const TVMFFIAny *args, int32_t num_args, const TenonBinding *bindings)
{
    TenonCall call = {function, parameters, args, false, bindings};
    if (num_args != count || (count > 0 && args == NULL)) {
        TenonMessage message = {{0}, 0};
        tenon_say(&message, function);
        tenon_say(&message, ": expected ");
        tenon_say_number(&message, count);
        tenon_say(&message, count == 1 ? " argument, but got " : " arguments, but got ");
        if (num_args != count)
            tenon_say_number(&message, num_args);
        else
            tenon_say(&message, "a null pointer");
        tenon_refuse(&call, "TypeError", &message);
    }
    for (int position = 0; position < count && !call.has_failed; position++) {
        if (parameters[position].rank == TENON_SCALAR)
            tenon_check_scalar(&call, position, parameters[position].dtype, &args[position]);
        else
            tenon_check_tensor(&call, position);
        if (parameters[position].is_apart && !call.has_failed)
            tenon_check_apart(&call, position);
    }
    return call;
}

static inline TenonCall tenon_begin_call(const char *function, const TenonParameter *parameters, int count,
                                         const TVMFFIAny *args, int32_t num_args)
{
    return tenon_begin_bound_call(function, parameters, count, args, num_args, NULL);
}

/* A symbolic size, from an axis of a tensor or, for TENON_SCALAR, from a scalar. */
static inline ptrdiff_t tenon_size(TenonCall *call, int position, int axis, int64_t most)
{
    if (call->has_failed)
        return 0;
    int64_t size = axis == TENON_SCALAR ? call->args[position].v_int64 : tenon_tensor(call, position)->shape[axis];
    tenon_require_range(call, position, "a size from ", 0, most, size);
    return call->has_failed ? 0 : (ptrdiff_t)size;
}

static inline void tenon_check_shape(TenonCall *call, int position, const int64_t *shape)
{
    for (int axis = 0; axis < call->parameters[position].rank && !call->has_failed; axis++)
        if (tenon_tensor(call, position)->shape[axis] != shape[axis] &&
            !(tenon_tensor(call, position)->shape[axis] == 1 && tenon_binding(call, position)->is_broadcast))
            tenon_refuse_list(call, position, "shape ", shape, tenon_tensor(call, position)->shape);
}

static inline void *tenon_data(const TenonCall *call, int position)
{
    return tenon_tensor(call, position)->data;
}

static inline void tenon_check_alignment(TenonCall *call, int position, int64_t alignment)
{
    if (!call->has_failed)
        tenon_require_multiple(call, position, "an address that is a multiple of ",
                               (uintptr_t)tenon_data(call, position), alignment);
}

static inline double tenon_to_float(const TVMFFIAny *value)
{
    return value->type_index == kTVMFFIFloat ? value->v_float64 : (double)value->v_int64;
}

/* The first address in `memory` that is a multiple of `alignment`. */
static inline void *tenon_align(void *memory, size_t alignment)
{
    return (char *)memory + (alignment - (uintptr_t)memory % alignment) % alignment;
}

/* Values, for results and for calling out. They are set in place, since not every compiler copies them well. */

static inline void tenon_set_integer(TVMFFIAny *value, int32_t kind, int64_t number)
{
    value->type_index = kind;
    value->zero_padding = 0;
    value->v_int64 = number;
}

static inline void tenon_set_float(TVMFFIAny *value, double number)
{
    tenon_set_integer(value, kTVMFFIFloat, 0);
    value->v_float64 = number;
}

/* `tensor` and `sizes` must outlive the call. `sizes` holds the shape, then room for the strides. */
static inline void tenon_set_tensor(TVMFFIAny *value, DLTensor *tensor, const void *data, DLDataType dtype, int rank,
                                    int64_t *sizes)
{
    for (int axis = rank - 1; axis >= 0; axis--)
        sizes[rank + axis] = axis == rank - 1 ? 1 : sizes[rank + axis + 1] * sizes[axis + 1];
    tensor->data = (void *)data;
    tensor->device.device_type = kDLCPU;
    tensor->device.device_id = 0;
    tensor->ndim = rank;
    tensor->dtype = dtype;
    tensor->shape = sizes;
    tensor->strides = sizes + rank;
    tensor->byte_offset = 0;
    tenon_set_integer(value, kTVMFFIDLTensorPtr, 0);
    value->v_ptr = tensor;
}

static inline void tenon_free_loan(DLManagedTensor *loan)
{
    free(loan);
}

/* Replaces a DLTensor pointer by an object. Its description goes on the heap, since a callee may keep the object. */
static inline int tenon_make_object(TVMFFIAny *value)
{
    const DLTensor *tensor = (const DLTensor *)value->v_ptr;
    DLManagedTensor *loan = (DLManagedTensor *)malloc(sizeof *loan + 2 * (size_t)tensor->ndim * sizeof(int64_t));
    if (loan == NULL)
        return tenon_raise("MemoryError", "no memory to pass a tensor");
    int64_t *sizes = (int64_t *)(loan + 1);
    for (int axis = 0; axis < tensor->ndim; axis++)
        sizes[axis] = tensor->shape[axis];
    TVMFFIAny described;
    tenon_set_tensor(&described, &loan->dl_tensor, tensor->data, tensor->dtype, tensor->ndim, sizes);
    loan->manager_ctx = NULL;
    loan->deleter = tenon_free_loan;

    TVMFFIObjectHandle object = NULL;
    if (TVMFFITensorFromDLPack(loan, 0, 0, &object) != 0) {
        free(loan);
        return -1;
    }
    value->type_index = kTVMFFITensor;
    value->v_obj = (TVMFFIObject *)object;
    return 0;
}

static inline int tenon_call_with_objects(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t count,
                                          TVMFFIAny *result)
{
    int status = 0;
    for (int i = 0; i < count && status == 0; i++)
        if (args[i].type_index == kTVMFFIDLTensorPtr)
            status = tenon_make_object(&args[i]);
    if (status == 0)
        status = TVMFFIFunctionCall(function, args, count, result);
    for (int i = 0; i < count; i++)
        if (args[i].type_index == kTVMFFITensor)
            TVMFFIObjectDecRef(args[i].v_obj);
    return status;
}

/* Calls a packed function. If `wanted` is not NULL, its result must be such a scalar; any other is released. */
static inline int tenon_call(TVMFFIObjectHandle function, const char *name, TVMFFIAny *args, int32_t count,
                             const DLDataType *wanted, TVMFFIAny *result)
{
    tenon_set_integer(result, kTVMFFINone, 0);
#if TENON_TENSOR_POINTERS
    if (TVMFFIFunctionCall(function, args, count, result) != 0)
#else
    if (tenon_call_with_objects(function, args, count, result) != 0)
#endif
        return -1;
    TenonCall call = {name, NULL, NULL, false, NULL};
    if (wanted != NULL)
        tenon_check_scalar(&call, -1, *wanted, result);
    if (result->type_index >= kTVMFFIStaticObjectBegin)
        TVMFFIObjectDecRef(result->v_obj);
    return call.has_failed ? -1 : 0;
}

#endif
