/* The tables that go with a spectrogram: windows, and the mel filter bank. They are computed in double precision. */
#include <math.h>

#include "read/onnx/call.h"

static int64_t count_input(Call *call, int position, const char *name, int64_t least, int64_t most)
{
    int64_t count = known_whole_number(call, position);
    check_range(call, name, INTS(count), least, most);
    return count;
}

static const Node *in_output_type(Call *call, const Tensor *table)
{
    const Node *constant = graph_constant(call->ctx, table, NULL);
    return make_convert(call->ctx, constant, dtype_attribute(call, "output_datatype", DTYPE_F32));
}

static const Node *cosine_window(Call *call, double mean, double first_harmonic, double second_harmonic)
{
    int64_t size = count_input(call, 0, "size", 0, MAX_TABLE_ENTRIES);
    double period = (double)(flag_attribute(call, "periodic", true) ? size : size - 1);
    Tensor *window = tensor_new(call->ctx, DTYPE_F64, INTS(size));
    for (int64_t i = 0; i < size; i++) {
        double angle = 2 * M_PI * (double)i / period;
        tensor_set(window, i, (Scalar){.real = mean - first_harmonic * cos(angle) + second_harmonic * cos(2 * angle)});
    }
    return in_output_type(call, window);
}

const Node *onnx_hann_window(Call *call)
{
    return cosine_window(call, 0.5, 0.5, 0);
}

const Node *onnx_hamming_window(Call *call)
{
    return cosine_window(call, 25.0 / 46, 21.0 / 46, 0);
}

const Node *onnx_blackman_window(Call *call)
{
    return cosine_window(call, 0.42, 0.5, 0.08);
}

static double mel_of(double hertz)
{
    return 2595 * log10(1 + hertz / 700);
}

static double hertz_of(double mel)
{
    return 700 * (pow(10, mel / 2595) - 1);
}

/* A triangle over bins, which is 1 at its peak. */
static double triangle(double bin, double start, double peak, double end)
{
    if (bin == peak)
        return 1;
    if (bin <= start || bin >= end)
        return 0;
    return bin < peak ? (bin - start) / (peak - start) : (end - bin) / (end - peak);
}

const Node *onnx_mel_weight_matrix(Call *call)
{
    Context *ctx = call->ctx;
    int64_t length = count_input(call, 1, "dft_length", 1, MAX_TABLE_ENTRIES), bins = length / 2 + 1;
    int64_t bands = count_input(call, 0, "num_mel_bins", 0, MAX_TABLE_ENTRIES / bins);
    double rate = (double)count_input(call, 2, "sample_rate", 1, MAX_SETTING);
    double lowest = tensor_get_real(known_element(call, 3), 0), highest = tensor_get_real(known_element(call, 4), 0);
    if (!(lowest >= 0 && lowest <= highest && highest <= rate))
        fail(ctx, TENON_INVALID_INPUT, "the edges must rise from 0 or more to at most the sample rate");

    /* ONNX rounds the corners down to bins, and stops a step short of the upper edge. */
    double *corners = NEW_ARRAY(ctx, double, bands + 2),
           step = (mel_of(highest) - mel_of(lowest)) / (double)(bands + 2);
    for (int64_t i = 0; i < bands + 2; i++)
        corners[i] = floor((double)(length + 1) * hertz_of(mel_of(lowest) + (double)i * step) / rate);
    Tensor *matrix = tensor_new(ctx, DTYPE_F64, INTS(bins, bands));
    for (int64_t bin = 0; bin < bins; bin++)
        for (int64_t band = 0; band < bands; band++)
            tensor_set(matrix, bin * bands + band,
                       (Scalar){.real = triangle((double)bin, corners[band], corners[band + 1], corners[band + 2])});
    return in_output_type(call, matrix);
}
