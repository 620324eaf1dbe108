/* Uses the installed library as a program would. install.sh compares what it writes with the command's output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/tenon.h>

static void expect(const TenonContext *context, TenonStatus status, TenonStatus expected, const char *phrase)
{
    if (status == expected && strstr(tenon_error(context), phrase))
        return;
    fprintf(stderr, "expected status %d and \"%s\", but got %d: %s\n", expected, phrase, status, tenon_error(context));
    exit(1);
}

int main(void)
{
    TenonContext *context = tenon_context_new();
    if (!context)
        return 1;
    printf("tenon %s\n", tenon_version());

    /* Failures leave the context usable, and a model's default name does not outlast its compilation. */
    expect(context, tenon_set_option(context, "speed", "high"), TENON_BAD_USAGE, "speed");
    expect(context, tenon_set_option(context, "target", NULL), TENON_BAD_USAGE, "needs a value");
    expect(context, tenon_compile(context, NULL, "by_library"), TENON_BAD_USAGE, "needs a model");
    expect(context, tenon_compile(context, "absent.onnx", "by_library"), TENON_INVALID_INPUT, "absent.onnx");
    expect(context, tenon_compile(context, "fashion.onnx", "by_library"), TENON_OK, "");

    char name[] = "second";
    expect(context, tenon_set_option(context, "name", name), TENON_OK, "");
    name[0] = 'X';
    expect(context, tenon_set_option(context, "target", "avx2"), TENON_OK, "");
    expect(context, tenon_set_option(context, "io-in-workspace", NULL), TENON_OK, "");
    expect(context, tenon_set_option(context, "self-test", NULL), TENON_OK, "");
    expect(context, tenon_compile(context, "fashion.onnx", "by_library"), TENON_OK, "");

    tenon_context_free(context);
    return 0;
}
