/* Classifies four pictures with the int8 model, and compares every score with TFLite Micro's. */
#include <string.h>

#include "console.h"
#include "fashion_int8.h"
#include "samples.h"

static const char *const labels[LABELS] = {"t-shirt", "trouser", "pullover", "dress", "coat",
                                           "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};

/* All the memory that the model needs but its stack, with the input and the output. */
static fashion_int8_workspace workspace FASHION_INT8_WORKSPACE_SECTION;

static int classify(const Sample *sample)
{
    int8_t *picture = (int8_t *)&workspace.bytes[FASHION_INT8_INPUT_0_OFFSET];
    int8_t *scores = (int8_t *)&workspace.bytes[FASHION_INT8_OUTPUT_0_OFFSET];

    /* The input's scale is 1 / 255, so a pixel needs only the zero point. */
    for (int i = 0; i < PIXELS; i++)
        picture[i] = (int8_t)(sample->pixels[i] + FASHION_INT8_INPUT_0_ZERO_POINT);
    if (fashion_int8_run(picture, scores, &workspace) != 0)
        return 1;

    int best = 0;
    for (int label = 1; label < LABELS; label++)
        if (scores[label] > scores[best])
            best = label;
    console_print(labels[best]);
    console_print(" (");
    console_print_number((unsigned)(scores[best] - FASHION_INT8_OUTPUT_0_ZERO_POINT) * 100 / 256);
    int differs = memcmp(scores, sample->scores, LABELS) != 0;
    console_print(differs ? "%), but the scores differ from TFLite Micro's\n" : "%)\n");
    return differs;
}

int main(void)
{
    int status = 0;
    for (size_t i = 0; i < sizeof samples / sizeof samples[0]; i++)
        status |= classify(&samples[i]);
    return status;
}
