/*
 * Usage: packed [LIBRARY LIBRARY]
 * Calls the two functions of scaled.tn on libtenon_rt: from libraries, or else as system libraries.
 */
#include "../../packed/support.h"

int twice_register(void);
int thrice_register(void);

static TVMFFIObjectHandle system_main(int (*register_library)(void), const char *prefix)
{
    TVMFFIObjectHandle module = NULL;
    EXPECT(register_library() == 0 && tenon_rt_system_library(prefix, &module) == 0);
    return take_main(module);
}

static int call(TVMFFIObjectHandle function, float *x, float *y)
{
    return tenon_rt_call(function, ARGUMENTS(tenon_rt_tensor(FLOATS(x, 2)), tenon_rt_tensor(FLOATS(y, 2))), NULL);
}

int main(int argc, char **argv)
{
    TVMFFIObjectHandle twice = argc == 3 ? load_main(argv[1]) : system_main(twice_register, "twice_");
    TVMFFIObjectHandle thrice = argc == 3 ? load_main(argv[2]) : system_main(thrice_register, "thrice_");
    float x[2] = {1, -2}, y[2] = {0}, too_large[2] = {0, 100};
    char error[200];
    if (call(twice, x, y) != 0) {
        puts(tenon_rt_take_error(error, sizeof error));
        return 1;
    }
    EXPECT(y[0] == 2 && y[1] == -4);
    EXPECT(call(thrice, too_large, y) == -1);
    EXPECT(strcmp(tenon_rt_take_error(error, sizeof error), "RuntimeError: too large") == 0);
    EXPECT(call(thrice, x, y) == 0 && y[0] == 3 && y[1] == -6);
    EXPECT(call(twice, y, x) == 0 && x[0] == 6 && x[1] == -12);
    TVMFFIObjectDecRef(twice);
    TVMFFIObjectDecRef(thrice);
    return 0;
}
