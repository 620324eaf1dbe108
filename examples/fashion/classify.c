/* Classifies a 28x28 PGM picture of a piece of clothing, with the C that tenon makes from fashion.onnx. */
#define _XOPEN_SOURCE 700

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "fashion.h"

enum { PIXELS = 28 * 28, LABELS = 10, REPEATS = 1000 };

static const char *const labels[LABELS] = {"t-shirt", "trouser", "pullover", "dress", "coat",
                                           "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};

/* Reads the next word of a PGM header and the blank after it, skipping comments, and compares it. */
static bool header_has(FILE *file, const char *expected)
{
    char word[8];
    while (fscanf(file, " %1[#]", word) == 1)
        if (fscanf(file, "%*[^\n]") == EOF)
            return false;
    return fscanf(file, "%7s%*c", word) == 1 && strcmp(word, expected) == 0;
}

/* Gives the pixels from 0 (the black background) to 1. */
static bool read_picture(FILE *file, float picture[PIXELS])
{
    unsigned char pixels[PIXELS];
    if (!header_has(file, "P5") || !header_has(file, "28") || !header_has(file, "28") || !header_has(file, "255") ||
        fread(pixels, 1, PIXELS, file) != PIXELS)
        return false;
    for (int i = 0; i < PIXELS; i++)
        picture[i] = (float)pixels[i] / 255.0f;
    return true;
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: classify PICTURE.pgm\n", stderr);
        return 2;
    }
    FILE *file = fopen(argv[1], "rb");
    if (!file) {
        perror(argv[1]);
        return 1;
    }
    float picture[PIXELS];
    bool is_picture = read_picture(file, picture);
    fclose(file);
    if (!is_picture) {
        fprintf(stderr, "%s: expected a binary PGM of 28 by 28 pixels with 256 greys\n", argv[1]);
        return 1;
    }

    static fashion_workspace workspace;
    float probabilities[LABELS];
    double start = microseconds();
    for (int i = 0; i < REPEATS; i++)
        if (fashion_run(picture, probabilities, &workspace) != 0)
            return 1;
    double elapsed = microseconds() - start;

    int best = 0;
    for (int label = 1; label < LABELS; label++)
        if (probabilities[label] > probabilities[best])
            best = label;
    printf("%s (%.1f%%) in %.1f microseconds\n", labels[best], 100.0 * probabilities[best], elapsed / REPEATS);
    return 0;
}
