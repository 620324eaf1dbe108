/* Calls arenas.tn with the caller's own arenas, and as a packed function, which finds its own. */
#include "support.h"

int arenas_run(const float *x, float *y, void *workspace, void *fast, void *slow);
int arenas_register(void);

int main(void)
{
    static _Alignas(64) float workspace[5];
    static _Alignas(64) float fast[5];
    static _Alignas(64) int64_t slow[8];
    float x[5] = {1, 2, 3, 4, 5}, plain[5], packed[5];
    EXPECT(arenas_run(x, plain, workspace, fast, slow) == 0);

    TVMFFIObjectHandle module = NULL;
    TVMFFIAny result;
    EXPECT(arenas_register() == 0 && tenon_rt_system_library("arenas_", &module) == 0);
    TVMFFIObjectHandle function = take_main(module);
    EXPECT(tenon_rt_call(function, ARGUMENTS(tenon_rt_tensor(FLOATS(x, 5)), tenon_rt_tensor(FLOATS(packed, 5))),
                         &result) == 0);
    TVMFFIObjectDecRef(function);
    for (int i = 0; i < 5; i++)
        EXPECT(fast[i] == 2 * x[i] && slow[i] == 4 - i && plain[i] == 2 * x[4 - i] + x[i] + 1 && packed[i] == plain[i]);
    return 0;
}
