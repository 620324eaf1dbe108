/* Resets and runs state.tn through its packed functions. */
#include "support.h"

int sums_register(void);

int main(void)
{
    float x[2] = {1, 2}, y[2], memory[3];
    DLTensor state = {memory, {kDLCPU, 0}, 1, {kDLUInt, 8, 1}, (int64_t[]){2 * sizeof(float)}, NULL, 0};
    TVMFFIObjectHandle module = NULL, reset = NULL;
    TVMFFIAny result;
    EXPECT(sums_register() == 0 && tenon_rt_system_library("sums_", &module) == 0);
    EXPECT(tenon_rt_get_function(module, "reset", &reset) == 0);
    TVMFFIObjectHandle run = take_main(module);
    TVMFFIAny arguments[] = {tenon_rt_tensor(FLOATS(x, 2)), tenon_rt_tensor(FLOATS(y, 2)), tenon_rt_tensor(&state)};
    for (int round = 0; round < 2; round++) {
        EXPECT(tenon_rt_call(reset, &arguments[2], 1, &result) == 0);
        EXPECT(tenon_rt_call(run, arguments, 3, &result) == 0 && y[0] == 11 && y[1] == 22);
        EXPECT(tenon_rt_call(run, arguments, 3, &result) == 0 && y[0] == 12 && y[1] == 24);
    }

    EXPECT(tenon_rt_call(run, arguments, 2, &result) != 0);
    state.data = (char *)memory + 1;
    EXPECT(tenon_rt_call(run, arguments, 3, &result) != 0 && tenon_rt_call(reset, &arguments[2], 1, &result) != 0);
    state.data = memory;
    state.shape[0]--;
    EXPECT(tenon_rt_call(run, arguments, 3, &result) != 0 && tenon_rt_call(reset, &arguments[2], 1, &result) != 0);
    TVMFFIObjectDecRef(run);
    TVMFFIObjectDecRef(reset);
    return 0;
}
