/* tenon: compile a tensor program to C. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TenonStatus {
    TENON_OK = 0,
    TENON_INVALID_INPUT, /* a file is missing or malformed, or a tensor does not fit the model */
    TENON_UNSUPPORTED,   /* the input is valid, but uses something that tenon cannot compile */
    TENON_BAD_USAGE,     /* an option or its value is wrong */
    TENON_TOOL_FAILED,   /* an outside tool, such as the C compiler, is missing or failed */
    TENON_SYSTEM_ERROR,  /* memory ran out, or a file could not be written */
    TENON_INTERNAL_ERROR /* a fault in tenon itself */
} TenonStatus;

/* Owns all memory and the last error. One thread may use a context at a time. */
typedef struct TenonContext TenonContext;

/* Returns NULL if memory has run out. */
TenonContext *tenon_context_new(void);
void tenon_context_free(TenonContext *context);

/* The message of the last failure, valid until the next call on this context. */
const char *tenon_error(const TenonContext *context);

/* What the last compilation has to warn of, or NULL. It lasts until the context is freed. */
const char *tenon_warning(const TenonContext *context);

/* The library's version, such as "0.1.0". */
const char *tenon_version(void);

/*
 * Sets, for every later compilation on this context, the option that the command calls --`key`: "target", "name",
 * "dim" and so on. `value` is as on the command line, and NULL for a switch. Both are copied.
 */
TenonStatus tenon_set_option(TenonContext *context, const char *key, const char *value);

/*
 * Does what `tenon compile` does: writes the model's C sources into `folder`, which is created if need be.
 * A failure leaves earlier files as they were. The memory used is held until the context is freed.
 */
TenonStatus tenon_compile(TenonContext *context, const char *model_path, const char *folder);

/*
 * Handles to a module, which is what a .tn file holds, and to a buffer, an expression or a statement in one. They never
 * change, belong to the context that made them, and last until it is freed; so does the text that tenon returns.
 *
 * A function that returns a pointer returns NULL if it fails. One that is given such a NULL fails too and keeps the
 * earlier status and message, so a chain of calls needs one check, at its end.
 */
typedef struct TenonModule TenonModule;
typedef struct TenonNode TenonNode;

/* The status of the last failure, or TENON_OK if there has been none. */
TenonStatus tenon_status(const TenonContext *context);

/* From .tn text, and back to it. */
const TenonModule *tenon_module_parse(TenonContext *context, const char *text);
const char *tenon_module_text(TenonContext *context, const TenonModule *module);

/* Parses text that may call the functions of `imported`. The result holds those too. */
const TenonModule *tenon_module_parse_with(TenonContext *context, const char *text, const TenonModule *imported);

/*
 * One module from `count` of them, in order, with the entry of the first. The kernels of each that choose no target get
 * the one that `targets` names for it; NULL there leaves them to the option "target". An imported function counts once,
 * with the module that defined it. Two definitions of one name are an error.
 */
const TenonModule *tenon_module_merge(TenonContext *context, const char *const *targets,
                                      const TenonModule *const *modules, size_t count);

/* Like tenon_compile. The option "name" defaults to the name of the module's entry. */
TenonStatus tenon_compile_module(TenonContext *context, const TenonModule *module, const char *folder);

#ifdef __cplusplus
}
#endif

#endif
