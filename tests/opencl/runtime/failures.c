/*
 * Usage: failures once|sweep|states|switch|limits
 * Runs probe.tn under shim.h. Whatever happens, nothing may be held at the end.
 */
#define SHIM_DEFINITIONS
#include "shim.h"

#include "probe.h"

static int held, calls, failing_call;
static const char *failed_function;
static char called[65536]; /* the names of the functions, since it was last emptied */

/* The device's answer to this question is replaced. */
static cl_device_info falsified;
static const void *false_answer;

bool shim_fails(const char *function, cl_int *status)
{
    snprintf(called + strlen(called), sizeof called - strlen(called), "%s ", function);
    if (++calls != failing_call)
        return false;
    failed_function = strcmp(function, "shim_device_info") == 0 ? "clGetDeviceInfo" : function;
    if (status)
        *status = CL_OUT_OF_RESOURCES;
    return true;
}

void *shim_hold(void *object)
{
    held += object != NULL;
    return object;
}

void *shim_drop(void *object)
{
    held -= object != NULL;
    return object;
}

cl_int shim_device_info(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *size_out)
{
    size_t answer_size = 0;
    cl_int status = clGetDeviceInfo(device, what, size, value, &answer_size);
    if (size_out)
        *size_out = answer_size;
    if (what == falsified)
        memcpy(value, false_answer, answer_size);
    return status;
}

static int open_run_close(int rows)
{
    int status = model_open() == 0 ? run_probe(rows, 0) : -1;
    model_close();
    EXPECT(held == 0);
    return status;
}

/* Says what was called, and then any error. */
static int once(void)
{
    int status = open_run_close(3);
    printf("%s\n%s\n", called, model_device_error());
    return status != 0;
}

/* Fails each call in turn. Only the cache may carry on without one, and the next attempt always works. */
static void sweep(void)
{
    for (failing_call = 1;; failing_call++) {
        calls = 0;
        failed_function = NULL;
        bool is_open = model_open() == 0;
        int status = is_open ? run_probe(2, 0) : -1;
        if (failed_function && (status != 0 || !getenv("TENON_OPENCL_CACHE")))
            expect_error(status, strstr(failed_function, "alloc") ? "out of memory" : failed_function);
        EXPECT(!is_open || status == 0 || run_probe(2, 1) == 0);
        model_close();
        EXPECT(held == 0);
        if (!failed_function)
            break;
    }
    printf("failed each of %d calls\n", failing_call - 1);
}

static void states(void)
{
    char name[64];
    EXPECT(model_device_name(0, name, sizeof name) == 0 && strstr(name, "Oclgrind"));
    expect_error(model_device_name(1, name, sizeof name), "no OpenCL device 1");
    expect_error(run_probe(2, 0), "call model_open before model_run");
    expect_error(model_open_device("abacus"), "0: Oclgrind");
    expect_error(model_open_device("1"), "no OpenCL device matches \"1\"");
    model_close();

    EXPECT(model_open_device("GRIND") == 0 && model_open() == 0 && model_open_device("0") == 0);
    EXPECT(run_probe(0, 0) == 0 && run_probe(1, 0) == 0 && run_probe(7, 1) == 0);
    expect_error(run_probe(1, -5), "the shift is -5");
    EXPECT(run_probe(7, 2) == 0 && *model_device_error() == '\0');

    /* Once warm, a run only moves data and launches; and a smaller one has only its sizes to set. */
    called[0] = '\0';
    EXPECT(run_probe(7, 3) == 0 && !strstr(called, "clSetKernelArg") && run_probe(4, 0) == 0);
    EXPECT(!strstr(called, "alloc") && !strstr(called, "Create") && !strstr(called, "nfo"));
    EXPECT(run_probe(MOST_ROWS, 0) == 0);

    model_close();
    EXPECT(held == 0);
    expect_error(run_probe(2, 0), "no device is open");
    EXPECT(open_run_close(2) == 0);
}

/* With two devices. */
static void switch_devices(void)
{
    char name[64];
    EXPECT(model_open_device("Oclgrind") == 0 && model_device_name(0, name, sizeof name) == 0);
    expect_error(model_open_device(strstr(name, "Oclgrind") ? "1" : "0"), "call model_close first");
    EXPECT(open_run_close(1) == 0);
}

static void expect_refusal(cl_device_info question, const void *answer, int rows, const char *phrase)
{
    falsified = question;
    false_answer = answer;
    expect_error(open_run_close(rows), phrase);
    printf("%s\n", model_device_error());
}

static void limits(void)
{
    expect_refusal(CL_DEVICE_DOUBLE_FP_CONFIG, &(cl_device_fp_config){0}, 1, "lacks the extension cl_khr_fp64");
    expect_refusal(CL_DEVICE_IMAGE_SUPPORT, &(cl_bool){CL_FALSE}, 1, "has no images");
    expect_refusal(CL_DEVICE_ENDIAN_LITTLE, &(cl_bool){CL_FALSE}, 1, "orders bytes");
    expect_refusal(CL_DEVICE_IMAGE2D_MAX_WIDTH, &(size_t){3}, 1, "an image of 4 by 1 texels");
    expect_refusal(CL_DEVICE_MAX_MEM_ALLOC_SIZE, &(cl_ulong){63}, 1, "a buffer of 64 bytes");
    expect_refusal(CL_DEVICE_MAX_MEM_ALLOC_SIZE, &(cl_ulong){64}, 2, "a buffer of 128 bytes");
    expect_refusal(CL_DEVICE_MAX_WORK_ITEM_SIZES, (size_t[]){64, 1, 1}, 1, "needs 2 work-items along y");
    expect_refusal(CL_DEVICE_MAX_WORK_GROUP_SIZE, &(size_t){15}, 1, "needs 16 work-items in a work-group");
    expect_refusal(CL_DEVICE_MAX_WORK_GROUP_SIZE, &(size_t){16}, 17, "needs 17 work-items in a work-group");
    expect_refusal(CL_DEVICE_LOCAL_MEM_SIZE, &(cl_ulong){63}, 1, "needs 64 bytes of local memory");
    expect_refusal(CL_DEVICE_LOCAL_MEM_SIZE, &(cl_ulong){64}, 32, "needs 128 bytes of local memory");
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    if (strcmp(argv[1], "sweep") == 0)
        sweep();
    else if (strcmp(argv[1], "states") == 0)
        states();
    else if (strcmp(argv[1], "switch") == 0)
        switch_devices();
    else if (strcmp(argv[1], "limits") == 0)
        limits();
    else
        return once();
    return 0;
}
