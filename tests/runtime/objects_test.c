/* Values, counts, errors, functions, the registry and InitOnce. */
#include <pthread.h>
#include <stdio.h>

#include "support.h"

static void count_release(void *count)
{
    ++*(int *)count;
}

TEST(strings_are_inline_up_to_seven_bytes)
{
    static const char letters[] = "ab\0defghij";
    ASSERT_OK(use_counting_heap());
    for (size_t size = 0; size < sizeof letters; size++) {
        TVMFFIAny text, bytes;
        ASSERT_OK(TVMFFIStringFromByteArray(&(TVMFFIByteArray){letters, size}, &text));
        ASSERT_OK(TVMFFIBytesFromByteArray(&(TVMFFIByteArray){letters, size}, &bytes));
        ck_assert_int_eq(text.type_index, size <= 7 ? kTVMFFISmallStr : kTVMFFIStr);
        ck_assert_int_eq(bytes.type_index, size <= 7 ? kTVMFFISmallBytes : kTVMFFIBytes);
        TVMFFIByteArray content = tenon_rt_content(&text);
        ck_assert(content.size == size && memcmp(content.data, letters, size) == 0 && content.data[size] == '\0');
        ck_assert_uint_eq(tenon_rt_content(&bytes).size, size);
        tenon_rt_release(&text);
        tenon_rt_release(&bytes);
        ck_assert(text.type_index == kTVMFFINone && heap.live == 0);
    }
    ASSERT_RAISES("MemoryError", TVMFFIBytesFromByteArray(&(TVMFFIByteArray){letters, SIZE_MAX}, &(TVMFFIAny){0}));
}

TEST(views_become_owned_values)
{
    ASSERT_OK(use_counting_heap());
    TVMFFIAny text = tenon_rt_string("a long string"), copy, moved, number = tenon_rt_float(0.5);
    TVMFFIAny bytes = {.type_index = kTVMFFIByteArrayPtr, .v_ptr = &(TVMFFIByteArray){"xyz", 2}};
    ASSERT_OK(TVMFFIAnyViewToOwnedAny(&text, &text));
    ASSERT_OK(TVMFFIAnyViewToOwnedAny(&bytes, &bytes));
    ASSERT_OK(TVMFFIAnyViewToOwnedAny(&number, &number));
    ASSERT_OK(TVMFFIAnyViewToOwnedAny(&text, &copy));
    ck_assert(bytes.type_index == kTVMFFISmallBytes && strcmp(bytes.v_bytes, "xy") == 0);
    ck_assert(number.v_float64 == 0.5 && !tenon_rt_content(&number).data);
    ASSERT_OK(
        TVMFFIAnyViewToOwnedAny(&(TVMFFIAny){.type_index = kTVMFFIObjectRValueRef, .v_ptr = &copy.v_ptr}, &moved));
    ck_assert(!copy.v_ptr && moved.v_obj == text.v_obj);
    tenon_rt_release(&text);
    ck_assert_str_eq(tenon_rt_content(&moved).data, "a long string");
    tenon_rt_release(&moved);
    ck_assert_int_eq(heap.live, 0);
}

TEST(weak_references_keep_only_the_storage)
{
    int releases = 0;
    TVMFFIObjectHandle function;
    ASSERT_OK(use_counting_heap());
    ASSERT_OK(TVMFFIFunctionCreate(&releases, give_self, count_release, &function));
    tenon_rt_weak_retain(function);
    ck_assert_ptr_eq(tenon_rt_weak_lock(function), function);
    ck_assert_uint_eq(((TVMFFIObject *)function)->combined_ref_count, 0x200000002);
    TVMFFIObjectDecRef(function);
    ck_assert_int_eq(releases, 0);
    TVMFFIObjectDecRef(function);
    ck_assert(releases == 1 && heap.live == 1 && !tenon_rt_weak_lock(function));
    tenon_rt_weak_release(function);
    ck_assert(releases == 1 && heap.live == 0);
}

static int flags_seen;

static void record_flags(UNUSED void *object, int flags)
{
    flags_seen = flags_seen * 10 + flags;
}

TEST(deleters_get_their_flags)
{
    TVMFFIObject alone = {.combined_ref_count = 0x100000001, .deleter = record_flags}, watched = alone;
    TVMFFIObjectIncRef(&alone);
    TVMFFIObjectDecRef(&alone);
    TVMFFIObjectDecRef(&alone);
    tenon_rt_weak_retain(&watched);
    TVMFFIObjectDecRef(&watched);
    tenon_rt_weak_release(&watched);
    ck_assert_int_eq(flags_seen, 312);
}

TEST(the_latest_error_is_kept)
{
    char cut[8];
    ASSERT_OK(use_counting_heap());
    TVMFFIErrorSetRaisedFromCStr("First", "lost");
    TVMFFIErrorSetRaisedFromCStrParts("Second", (const char *[]){"a", NULL, "b"}, 3);
    ck_assert_str_eq(last_error(), "Second: ab");
    ck_assert_str_eq(last_error(), "");
    TVMFFIErrorSetRaisedFromCStr("Kind", "message");
    ck_assert_str_eq(tenon_rt_take_error(cut, sizeof cut), "Kind: m");
    TVMFFIErrorSetRaisedFromCStr(NULL, NULL);
    tenon_rt_take_error(NULL, 0);
    ck_assert_int_eq(heap.live, 0);
}

TEST(backtraces_can_be_updated)
{
    const TVMFFIByteArray one = {"one", 3}, two = {"two", 3};
    TVMFFIObjectHandle error;
    ASSERT_OK(use_counting_heap());
    ASSERT_OK(TVMFFIErrorCreate(&one, &two, &one, &error));
    TVMFFIErrorCell *cell = tenon_rt_cell(error);
    cell->update_backtrace(error, &two, kTVMFFIBacktraceUpdateModeAppend);
    ck_assert_str_eq(cell->backtrace.data, "onetwo");
    cell->update_backtrace(error, &two, kTVMFFIBacktraceUpdateModeReplace);
    ck_assert_str_eq(cell->backtrace.data, "two");
    TVMFFIErrorSetRaised(error);
    TVMFFIObjectDecRef(error);
    ck_assert_str_eq(last_error(), "one: two");
    ck_assert_int_eq(heap.live, 0);
}

static void *raise_and_end(UNUSED void *argument)
{
    TVMFFIErrorSetRaisedFromCStr("Theirs", "left behind");
    return NULL;
}

TEST(an_error_belongs_to_its_thread_and_ends_with_it)
{
    pthread_t thread;
    ASSERT_OK(use_counting_heap());
    TVMFFIErrorSetRaisedFromCStr("Mine", "kept");
    ck_assert(pthread_create(&thread, NULL, raise_and_end, NULL) == 0 && pthread_join(thread, NULL) == 0);
    ck_assert_str_eq(last_error(), "Mine: kept");
    ck_assert_int_eq(heap.live, 0);
}

TEST(the_allocator_is_set_before_use)
{
    ASSERT_OK(use_counting_heap());
    ASSERT_RAISES("both of its functions", tenon_rt_set_allocator(&(TenonRtAllocator){NULL, NULL, NULL}));
    ASSERT_RAISES("allocated already", use_counting_heap());
}

static PACKED(give_string)
{
    return TVMFFIStringFromByteArray(&(TVMFFIByteArray){"a long string", 13}, result);
}

TEST(an_unwanted_result_is_released)
{
    TVMFFIObjectHandle function;
    ASSERT_OK(use_counting_heap());
    ASSERT_RAISES("ValueError", TVMFFIFunctionCreate(NULL, NULL, NULL, &function));
    ASSERT_RAISES("expected a Function, but got NULL", tenon_rt_call(NULL, NULL, 0, NULL));
    ASSERT_OK(TVMFFIFunctionCreate(NULL, give_string, NULL, &function));
    ASSERT_OK(tenon_rt_call(function, NULL, 0, NULL));
    TVMFFIObjectDecRef(function);
    ck_assert_int_eq(heap.live, 0);
}

TEST(the_registry_tells_many_names_apart)
{
    static int numbers[2000];
    char name[16];
    for (int i = 0; i < 2000; i++) {
        numbers[i] = i;
        snprintf(name, sizeof name, "f%d", i);
        ASSERT_OK(tenon_rt_register(name, give_self, &numbers[i]));
    }
    for (int i = 0; i <= 2000; i++) {
        TVMFFIObjectHandle function;
        TVMFFIAny result;
        size_t size = (size_t)snprintf(name, sizeof name, "f%d!", i) - 1;
        ASSERT_OK(TVMFFIFunctionGetGlobal(&(TVMFFIByteArray){name, size}, &function));
        ck_assert(i == 2000 ? !function : tenon_rt_call(function, NULL, 0, &result) == 0 && result.v_int64 == i);
        TVMFFIObjectDecRef(function);
    }
}

static void register_farewell(void *self)
{
    ASSERT_OK(tenon_rt_register("farewell", give_self, self));
}

TEST(replacing_a_global_needs_permission)
{
    const TVMFFIByteArray name = {"ffi.SystemLib", 13};
    TVMFFIObjectHandle first, second, found;
    ASSERT_OK(TVMFFIFunctionCreate(NULL, give_self, register_farewell, &first));
    ASSERT_OK(TVMFFIFunctionCreate(NULL, give_self, NULL, &second));
    ASSERT_RAISES("ffi.SystemLib is already registered", TVMFFIFunctionSetGlobal(&name, first, false));
    ASSERT_RAISES("TypeError", TVMFFIFunctionSetGlobal(&name, NULL, true));
    ASSERT_OK(TVMFFIFunctionSetGlobal(&name, first, true));
    TVMFFIObjectDecRef(first);
    ASSERT_OK(TVMFFIFunctionSetGlobal(&name, second, true));
    ASSERT_OK(TVMFFIFunctionGetGlobal(&name, &found));
    ck_assert_ptr_eq(found, second);
    ASSERT_RAISES("already registered", tenon_rt_register("farewell", give_self, NULL));
}

static void *outer_slot, *inner_slot;
static int attempts;

/* Fails, then gives NULL, then needs the slot that needs it, and then works. */
static int init_outer(void **out);

static int init_inner(void **out)
{
    attempts++;
    *out = attempts == 2 ? NULL : &attempts;
    return attempts == 1 ? -2 : attempts == 3 ? TVMFFIHandleInitOnce(&outer_slot, init_outer) : 0;
}

static int init_outer(void **out)
{
    *out = &inner_slot;
    return TVMFFIHandleInitOnce(&inner_slot, init_inner);
}

TEST(init_once_nests_and_retries)
{
    ck_assert_int_eq(TVMFFIHandleInitOnce(&outer_slot, init_outer), -2);
    ASSERT_RAISES("gave NULL", TVMFFIHandleInitOnce(&outer_slot, init_outer));
    ASSERT_RAISES("its own result", TVMFFIHandleInitOnce(&outer_slot, init_outer));
    ck_assert(!outer_slot && !inner_slot);
    ASSERT_OK(TVMFFIHandleInitOnce(&outer_slot, init_outer));
    ASSERT_OK(TVMFFIHandleInitOnce(&outer_slot, init_outer));
    ck_assert(outer_slot == &inner_slot && inner_slot == &attempts && attempts == 4);
}
