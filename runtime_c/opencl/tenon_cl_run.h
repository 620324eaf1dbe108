/* A run's beginning and end, its buffers and its transfers, as tenon_opencl.h declares them. */
#ifndef TENON_CL_RUN_H
#define TENON_CL_RUN_H

#include "tenon_cl_session.h"

/* Each API has its own. The first is called with the lock, if a run begins while no device is open. */
static int tcl_open_for_run(void);
static int tcl_raise(void); /* hands the thread's error to the caller, and gives -1 */

static _Thread_local TenonClRun *tcl_run;

/* Ends a step of a run. */
static int tcl_conclude(TenonClRun *run, int status)
{
    if (status == 0)
        return 0;
    run->has_failed = true;
    return tcl_raise();
}

static TenonClRun *tcl_new_run(TenonClSession *session)
{
    TenonClRun *run = tcl_allocate(1, sizeof *run);
    if (run == NULL)
        return NULL;
    cl_int status = CL_SUCCESS;
    run->session = session;
    run->last_serial = tcl_model.weight_count;
    run->queue = clCreateCommandQueue(session->place.context, session->place.device.id, 0, &status);
    if (tcl_check(status, "clCreateCommandQueue") == 0)
        run->instances = tcl_allocate(tcl_model.kernel_count, sizeof *run->instances);
    if (run->instances != NULL)
        return run;
    tcl_free_run(run);
    return NULL;
}

/* Call it with the lock. */
static TenonClRun *tcl_take_run(TenonClSession *session)
{
    TenonClRun *run = session->idle_runs != NULL ? session->idle_runs : tcl_new_run(session);
    if (run != NULL) {
        session->idle_runs = run->next;
        session->users++;
    }
    return run;
}

int tenon_cl_begin(void)
{
    tcl_error[0] = '\0';
    TCL_LOCK();
    TenonClRun *run = tcl_session != NULL || tcl_open_for_run() == 0 ? tcl_take_run(tcl_session) : NULL;
    TCL_UNLOCK();
    if (run == NULL)
        return tcl_raise();
    run->next = tcl_run;
    tcl_run = run;
    return 0;
}

int tenon_cl_end(int status)
{
    TenonClRun *run = tcl_run;
    TenonClSession *session = run->session;
    tcl_run = run->next;
    cl_int finished = run->is_queue_busy ? clFinish(run->queue) : CL_SUCCESS;
    run->is_queue_busy = false;
    run->staged_bytes = 0;
    if (!run->has_failed && tcl_check(finished, "clFinish") != 0)
        run->has_failed = true;
    if (status == 0 && run->has_failed)
        status = tcl_raise();

    /* A failure may have left the queue or the failure record in any state. */
    TCL_LOCK();
    if (run->has_failed) {
        tcl_free_run(run);
    } else {
        run->next = session->idle_runs;
        session->idle_runs = run;
    }
    tcl_leave_session(session);
    TCL_UNLOCK();
    return status;
}

/* The record of this number, which never moves; or NULL. */
static TenonClBuffer *tcl_numbered_buffer(TenonClRun *run, size_t number)
{
    if (number >= run->buffer_count) {
        size_t count = 2 * number + 1;
        TenonClBuffer **buffers = tcl_allocate(count, sizeof *buffers);
        if (buffers == NULL)
            return NULL;
        for (size_t i = 0; i < run->buffer_count; i++)
            buffers[i] = run->buffers[i];
        free(run->buffers);
        run->buffers = buffers;
        run->buffer_count = count;
    }
    if (run->buffers[number] == NULL)
        run->buffers[number] = tcl_allocate(1, sizeof(TenonClBuffer));
    return run->buffers[number];
}

/* An image if `width` is positive. What is large enough already is kept, so sizes that vary soon stop allocating. */
static int tcl_reserve(TenonClRun *run, TenonClBuffer *buffer, int64_t bytes, int64_t width, int64_t height)
{
    if (buffer->memory != NULL && bytes >= 0 && bytes <= buffer->bytes && width <= buffer->width &&
        height <= buffer->height)
        return 0;
    tcl_release_buffer(buffer);
    buffer->serial = ++run->last_serial;
    return width > 0 ? tcl_create_image(&run->session->place, width, height, buffer)
                     : tcl_create_buffer(&run->session->place, CL_MEM_READ_WRITE, NULL, bytes, buffer);
}

static TenonClBuffer *tcl_provide(int number, int64_t bytes, int64_t width, int64_t height)
{
    TenonClRun *run = tcl_run;
    TenonClBuffer *buffer = run->has_failed ? NULL : tcl_numbered_buffer(run, 2 * (size_t)number + (width > 0));
    if (buffer != NULL && tcl_reserve(run, buffer, bytes, width, height) == 0)
        return buffer;
    run->has_failed = true;
    return NULL;
}

TenonClBuffer *tenon_cl_buffer(int number, int64_t bytes)
{
    return tcl_provide(number, bytes, 0, 0);
}

TenonClBuffer *tenon_cl_image(int number, int64_t width, int64_t height)
{
    return tcl_provide(number, 0, width > 0 ? width : 1, height > 0 ? height : 1);
}

TenonClBuffer *tenon_cl_weights(const void *weights)
{
    TenonClRun *run = tcl_run;
    const TenonClUploaded wanted = {.address = (uintptr_t)weights};
    TenonClUploaded *found =
        bsearch(&wanted, run->session->weights, tcl_model.weight_count, sizeof wanted, tcl_compare_weights);
    if (found != NULL)
        return &found->buffer;
    if (!run->has_failed)
        (void)TCL_FAIL("%s.c uses weights that %s_opencl.c does not list; generate them together", tcl_model.name,
                       tcl_model.name);
    run->has_failed = true;
    return NULL;
}

/* The queue is in order, so it is idle once a blocking read has returned. */
static int tcl_read(TenonClRun *run, void *to, const TenonClBuffer *from, size_t bytes)
{
    int status = TCL_CALL(clEnqueueReadBuffer, run->queue, from->memory, CL_TRUE, 0, bytes, to, 0, NULL, NULL);
    run->is_queue_busy = status != 0;
    return status;
}

int tenon_cl_upload(TenonClBuffer *to, const void *from, int64_t bytes)
{
    TenonClRun *run = tcl_run;
    if (run->has_failed || bytes == 0)
        return tcl_conclude(run, run->has_failed);
    bool must_wait = (uint64_t)bytes > sizeof run->staging - run->staged_bytes;
    if (!must_wait) {
        from = memcpy(run->staging + run->staged_bytes, from, (size_t)bytes);
        run->staged_bytes += (size_t)bytes;
    }
    run->is_queue_busy = true;
    return tcl_conclude(
        run, TCL_CALL(clEnqueueWriteBuffer, run->queue, to->memory, must_wait, 0, (size_t)bytes, from, 0, NULL, NULL));
}

int tenon_cl_download(void *to, TenonClBuffer *from, int64_t bytes)
{
    TenonClRun *run = tcl_run;
    if (run->has_failed || bytes == 0)
        return tcl_conclude(run, run->has_failed);
    return tcl_conclude(run, tcl_read(run, to, from, (size_t)bytes));
}

#endif
