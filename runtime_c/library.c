/* Opening shared and system libraries as Modules, and finding their symbols. */
#include "module.h"

static Table system_symbols, context_symbols;
static Table modules_by_image, modules_by_prefix;

static int register_symbol(Table *table, const char *name, void *address)
{
    if (!name || !address)
        return RAISE("ValueError", "a symbol needs a name and an address, but got NULL");
    return trt_table_set(table, trt_text(name), address);
}

int TVMFFIEnvModRegisterSystemLibSymbol(const char *name, void *symbol)
{
    return register_symbol(&system_symbols, name, symbol);
}

int TVMFFIEnvModRegisterContextSymbol(const char *name, void *symbol)
{
    return register_symbol(&context_symbols, name, symbol);
}

/* A module also sees the symbols of the libraries that it needs, or those without a prefix. */
typedef enum Reach { OWN_SYMBOLS, VISIBLE_SYMBOLS } Reach;

static int find_spelling(const Module *module, Reach reach, const char **parts, int32_t count, void **address)
{
    char *symbol = trt_join(parts, count);
    if (!symbol)
        return -1;
    *address = module->image ? trt_image_symbol(module->image, symbol, reach == OWN_SYMBOLS)
                             : trt_table_get(&system_symbols, trt_text(symbol));
    trt_free(symbol);
    return 0;
}

/* The symbol is `lead`, the module's prefix and `name`. Its address is NULL if it is absent. */
static int find_symbol(const Module *module, Reach reach, const char *lead, const char *name, void **address)
{
    if (find_spelling(module, reach, PARTS(lead, module->prefix, name), address) != 0)
        return -1;
    bool falls_back = !*address && reach == VISIBLE_SYMBOLS && *module->prefix;
    return falls_back ? find_spelling(module, reach, PARTS(lead, name), address) : 0;
}

int trt_module_export(const Module *module, const char *name, TVMFFIObjectHandle *out)
{
    void *address;
    *out = NULL;
    if (find_symbol(module, VISIBLE_SYMBOLS, "__tvm_ffi_", name, &address) != 0)
        return -1;
    return address ? trt_function_from_symbol(address, out) : 0;
}

int tenon_rt_get_function(TVMFFIObjectHandle module, const char *name, TVMFFIObjectHandle *out)
{
    if (trt_expect(module, kTVMFFIModule, "a Module") != 0 || trt_module_export(module, name, out) != 0)
        return -1;
    return *out ? 0 : RAISE("AttributeError", "the module has no function ", name);
}

/* Sets a pointer variable, if the module has it. One that is really another module's is set only while it is NULL. */
static int set_variable(const Module *module, const char *name, void *value)
{
    void *own, *visible;
    if (find_symbol(module, OWN_SYMBOLS, "", name, &own) != 0 ||
        find_symbol(module, VISIBLE_SYMBOLS, "", name, &visible) != 0)
        return -1;
    void **variable = visible;
    /* Of threads that open a module together only the first writes, since its code may run before the rest get here. */
    trt_lock(LOCK_TABLES);
    if (variable && *variable != value && (own || !*variable))
        *variable = value;
    trt_unlock(LOCK_TABLES);
    return 0;
}

static int set_context(Module *module)
{
    trt_lock(LOCK_TABLES);
    const Entry *entry = context_symbols.newest;
    trt_unlock(LOCK_TABLES);
    for (; entry; entry = entry->older)
        if (set_variable(module, entry->name, trt_table_get(&context_symbols, trt_text(entry->name))) != 0)
            return -1;
    return set_variable(module, "__tvm_ffi__library_ctx", module);
}

typedef struct Loading {
    Module *module;
    void *bin;
} Loading;

static int load_imports(void *argument, void **root)
{
    const Loading *loading = argument;
    return trt_load_library_bin(loading->module, loading->bin, root);
}

/* Every step can be repeated, so after a failure the next attempt completes the same Module. */
static int complete(Module *module)
{
    Loading loading = {module, NULL};
    if (set_context(module) != 0 || find_symbol(module, OWN_SYMBOLS, "", "__tvm_ffi__library_bin", &loading.bin) != 0)
        return -1;
    if (loading.bin)
        return trt_init_once(&module->root, load_imports, &loading);
    SLOT_STORE(&module->root, module);
    return 0;
}

static int open_module(Table *table, TVMFFIByteArray key, void *image, TVMFFIByteArray prefix, TVMFFIObjectHandle *out)
{
    void *known = trt_table_get(table, key);
    if (!known) {
        Module *fresh = trt_object_new(kTVMFFIModule, sizeof *fresh + prefix.size + 1, NULL);
        if (!fresh)
            return -1;
        fresh->image = image;
        trt_copy_text(fresh->prefix, prefix);
        if (trt_table_keep_first(table, key, fresh, &known) != 0)
            return -1;
    }
    Module *module = known;
    if (!SLOT_LOAD(&module->root) && complete(module) != 0)
        return -1;
    *out = trt_retain(SLOT_LOAD(&module->root));
    return 0;
}

int tenon_rt_load(const char *path, TVMFFIObjectHandle *out)
{
    void *image;
    if (!path || !*path)
        return RAISE("ValueError", "cannot load a module from an empty path");
    if (trt_image_open(path, &image) != 0)
        return -1;
    return open_module(&modules_by_image, (TVMFFIByteArray){(char *)&image, sizeof image}, image, trt_text(""), out);
}

int tenon_rt_system_library(const char *prefix, TVMFFIObjectHandle *out)
{
    return open_module(&modules_by_prefix, trt_text(prefix), NULL, trt_text(prefix), out);
}
