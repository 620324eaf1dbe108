/* Runs every unit test, each in a process of its own. */
#include <stdlib.h>
#include <string.h>

#include "unit.h"

/* Only there to end a test that hangs. */
enum { TIMEOUT_SECONDS = 600 };

/* The tests add themselves before main starts, a file at a time. */
static SRunner *runner;
static const char *current_file;
static TCase *current_case;

/* "arith" for "tests/unit/arith_test.c". Check keeps the pointer. */
static const char *suite_name(const char *file)
{
    const char *slash = strrchr(file, '/');
    const char *name = slash ? slash + 1 : file;
    const char *suffix = strstr(name, "_test.c");
    return suffix ? strndup(name, (size_t)(suffix - name)) : name;
}

void add_test(const char *file, const TTest *test)
{
    if (!runner)
        runner = srunner_create(NULL);
    if (!current_file || strcmp(file, current_file) != 0) {
        const char *name = suite_name(file);
        Suite *suite = suite_create(name);
        current_file = file;
        current_case = tcase_create(name); /* NOLINT(clang-analyzer-unix.Malloc): Check keeps the name. */
        tcase_set_timeout(current_case, TIMEOUT_SECONDS);
        suite_add_tcase(suite, current_case);
        srunner_add_suite(runner, suite);
    }
    tcase_add_test(current_case, test);
}

static void run_body(Context *ctx, void *body)
{
    (*(void (**)(Context *))body)(ctx);
}

void run_with_context(void (*body)(Context *ctx))
{
    Context *ctx = tenon_context_new();
    ck_assert_ptr_nonnull(ctx);
    ck_assert_msg(protect(ctx, run_body, &body) == TENON_OK, "%.1000s", ctx->error);
    tenon_context_free(ctx);
}

Trap set_trap(Context *ctx, jmp_buf *on_failure)
{
    Trap trap = {ctx->on_failure, ctx->origin, ctx->pass};
    ctx->on_failure = on_failure;
    ctx->status = TENON_OK;
    ctx->error[0] = '\0';
    return trap;
}

void clear_trap(Context *ctx, const Trap *trap)
{
    ctx->on_failure = trap->on_failure;
    ctx->origin = trap->origin;
    ctx->pass = trap->pass;
}

bool failed_with(const Context *ctx, TenonStatus status, const char *fragment)
{
    return ctx->status == status && strstr(ctx->error, fragment);
}

int main(void)
{
    srunner_run_all(runner, CK_ENV);
    return srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
