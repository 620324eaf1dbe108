/* Joining modules for different targets, through the public API. */
#include <string.h>

#include "lower/plan.h"
#include "tensors.h"
#include "unit.h"

static const char twice[] = "arena fast: 64 bytes;\n"
                            "kernel twice(x: f32[2]) -> y: f32[2] { y[i] = x[i] * 2; }\n"
                            "@properties(target = \"c\") kernel main(x: f32[2]) -> y: f32[2] { y[i] = x[i] + 1; }";

static const char *target_of(const Module *module, const char *name)
{
    const Property *target = function_property(module_find(module, name), PROPERTY_TARGET);
    return target ? target->text : "none";
}

static const Module *merge_two(Context *ctx, const char *target, const Module *first, const Module *second)
{
    return tenon_module_merge(ctx, (const char *[]){target, "opencl-gpu"}, (const Module *[]){first, second}, 2);
}

TEST(an_imported_kernel_gets_the_target_of_the_module_that_defines_it)
{
    const Module *device = tenon_module_parse(ctx, twice);
    const Module *host = tenon_module_parse_with(ctx,
                                                 "kernel square(x: f32[2]) -> y: f32[2] { y[i] = x[i] * x[i]; }"
                                                 "fn whole(x: f32[2]) -> f32[2] { square(main(twice(x))) }",
                                                 device);
    const Module *merged = merge_two(ctx, "avx2", host, device);
    ck_assert_msg(merged, "%s", tenon_error(ctx));
    ck_assert_str_eq(merged->entry, "whole");
    ck_assert_str_eq(target_of(merged, "twice"), "opencl-gpu");
    ck_assert_str_eq(target_of(merged, "main"), "c");
    ck_assert_str_eq(target_of(merged, "square"), "avx2");
    ck_assert_str_eq(target_of(merge_two(ctx, NULL, host, device), "square"), "none");
    ck_assert(merged->functions.count == 4 && merged->arenas.count == 1);

    const Module *read_back = tenon_module_parse(ctx, tenon_module_text(ctx, merged));
    const Tensor *x = tensor_of(ctx, DTYPE_F32, INTS(2), NUMBERS(1, 3));
    ASSERT_TENSOR(run_module(ctx, read_back, TENSORS(x)), INTS(2), NUMBERS(9, 49));
}

static void assert_refused(Context *ctx, const Module *result, const char *fragment)
{
    ck_assert_msg(!result && strstr(tenon_error(ctx), fragment), "expected \"%s\" in: %s", fragment, tenon_error(ctx));
}

TEST(a_name_has_one_definition_and_a_module_one_target)
{
    const Module *module = tenon_module_parse(ctx, twice);
    const Module *clash = tenon_module_parse(ctx, "kernel twice(x: f32[1]) -> y: f32[1] { y[i] = x[i]; }");
    assert_refused(ctx, merge_two(ctx, "c", module, clash),
                   "text:1:8: a function named 'twice' is already defined at text:2:8");
    clash = tenon_module_parse(ctx, "arena FAST: 8 bytes;  kernel other(x: f32[1]) -> y: f32[1] { y[i] = x[i]; }");
    assert_refused(ctx, merge_two(ctx, "c", module, clash), "an arena named 'fast' is already defined at text:1:7");
    assert_refused(ctx, merge_two(ctx, "c", module, module), "a module has one target");
}

TEST(a_merge_passes_on_an_earlier_failure)
{
    const Module *module = tenon_module_parse(ctx, twice);
    assert_refused(ctx, merge_two(ctx, "c", tenon_module_parse_with(ctx, "nonsense", module), module), "'nonsense'");
    assert_refused(ctx, tenon_module_merge(ctx, NULL, NULL, 0), "at least one module");
}
