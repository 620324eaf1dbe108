/* Firmware around twice.tn as a system library: a lookup that fails, then one that succeeds. */
#include <tenon/rt.h>

int twice_register(void);

static int double_one(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)self;
    (void)num_args;
    (void)result;
    const DLTensor *x = args[0].v_ptr, *y = args[1].v_ptr;
    *(float *)y->data = 2 * *(const float *)x->data;
    return 0;
}

int main(void)
{
    float x = 21, y = 0;
    int64_t size = 1;
    DLTensor input = {&x, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &size, NULL, 0}, output = input;
    output.data = &y;
    TVMFFIAny args[2];
    args[0] = tenon_rt_tensor(&input);
    args[1] = tenon_rt_tensor(&output);

    TVMFFIObjectHandle module = NULL, twice = NULL;
    char error[80];
    bool works = twice_register() == 0 && tenon_rt_system_library("twice_", &module) == 0 &&
                 tenon_rt_get_function(module, "main", &twice) == 0 && tenon_rt_call(twice, args, 2, NULL) == -1 &&
                 *tenon_rt_take_error(error, sizeof error) != '\0' &&
                 tenon_rt_register("demo.double", double_one, NULL) == 0 && tenon_rt_call(twice, args, 2, NULL) == 0;
    return works && y == 42 ? 0 : 1;
}
