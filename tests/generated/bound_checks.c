/* Calls the packed form of the kernel in bound_checks.sh. Usage: bound_checks LIBRARY COLUMN ROWS */
#include <stdio.h>
#include <stdlib.h>

#include "../packed/support.h"

int main(int argc, char **argv)
{
    EXPECT(argc == 4);
    float x[6] = {1, 2, 3, 4, 5, 6}, y[3] = {0};
    int64_t rows = strtol(argv[3], NULL, 10);
    TVMFFIAny args[] = {{.type_index = kTVMFFIDLTensorPtr, .v_ptr = FLOATS(x, 2, 3)},
                        {.type_index = kTVMFFIInt, .v_int64 = strtol(argv[2], NULL, 10)},
                        {.type_index = kTVMFFIDLTensorPtr, .v_ptr = FLOATS(y, rows)}};
    TVMFFIAny result = {0};
    if (TVMFFIFunctionCall(load_main(argv[1]), args, 3, &result) == 0) {
        printf("%g %g\n", y[0], y[1]);
        return 0;
    }
    TVMFFIObjectHandle error = NULL;
    TVMFFIErrorMoveFromRaised(&error);
    const TVMFFIErrorCell *cell = (const TVMFFIErrorCell *)((TVMFFIObject *)error + 1);
    printf("%.*s: %.*s\n", (int)cell->kind.size, cell->kind.data, (int)cell->message.size, cell->message.data);
    return 1;
}
