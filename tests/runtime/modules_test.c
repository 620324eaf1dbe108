/* Opening modules, their imports, and the lookup. */
#include <stdio.h>

#include "support.h"

static TVMFFIObjectHandle load(const char *name)
{
    TVMFFIObjectHandle module;
    ASSERT_OK(tenon_rt_load(fixture(name), &module));
    return module;
}

static TVMFFIObjectHandle open_system(const char *prefix)
{
    TVMFFIObjectHandle module;
    ASSERT_OK(tenon_rt_system_library(prefix, &module));
    return module;
}

static int call(TVMFFIObjectHandle module, const char *name, TVMFFIAny argument, TVMFFIAny *result)
{
    TVMFFIObjectHandle function;
    ASSERT_OK(tenon_rt_get_function(module, name, &function));
    int status = TVMFFIFunctionCall(function, &argument, 1, result);
    TVMFFIObjectDecRef(function);
    return status;
}

static int64_t forward(TVMFFIObjectHandle caller, const char *name)
{
    TVMFFIAny result = {0};
    return call(caller, "forward", tenon_rt_string(name), &result) == 0 ? result.v_int64 : -1;
}

static PACKED(one)
{
    return give_int(result, 1);
}

static PACKED(two)
{
    return give_int(result, 2);
}

static void export_symbol(const char *symbol, TVMFFISafeCallType function)
{
    ASSERT_OK(TVMFFIEnvModRegisterSystemLibSymbol(symbol, address_of(function)));
}

TEST(a_library_has_one_module_that_outlives_its_references)
{
    TVMFFIObjectHandle first = load("caller"), second;
    ASSERT_OK(tenon_rt_import(first, load("provider")));
    TVMFFIObjectDecRef(first);
    ASSERT_OK(tenon_rt_load(FIXTURES "/./libcaller.so", &second));
    ck_assert_ptr_eq(first, second);
    ck_assert_int_eq(forward(second, "answer"), 42);
}

TEST(mistakes_with_modules_are_named)
{
    TVMFFIObjectHandle out, caller = load("caller");
    TVMFFIAny dirty = tenon_rt_object(caller);
    ASSERT_RAISES("libabsent.so", tenon_rt_load(fixture("absent"), &out));
    ASSERT_RAISES("empty path", tenon_rt_load("", &out));
    ASSERT_RAISES("has no function absent", tenon_rt_get_function(caller, "absent", &out));
    ASSERT_RAISES("expected a Module", tenon_rt_get_function(NULL, "add", &out));
    ASSERT_RAISES("expected a Module", tenon_rt_import(caller, NULL));
    ASSERT_RAISES("another type of object", tenon_rt_call(caller, NULL, 0, NULL));
    ASSERT_RAISES("not opened as a module", TVMFFIEnvModLookupFromImports(NULL, "add", &out));
    ASSERT_RAISES("clear it", call(caller, "has_self", tenon_rt_int(0), &dirty));
    ASSERT_RAISES("needs a name", TVMFFIEnvModRegisterSystemLibSymbol(NULL, &out));
}

TEST(the_global_functions_check_their_arguments)
{
    const char *names[] = {"ffi.ModuleLoadFromFile", "ffi.SystemLib", "ffi.ModuleGetFunction",
                           "ffi.ModuleImportModule"};
    TVMFFIAny args[] = {tenon_rt_int(1), tenon_rt_object(load("caller")), tenon_rt_bool(true)};
    for (int i = 0; i < 4; i++) {
        TVMFFIObjectHandle function;
        ASSERT_OK(TVMFFIFunctionGetGlobal(&(TVMFFIByteArray){names[i], strlen(names[i])}, &function));
        for (int count = 1; count <= 3; count++)
            ASSERT_RAISES(names[i], tenon_rt_call(function, args, count, NULL));
        TVMFFIAny with_nul = {.type_index = kTVMFFISmallStr, .small_str_len = 3, .v_bytes = "a\0b"};
        ASSERT_RAISES("TypeError", tenon_rt_call(function, &with_nul, 1, NULL));
    }
}

TEST(the_lookup_goes_depth_first_and_then_to_the_globals)
{
    static int three = 3;
    TVMFFIObjectHandle caller = load("caller");
    export_symbol("__tvm_ffi_deep_f", one);
    export_symbol("__tvm_ffi_right_f", two);
    export_symbol("__tvm_ffi_right_g", two);
    ASSERT_OK(tenon_rt_register("g", give_self, &three) || tenon_rt_register("h", give_self, &three));
    ASSERT_OK(tenon_rt_import(caller, open_system("left_")));
    ASSERT_OK(tenon_rt_import(caller, open_system("right_")));
    ASSERT_OK(tenon_rt_import(open_system("left_"), open_system("deep_")));
    ck_assert(forward(caller, "f") == 1 && forward(caller, "g") == 2 && forward(caller, "h") == 3);
    ASSERT_RAISES("RuntimeError: cannot find the function add", forward(caller, "add"));

    /* A hit is permanent, and a miss is not. */
    export_symbol("__tvm_ffi_left_h", one);
    export_symbol("__tvm_ffi_left_add", one);
    ck_assert(forward(caller, "h") == 3 && forward(caller, "add") == 1);
}

/* Each rung imports the next two, so there are far too many paths to follow them all. */
TEST(long_ladders_of_imports_are_searched_and_cycles_refused)
{
    enum { RUNGS = 20000 };
    TVMFFIObjectHandle caller = load("caller"), before_last = caller, last = caller;
    for (int i = 0; i < RUNGS; i++) {
        char prefix[16];
        snprintf(prefix, sizeof prefix, "m%d_", i);
        TVMFFIObjectHandle rung = open_system(prefix);
        ASSERT_OK(tenon_rt_import(before_last, rung) || tenon_rt_import(last, rung));
        before_last = last;
        last = rung;
    }
    ASSERT_RAISES("cannot find", forward(caller, "answer"));
    ASSERT_OK(tenon_rt_import(last, load("provider")));
    ck_assert_int_eq(forward(caller, "answer"), 42);
    ASSERT_RAISES("cycle", tenon_rt_import(last, caller));
    ASSERT_RAISES("cycle", tenon_rt_import(last, last));
}

TEST(a_prefix_does_not_take_over_the_plain_context)
{
    static void *context;
    ASSERT_OK(TVMFFIEnvModRegisterSystemLibSymbol("__tvm_ffi__library_ctx", &context));
    open_system("early_");
    void *borrowed = context;
    open_system("");
    void *own = context;
    open_system("late_");
    ck_assert(borrowed && own != borrowed && context == own);
}

TEST(context_symbols_are_set_at_load)
{
    static int seven = 7;
    TVMFFIAny result = {0};
    ASSERT_OK(TVMFFIEnvModRegisterContextSymbol("__fixture_context", &seven));
    ASSERT_OK(TVMFFIEnvModRegisterContextSymbol("__unused", &seven));
    ASSERT_OK(call(load("caller"), "read_context", tenon_rt_int(0), &result));
    ck_assert_int_eq(result.v_int64, 7);
}

TEST(a_bundle_needs_its_loader_and_leaves_its_dependency_s_context)
{
    TVMFFIObjectHandle caller = load("caller"), bundle;
    ASSERT_RAISES("ffi.Module.load_from_bytes.path", tenon_rt_load(fixture("bundle"), &bundle));
    ASSERT_OK(tenon_rt_register("ffi.Module.load_from_bytes.path", load_fixture, NULL));
    bundle = load("bundle");
    ASSERT_RAISES("cannot find", forward(caller, "answer"));
    ASSERT_OK(tenon_rt_import(caller, bundle));
    ck_assert_int_eq(forward(caller, "answer"), 42);
}

static unsigned char bin[256];
static size_t bin_size;

static void put_number(size_t at, uint64_t number)
{
    for (size_t byte = 0; byte < 8; byte++)
        bin[at + byte] = (unsigned char)(number >> 8 * byte);
}

/* The numbers of the two lists, then the strings, which end in NULL. */
static void write_bin(const uint64_t *numbers, size_t count, const char **strings)
{
    bin_size = 8;
    for (size_t i = 0; i < count; i++, bin_size += 8)
        put_number(bin_size, numbers[i]);
    for (; *strings; bin_size += 8 + strlen(*strings++)) {
        put_number(bin_size, strlen(*strings));
        snprintf((char *)bin + bin_size + 8, sizeof bin - bin_size - 8, "%s", *strings);
    }
    put_number(0, bin_size - 8);
}

static int open_bin(TVMFFIObjectHandle *root)
{
    ASSERT_OK(TVMFFIEnvModRegisterSystemLibSymbol("b___tvm_ffi__library_bin", bin));
    return tenon_rt_system_library("b_", root);
}

TEST(damaged_bins_are_refused_and_the_root_may_be_another_module)
{
    const char *strings[] = {"path", "caller", "_lib", NULL};
    const struct {
        size_t at;
        uint64_t number;
        const char *error;
    } damages[] = {
        {0, UINT64_MAX, "impossible"}, {8, UINT64_MAX, "too soon"}, {8, 0, "no module"}, {16, 2, "out of range"},
        {32, 2, "out of range"},       {48, 2, "not one of"},       {48, 0, "cycle"},    {56, 1000, "too soon"}};
    const uint64_t graph[] = {3, 0, 1, 1, 1, 1};
    TVMFFIObjectHandle root;
    ASSERT_OK(tenon_rt_register("ffi.Module.load_from_bytes.path", load_fixture, NULL));
    ASSERT_OK(tenon_rt_register("ffi.Module.load_from_bytes.int", one, NULL));
    for (size_t i = 0; i < sizeof damages / sizeof *damages; i++) {
        write_bin(graph, 6, strings);
        put_number(damages[i].at, damages[i].number);
        ASSERT_RAISES(damages[i].error, open_bin(&root));
    }
    write_bin(graph, 6, (const char *[]){"int", "", "_lib", NULL});
    ASSERT_RAISES("did not return a Module", open_bin(&root));
    write_bin(graph, 6, strings);
    for (size_t size = 0; size < bin_size - 8; size++) {
        put_number(0, size);
        ASSERT_RAISES("too soon", open_bin(&root));
    }
    write_bin(graph, 6, strings);
    export_symbol("__tvm_ffi_b_f", two);
    ASSERT_OK(open_bin(&root));
    ck_assert(root == load("caller") && forward(root, "f") == 2);
}
