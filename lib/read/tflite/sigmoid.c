#include "read/tflite/sigmoid.h"

#include <math.h>

/* The table has the logistic function in 16 bits, at every 2^9 steps. */
enum { ENTRIES = 256, LAST_ENTRY = ENTRIES - 1, ENTRY_BITS = 9 };

static double logistic_at(double entry)
{
    return 65536 / (1 + exp(-ldexp(entry, ENTRY_BITS) / SIGMOID_STEPS_PER_UNIT));
}

/* Each entry makes up for half of the error that interpolation has midway to the next. */
static const Node *sigmoid_table(const Operation *operation)
{
    Context *ctx = operation->ctx;
    static const char name[] = "sigmoid_table";
    Map *tables = &operation->scope->importer->tables;
    if (!map_get_name(tables, name)) {
        Tensor *table = tensor_new(ctx, DTYPE_U16, INTS(ENTRIES));
        for (int i = 0; i < LAST_ENTRY; i++) {
            double error = logistic_at(i + 0.5) - (logistic_at(i) + logistic_at(i + 1)) / 2;
            tensor_set(table, i, (Scalar){.integer = llround(logistic_at(i) + error / 2)});
        }
        tensor_set(table, LAST_ENTRY, (Scalar){.integer = UINT16_MAX});
        map_put_name(ctx, tables, name, table);
    }
    return graph_constant(ctx, map_get_name(tables, name), name);
}

/* At |x| / 2^bits entries, with that many more bits. Just before the table's end, it rounds to the reference's limit.
 */
static const Node *interpolate(const Operation *operation, const Node *x, int bits)
{
    Context *ctx = operation->ctx;
    const Node *table = sigmoid_table(operation);
    const Node *size = with_number(ctx, OP_MIN, make_unary(ctx, OP_ABS, x), (LAST_ENTRY << bits) - 1);
    const Node *index = make_convert(ctx, with_number(ctx, OP_SHR, size, bits), DTYPE_U8);
    const Node *below = make_convert(ctx, graph_gather(ctx, table, index, 0), DTYPE_I32);
    const Node *above = make_convert(ctx, graph_gather(ctx, table, with_number(ctx, OP_ADD, index, 1), 0), DTYPE_I32);
    const Node *fraction = with_number(ctx, OP_AND, size, (1 << bits) - 1);
    const Node *rise = make_binary(ctx, OP_MUL, make_binary(ctx, OP_SUB, above, below), fraction);
    return make_binary(ctx, OP_ADD, with_number(ctx, OP_MUL, below, 1 << bits), rise);
}

/* The curve is symmetric about 1/2. Gives its distance from there, rounded to lose `dropped` bits. */
static const Node *signed_distance(Context *ctx, const Node *x, const Node *value, int bits, int dropped)
{
    double middle = ldexp(32768, bits), half_step = ldexp(1, dropped - 1);
    const Node *distance = with_number(ctx, OP_SHR, with_number(ctx, OP_SUB, value, middle - half_step), dropped);
    const Node *sign =
        select_where(ctx, with_number(ctx, OP_LT, x, 0), graph_fill_like(ctx, x, -1), graph_fill_like(ctx, x, 1));
    return make_binary(ctx, OP_MUL, distance, sign);
}

const Node *logistic_i16(const Operation *operation, const Node *x)
{
    Context *ctx = operation->ctx;
    const Node *value = interpolate(operation, x, ENTRY_BITS);
    const Node *distance = signed_distance(ctx, x, value, ENTRY_BITS, ENTRY_BITS + 1);
    return make_convert(ctx, with_number(ctx, OP_ADD, distance, 1 << 14), DTYPE_I16);
}

/* tanh(x) = 2 * logistic(2 * x) - 1 */
const Node *tanh_i16(const Operation *operation, const Node *x)
{
    Context *ctx = operation->ctx;
    const Node *value = interpolate(operation, x, ENTRY_BITS - 1);
    return make_convert(ctx, signed_distance(ctx, x, value, ENTRY_BITS - 1, ENTRY_BITS - 1), DTYPE_I16);
}
