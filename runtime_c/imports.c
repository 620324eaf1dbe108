/* The graph of imports, and the lookup that generated code makes through it. */
#include "module.h"

/*
 * Chains all that `start` imports, directly or not, after it through `walk.next`: depth first, and each module once.
 * Returns how many they are. The chain lasts while the caller holds the lock.
 */
static size_t walk_imports(Module *start)
{
    size_t count = 0;
    Module *current = start, *last = start;
    start->walk.importer = NULL;
    start->walk.pending = start->imports;
    while (current) {
        const Import *import = current->walk.pending;
        if (!import) {
            current = current->walk.importer;
            continue;
        }
        current->walk.pending = import->next;
        Module *module = import->module;
        if (module->walk.reached)
            continue;
        module->walk.reached = true;
        module->walk.importer = current;
        module->walk.pending = module->imports;
        last->walk.next = module;
        current = last = module;
        count++;
    }
    last->walk.next = NULL;
    for (Module *module = start; module; module = module->walk.next)
        module->walk.reached = false;
    return count;
}

static int add_import(Module *module, Module *dependency)
{
    walk_imports(dependency);
    for (const Module *reached = dependency; reached; reached = reached->walk.next)
        if (reached == module)
            return RAISE("RuntimeError", "the import would make a cycle of modules");
    Import **end = &module->imports;
    for (; *end; end = &(*end)->next)
        if ((*end)->module == dependency)
            return 0;
    *end = trt_allocate(sizeof **end);
    if (!*end)
        return -1;
    **end = (Import){dependency, NULL};
    return 0;
}

int tenon_rt_import(TVMFFIObjectHandle module, TVMFFIObjectHandle dependency)
{
    if (trt_expect(module, kTVMFFIModule, "a Module") != 0 || trt_expect(dependency, kTVMFFIModule, "a Module") != 0)
        return -1;
    trt_lock(LOCK_TABLES);
    int status = add_import(module, dependency);
    trt_unlock(LOCK_TABLES);
    return status;
}

/* The order of search, ending in NULL, for trt_free. It is a copy, since symbols are looked up without the lock. */
static Module **list_imports(Module *start)
{
    trt_lock(LOCK_TABLES);
    size_t count = walk_imports(start);
    Module **list = trt_allocate((count + 1) * sizeof *list), **end = list;
    for (const Module *module = start; list && module; module = module->walk.next)
        *end++ = module->walk.next;
    trt_unlock(LOCK_TABLES);
    return list;
}

int trt_module_search_imports(Module *module, const char *name, TVMFFIObjectHandle *out)
{
    Module **list = list_imports(module);
    int status = list ? 0 : -1;
    *out = NULL;
    for (size_t i = 0; status == 0 && !*out && list[i]; i++)
        status = trt_module_export(list[i], name, out);
    trt_free(list);
    return status;
}

int TVMFFIEnvModLookupFromImports(TVMFFIObjectHandle library_ctx, const char *name, TVMFFIObjectHandle *out)
{
    Module *module = library_ctx;
    if (!module)
        return RAISE("RuntimeError", "cannot look up ", name, ": the calling library was not opened as a module");
    TVMFFIByteArray name_text = trt_text(name);
    TVMFFIObjectHandle function = trt_table_get(&module->found, name_text);
    if (function) {
        *out = function;
        return 0;
    }
    if (trt_module_search_imports(module, name, &function) != 0)
        return -1;
    if (!function)
        TVMFFIFunctionGetGlobal(&name_text, &function);
    if (!function)
        return RAISE("RuntimeError", "cannot find the function ", name,
                     "; register it, or import a module that has it");
    return trt_table_keep_first(&module->found, name_text, function, out);
}
