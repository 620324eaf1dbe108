/* Sharpens an image that is dark on the left and light on the right, and prints a row of the result. */
#include <stdio.h>
#include <stdlib.h>

#include "sharpen.h"

enum { HEIGHT = 20, WIDTH = 6 };

int main(void)
{
    static float image[HEIGHT + 2][WIDTH + 2];
    static float sharp[HEIGHT][WIDTH];
    for (int y = 0; y < HEIGHT + 2; y++)
        for (int x = 0; x < WIDTH + 2; x++)
            image[y][x] = x <= WIDTH / 2 ? 0.25F : 0.75F;

    size_t blocks = (sharpen_workspace_bytes(HEIGHT, WIDTH) / SHARPEN_WORKSPACE_ALIGN) + 1;
    void *workspace = aligned_alloc(SHARPEN_WORKSPACE_ALIGN, blocks * SHARPEN_WORKSPACE_ALIGN);
    int status = workspace ? sharpen_run(&image[0][0], 1.0F, HEIGHT, WIDTH, &sharp[0][0], workspace) : 1;
    free(workspace);
    for (int x = 0; x < WIDTH && status == 0; x++)
        printf("%g%c", sharp[HEIGHT - 1][x], x < WIDTH - 1 ? ' ' : '\n');
    return status;
}
