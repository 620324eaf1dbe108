/* Trains the network of network.tn from scratch, and tests it. All memory is static. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "predict.h"
#include "step.h"

enum { BATCH = 32, PIXELS = 28 * 28, CLASSES = 10, TRAINING = 60000, TESTING = 10000, EPOCHS = 8, REPORTS = 16 };
enum { PICTURES_MAGIC = 0x803, LABELS_MAGIC = 0x801 };

static const float FIRST_RATE = 0.02F;

typedef struct Parameters {
    _Alignas(64) float w1[3 * 3 * 1 * 16];
    float b1[16], w2[3 * 3 * 16 * 32], b2[32], w3[1568 * 64], b3[64], w4[64 * 10], b4[10];
} Parameters;

#define EACH(p) (p).w1, (p).b1, (p).w2, (p).b2, (p).w3, (p).b3, (p).w4, (p).b4

typedef struct State {
    Parameters parameters, velocities;
} State;

/* The training pictures come first, then those for the test. */
static uint8_t pictures[TRAINING + TESTING][PIXELS], labels[TRAINING + TESTING];
static uint8_t batch_pictures[BATCH][PIXELS], batch_labels[BATCH];
static State states[2]; /* each step reads one and writes the other */

static union {
    step_workspace step;
    predict_workspace predict;
} workspace;

/* An IDX file starts with big-endian words: a magic number whose last byte is the rank, then the sizes. */
static bool read_idx(const char *folder, const char *name, uint32_t magic, void *data, size_t bytes)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        return false;
    }
    uint8_t header[16];
    size_t words = 1 + (magic & 0xff);
    bool is_good = fread(header, 4, words, file) == words && (uint32_t)(header[2] << 8 | header[3]) == magic &&
                   fread(data, 1, bytes, file) == bytes;
    fclose(file);
    if (!is_good)
        fprintf(stderr, "%s: not the uncompressed file of Fashion-MNIST\n", path);
    return is_good;
}

static bool read_data(const char *folder)
{
    return read_idx(folder, "train-images-idx3-ubyte", PICTURES_MAGIC, pictures, (size_t)TRAINING * PIXELS) &&
           read_idx(folder, "train-labels-idx1-ubyte", LABELS_MAGIC, labels, TRAINING) &&
           read_idx(folder, "t10k-images-idx3-ubyte", PICTURES_MAGIC, pictures + TRAINING, (size_t)TESTING * PIXELS) &&
           read_idx(folder, "t10k-labels-idx1-ubyte", LABELS_MAGIC, labels + TRAINING, TESTING);
}

/* From 0 up to 1, and the same in every run. */
static double next_random(void)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(seed >> 32) / 4294967296.0;
}

/* The variance keeps the size of the signal from layer to layer. */
static void randomize(float *weights, int inputs, int outputs)
{
    for (int i = 0; i < inputs * outputs; i++)
        weights[i] = (float)((2 * next_random() - 1) * sqrt(6.0 / inputs));
}

static void put_in_batch(int place, int picture)
{
    for (int i = 0; i < PIXELS; i++)
        batch_pictures[place][i] = pictures[picture][i];
    batch_labels[place] = labels[picture];
}

static float train_step(const State *old, State *next, float rate)
{
    float loss;
    for (int i = 0; i < BATCH; i++)
        put_in_batch(i, (int)(next_random() * TRAINING));
    step_run(batch_pictures[0], batch_labels, &rate, EACH(old->parameters), EACH(old->velocities), &loss,
             EACH(next->parameters), EACH(next->velocities), &workspace);
    return loss;
}

static int best_class(const float *scores)
{
    int best = 0;
    for (int i = 1; i < CLASSES; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

static double test_accuracy(const Parameters *parameters)
{
    int correct = 0;
    for (int first = 0; first < TESTING; first += BATCH) {
        float scores[BATCH][CLASSES];
        int count = TESTING - first < BATCH ? TESTING - first : BATCH;
        for (int i = 0; i < count; i++)
            put_in_batch(i, TRAINING + first + i);
        predict_run(batch_pictures[0], EACH(*parameters), scores[0], &workspace);
        for (int i = 0; i < count; i++)
            correct += best_class(scores[i]) == batch_labels[i];
    }
    return 100.0 * correct / TESTING;
}

int main(int argc, char **argv)
{
    long steps = argc == 3 ? strtol(argv[2], NULL, 10) : EPOCHS * TRAINING / BATCH;
    if (argc < 2 || argc > 3 || steps < REPORTS) {
        fprintf(stderr, "usage: %s FOLDER-OF-IDX-FILES [STEPS, at least %d]\n", argv[0], REPORTS);
        return 2;
    }
    if (!read_data(argv[1]))
        return 1;
    randomize(states[0].parameters.w1, 3 * 3, 16);
    randomize(states[0].parameters.w2, 3 * 3 * 16, 32);
    randomize(states[0].parameters.w3, 1568, 64);
    randomize(states[0].parameters.w4, 64, CLASSES);

    long step = 0;
    for (int report = 1; report <= REPORTS; report++) {
        long first = step;
        double total = 0;
        for (; step < steps / REPORTS * report + (report == REPORTS ? steps % REPORTS : 0); step++) {
            float rate = FIRST_RATE * (float)(steps - step) / (float)steps;
            total += train_step(&states[step % 2], &states[1 - step % 2], rate);
        }
        printf("step %5ld of %ld: loss %.3f after %.1f s\n", step, steps, total / (double)(step - first),
               (double)clock() / CLOCKS_PER_SEC);
        fflush(stdout);
    }
    printf("test accuracy: %.2f%%\n", test_accuracy(&states[step % 2].parameters));
    return 0;
}
