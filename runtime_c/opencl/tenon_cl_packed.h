/*
 * The packed API. The launchers form a system library, which the model's library names as its one import. The import's
 * kind and prefix hold an address, so they differ even between two models of one name.
 */
#ifndef TENON_CL_PACKED_H
#define TENON_CL_PACKED_H

#include "tenon_cl_launch.h"

/* Defines the packed function of a row of the table. An exported function gets no `self` to tell it which. */
#define TENON_CL_LAUNCHER(row)                                                                            \
    static int tcl_launcher_##row(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result) \
    {                                                                                                     \
        (void)self;                                                                                       \
        (void)result;                                                                                     \
        return tcl_launch(&tcl_model.kernels[row], args, num_args);                                       \
    }

/* N_opencl.c defines it. */
static TVMFFISafeCallType tcl_launcher(size_t row);

#ifdef TENON_CL_SYSTEM_LIB
#define TCL_IMPORTS tcl_imports
static unsigned char TCL_IMPORTS[256];
#else
#define TCL_IMPORTS __tvm_ffi__library_bin
TVM_FFI_DLL_EXPORT unsigned char TCL_IMPORTS[256];
#endif

/* The Module of launchers, which is never released. */
static TVMFFIAny tcl_module;

static int tcl_open_for_run(void)
{
    return tcl_open_session(NULL);
}

static int tcl_raise(void)
{
    TVMFFIErrorSetRaisedFromCStr("RuntimeError", tcl_error);
    return -1;
}

static int tcl_register_symbol(const char *start, const char *middle, const char *end, void *address)
{
    size_t size = strlen(start) + strlen(middle) + strlen(end) + 1;
    char *symbol = tcl_allocate(size, 1);
    if (symbol == NULL)
        return tcl_raise();
    snprintf(symbol, size, "%s%s%s", start, middle, end);
    int status = TVMFFIEnvModRegisterSystemLibSymbol(symbol, address);
    free(symbol);
    return status;
}

static int tcl_register_launchers(const char *prefix)
{
    /* Without a context of its own, opening the module would overwrite that of the library without a prefix. */
    static void *context;
    for (size_t row = 0; row < tcl_model.kernel_count; row++) {
        const TVMFFISafeCallType launcher = tcl_launcher(row);
        void *address = NULL;
        memcpy(&address, &launcher, sizeof address); /* ISO C has no such cast */
        if (tcl_register_symbol("__tvm_ffi_", prefix, tcl_model.kernels[row].name, address) != 0)
            return -1;
    }
    return tcl_register_symbol("", prefix, "__tvm_ffi__library_ctx", &context);
}

static int tcl_open_launchers(const char *prefix)
{
    static const char name[] = "ffi.SystemLib";
    TVMFFIObjectHandle open_library = NULL;
    if (TVMFFIFunctionGetGlobal(&(TVMFFIByteArray){name, sizeof name - 1}, &open_library) != 0)
        return -1;
    if (open_library == NULL) {
        (void)TCL_FAIL("%s needs the global function %s", tcl_model.name, name);
        return tcl_raise();
    }
    TVMFFIAny argument = {.type_index = kTVMFFIRawStr};
    argument.v_c_str = prefix;
    int status = TVMFFIFunctionCall(open_library, &argument, 1, &tcl_module);
    TVMFFIObjectDecRef(open_library);
    return status;
}

/* The module was opened earlier, since libtvm_ffi cannot open one system library while it is opening another. */
static int tcl_load_launchers(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)self;
    (void)args;
    (void)num_args;
    *result = tcl_module;
    return TVMFFIObjectIncRef(tcl_module.v_obj);
}

static int tcl_register_loader(const char *kind)
{
    char name[TCL_NAME_BYTES];
    snprintf(name, sizeof name, "ffi.Module.load_from_bytes.%s", kind);
    TVMFFIObjectHandle loader = NULL;
    if (TVMFFIFunctionCreate(NULL, tcl_load_launchers, NULL, &loader) != 0)
        return -1;
    int status = TVMFFIFunctionSetGlobal(&(TVMFFIByteArray){name, strlen(name)}, loader, 1);
    TVMFFIObjectDecRef(loader);
    return status;
}

static unsigned char *tcl_put_number(unsigned char *out, uint64_t number)
{
    for (int i = 0; i < 8; i++)
        *out++ = (unsigned char)(number >> 8 * i);
    return out;
}

static unsigned char *tcl_put_text(unsigned char *out, const char *text)
{
    out = tcl_put_number(out, strlen(text));
    while (*text != '\0')
        *out++ = (unsigned char)*text++;
    return out;
}

/* After the size of the rest comes a tree in which module 0 imports module 1, then each module's kind and payload. */
static void tcl_describe_imports(const char *kind)
{
    static const uint64_t tree[] = {3, 0, 1, 1, 1, 1};
    unsigned char *const rest = TCL_IMPORTS + 8, *out = rest;
    for (size_t i = 0; i < sizeof tree / sizeof tree[0]; i++)
        out = tcl_put_number(out, tree[i]);
    out =
        tcl_put_text(tcl_put_text(tcl_put_text(out, "_lib"), kind), "unused"); /* libtvm_ffi cannot read an empty one */
    tcl_put_number(TCL_IMPORTS, (uint64_t)(out - rest));
}

/* Its name serves as the kind and as the prefix. */
static int tcl_offer_import(void)
{
    char name[64];
    snprintf(name, sizeof name, "tenon_opencl_%" PRIxPTR "_", (uintptr_t)&tcl_module);
    tcl_describe_imports(name);
    if (tcl_module.type_index == kTVMFFINone && (tcl_register_launchers(name) != 0 || tcl_open_launchers(name) != 0))
        return -1;
    return tcl_register_loader(name);
}

#ifdef TENON_CL_SYSTEM_LIB
int tenon_cl_register(void)
{
    return tcl_offer_import() == 0 ? tcl_register_symbol(tcl_model.name, "_", "__tvm_ffi__library_bin", TCL_IMPORTS)
                                   : -1;
}
#elif defined(__GNUC__)
/* If this fails, so does the load, for want of the import's loader. */
__attribute__((constructor)) static void tcl_on_load(void)
{
    (void)tcl_offer_import();
}
#else
#error "this compiler cannot run code when a library is loaded; build the model as a system library, as its header says"
#endif

#endif
