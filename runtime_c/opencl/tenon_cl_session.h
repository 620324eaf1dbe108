/* What lasts from opening a device to closing it: the program, the weights, and the state of runs. */
#ifndef TENON_CL_SESSION_H
#define TENON_CL_SESSION_H

#include "tenon_cl_memory.h"
#include "tenon_cl_program.h"

#ifdef _WIN32
#include <windows.h>
static SRWLOCK tcl_mutex = SRWLOCK_INIT;
#define TCL_LOCK() AcquireSRWLockExclusive(&tcl_mutex)
#define TCL_UNLOCK() ReleaseSRWLockExclusive(&tcl_mutex)
#else
#include <pthread.h>
static pthread_mutex_t tcl_mutex = PTHREAD_MUTEX_INITIALIZER;
#define TCL_LOCK() pthread_mutex_lock(&tcl_mutex)
#define TCL_UNLOCK() pthread_mutex_unlock(&tcl_mutex)
#endif

enum { TCL_STAGING_BYTES = 128 * 1024 };

typedef struct TenonClUploaded {
    uintptr_t address; /* on the host */
    TenonClBuffer buffer;
} TenonClUploaded;

typedef struct TenonClArgument {
    bool is_set;
    uint64_t bits; /* a scalar's, a buffer's serial, or the size of local memory */
} TenonClArgument;

/* One run's object for a kernel. Arguments are part of the object, so runs cannot share it. */
typedef struct TenonClInstance {
    cl_kernel kernel;
    size_t group_size;          /* the most that the device allows this kernel */
    cl_ulong fixed_local_bytes; /* besides its pool */
    TenonClArgument *arguments; /* as last set */
} TenonClInstance;

typedef struct TenonClRun {
    struct TenonClSession *session;
    struct TenonClRun *next; /* the next idle one; or, while in use, the run that this thread was in before */
    cl_command_queue queue;
    TenonClInstance *instances; /* by kernel, made on first use */
    TenonClBuffer **buffers;    /* likewise; buffer n is at 2n, and image n at 2n + 1 */
    size_t buffer_count;
    TenonClBuffer failure_record;
    uint64_t last_serial;
    bool is_queue_busy;
    bool has_failed; /* then the thread's error stays as it is, and every later step fails with it */

    /* Copies of small uploads, which take less time to make than it takes to wait for the driver. */
    size_t staged_bytes;
    unsigned char staging[TCL_STAGING_BYTES];
} TenonClRun;

typedef struct TenonClSession {
    TenonClPlace place;
    cl_program program;
    TenonClUploaded *weights; /* by address */

    /* The lock guards these. */
    TenonClRun *idle_runs;
    int users; /* the runs in progress, and one more while it is open */
} TenonClSession;

/* The open one, or NULL. The lock guards it. */
static TenonClSession *tcl_session;

static void tcl_free_run(TenonClRun *run)
{
    for (size_t i = 0; run->instances != NULL && i < tcl_model.kernel_count; i++) {
        if (run->instances[i].kernel != NULL)
            clReleaseKernel(run->instances[i].kernel);
        free(run->instances[i].arguments);
    }
    for (size_t i = 0; i < run->buffer_count; i++) {
        if (run->buffers[i] != NULL)
            tcl_release_buffer(run->buffers[i]);
        free(run->buffers[i]);
    }
    tcl_release_buffer(&run->failure_record);
    if (run->queue != NULL)
        clReleaseCommandQueue(run->queue);
    free(run->instances);
    free(run->buffers);
    free(run);
}

static void tcl_free_session(TenonClSession *session)
{
    while (session->idle_runs != NULL) {
        TenonClRun *run = session->idle_runs;
        session->idle_runs = run->next;
        tcl_free_run(run);
    }
    for (size_t i = 0; session->weights != NULL && i < tcl_model.weight_count; i++)
        tcl_release_buffer(&session->weights[i].buffer);
    if (session->program != NULL)
        clReleaseProgram(session->program);
    if (session->place.context != NULL)
        clReleaseContext(session->place.context);
    free(session->weights);
    free(session);
}

/* Call it with the lock. */
static void tcl_leave_session(TenonClSession *session)
{
    if (--session->users == 0)
        tcl_free_session(session);
}

static int tcl_compare_weights(const void *left, const void *right)
{
    uintptr_t a = ((const TenonClUploaded *)left)->address, b = ((const TenonClUploaded *)right)->address;
    return (a > b) - (a < b);
}

static int tcl_upload_weights(TenonClSession *session)
{
    session->weights = tcl_allocate(tcl_model.weight_count, sizeof *session->weights);
    if (session->weights == NULL)
        return -1;
    for (size_t i = 0; i < tcl_model.weight_count; i++) {
        const TenonClWeights *weights = &tcl_model.weights[i];
        TenonClUploaded *uploaded = &session->weights[i];
        uploaded->address = (uintptr_t)weights->values;
        uploaded->buffer.serial = i + 1;
        if (tcl_create_buffer(&session->place, CL_MEM_READ_ONLY, weights->values, weights->bytes, &uploaded->buffer) !=
            0)
            return -1;
    }
    qsort(session->weights, tcl_model.weight_count, sizeof *session->weights, tcl_compare_weights);
    return 0;
}

static int tcl_start_session(TenonClSession *session)
{
    TenonClPlace *place = &session->place;
    if (tcl_check_features(&place->device) != 0 || tcl_query_limits(place->device.id, &place->limits) != 0)
        return -1;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)place->device.platform, 0};
    cl_int status = CL_SUCCESS;
    place->context = clCreateContext(properties, 1, &place->device.id, NULL, NULL, &status);
    if (tcl_check(status, "clCreateContext") != 0)
        return -1;
    session->program = tcl_build_program(place->context, &place->device);
    return session->program != NULL ? tcl_upload_weights(session) : -1;
}

/* Call it with the lock. */
static int tcl_open_session(const char *choice)
{
    TenonClDevices devices;
    int index = tcl_list_devices(&devices) == 0 ? tcl_choose_device(&devices, choice) : -1;
    if (index < 0)
        return -1;
    if (tcl_session != NULL && tcl_session->place.device.id == devices.at[index].id)
        return 0;
    if (tcl_session != NULL)
        return TCL_FAIL("%s is open on the device \"%s\"; call %s_close first", tcl_model.name,
                        tcl_session->place.device.name, tcl_model.name);
    TenonClSession *session = tcl_allocate(1, sizeof *session);
    if (session == NULL)
        return -1;
    session->place.device = devices.at[index];
    session->users = 1;
    if (tcl_start_session(session) != 0) {
        tcl_free_session(session);
        return -1;
    }
    tcl_session = session;
    return 0;
}

#endif
