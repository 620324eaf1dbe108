/* Calling probe.tn, compiled under the name `model`. The scripts compile this together with the generated header. */
#ifndef TENON_TESTS_OPENCL_PROBE_H
#define TENON_TESTS_OPENCL_PROBE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "../../runtime/expect.h"

int model_open(void);
int model_open_device(const char *choice);
void model_close(void);
int model_device_name(int index, char *name, size_t size);
const char *model_device_error(void);
int model_run(const float *x, const int32_t *shift, ptrdiff_t n, float *y, void *workspace);

enum { MOST_ROWS = 40, COLUMNS = 16 };

/* Returns the status. A success must have the right outputs. */
static inline int run_probe(int rows, int32_t first_shift)
{
    _Alignas(64) char workspace[4096];
    float x[MOST_ROWS][COLUMNS], y[MOST_ROWS][COLUMNS] = {{0}};
    int32_t shift[MOST_ROWS];
    for (int row = 0; row < MOST_ROWS; row++) {
        shift[row] = first_shift + row;
        for (int i = 0; i < COLUMNS; i++)
            x[row][i] = (float)(row * COLUMNS + i - first_shift);
    }
    int status = model_run(&x[0][0], shift, rows, &y[0][0], workspace);
    for (int row = 0; status == 0 && row < rows; row++)
        for (int i = 0; i < COLUMNS; i++)
            EXPECT(y[row][i] == x[rows - 1 - row][COLUMNS - 1 - i] * (float)(COLUMNS - i) + (float)shift[row]);
    return status;
}

static inline void expect_error(int status, const char *phrase)
{
    if (status != -1 || !strstr(model_device_error(), phrase))
        fprintf(stderr, "got %d and \"%s\", not \"%s\"\n", status, model_device_error(), phrase);
    EXPECT(status == -1 && strstr(model_device_error(), phrase));
}

#endif
