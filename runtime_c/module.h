/*
 * A Module is a shared library or a prefix of the system library. Generated code caches the functions that it looks up
 * in static variables, so each has one Module, which lives as long as the process: pointers to it need no counting.
 */
#ifndef TENON_RUNTIME_MODULE_H
#define TENON_RUNTIME_MODULE_H

#include "table.h"

typedef struct Module Module;

typedef struct Import {
    Module *module;
    struct Import *next;
} Import;

struct Module {
    TVMFFIObject header;
    void *image; /* NULL in the system library */
    void *root;  /* the Module that opening gives, once loading is complete */

    /* LOCK_TABLES guards these. */
    Table found; /* what its code has looked up */
    Import *imports;
    struct {
        bool reached;
        Module *importer, *next;
        const Import *pending;
    } walk;

    char prefix[];
};

/* library.c: a packed function that the module itself exports, or NULL. */
int trt_module_export(const Module *module, const char *name, TVMFFIObjectHandle *out);

/* imports.c: the first such function in the module's imports, depth first, or NULL. */
int trt_module_search_imports(Module *module, const char *name, TVMFFIObjectHandle *out);

/* library_bin.c: loads and joins the modules that a library's __tvm_ffi__library_bin lists, and gives the first. */
int trt_load_library_bin(Module *library, const unsigned char *bin, void **root);

#endif
