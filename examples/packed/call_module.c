/* Usage: call_module MODULE [IMPORT]. Calls the module's main(x, y) on four numbers, and prints y. */
#include <stdio.h>

#include <tenon/rt.h>

enum { COUNT = 4 };

/* What twice.tn calls. Generated code passes compact tensors, of the types that it declares. */
static int demo_double(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)self;
    (void)result;
    if (num_args != 2 || args[0].type_index != kTVMFFITensor || args[1].type_index != kTVMFFITensor) {
        TVMFFIErrorSetRaisedFromCStr("TypeError", "demo.double takes two tensors");
        return -1;
    }
    const DLTensor *x = tenon_rt_cell(args[0].v_obj);
    const DLTensor *y = tenon_rt_cell(args[1].v_obj);
    for (int64_t i = 0; i < x->shape[0]; i++)
        ((float *)y->data)[i] = 2 * ((const float *)x->data)[i];
    return 0;
}

static int call_and_print(TVMFFIObjectHandle function)
{
    float x[COUNT] = {1, 2, 3, 4}, y[COUNT] = {0};
    int64_t shape[] = {COUNT};
    DLTensor input = {.data = x, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = shape};
    DLTensor output = input;
    output.data = y;
    TVMFFIAny args[] = {tenon_rt_tensor(&input), tenon_rt_tensor(&output)};
    if (tenon_rt_call(function, args, 2, NULL) != 0)
        return -1;
    printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3) {
        fputs("Usage: call_module MODULE [IMPORT]\n", stderr);
        return 2;
    }
    TVMFFIObjectHandle module = NULL, import = NULL, function = NULL;
    bool failed = tenon_rt_register("demo.double", demo_double, NULL) || tenon_rt_load(argv[1], &module);
    if (!failed && argc == 3)
        failed = tenon_rt_load(argv[2], &import) || tenon_rt_import(module, import);
    failed = failed || tenon_rt_get_function(module, "main", &function) || call_and_print(function);
    if (failed) {
        char error[400];
        fprintf(stderr, "%s\n", tenon_rt_take_error(error, sizeof error));
    }
    TVMFFIObjectDecRef(function);
    TVMFFIObjectDecRef(import);
    TVMFFIObjectDecRef(module);
    return failed;
}
