/*
 * The packed-function ABI, which libtenon_rt and Apache TVM's libtvm_ffi both implement.
 *
 * A function that returns int gives 0 on success. On failure it leaves an error in the calling thread's slot and gives
 * -1. Arguments are borrowed. An object that comes back is owned by the caller, unless a comment says otherwise.
 */
#ifndef TENON_FFI_H
#define TENON_FFI_H

#include <stddef.h>
#include <stdint.h>

/* Marks a symbol that a module offers to the loader. */
#if defined(_WIN32)
#define TVM_FFI_DLL_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define TVM_FFI_DLL_EXPORT __attribute__((visibility("default")))
#else
#define TVM_FFI_DLL_EXPORT
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Tensors, as DLPack describes them. A dlpack.h that was included earlier serves instead. */
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_MAJOR_VERSION 1
#define DLPACK_FLAG_BITMASK_READ_ONLY 1UL

typedef enum { kDLCPU = 1, kDLOpenCL = 4 } DLDeviceType;
typedef enum {
    kDLInt = 0,
    kDLUInt = 1,
    kDLFloat = 2,
    kDLOpaqueHandle = 3,
    kDLBfloat = 4,
    kDLBool = 6,
    kDLFloat8_e4m3fn = 10
} DLDataTypeCode;

typedef struct {
    int32_t device_type; /* a DLDeviceType; some compilers would give the enum one byte */
    int32_t device_id;
} DLDevice;

typedef struct {
    uint8_t code; /* a DLDataTypeCode */
    uint8_t bits;
    uint16_t lanes;
} DLDataType;

typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL means compact and row-major */
    uint64_t byte_offset;
} DLTensor;

/* A tensor on loan: whoever holds it calls the deleter, once. */
typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;

typedef struct {
    uint32_t major;
    uint32_t minor;
} DLPackVersion;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;
#endif

/* What a value holds. */
typedef enum {
    kTVMFFINone = 0,
    kTVMFFIInt = 1,
    kTVMFFIBool = 2,
    kTVMFFIFloat = 3,
    kTVMFFIOpaquePtr = 4,
    kTVMFFIDataType = 5,
    kTVMFFIDevice = 6,
    kTVMFFIDLTensorPtr = 7,
    kTVMFFIRawStr = 8, /* an argument, never a result */
    kTVMFFIByteArrayPtr = 9,
    kTVMFFIObjectRValueRef = 10,
    kTVMFFISmallStr = 11, /* up to 7 bytes, in the value itself */
    kTVMFFISmallBytes = 12,
    kTVMFFIStaticObjectBegin = 64, /* from here on, counted objects */
    kTVMFFIObject = 64,
    kTVMFFIStr = 65,
    kTVMFFIBytes = 66,
    kTVMFFIError = 67,
    kTVMFFIFunction = 68,
    kTVMFFIShape = 69,
    kTVMFFITensor = 70,
    kTVMFFIArray = 71,
    kTVMFFIMap = 72,
    kTVMFFIModule = 73,
    kTVMFFIOpaquePyObject = 74,
    kTVMFFIList = 75,
    kTVMFFIDict = 76,
    kTVMFFIDynObjectBegin = 128
} TVMFFITypeIndex;

typedef enum {
    kTVMFFIObjectDeleterFlagBitMaskStrong = 1, /* destroy the contents */
    kTVMFFIObjectDeleterFlagBitMaskWeak = 2,   /* free the storage */
    kTVMFFIObjectDeleterFlagBitMaskBoth = 3
} TVMFFIObjectDeleterFlagBitMask;

/*
 * The start of a counted object, which only the runtime may create. A cell follows it: a DLTensor for a Tensor, a byte
 * array for Str and Bytes, and the cells below for Error and Function.
 */
typedef struct {
    uint64_t combined_ref_count; /* strong in the low half, weak in the high half */
    int32_t type_index;
    uint32_t __padding;
    union {
        void (*deleter)(void *self, int flags);
        int64_t __ensure_align;
    };
} TVMFFIObject;

typedef void *TVMFFIObjectHandle;

/* An argument or a result. Every byte that is not in use is zero. */
typedef struct {
    int32_t type_index;
    union {
        uint32_t zero_padding;
        uint32_t small_str_len;
    };
    union {
        int64_t v_int64; /* Int and Bool */
        uint64_t v_uint64;
        double v_float64;
        void *v_ptr;
        const char *v_c_str;
        TVMFFIObject *v_obj;
        DLDataType v_dtype;
        DLDevice v_device;
        char v_bytes[8];
    };
} TVMFFIAny;

typedef struct {
    const char *data;
    size_t size;
} TVMFFIByteArray;

typedef enum { kTVMFFIBacktraceUpdateModeReplace = 0, kTVMFFIBacktraceUpdateModeAppend = 1 } TVMFFIBacktraceUpdateMode;

typedef struct {
    TVMFFIByteArray kind; /* such as "TypeError" */
    TVMFFIByteArray message;
    TVMFFIByteArray backtrace;
    void (*update_backtrace)(TVMFFIObjectHandle self, const TVMFFIByteArray *backtrace, int32_t update_mode);
    TVMFFIObjectHandle cause_chain;
    TVMFFIObjectHandle extra_context;
} TVMFFIErrorCell;

/* A packed function. The caller zeroes `result` first. A module exports the function NAME as __tvm_ffi_NAME. */
typedef int (*TVMFFISafeCallType)(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result);

typedef struct {
    TVMFFISafeCallType safe_call;
    void *cpp_call;
} TVMFFIFunctionCell;

/* Objects and values. The counting functions accept NULL. */
int TVMFFIObjectIncRef(TVMFFIObjectHandle object);
int TVMFFIObjectDecRef(TVMFFIObjectHandle object);
int TVMFFIStringFromByteArray(const TVMFFIByteArray *input, TVMFFIAny *out);
int TVMFFIBytesFromByteArray(const TVMFFIByteArray *input, TVMFFIAny *out);
int TVMFFIAnyViewToOwnedAny(const TVMFFIAny *view, TVMFFIAny *out);

/* Functions. An unknown global gives 0 and NULL. */
int TVMFFIFunctionCall(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t num_args, TVMFFIAny *result);
int TVMFFIFunctionCreate(void *self, TVMFFISafeCallType safe_call, void (*deleter)(void *self),
                         TVMFFIObjectHandle *out);
int TVMFFIFunctionGetGlobal(const TVMFFIByteArray *name, TVMFFIObjectHandle *out);
int TVMFFIFunctionSetGlobal(const TVMFFIByteArray *name, TVMFFIObjectHandle function, int allow_override);

/* The calling thread's error. Strings are copied, and NULL parts are left out. Moving from an empty slot gives NULL. */
void TVMFFIErrorSetRaisedFromCStr(const char *kind, const char *message);
void TVMFFIErrorSetRaisedFromCStrParts(const char *kind, const char **parts, int32_t num_parts);
void TVMFFIErrorSetRaised(TVMFFIObjectHandle error);
void TVMFFIErrorMoveFromRaised(TVMFFIObjectHandle *out);
int TVMFFIErrorCreate(const TVMFFIByteArray *kind, const TVMFFIByteArray *message, const TVMFFIByteArray *backtrace,
                      TVMFFIObjectHandle *out);

/* Tensor objects. On success the new holder takes over the loan. An alignment of 0 asks for none. */
int TVMFFITensorFromDLPack(DLManagedTensor *from, int32_t alignment, int32_t contiguous, TVMFFIObjectHandle *out);
int TVMFFITensorFromDLPackVersioned(DLManagedTensorVersioned *from, int32_t alignment, int32_t contiguous,
                                    TVMFFIObjectHandle *out);
int TVMFFITensorToDLPack(TVMFFIObjectHandle from, DLManagedTensor **out);
int TVMFFITensorToDLPackVersioned(TVMFFIObjectHandle from, DLManagedTensorVersioned **out);

/* Modules. `library_ctx` is what the loader stored in __tvm_ffi__library_ctx, and the function found is borrowed. */
int TVMFFIEnvModLookupFromImports(TVMFFIObjectHandle library_ctx, const char *name, TVMFFIObjectHandle *out);
int TVMFFIEnvModRegisterContextSymbol(const char *name, void *symbol);
int TVMFFIEnvModRegisterSystemLibSymbol(const char *name, void *symbol);

/* Unless *slot is set already, sets it to what `init` gives. After a failure, the next call tries again. */
int TVMFFIHandleInitOnce(void **slot, int (*init)(void **out));

/* Scratch memory, aligned to 64 bytes; NULL on failure. libtvm_ffi lacks these two. */
void *TVMBackendAllocWorkspace(int device_type, int device_id, uint64_t bytes, int code_hint, int bits_hint);
int TVMBackendFreeWorkspace(int device_type, int device_id, void *workspace);

#ifdef __cplusplus
}
#endif

#endif
