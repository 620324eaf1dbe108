/* Errors, and the slot in which each thread keeps its latest. Nothing here takes a lock, so any code may raise. */
#include <string.h>

#include "core.h"

typedef struct Error {
    TVMFFIObject header;
    TVMFFIErrorCell cell; /* the texts that the error was made with follow it */
    char *updated_backtrace;
} Error;

static THREAD_LOCAL void *raised;

static void update_backtrace(TVMFFIObjectHandle self, const TVMFFIByteArray *backtrace, int32_t mode);

#define LITERAL(text) text, sizeof(text) - 1

static Error out_of_memory = {
    .header = {STATIC_OBJECT(kTVMFFIError)},
    .cell = {{LITERAL("MemoryError")}, {LITERAL("out of memory")}, {LITERAL("")}, update_backtrace, NULL, NULL},
};

/* It cannot report a failure, so without memory the backtrace stays as it is. */
static void update_backtrace(TVMFFIObjectHandle self, const TVMFFIByteArray *backtrace, int32_t mode)
{
    Error *error = self;
    TVMFFIByteArray kept = mode == kTVMFFIBacktraceUpdateModeAppend ? error->cell.backtrace : trt_text("");
    char *storage = error == &out_of_memory ? NULL : trt_try_allocate(trt_size_add(kept.size + 1, backtrace->size));
    if (!storage)
        return;
    trt_copy_text(storage, kept);
    trt_copy_text(storage + kept.size, *backtrace);
    error->cell.backtrace = (TVMFFIByteArray){storage, kept.size + backtrace->size};
    trt_free(error->updated_backtrace);
    error->updated_backtrace = storage;
}

static void destroy_error(void *object)
{
    trt_free(((Error *)object)->updated_backtrace);
}

int TVMFFIErrorCreate(const TVMFFIByteArray *kind, const TVMFFIByteArray *message, const TVMFFIByteArray *backtrace,
                      TVMFFIObjectHandle *out)
{
    size_t text_size = trt_size_add(trt_size_add(kind->size, message->size), trt_size_add(backtrace->size, 3));
    Error *error = trt_object_new(kTVMFFIError, trt_size_add(sizeof *error, text_size), destroy_error);
    if (!error)
        return -1;
    char *storage = (char *)(error + 1);
    error->cell.kind = trt_copy_text(storage, *kind);
    storage += kind->size + 1;
    error->cell.message = trt_copy_text(storage, *message);
    storage += message->size + 1;
    error->cell.backtrace = trt_copy_text(storage, *backtrace);
    error->cell.update_backtrace = update_backtrace;
    *out = error;
    return 0;
}

void TVMFFIErrorSetRaised(TVMFFIObjectHandle error)
{
    void *previous = raised;
    raised = trt_retain(error);
    trt_release_at_thread_exit(&raised);
    TVMFFIObjectDecRef(previous);
}

void trt_raise_out_of_memory(void)
{
    TVMFFIErrorSetRaised(&out_of_memory);
}

void TVMFFIErrorSetRaisedFromCStr(const char *kind, const char *message)
{
    TVMFFIByteArray kind_text = trt_text(kind), message_text = trt_text(message), no_backtrace = trt_text("");
    TVMFFIObjectHandle error;
    if (TVMFFIErrorCreate(&kind_text, &message_text, &no_backtrace, &error) != 0)
        return;
    TVMFFIErrorSetRaised(error);
    TVMFFIObjectDecRef(error);
}

void TVMFFIErrorSetRaisedFromCStrParts(const char *kind, const char **parts, int32_t num_parts)
{
    char *message = trt_join(parts, num_parts);
    if (message)
        TVMFFIErrorSetRaisedFromCStr(kind, message);
    trt_free(message);
}

void TVMFFIErrorMoveFromRaised(TVMFFIObjectHandle *out)
{
    *out = raised;
    raised = NULL;
}

/* Adds as much of `text` as fits to the string in `buffer`. */
static void append(char *buffer, size_t size, TVMFFIByteArray text)
{
    size_t used = strlen(buffer), room = size - 1 - used;
    trt_copy_text(buffer + used, (TVMFFIByteArray){text.data, text.size < room ? text.size : room});
}

char *tenon_rt_take_error(char *buffer, size_t size)
{
    TVMFFIObjectHandle error;
    TVMFFIErrorMoveFromRaised(&error);
    if (size > 0)
        *buffer = '\0';
    if (size > 0 && error) {
        const TVMFFIErrorCell *cell = tenon_rt_cell(error);
        append(buffer, size, cell->kind);
        append(buffer, size, trt_text(": "));
        append(buffer, size, cell->message);
    }
    TVMFFIObjectDecRef(error);
    return buffer;
}
