/*
 * The imports that a library carries inside it. Numbers are 64 bits, little endian, and a string or a list starts with
 * its length. After the size of the rest come two lists: where each module's imports start in the second, and the
 * imports' indices. Then each module has a kind and, unless it is the library itself, a payload.
 */
#include <string.h>

#include "module.h"

enum { NUMBER_SIZE = 8 };

typedef struct Reader {
    const unsigned char *next;
    size_t left;
} Reader;

typedef struct List {
    const unsigned char *items;
    size_t count;
} List;

static int damaged(const char *how)
{
    return RAISE("ValueError", "the library's __tvm_ffi__library_bin is damaged: ", how);
}

/* A number too large for a size becomes SIZE_MAX, which fails every range check. */
static size_t number_at(const unsigned char *numbers, size_t index)
{
    size_t value = 0;
    for (size_t byte = NUMBER_SIZE; byte-- > 0;)
        value = value > SIZE_MAX >> 8 ? SIZE_MAX : value << 8 | numbers[index * NUMBER_SIZE + byte];
    return value;
}

static int read_list(Reader *reader, size_t item_size, List *list)
{
    if (reader->left < NUMBER_SIZE || number_at(reader->next, 0) > (reader->left - NUMBER_SIZE) / item_size)
        return damaged("it ends too soon");
    *list = (List){reader->next + NUMBER_SIZE, number_at(reader->next, 0)};
    reader->next = list->items + list->count * item_size;
    reader->left -= NUMBER_SIZE + list->count * item_size;
    return 0;
}

static int read_string(Reader *reader, TVMFFIByteArray *string)
{
    List list = {NULL, 0};
    int status = read_list(reader, 1, &list);
    *string = (TVMFFIByteArray){(const char *)list.items, list.count};
    return status;
}

static int check_graph(List starts, List imports)
{
    if (starts.count < 2)
        return damaged("it lists no module");
    for (size_t i = 1; i < starts.count; i++)
        if (number_at(starts.items, i - 1) > number_at(starts.items, i) || number_at(starts.items, i) > imports.count)
            return damaged("a module's imports are out of range");
    for (size_t i = 0; i < imports.count; i++)
        if (number_at(imports.items, i) >= starts.count - 1)
            return damaged("an import is not one of its modules");
    return 0;
}

static int call_loader(const char *loader_name, TVMFFIByteArray payload, Module **out)
{
    TVMFFIByteArray name = trt_text(loader_name);
    TVMFFIObjectHandle loader;
    TVMFFIFunctionGetGlobal(&name, &loader);
    if (!loader)
        return RAISE("RuntimeError", "the library needs the global function ", loader_name, "; register it first");
    TVMFFIAny bytes = tenon_rt_object(NULL), result = bytes;
    int status = TVMFFIBytesFromByteArray(&payload, &bytes);
    if (status == 0)
        status = tenon_rt_call(loader, &bytes, 1, &result);
    if (status == 0 && result.type_index != kTVMFFIModule)
        status = RAISE("TypeError", loader_name, " did not return a Module");
    *out = status == 0 ? result.v_ptr : NULL;
    tenon_rt_release(&result);
    tenon_rt_release(&bytes);
    TVMFFIObjectDecRef(loader);
    return status;
}

static int read_module(Reader *reader, Module *library, Module **out)
{
    static const char own_kind[] = "_lib", lead[] = "ffi.Module.load_from_bytes.";
    TVMFFIByteArray kind, payload;
    if (read_string(reader, &kind) != 0)
        return -1;
    if (kind.size == strlen(own_kind) && memcmp(kind.data, own_kind, kind.size) == 0) {
        *out = library;
        return 0;
    }
    char *loader_name = read_string(reader, &payload) == 0 ? trt_allocate(sizeof lead + kind.size) : NULL;
    if (!loader_name)
        return -1;
    trt_copy_text(loader_name, trt_text(lead));
    trt_copy_text(loader_name + strlen(lead), kind);
    int status = call_loader(loader_name, payload, out);
    trt_free(loader_name);
    return status;
}

static int join_modules(Module **modules, size_t count, List starts, List imports)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = number_at(starts.items, i); k < number_at(starts.items, i + 1); k++)
            if (tenon_rt_import(modules[i], modules[number_at(imports.items, k)]) != 0)
                return -1;
    return 0;
}

int trt_load_library_bin(Module *library, const unsigned char *bin, void **root)
{
    Reader reader = {bin + NUMBER_SIZE, number_at(bin, 0)};
    List starts = {NULL, 0}, imports = {NULL, 0};
    if (reader.left > PTRDIFF_MAX)
        return damaged("its size is impossible");
    if (read_list(&reader, NUMBER_SIZE, &starts) != 0 || read_list(&reader, NUMBER_SIZE, &imports) != 0 ||
        check_graph(starts, imports) != 0)
        return -1;
    size_t count = starts.count - 1;
    Module **modules = trt_allocate(count * sizeof *modules);
    int status = modules ? 0 : -1;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = read_module(&reader, library, &modules[i]);
    if (status == 0)
        status = join_modules(modules, count, starts, imports);
    if (status == 0)
        *root = modules[0];
    trt_free(modules);
    return status;
}
