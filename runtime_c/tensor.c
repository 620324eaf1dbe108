/* Tensor objects, and lending them through DLPack. */
#include "core.h"

/* The DLPack whose structs and flags are written here. */
enum { DLPACK_MINOR = 1, FLAG_IS_COPY = 2 };

typedef struct Tensor {
    TVMFFIObject header;
    DLTensor cell;
    DLManagedTensor *loan; /* at most one of the loans is set */
    DLManagedTensorVersioned *versioned_loan;
    int64_t sizes[]; /* the shape, the strides, and any data of its own */
} Tensor;

static void destroy_tensor(void *object)
{
    const Tensor *tensor = object;
    if (tensor->loan && tensor->loan->deleter)
        tensor->loan->deleter(tensor->loan);
    if (tensor->versioned_loan && tensor->versioned_loan->deleter)
        tensor->versioned_loan->deleter(tensor->versioned_loan);
}

/* Checks the shape, so that no product of its extents overflows. */
static int count_elements(const DLTensor *tensor, int64_t *count)
{
    if (tensor->ndim < 0 || (tensor->ndim > 0 && !tensor->shape))
        return RAISE("ValueError", "the tensor has a negative rank or no shape");
    int64_t product = 1;
    bool empty = false;
    for (int32_t axis = 0; axis < tensor->ndim; axis++) {
        int64_t extent = tensor->shape[axis];
        if (extent < 0 || extent > INT64_MAX / product)
            return RAISE("ValueError", "the tensor has a negative extent or too many elements");
        empty = empty || extent == 0;
        product *= extent == 0 ? 1 : extent;
    }
    *count = empty ? 0 : product;
    return 0;
}

static bool is_compact(const DLTensor *tensor)
{
    int64_t stride = 1;
    for (int32_t axis = tensor->ndim - 1; tensor->strides && axis >= 0; axis--) {
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != stride)
            return false;
        stride *= tensor->shape[axis];
    }
    return true;
}

/* Only on the CPU is `data` an address. */
static bool is_aligned(const DLTensor *tensor, int32_t alignment)
{
    uint64_t base = tensor->device.device_type == kDLCPU ? (uintptr_t)tensor->data : 0;
    return (base + tensor->byte_offset) % (uint64_t)alignment == 0;
}

/* Stops at SIZE_MAX, as trt_size_add does. */
static size_t size_of_array(uint64_t count, size_t item_size)
{
    return count > SIZE_MAX / item_size ? SIZE_MAX : (size_t)count * item_size;
}

/* A Tensor like `model`, with a shape and strides of its own and `extra` bytes after them. */
static Tensor *tensor_like(const DLTensor *model, size_t extra)
{
    size_t sizes = size_of_array((uint64_t)model->ndim, 2 * sizeof(int64_t));
    Tensor *tensor =
        trt_object_new(kTVMFFITensor, trt_size_add(trt_size_add(sizeof *tensor, sizes), extra), destroy_tensor);
    if (!tensor)
        return NULL;
    tensor->cell = *model;
    tensor->cell.shape = tensor->sizes;
    tensor->cell.strides = tensor->sizes + model->ndim;
    int64_t compact_stride = 1;
    for (int32_t axis = model->ndim - 1; axis >= 0; axis--) {
        tensor->cell.shape[axis] = model->shape[axis];
        tensor->cell.strides[axis] = model->strides ? model->strides[axis] : compact_stride;
        compact_stride *= model->shape[axis];
    }
    return tensor;
}

int tenon_rt_tensor_new(DLDataType dtype, int32_t ndim, const int64_t *shape, TVMFFIObjectHandle *out)
{
    const DLTensor model = {.device = {kDLCPU, 0}, .ndim = ndim, .dtype = dtype, .shape = (int64_t *)shape};
    size_t element_size = ((size_t)dtype.bits * dtype.lanes + 7) / 8;
    int64_t count = 0;
    if (element_size == 0)
        return RAISE("ValueError", "the element type has no bits or no lanes");
    if (count_elements(&model, &count) != 0)
        return -1;
    Tensor *tensor = tensor_like(&model, trt_size_add(size_of_array((uint64_t)count, element_size), DATA_ALIGNMENT));
    if (!tensor)
        return -1;
    tensor->cell.data = trt_align(tensor->cell.strides + ndim);
    *out = tensor;
    return 0;
}

static int borrow(const DLTensor *from, int32_t alignment, int32_t contiguous, TVMFFIObjectHandle *out)
{
    int64_t count = 0;
    if (count_elements(from, &count) != 0)
        return -1;
    if (alignment > 0 && !is_aligned(from, alignment))
        return RAISE("RuntimeError", "the tensor's data is not aligned as required");
    if (contiguous && count > 0 && !is_compact(from))
        return RAISE("RuntimeError", "the tensor is not contiguous");
    Tensor *tensor = tensor_like(from, 0);
    if (!tensor)
        return -1;
    *out = tensor;
    return 0;
}

int TVMFFITensorFromDLPack(DLManagedTensor *from, int32_t alignment, int32_t contiguous, TVMFFIObjectHandle *out)
{
    if (!from)
        return RAISE("ValueError", "expected a DLPack tensor, but got NULL");
    if (borrow(&from->dl_tensor, alignment, contiguous, out) != 0)
        return -1;
    ((Tensor *)*out)->loan = from;
    return 0;
}

int TVMFFITensorFromDLPackVersioned(DLManagedTensorVersioned *from, int32_t alignment, int32_t contiguous,
                                    TVMFFIObjectHandle *out)
{
    if (!from || from->version.major != DLPACK_MAJOR_VERSION)
        return RAISE("ValueError", "expected a tensor of DLPack 1, but got ", from ? "another version" : "NULL");
    if (borrow(&from->dl_tensor, alignment, contiguous, out) != 0)
        return -1;
    ((Tensor *)*out)->versioned_loan = from;
    return 0;
}

static void end_loan(DLManagedTensor *loan)
{
    TVMFFIObjectDecRef(loan->manager_ctx);
    trt_free(loan);
}

static void end_versioned_loan(DLManagedTensorVersioned *loan)
{
    TVMFFIObjectDecRef(loan->manager_ctx);
    trt_free(loan);
}

int TVMFFITensorToDLPack(TVMFFIObjectHandle from, DLManagedTensor **out)
{
    Tensor *tensor = from;
    DLManagedTensor *loan = trt_expect(from, kTVMFFITensor, "a Tensor") == 0 ? trt_allocate(sizeof *loan) : NULL;
    if (!loan)
        return -1;
    *loan = (DLManagedTensor){tensor->cell, trt_retain(tensor), end_loan};
    *out = loan;
    return 0;
}

int TVMFFITensorToDLPackVersioned(TVMFFIObjectHandle from, DLManagedTensorVersioned **out)
{
    Tensor *tensor = from;
    DLManagedTensorVersioned *loan =
        trt_expect(from, kTVMFFITensor, "a Tensor") == 0 ? trt_allocate(sizeof *loan) : NULL;
    if (!loan)
        return -1;
    /* Read-only data stays so, but the borrower shares it and has no copy of its own. */
    uint64_t flags = tensor->versioned_loan ? tensor->versioned_loan->flags & ~(uint64_t)FLAG_IS_COPY : 0;
    *loan = (DLManagedTensorVersioned){
        {DLPACK_MAJOR_VERSION, DLPACK_MINOR}, trt_retain(tensor), end_versioned_loan, flags, tensor->cell};
    *out = loan;
    return 0;
}
