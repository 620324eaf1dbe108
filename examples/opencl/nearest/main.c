/* Finds the point of a 10 by 10 by 10 lattice that is nearest to a query, partly on a device and partly on the CPU. */
#include <stdio.h>

#include "nearest.h"

enum { SIDE = 10 };

int main(void)
{
    static float points[SIDE][SIDE][SIDE][3];
    for (int x = 0; x < SIDE; x++) {
        for (int y = 0; y < SIDE; y++) {
            for (int z = 0; z < SIDE; z++) {
                points[x][y][z][0] = (float)x;
                points[x][y][z][1] = (float)y;
                points[x][y][z][2] = (float)z;
            }
        }
    }
    const float query[3] = {3.2F, 0.9F, 4.4F};
    static nearest_workspace workspace;
    int32_t position = 0;

    /* Opening builds the kernels, so a program does it once and then runs as often as it likes. */
    int status = nearest_open();
    if (status == 0)
        status = nearest_run(&points[0][0][0][0], query, &position, &workspace);
    if (status == 0)
        printf("point %d is nearest\n", (int)position);
    else
        fprintf(stderr, "%s\n", nearest_device_error());
    nearest_close();
    return status != 0;
}
