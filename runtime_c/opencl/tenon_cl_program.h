/* Building the model's program, from the cache if there is one. */
#ifndef TENON_CL_PROGRAM_H
#define TENON_CL_PROGRAM_H

#include "tenon_cl_cache.h"
#include "tenon_cl_devices.h"
#include "tenon_cl_tables.h"

typedef struct TenonClBuild {
    cl_context context;
    const TenonClDevice *device;
    const char *options;
} TenonClBuild;

static int tcl_check_features(const TenonClDevice *device)
{
    const uint16_t one = 1;
    cl_device_fp_config doubles = 0;
    cl_bool has_images = CL_FALSE, is_little_endian = CL_FALSE;
    if (TCL_QUERY(device->id, CL_DEVICE_ENDIAN_LITTLE, is_little_endian) != 0 ||
        (tcl_model.needs_double && TCL_QUERY(device->id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles) != 0) ||
        (tcl_model.needs_images && TCL_QUERY(device->id, CL_DEVICE_IMAGE_SUPPORT, has_images) != 0))
        return -1;
    if ((is_little_endian != CL_FALSE) != *(const unsigned char *)&one)
        return TCL_FAIL("the device \"%s\" orders bytes unlike the host; choose another", device->name);
    if (tcl_model.needs_double && doubles == 0)
        return TCL_FAIL("%s computes in f64, but the device \"%s\" lacks the extension cl_khr_fp64; use f32, or "
                        "choose another device",
                        tcl_model.name, device->name);
    if (tcl_model.needs_images && has_images == CL_FALSE)
        return TCL_FAIL("%s uses textures, but the device \"%s\" has no images; compile it without textures, or "
                        "choose another device",
                        tcl_model.name, device->name);
    return 0;
}

static void tcl_explain_build(const TenonClBuild *build, cl_program program)
{
    cl_device_id id = build->device->id;
    size_t size = 0;
    tcl_explain(" on the device \"%s\"", build->device->name);
    if (clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != CL_SUCCESS)
        return;
    char *build_log = calloc(size + 1, 1);
    if (build_log != NULL &&
        clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, build_log, NULL) == CL_SUCCESS)
        tcl_explain(". Its log, with line numbers as in %s.cl:\n%s", tcl_model.name, build_log);
    free(build_log);
}

/* The program, or NULL. */
static cl_program tcl_build_source(const TenonClBuild *build)
{
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(build->context, (cl_uint)tcl_model.line_count,
                                                   (const char **)tcl_model.lines, NULL, &status);
    if (tcl_check(status, "clCreateProgramWithSource") != 0)
        return NULL;
    if (TCL_CALL(clBuildProgram, program, 1, &build->device->id, build->options, NULL, NULL) == 0)
        return program;
    tcl_explain_build(build, program);
    clReleaseProgram(program);
    return NULL;
}

/* All that the binary depends on, to be freed; or NULL. */
static char *tcl_program_key(const TenonClBuild *build)
{
    char version[TCL_NAME_BYTES], driver[TCL_NAME_BYTES];
    if (tcl_query_text(build->device->id, CL_DEVICE_VERSION, version) != 0 ||
        tcl_query_text(build->device->id, CL_DRIVER_VERSION, driver) != 0)
        return NULL;
    size_t size = (size_t)4 * TCL_NAME_BYTES + strlen(build->options);
    for (size_t i = 0; i < tcl_model.line_count; i++)
        size += strlen(tcl_model.lines[i]);
    char *key = malloc(size);
    if (key == NULL)
        return NULL;
    size_t length =
        (size_t)snprintf(key, size, "%s\n%s\n%s\n%s\n", build->device->name, version, driver, build->options);
    for (size_t i = 0; i < tcl_model.line_count; i++)
        length += (size_t)snprintf(key + length, size - length, "%s", tcl_model.lines[i]);
    return key;
}

static cl_program tcl_load_binary(const TenonClBuild *build, const char *folder, const char *key)
{
    size_t size = 0;
    unsigned char *binary = tcl_read_entry(folder, key, &size);
    if (binary == NULL)
        return NULL;
    const unsigned char *binaries[] = {binary};
    cl_program program = clCreateProgramWithBinary(build->context, 1, &build->device->id, &size, binaries, NULL, NULL);
    free(binary);
    if (program == NULL || clBuildProgram(program, 1, &build->device->id, build->options, NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

static void tcl_save_binary(cl_program program, const char *folder, const char *key)
{
    size_t size = 0;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS || size == 0)
        return;
    unsigned char *binary = malloc(size);
    if (binary != NULL && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS)
        tcl_write_entry(folder, key, binary, size);
    free(binary);
}

/* The program, or NULL. */
static cl_program tcl_build_program(cl_context context, const TenonClDevice *device)
{
    cl_device_fp_config floats = 0;
    if (TCL_QUERY(device->id, CL_DEVICE_SINGLE_FP_CONFIG, floats) != 0)
        return NULL;
    /* Without -w, some drivers print their warnings. */
    TenonClBuild build = {context, device,
                          (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w"};
    const char *folder = getenv("TENON_OPENCL_CACHE");
    char *key = folder != NULL && *folder != '\0' ? tcl_program_key(&build) : NULL;
    cl_program program = key != NULL ? tcl_load_binary(&build, folder, key) : NULL;
    if (program == NULL) {
        program = tcl_build_source(&build);
        if (program != NULL && key != NULL)
            tcl_save_binary(program, folder, key);
    }
    free(key);
    return program;
}

#endif
