/* Printing numbers and constants, so that they read back bit for bit. */
#include <inttypes.h>
#include <math.h>

#include "eval/eval.h"
#include "read/raw.h"
#include "support/number.h"
#include "text/base64.h"
#include "text/printer.h"

enum { MAX_DECIMAL_ELEMENTS = 16, DATA_BYTES_PER_LINE = 84 };

static void print_real(Printer *printer, double value, bool single)
{
    if (isnan(value)) {
        put(printer, signbit(value) ? "-nan" : "nan");
        if (nan_fraction(value) != USUAL_NAN_FRACTION)
            text_printf(&printer->text, "(%" PRIu64 ")", nan_fraction(value));
        return;
    }
    char text[REAL_TEXT_CAPACITY];
    format_real(text, value, single);
    put(printer, text);
}

void print_number(Printer *printer, DType dtype, Scalar value)
{
    if (dtype == DTYPE_BOOL)
        put(printer, value.integer ? "true" : "false");
    else if (dtype_is_float(dtype))
        print_real(printer, value.real, dtype == DTYPE_F32);
    else if (dtype_is_unsigned(dtype))
        text_printf(&printer->text, "%" PRIu64, (uint64_t)value.integer);
    else
        text_printf(&printer->text, "%" PRId64, value.integer);
}

/* A signalling NaN, or a bool other than 0 and 1, would be changed by passing through a Scalar. */
static bool suits_decimals(const Tensor *tensor)
{
    if (tensor->count > MAX_DECIMAL_ELEMENTS)
        return false;
    for (int64_t i = 0; i < tensor->count; i++) {
        if (tensor->dtype == DTYPE_BOOL && ((const uint8_t *)tensor->data)[i] > 1)
            return false;
        if (dtype_is_float(tensor->dtype)) {
            double value = tensor_get(tensor, i).real;
            if (isnan(value) && nan_fraction(value) != USUAL_NAN_FRACTION)
                return false;
        }
    }
    return true;
}

static int data_number(Printer *printer, const Tensor *tensor)
{
    int *number = map_counter(printer->ctx, &printer->data_numbers, tensor);
    if (*number == 0) {
        PUSH(printer->ctx, printer->data, tensor);
        *number = printer->data.count;
    }
    return *number;
}

static void print_tensor_value(Printer *printer, const Tensor *tensor)
{
    if (suits_decimals(tensor)) {
        put(printer, " = [");
        for (int i = 0; i < tensor->count; i++) {
            put_separator(printer, i);
            print_number(printer, tensor->dtype, tensor_get(tensor, i));
        }
        put(printer, "]");
    } else {
        text_printf(&printer->text, " = data %d", data_number(printer, tensor));
    }
}

void print_constant(Printer *printer, const Node *constant)
{
    start_line(printer);
    put(printer, "const ");
    print_declaration(printer, constant);
    print_tensor_value(printer, known_value(&(Known){printer->ctx}, constant));
    end_statement(printer, constant);
}

void print_state(Printer *printer, State state)
{
    text_printf(&printer->text, "state %s: ", spelling(printer->ctx, state.variable->name));
    print_type(printer, state.variable->type);
    if (state.reset->shape.count > 0) {
        print_tensor_value(printer, state.reset);
    } else {
        put(printer, " = ");
        print_number(printer, state.reset->dtype, tensor_get(state.reset, 0));
    }
    put(printer, ";\n");
}

void print_data(Printer *printer)
{
    for (int i = 0; i < printer->data.count; i++) {
        const Tensor *tensor = printer->data.at[i];
        Bytes bytes = {tensor->data, tensor_bytes(tensor)};
        /* Writing takes the same swap as reading. */
        bytes.at = raw_tensor(printer->ctx, tensor->dtype, tensor->shape, bytes, LOW_BYTE_FIRST)->data;
        text_printf(&printer->text, "\ndata %d =", i + 1);
        for (size_t start = 0; start < bytes.size; start += DATA_BYTES_PER_LINE) {
            size_t left = bytes.size - start;
            put(printer, "\n    \"");
            base64_encode(&printer->text,
                          (Bytes){bytes.at + start, left < DATA_BYTES_PER_LINE ? left : DATA_BYTES_PER_LINE});
            put(printer, "\"");
        }
        put(printer, ";\n");
    }
}
