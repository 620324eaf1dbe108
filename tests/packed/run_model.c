/*
 * Usage: run_model MODULE INPUT OUTPUT
 * Calls a module of one input and one output on libtenon_rt. Each file has a tensor's rank, sizes and floats, in that
 * order. The floats that the call leaves in the output go to standard output.
 */
#include "support.h"

enum { MOST_AXES = 8 };

static TVMFFIObjectHandle read_tensor(const char *path, size_t *count)
{
    int64_t rank = 0, shape[MOST_AXES];
    TVMFFIObjectHandle tensor = NULL;
    FILE *file = fopen(path, "rb");
    EXPECT(file && fread(&rank, sizeof rank, 1, file) == 1 && rank >= 0 && rank <= MOST_AXES);
    EXPECT(fread(shape, sizeof *shape, (size_t)rank, file) == (size_t)rank);
    EXPECT(tenon_rt_tensor_new((DLDataType){kDLFloat, 32, 1}, (int32_t)rank, shape, &tensor) == 0);
    *count = 1;
    for (int axis = 0; axis < rank; axis++)
        *count *= (size_t)shape[axis];
    EXPECT(fread(((DLTensor *)tenon_rt_cell(tensor))->data, sizeof(float), *count, file) == *count);
    EXPECT(fclose(file) == 0);
    return tensor;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 4);
    size_t count = 0;
    TVMFFIObjectHandle input = read_tensor(argv[2], &count);
    TVMFFIObjectHandle output = read_tensor(argv[3], &count);
    EXPECT(tenon_rt_call(load_main(argv[1]), ARGUMENTS(tenon_rt_object(input), tenon_rt_object(output)), NULL) == 0);
    EXPECT(fwrite(((DLTensor *)tenon_rt_cell(output))->data, sizeof(float), count, stdout) == count);
    return 0;
}
