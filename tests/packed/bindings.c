/* Calls bindings.tn with tensors that are not compact. */
#include <stdio.h>

#include "support.h"

static TVMFFIObjectHandle add;

static int call_add(DLTensor *b, DLTensor *x, DLTensor *y)
{
    TVMFFIAny args[3] = {{.type_index = kTVMFFIDLTensorPtr, .v_ptr = b},
                         {.type_index = kTVMFFIDLTensorPtr, .v_ptr = x},
                         {.type_index = kTVMFFIDLTensorPtr, .v_ptr = y}};
    TVMFFIAny result = {0};
    return TVMFFIFunctionCall(add, args, 3, &result);
}

static void expect_refusal(DLTensor *b, DLTensor *x, DLTensor *y, const char *phrase)
{
    char message[512];
    EXPECT(call_add(b, x, y) != 0);
    puts(tenon_rt_take_error(message, sizeof message));
    EXPECT(strstr(message, phrase) != NULL);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    add = load_main(argv[1]);
    _Alignas(32) float x_data[] = {-1, -1, 1, 2, 3, 4, 5, 6};
    float b_data[] = {10, 20, 30};
    float y_data[7] = {0};
    DLTensor *row = FLOATS(b_data, 1, 3);
    DLTensor *x = FLOATS(x_data, 2, 3);
    DLTensor *y = FLOATS(y_data, 2, 3);
    x->byte_offset = 2 * sizeof(float);
    y->byte_offset = sizeof(float);
    y->strides = (int64_t[]){1, 2};

    const float by_row[] = {0, 11, 14, 22, 25, 33, 36};
    EXPECT(call_add(row, x, y) == 0);
    for (int i = 0; i < 7; i++)
        EXPECT(y_data[i] == by_row[i]);

    DLTensor *column = FLOATS(b_data, 2, 1);
    column->strides = (int64_t[]){2, 99};
    y->strides = NULL;
    const float by_column[] = {0, 11, 12, 13, 34, 35, 36};
    EXPECT(call_add(column, x, y) == 0);
    for (int i = 0; i < 7; i++)
        EXPECT(y_data[i] == by_column[i]);

    expect_refusal(FLOATS(b_data, 1, 2), x, y, "expected shape");
    expect_refusal(row, FLOATS(x_data + 1, 2, 3), y, "address that is a multiple of 32");
    expect_refusal(FLOATS(y_data + 6, 1, 1), x, y, "overlaps b");
    y->strides = (int64_t[]){0, 1};
    expect_refusal(row, x, y, "a stride from 1");
    y->strides = (int64_t[]){INT64_MAX, 1};
    expect_refusal(row, x, y, "a stride from 1");
    x->strides = (int64_t[]){1, 2};
    expect_refusal(row, x, y, "compact strides");
    x->byte_offset = sizeof(float);
    expect_refusal(row, x, y, "byte offset that is a multiple of 8");
    TVMFFIObjectDecRef(add);
    return 0;
}
