/* Runs what build_kernels.c, build_graphs.c and the manual's programs made, on values that are exact in floats. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* install.sh includes the generated headers first, so the compiler checks these against them. */
size_t peaks_workspace_bytes(ptrdiff_t n);
int peaks_run(const float *x, float gain, ptrdiff_t n, float *best, int32_t *at, float *total, void *workspace);
int matvec_run(const float *a, const float *x, ptrdiff_t n, float *y, void *workspace);
int sums_run(const float *x, const float *gain, float *output_0, float *output_1, void *workspace);
int slope_run(const float *x, const float *w, float *output, void *workspace);

static void expect(int holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "%s is wrong\n", what);
    exit(1);
}

static void check_peaks(void *workspace)
{
    /* The running sums are 1 3 0 0 3 2, then -1 -2 -3 -4 -5 -6, then 0 1 1 1 2 7, before the gain doubles them. */
    const float x[3][6] = {{1, 2, -3, 0, 3, -1}, {-1, -1, -1, -1, -1, -1}, {0, 1, 0, 0, 1, 5}};
    float best[3], total[3];
    int32_t at[3];
    expect(peaks_run(&x[0][0], -2, 6, best, at, total, workspace) == 0, "the status of peaks");
    expect(best[0] == 6 && best[1] == -2 && best[2] == 14, "best");
    expect(at[0] == 1 && at[1] == 0 && at[2] == 5, "at");
    expect(total[0] == 18 && total[1] == 0 && total[2] == 24, "total");
}

static void check_matvec(void *workspace)
{
    const float a[4][3] = {{1, 0, 0}, {1, 1, 1}, {0, -1, 2}, {3, 2, 1}}, x[3] = {1, 10, 100};
    float y[4];
    expect(matvec_run(&a[0][0], x, 3, y, workspace) == 0, "the status of matvec");
    expect(y[0] == 1 && y[1] == 111 && y[2] == 190 && y[3] == 123, "y");
}

static void check_sums(void *workspace)
{
    /* The running sums are 2 -2 4 -10, and 10 doubles to 160. */
    const float x[4] = {1, -2, 3, -7}, gain = 2;
    float doubled[4], size = 0;
    expect(sums_run(x, &gain, doubled, &size, workspace) == 0, "the status of sums");
    expect(doubled[0] == 4 && doubled[1] == -4 && doubled[2] == 8 && doubled[3] == -20, "doubled");
    expect(size == 160, "size");
}

static void check_slope(void *workspace)
{
    /* The gradient is 2 * x * x * w. */
    const float x[3] = {1, 2, 3}, w[3] = {2, 1, -1};
    float slope[3];
    expect(slope_run(x, w, slope, workspace) == 0, "the status of slope");
    expect(slope[0] == 4 && slope[1] == 8 && slope[2] == -18, "the gradient");
}

int main(void)
{
    static _Alignas(64) unsigned char workspace[4096];
    expect(peaks_workspace_bytes(6) <= sizeof workspace, "the size of the workspace");
    check_peaks(workspace);
    check_matvec(workspace);
    check_sums(workspace);
    check_slope(workspace);
    return 0;
}
