/* Tensors and workspaces. */
#include "support.h"

static const DLDataType f32 = {kDLFloat, 32, 1};
static _Alignas(64) float data[12];
static int returns;

static void count_return(UNUSED DLManagedTensor *loan)
{
    returns++;
}

static void count_versioned_return(UNUSED DLManagedTensorVersioned *loan)
{
    returns++;
}

static DLManagedTensor loan_of(int32_t ndim, int64_t *shape, int64_t *strides)
{
    return (DLManagedTensor){{data, {kDLCPU, 0}, ndim, f32, shape, strides, 0}, NULL, count_return};
}

TEST(a_loan_ends_with_its_last_holder)
{
    DLManagedTensor loan = loan_of(3, (int64_t[]){2, 2, 3}, NULL), *plain;
    DLManagedTensorVersioned *versioned;
    TVMFFIObjectHandle first, second;
    ASSERT_OK(use_counting_heap());
    ASSERT_OK(TVMFFITensorFromDLPack(&loan, 64, true, &first));
    ASSERT_OK(TVMFFITensorToDLPackVersioned(first, &versioned));
    ASSERT_OK(TVMFFITensorFromDLPackVersioned(versioned, 0, false, &second));
    ASSERT_OK(TVMFFITensorToDLPack(second, &plain));
    TVMFFIObjectDecRef(first);
    TVMFFIObjectDecRef(second);
    ck_assert(returns == 0 && plain->dl_tensor.data == data && plain->dl_tensor.shape[2] == 3);
    ck_assert(memcmp(plain->dl_tensor.strides, (int64_t[]){6, 3, 1}, 3 * sizeof(int64_t)) == 0);
    plain->deleter(plain);
    ck_assert(returns == 1 && heap.live == 0);
}

TEST(versions_are_checked_and_read_only_is_passed_on)
{
    DLManagedTensorVersioned loan = {{2, 0}, NULL, count_versioned_return, 3, loan_of(0, NULL, NULL).dl_tensor}, *again;
    TVMFFIObjectHandle tensor;
    ASSERT_RAISES("another version", TVMFFITensorFromDLPackVersioned(&loan, 0, false, &tensor));
    loan.version.major = 1;
    ASSERT_OK(TVMFFITensorFromDLPackVersioned(&loan, 0, true, &tensor));
    ASSERT_OK(TVMFFITensorToDLPackVersioned(tensor, &again));
    ck_assert_uint_eq(again->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
    again->deleter(again);
    TVMFFIObjectDecRef(tensor);
    ck_assert_int_eq(returns, 1);
}

static int try_loan(DLManagedTensor loan, int32_t alignment, bool contiguous)
{
    TVMFFIObjectHandle tensor = NULL;
    int status = TVMFFITensorFromDLPack(&loan, alignment, contiguous, &tensor);
    TVMFFIObjectDecRef(tensor);
    return status;
}

TEST(a_refused_loan_stays_with_the_caller)
{
    DLManagedTensor transposed = loan_of(2, (int64_t[]){2, 3}, (int64_t[]){1, 2}), shifted = transposed, *out;
    shifted.dl_tensor.byte_offset = 4;
    ASSERT_RAISES("not contiguous", try_loan(transposed, 0, true));
    ASSERT_RAISES("not aligned", try_loan(shifted, 8, false));
    ASSERT_RAISES("negative rank", try_loan(loan_of(-1, NULL, NULL), 0, false));
    ASSERT_RAISES("no shape", try_loan(loan_of(1, NULL, NULL), 0, false));
    ASSERT_RAISES("negative extent", try_loan(loan_of(1, (int64_t[]){-1}, NULL), 0, false));
    ASSERT_RAISES("too many", try_loan(loan_of(3, (int64_t[]){0, INT64_MAX, 2}, NULL), 0, false));
    ASSERT_RAISES("but got NULL", TVMFFITensorFromDLPack(NULL, 0, false, NULL));
    ASSERT_RAISES("expected a Tensor", TVMFFITensorToDLPack(NULL, &out));
    ck_assert_int_eq(returns, 0);
    ASSERT_OK(try_loan(shifted, 4, false));
    ASSERT_OK(try_loan(loan_of(2, (int64_t[]){1, 3}, (int64_t[]){99, 1}), 0, true));
    ASSERT_OK(try_loan(loan_of(2, (int64_t[]){0, 3}, (int64_t[]){5, 5}), 0, true));
    ck_assert_int_eq(returns, 3);
}

TEST(new_tensors_are_aligned_zeros)
{
    TVMFFIObjectHandle tensor;
    ASSERT_OK(tenon_rt_tensor_new(f32, 2, (int64_t[]){4, 3}, &tensor));
    const DLTensor *cell = tenon_rt_cell(tensor);
    ck_assert((uintptr_t)cell->data % 64 == 0 && cell->strides[0] == 3 && cell->device.device_type == kDLCPU);
    ck_assert_mem_eq(cell->data, data, sizeof data);
    TVMFFIObjectDecRef(tensor);
    ASSERT_RAISES("MemoryError", tenon_rt_tensor_new(f32, 1, (int64_t[]){INT64_MAX}, &tensor));
    ASSERT_RAISES("no bits", tenon_rt_tensor_new((DLDataType){kDLInt, 0, 1}, 0, NULL, &tensor));
}

static void *take(uint64_t size)
{
    void *workspace = TVMBackendAllocWorkspace(kDLCPU, 0, size, kDLFloat, 32);
    ck_assert(workspace && (uintptr_t)workspace % 64 == 0);
    return memset(workspace, 1, size);
}

static int give_back(void *workspace)
{
    return TVMBackendFreeWorkspace(kDLCPU, 0, workspace);
}

TEST(workspaces_are_reused_by_best_fit)
{
    ASSERT_OK(use_counting_heap());
    void *small = take(100), *large = take(1000);
    ASSERT_OK(give_back(small) || give_back(large));
    ck_assert(take(101) == large && take(0) == small && heap.requests == 2);
    ASSERT_OK(give_back(large) || give_back(small));
    for (uint64_t size = 2000; size < 2100; size++)
        ASSERT_OK(give_back(take(size)));
    ck_assert_int_eq(heap.live, 2);
    tenon_rt_trim_workspaces();
    ck_assert_int_eq(heap.live, 0);
}

TEST(idle_workspaces_make_room_when_memory_is_short)
{
    ASSERT_OK(use_counting_heap());
    void *first = take(10), *second = take(20);
    ASSERT_OK(give_back(first) || give_back(second));
    heap.refuse_until = heap.requests + 1;
    ASSERT_OK(give_back(take(30)));
    ck_assert(heap.live == 1 && !*last_error());
}

TEST(workspaces_refuse_misuse)
{
    ck_assert_ptr_null(TVMBackendAllocWorkspace(kDLOpenCL, 0, 1, 0, 0));
    assert_error_has("only on the CPU");
    ck_assert_ptr_null(TVMBackendAllocWorkspace(kDLCPU, 0, UINT64_MAX, 0, 0));
    assert_error_has("MemoryError");
    void *workspace = take(1);
    ASSERT_OK(give_back(workspace) || give_back(NULL));
    ASSERT_RAISES("freed twice", give_back(workspace));
}
