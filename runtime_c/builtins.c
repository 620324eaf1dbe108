/* The global functions through which libtvm_ffi offers modules, so that one program can drive either runtime. */
#include <string.h>

#include "module.h"

/* NULL unless the value is a string without a NUL inside. Every form of string has one after it. */
static const char *as_string(const TVMFFIAny *value)
{
    int32_t type = value->type_index;
    if (type != kTVMFFIRawStr && type != kTVMFFISmallStr && type != kTVMFFIStr)
        return NULL;
    TVMFFIByteArray content = tenon_rt_content(value);
    return content.data && strlen(content.data) == content.size ? content.data : NULL;
}

static Module *as_module(const TVMFFIAny *value)
{
    return value->type_index == kTVMFFIModule ? value->v_ptr : NULL;
}

static bool is_flag(const TVMFFIAny *value)
{
    return value->type_index == kTVMFFIBool || value->type_index == kTVMFFIInt;
}

typedef struct Builtin {
    TVMFFIObject header;
    TVMFFIFunctionCell cell;
    const char *name, *parameters;
} Builtin;

static int wrong_arguments(const Builtin *builtin)
{
    return RAISE("TypeError", builtin->name, " takes ", builtin->parameters);
}

static int load_from_file(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    TVMFFIObjectHandle module = NULL;
    if (num_args != 1 || !as_string(&args[0]))
        return wrong_arguments(self);
    int status = tenon_rt_load(as_string(&args[0]), &module);
    *result = tenon_rt_object(module);
    return status;
}

static int system_library(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    TVMFFIObjectHandle module = NULL;
    if (num_args != 0 && (num_args != 1 || !as_string(&args[0])))
        return wrong_arguments(self);
    int status = tenon_rt_system_library(num_args == 1 ? as_string(&args[0]) : "", &module);
    *result = tenon_rt_object(module);
    return status;
}

static int get_function(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    TVMFFIObjectHandle function;
    if (num_args != 3 || !as_module(&args[0]) || !as_string(&args[1]) || !is_flag(&args[2]))
        return wrong_arguments(self);
    int status = trt_module_export(as_module(&args[0]), as_string(&args[1]), &function);
    if (status == 0 && !function && args[2].v_int64)
        status = trt_module_search_imports(as_module(&args[0]), as_string(&args[1]), &function);
    *result = tenon_rt_object(function);
    return status;
}

static int import_module(void *self, const TVMFFIAny *args, int32_t num_args, TVMFFIAny *result)
{
    (void)result;
    if (num_args != 2 || !as_module(&args[0]) || !as_module(&args[1]))
        return wrong_arguments(self);
    return tenon_rt_import(as_module(&args[0]), as_module(&args[1]));
}

static Builtin builtins[] = {
    {{STATIC_OBJECT(kTVMFFIFunction)}, {load_from_file, NULL}, "ffi.ModuleLoadFromFile", "(path: str)"},
    {{STATIC_OBJECT(kTVMFFIFunction)}, {system_library, NULL}, "ffi.SystemLib", "() or (prefix: str)"},
    {{STATIC_OBJECT(kTVMFFIFunction)},
     {get_function, NULL},
     "ffi.ModuleGetFunction",
     "(module: Module, name: str, query_imports: bool)"},
    {{STATIC_OBJECT(kTVMFFIFunction)},
     {import_module, NULL},
     "ffi.ModuleImportModule",
     "(module: Module, dependency: Module)"},
};

TVMFFIObjectHandle trt_builtin(TVMFFIByteArray name)
{
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        if (strlen(builtins[i].name) == name.size && memcmp(builtins[i].name, name.data, name.size) == 0)
            return &builtins[i];
    return NULL;
}
