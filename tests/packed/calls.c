/* Calls the modules of programs.tn, which are linked in as system libraries, with right and wrong arguments. */
#include <float.h>

#include "support.h"
#include "workspace.h"

/* clang-format off */
#define MODULES(X) \
    X(add) X(ramp) X(weigh_rows) X(scale_between) X(plain_calls) X(echo_f32) X(echo_f64) X(echo_i8) X(echo_i16) \
    X(echo_i32) X(echo_i64) X(echo_u8) X(echo_u16) X(echo_u32) X(echo_u64) X(echo_bool) X(echo_index)
/* clang-format on */

#define DECLARE(name)          \
    int name##_register(void); \
    static TVMFFIObjectHandle name;
MODULES(DECLARE)

static int workspaces_given, workspaces_held;
static bool refuses_workspaces;

/* Off by one byte, since a workspace need not be aligned. */
void *test_allocate(size_t bytes)
{
    char *memory = refuses_workspaces ? NULL : malloc(bytes + 1);
    if (!memory)
        return NULL;
    workspaces_given++;
    workspaces_held++;
    return memory + 1;
}

void test_free(void *memory)
{
    workspaces_held--;
    free((char *)memory - 1);
}

static TVMFFIAny call(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t count)
{
    TVMFFIAny result;
    char error[400];
    int status = tenon_rt_call(function, args, count, &result);
    fputs(tenon_rt_take_error(error, sizeof error), stderr);
    EXPECT(status == 0 && *error == '\0' && workspaces_held == 0);
    return result;
}

static void fails(TVMFFIObjectHandle function, TVMFFIAny *args, int32_t count, const char *expected)
{
    TVMFFIAny result;
    char error[400];
    int status = tenon_rt_call(function, args, count, &result);
    if (strcmp(tenon_rt_take_error(error, sizeof error), expected) != 0)
        fprintf(stderr, "expected: %s\nactual:   %s\n", expected, error);
    EXPECT(status == -1 && strcmp(error, expected) == 0 && result.type_index == kTVMFFINone && workspaces_held == 0);
}

static TVMFFIAny long_string(void)
{
    static const char text[] = "too long to lie inside the value";
    TVMFFIAny value;
    EXPECT(TVMFFIStringFromByteArray(&(TVMFFIByteArray){text, sizeof text - 1}, &value) == 0);
    return value;
}

/* Tensors */

static float a[6] = {1, 2, 3, 4, 5, 6}, b[7] = {10, 20, 30, 40, 50, 60}, sum[6];

static void refuses_as_b(TVMFFIAny value, const char *kind, const char *problem)
{
    char expected[400];
    snprintf(expected, sizeof expected, "%s: main: argument 1 (b): expected %s", kind, problem);
    sum[0] = -1;
    fails(add, ARGUMENTS(tenon_rt_tensor(FLOATS(a, 2, 3)), value, tenon_rt_tensor(FLOATS(sum, 2, 3))), expected);
    EXPECT(sum[0] == -1);
}

#define REFUSES_CHANGE(change, kind, problem)                 \
    do {                                                      \
        DLTensor *tensor = FLOATS(b, 2, 3);                   \
        tensor->change;                                       \
        refuses_as_b(tenon_rt_tensor(tensor), kind, problem); \
    } while (0)

static void check_counts_and_kinds(void)
{
    TVMFFIAny one = tenon_rt_int(1), text = long_string();
    fails(add, ARGUMENTS(one, one), "TypeError: main: expected 3 arguments, but got 2");
    fails(add, ARGUMENTS(one, one, one, one), "TypeError: main: expected 3 arguments, but got 4");
    fails(add, NULL, 3, "TypeError: main: expected 3 arguments, but got a null pointer");
    fails(echo_i8, NULL, 0, "TypeError: main: expected 1 argument, but got 0");

    refuses_as_b(tenon_rt_object(NULL), "TypeError", "a tensor, but got None");
    refuses_as_b(one, "TypeError", "a tensor, but got an integer");
    refuses_as_b(tenon_rt_bool(true), "TypeError", "a tensor, but got a boolean");
    refuses_as_b(tenon_rt_float(1), "TypeError", "a tensor, but got a float");
    refuses_as_b(text, "TypeError", "a tensor, but got a string");
    refuses_as_b(tenon_rt_object(add), "TypeError", "a tensor, but got another kind of object");
    refuses_as_b((TVMFFIAny){.type_index = kTVMFFIOpaquePtr, .v_ptr = b}, "TypeError",
                 "a tensor, but got another kind of value");
    refuses_as_b((TVMFFIAny){.type_index = kTVMFFIDLTensorPtr}, "TypeError", "a tensor, but got a null pointer");
    tenon_rt_release(&text);
}

static void check_tensor_fields(void)
{
    int64_t transposed[] = {1, 2};
    REFUSES_CHANGE(dtype.code = kDLInt, "TypeError", "elements of type float32, but got int32");
    REFUSES_CHANGE(dtype.bits = 64, "TypeError", "elements of type float32, but got float64");
    REFUSES_CHANGE(dtype.lanes = 4, "TypeError", "elements of type float32, but got float32x4");
    REFUSES_CHANGE(ndim = 1, "ValueError", "rank 2, but got 1");
    REFUSES_CHANGE(ndim = -1, "ValueError", "rank 2, but got -1");
    REFUSES_CHANGE(shape = NULL, "ValueError", "a shape, but got a null pointer");
    REFUSES_CHANGE(shape[1] = 2, "ValueError", "shape [2, 3], but got [2, 2]");
    REFUSES_CHANGE(shape[0] = 1, "ValueError", "shape [2, 3], but got [1, 3]");
    REFUSES_CHANGE(shape[1] = -3, "ValueError", "a size from 0 to 1099511627776, but got -3");
    REFUSES_CHANGE(shape[0] = INT64_MAX, "ValueError", "a size from 0 to 366503875925, but got 9223372036854775807");
    REFUSES_CHANGE(strides = transposed, "ValueError", "the compact strides [3, 1], but got [1, 2]");
    REFUSES_CHANGE(byte_offset = 4, "ValueError", "byte offset 0, but got 4");
    REFUSES_CHANGE(device.device_type = 4, "ValueError", "the CPU, device type 1, but got 4");
    REFUSES_CHANGE(device.device_id = 1, "ValueError", "device id 0, but got 1");
    REFUSES_CHANGE(data = NULL, "ValueError", "data, but got a null pointer");
    REFUSES_CHANGE(data = (char *)b + 1, "ValueError", "data aligned for its elements, but got a misaligned pointer");

    fails(add,
          ARGUMENTS(tenon_rt_tensor(FLOATS(a, 2, 3)), tenon_rt_tensor(FLOATS(b, 2, 3)),
                    tenon_rt_tensor(FLOATS(b + 1, 2, 3))),
          "ValueError: main: argument 2 (sum): expected memory of its own, but it overlaps b");
}

static void check_accepted_tensors(void)
{
    DLTensor *strided = FLOATS(b, 2, 3);
    strided->strides = (int64_t[]){3, 1};
    TVMFFIObjectHandle object = NULL;
    EXPECT(tenon_rt_tensor_new(strided->dtype, 2, strided->shape, &object) == 0);
    TVMFFIAny result =
        call(add, ARGUMENTS(tenon_rt_tensor(FLOATS(a, 2, 3)), tenon_rt_tensor(strided), tenon_rt_object(object)));
    const float *sums = ((DLTensor *)tenon_rt_cell(object))->data;
    EXPECT(result.type_index == kTVMFFINone && sums[0] == 11 && sums[5] == 66);
    TVMFFIObjectDecRef(object);

    /* Inputs may be the same, an axis of size 1 may have any stride, and an empty tensor needs no data. */
    DLTensor *row = FLOATS(a, 1, 3);
    row->strides = (int64_t[]){99, 1};
    call(add, ARGUMENTS(tenon_rt_tensor(row), tenon_rt_tensor(row), tenon_rt_tensor(FLOATS(sum, 1, 3))));
    EXPECT(sum[0] == 2 && sum[2] == 6 && sum[3] == 0);
    TVMFFIAny empty = tenon_rt_tensor(FLOATS(NULL, 0, 3));
    call(add, ARGUMENTS(empty, empty, empty));
}

static void check_size_argument(void)
{
    float y[3];
    TVMFFIAny step = tenon_rt_float(0.5), output = tenon_rt_tensor(FLOATS(y, 3));
    call(ramp, ARGUMENTS(tenon_rt_int(3), step, output));
    EXPECT(y[0] == 0 && y[1] == 0.5F && y[2] == 1);
    fails(ramp, ARGUMENTS(tenon_rt_int(4), step, output),
          "ValueError: main: argument 2 (y): expected shape [4], but got [3]");
    fails(ramp, ARGUMENTS(tenon_rt_int(-1), step, output),
          "ValueError: main: argument 0 (n): expected a size from 0 to 1099511627776, but got -1");
}

/* Scalars */

static TVMFFIAny received, forced_result;

/* Gives its last argument back, unless another result is forced, once. */
static int last(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result)
{
    (void)self;
    EXPECT(count == 1 && args[0].zero_padding == 0 && result->type_index == kTVMFFINone);
    received = args[0];
    *result = forced_result.type_index != kTVMFFINone ? forced_result : received;
    forced_result = tenon_rt_object(NULL);
    return 0;
}

static void echoes(TVMFFIObjectHandle echo, TVMFFIAny argument, TVMFFIAny expected)
{
    TVMFFIAny result = call(echo, &argument, 1);
    EXPECT(received.type_index == expected.type_index && received.v_int64 == expected.v_int64);
    EXPECT(result.type_index == expected.type_index && result.v_int64 == expected.v_int64 && result.zero_padding == 0);
}

static void check_integer(TVMFFIObjectHandle echo, int64_t least, int64_t most)
{
    echoes(echo, tenon_rt_int(least), tenon_rt_int(least));
    echoes(echo, tenon_rt_int(most), tenon_rt_int(most));
    echoes(echo, tenon_rt_bool(true), tenon_rt_int(1));
    fails(echo, ARGUMENTS(tenon_rt_float(1)), "TypeError: main: argument 0 (x): expected an integer, but got a float");
    for (int side = 0; side < 2 && most < INT64_MAX; side++) {
        int64_t outside = side == 0 ? least - 1 : most + 1;
        char problem[100], expected[200];
        snprintf(problem, sizeof problem, "expected a value from %lld to %lld, but got %lld", (long long)least,
                 (long long)most, (long long)outside);
        snprintf(expected, sizeof expected, "ValueError: main: argument 0 (x): %s", problem);
        fails(echo, ARGUMENTS(tenon_rt_int(outside)), expected);
        forced_result = tenon_rt_int(outside);
        snprintf(expected, sizeof expected, "ValueError: test.last: result: %s", problem);
        fails(echo, ARGUMENTS(tenon_rt_int(0)), expected);
    }
}

static void check_scalars(void)
{
    EXPECT(tenon_rt_register("test.last", last, NULL) == 0);
    check_integer(echo_i8, INT8_MIN, INT8_MAX);
    check_integer(echo_i16, INT16_MIN, INT16_MAX);
    check_integer(echo_i32, INT32_MIN, INT32_MAX);
    check_integer(echo_i64, INT64_MIN, INT64_MAX);
    check_integer(echo_u8, 0, UINT8_MAX);
    check_integer(echo_u16, 0, UINT16_MAX);
    check_integer(echo_u32, 0, UINT32_MAX);
    check_integer(echo_u64, INT64_MIN, INT64_MAX); /* the upper half travels as negative numbers */
    check_integer(echo_index, PTRDIFF_MIN, PTRDIFF_MAX);

    echoes(echo_bool, tenon_rt_bool(false), tenon_rt_bool(false));
    echoes(echo_bool, tenon_rt_int(256), tenon_rt_bool(true));
    fails(echo_bool, ARGUMENTS(tenon_rt_float(1)),
          "TypeError: main: argument 0 (x): expected a boolean, but got a float");

    echoes(echo_f32, tenon_rt_float(0.1), tenon_rt_float(0.1F));
    echoes(echo_f32, tenon_rt_int(-3), tenon_rt_float(-3));
    echoes(echo_f64, tenon_rt_float(DBL_MAX), tenon_rt_float(DBL_MAX));
    echoes(echo_f64, tenon_rt_bool(true), tenon_rt_float(1));
    fails(echo_f32, ARGUMENTS(tenon_rt_tensor(FLOATS(a, 1))),
          "TypeError: main: argument 0 (x): expected a number, but got a tensor");

    forced_result = tenon_rt_float(1);
    fails(echo_i32, ARGUMENTS(tenon_rt_int(0)), "TypeError: test.last: result: expected an integer, but got a float");
    forced_result = long_string();
    fails(echo_f64, ARGUMENTS(tenon_rt_int(0)), "TypeError: test.last: result: expected a number, but got a string");
}

/* Calling out */

static int weighings;

/* The row's first element times its position. It refuses a row that starts with 0. */
static int weigh(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result)
{
    (void)self;
    const DLTensor *row = tensor_in(&args[0]);
    EXPECT(count == 2 && row->ndim == 1 && row->shape[0] == 2 && row->strides[0] == 1 && workspaces_held == 1);
    EXPECT(row->dtype.code == kDLFloat && row->dtype.bits == 32 && args[1].type_index == kTVMFFIInt);
    weighings++;
    float first = *(const float *)row->data;
    if (first == 0) {
        TVMFFIErrorSetRaisedFromCStr("KeyError", "nothing to weigh");
        return -1;
    }
    *result = tenon_rt_float(first * (double)args[1].v_int64);
    return 0;
}

static void check_calls_in_a_loop(void)
{
    float x[6] = {1, 2, 3, 4, 5, 6}, y[3] = {-1, -1, -1};
    TVMFFIAny args[] = {tenon_rt_tensor(FLOATS(x, 3, 2)), tenon_rt_tensor(FLOATS(y, 3))};
    char error[400];
    EXPECT(tenon_rt_call(weigh_rows, args, 2, NULL) == -1 && workspaces_held == 0 && y[0] == -1);
    EXPECT(strstr(tenon_rt_take_error(error, sizeof error), "test.weigh") && strstr(error, "RuntimeError: "));

    EXPECT(tenon_rt_register("test.weigh", weigh, NULL) == 0);
    call(weigh_rows, args, 2);
    EXPECT(weighings == 3 && y[0] == 0 && y[1] == 3 && y[2] == 10);

    int given = workspaces_given;
    x[2] = 0;
    fails(weigh_rows, args, 2, "KeyError: nothing to weigh");
    x[2] = -1;
    fails(weigh_rows, args, 2, "RuntimeError: main: a weight is negative");
    refuses_workspaces = true;
    fails(weigh_rows, args, 2, "MemoryError: main: no memory for the workspace");
    refuses_workspaces = false;
    EXPECT(weighings == 3 + 2 + 2 && workspaces_given == given + 2);
}

/* Also gives an object that its caller did not ask for, and must release. */
static int scale(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result)
{
    (void)self;
    EXPECT(count == 3 && args[1].type_index == kTVMFFIFloat);
    const DLTensor *x = tensor_in(&args[0]), *y = tensor_in(&args[2]);
    for (int64_t i = 0; i < x->shape[0]; i++)
        ((float *)y->data)[i] = ((const float *)x->data)[i] * (float)args[1].v_float64;
    *result = long_string();
    return 0;
}

static void check_call_between_layers(void)
{
    float y[6];
    EXPECT(tenon_rt_register("test.scale", scale, NULL) == 0);
    call(scale_between, ARGUMENTS(tenon_rt_tensor(FLOATS(a, 6)), tenon_rt_int(10), tenon_rt_tensor(FLOATS(y, 6))));
    for (int i = 0; i < 6; i++)
        EXPECT(y[i] == (a[i] + 1) * 10 + a[i]);
}

void test_reverse(const float *x, ptrdiff_t n, float *y);
double test_total(const float *x, ptrdiff_t n);

void test_reverse(const float *x, ptrdiff_t n, float *y)
{
    for (ptrdiff_t i = 0; i < n; i++)
        y[i] = x[n - 1 - i];
}

double test_total(const float *x, ptrdiff_t n)
{
    double total = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        total += x[i];
    return total;
}

static void check_plain_calls(void)
{
    float y[6];
    TVMFFIAny total = call(plain_calls, ARGUMENTS(tenon_rt_tensor(FLOATS(a, 6)), tenon_rt_tensor(FLOATS(y, 6))));
    EXPECT(total.type_index == kTVMFFIFloat && total.v_float64 == 21 && y[0] == 6 && y[5] == 1);
}

static TVMFFIObjectHandle open_main(int (*register_symbols)(void), const char *prefix)
{
    TVMFFIObjectHandle module = NULL;
    EXPECT(register_symbols() == 0 && tenon_rt_system_library(prefix, &module) == 0);
    return take_main(module);
}

#define OPEN(name) (name) = open_main(name##_register, #name "_");

int main(void)
{
    MODULES(OPEN)
    check_counts_and_kinds();
    check_tensor_fields();
    check_accepted_tensors();
    check_size_argument();
    check_scalars();
    check_calls_in_a_loop();
    check_call_between_layers();
    check_plain_calls();
    return 0;
}
