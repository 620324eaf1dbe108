/* Calls the packed form of the kernel in small_floats.sh. Usage: small_floats LIBRARY */
#include "../packed/support.h"

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    TVMFFIObjectHandle function = load_main(argv[1]);
    uint16_t x[2] = {0x3f80, 0xc040}; /* 1 and -3 */
    uint8_t y[2] = {0};
    DLTensor *input = FLOATS(x, 2), *output = FLOATS(y, 2);
    input->dtype = (DLDataType){4, 16, 1}; /* DLPack's codes */
    output->dtype = (DLDataType){10, 8, 1};
    TVMFFIAny args[] = {{.type_index = kTVMFFIDLTensorPtr, .v_ptr = input},
                        {.type_index = kTVMFFIFloat, .v_float64 = 1.5},
                        {.type_index = kTVMFFIDLTensorPtr, .v_ptr = output}};
    TVMFFIAny result = {0};
    EXPECT(TVMFFIFunctionCall(function, args, 3, &result) == 0);
    EXPECT(y[0] == 0x3c && y[1] == 0xc9); /* 1.5 and -4.5 */
    EXPECT(result.type_index == kTVMFFIFloat && result.v_float64 == -2);

    /* The type that stores them will not do. */
    input->dtype.code = kDLUInt;
    EXPECT(TVMFFIFunctionCall(function, args, 3, &result) != 0);
    input->dtype.code = kDLBfloat;
    output->dtype.code = kDLUInt;
    EXPECT(TVMFFIFunctionCall(function, args, 3, &result) != 0);
    return 0;
}
