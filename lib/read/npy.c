/* A .npy file is a magic string, a version, the header's length, a Python dictionary as text, and the elements. */
#include "read/npy.h"

#include <string.h>

#include "read/raw.h"
#include "support/number.h"
#include "support/text.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, VERSION_BYTES = 2, DATA_ALIGN = 64 };

typedef struct Header {
    Context *ctx;
    const char *rest; /* the text that is still to be parsed */
    const char *descr;
    bool fortran_order, has_order, has_shape;
    IntVector shape;
} Header;

/* NumPy's code for a type, without the byte order: "f4". */
static const char *type_code(Context *ctx, DType dtype)
{
    char kind = dtype_is_float(dtype) ? 'f' : dtype_is_signed(dtype) ? 'i' : dtype_is_unsigned(dtype) ? 'u' : 'b';
    /* NumPy saves the types that it does not have as raw bytes. */
    return string_printf(ctx, "%c%d", dtype_is_small_float(dtype) && dtype != DTYPE_F16 ? 'V' : kind,
                         dtype_bytes(dtype));
}

static _Noreturn void fail_expecting(const Header *header, const char *wanted)
{
    fail(header->ctx, TENON_INVALID_INPUT, "the .npy header is malformed: expected %s", wanted);
}

static void skip_spaces(Header *header)
{
    header->rest += strspn(header->rest, " \t\r\n");
}

static bool accept(Header *header, const char *token)
{
    skip_spaces(header);
    if (!string_starts_with(header->rest, token))
        return false;
    header->rest += strlen(token);
    return true;
}

static void expect(Header *header, const char *token)
{
    if (!accept(header, token))
        fail_expecting(header, string_printf(header->ctx, "\"%s\"", token));
}

/* Steps over the comma after an item, which only the last one may lack. */
static void end_item(Header *header, char closer)
{
    if (!accept(header, ",") && *header->rest != closer)
        fail_expecting(header, string_printf(header->ctx, "\",\" or \"%c\"", closer));
}

static const char *parse_string(Header *header)
{
    bool quoted = accept(header, "'") || accept(header, "\"");
    const char *start = header->rest;
    const char *end = quoted ? strchr(start, start[-1]) : NULL;
    if (!end)
        fail_expecting(header, "a quoted string");
    header->rest = end + 1;
    return string_copy(header->ctx, start, (size_t)(end - start));
}

static void parse_shape(Header *header)
{
    header->shape.count = 0;
    expect(header, "(");
    while (!accept(header, ")")) {
        size_t digits = strspn(header->rest, "0123456789");
        int64_t size;
        if (!parse_integer(string_copy(header->ctx, header->rest, digits), &size))
            fail_expecting(header, "a size");
        PUSH(header->ctx, header->shape, size);
        header->rest += digits;
        accept(header, "L"); /* Python 2 marks long integers. */
        end_item(header, ')');
    }
}

static void parse_entry(Header *header)
{
    const char *key = parse_string(header);
    expect(header, ":");
    if (string_equal(key, "descr")) {
        if (accept(header, "["))
            fail(header->ctx, TENON_UNSUPPORTED, "structured arrays are not supported; save a plain array of numbers");
        header->descr = parse_string(header);
    } else if (string_equal(key, "fortran_order")) {
        header->fortran_order = accept(header, "True");
        if (!header->fortran_order)
            expect(header, "False");
        header->has_order = true;
    } else if (string_equal(key, "shape")) {
        parse_shape(header);
        header->has_shape = true;
    } else {
        fail_expecting(header, "the key descr, fortran_order or shape");
    }
}

static Header parse_header(Context *ctx, const char *text)
{
    Header header = {ctx, text};
    expect(&header, "{");
    while (!accept(&header, "}")) {
        parse_entry(&header);
        end_item(&header, '}');
    }
    if (!header.descr || !header.has_order || !header.has_shape)
        fail_expecting(&header, "the keys descr, fortran_order and shape");
    return header;
}

static DType header_dtype(const Header *header)
{
    const char *code = header->descr + (*header->descr && strchr("<>|=", *header->descr));
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_INDEX; dtype++)
        if (string_equal(code, type_code(header->ctx, dtype)))
            return dtype;
    fail(header->ctx, TENON_UNSUPPORTED,
         "the element type \"%.40s\" is not supported; save the array as float16, float32, float64, an integer type or "
         "bool",
         header->descr);
}

/* Takes `size` bytes of the header off the front of `file`. */
static const uint8_t *take(Context *ctx, Bytes *file, size_t size)
{
    if (file->size < size)
        fail(ctx, TENON_INVALID_INPUT, "the file is truncated: it ends inside the .npy header");
    const uint8_t *taken = file->at;
    *file = (Bytes){file->at + size, file->size - size};
    return taken;
}

static const char *take_header_text(Context *ctx, Bytes *file)
{
    if (file->size < MAGIC_BYTES || memcmp(take(ctx, file, MAGIC_BYTES), magic, MAGIC_BYTES) != 0)
        fail(ctx, TENON_INVALID_INPUT, "not a .npy file: it does not start with NumPy's magic string");
    const uint8_t *version = take(ctx, file, VERSION_BYTES);
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        fail(ctx, TENON_UNSUPPORTED, ".npy version %d.%d is not supported; versions 1.0 to 3.0 are", version[0],
             version[1]);
    size_t length = 0;
    for (int i = 0; i < (version[0] == 1 ? 2 : 4); i++)
        length |= (size_t)*take(ctx, file, 1) << (8 * i);
    return string_copy(ctx, (const char *)take(ctx, file, length), length);
}

/* Reorders elements that were stored with the first axis varying fastest. */
static const Tensor *from_fortran_order(Context *ctx, const Tensor *stored)
{
    Tensor *tensor = tensor_new(ctx, stored->dtype, stored->shape);
    int width = dtype_bytes(tensor->dtype);
    for (int64_t position = 0; position < tensor->count; position++) {
        int64_t source = 0, rest = position;
        for (int axis = tensor->shape.count - 1; axis >= 0; axis--) {
            source = source * tensor->shape.at[axis] + rest % tensor->shape.at[axis];
            rest /= tensor->shape.at[axis];
        }
        memcpy((char *)tensor->data + position * width, (const char *)stored->data + source * width, (size_t)width);
    }
    return tensor;
}

const Tensor *decode_npy(Context *ctx, Bytes file)
{
    Header header = parse_header(ctx, take_header_text(ctx, &file));
    ByteOrder order = *header.descr == '<'   ? LOW_BYTE_FIRST
                      : *header.descr == '>' ? HIGH_BYTE_FIRST
                                             : host_byte_order();
    const Tensor *stored = raw_tensor(ctx, header_dtype(&header), AS_INTS(header.shape), file, order);
    return header.fortran_order ? from_fortran_order(ctx, stored) : stored;
}

Bytes encode_npy(Context *ctx, const Tensor *tensor)
{
    const char *order = dtype_bytes(tensor->dtype) == 1 ? "|" : host_byte_order() == LOW_BYTE_FIRST ? "<" : ">";
    Text header = {ctx};
    text_printf(&header, "{'descr': '%s%s', 'fortran_order': False, 'shape': (%s%s), }", order,
                type_code(ctx, tensor->dtype), ints_join(ctx, tensor->shape, ", "),
                tensor->shape.count == 1 ? "," : "");
    uint8_t version_and_length[] = {1, 0, 0, 0};
    while ((MAGIC_BYTES + sizeof version_and_length + header.length + 1) % DATA_ALIGN != 0)
        text_add(&header, " ");
    text_add(&header, "\n");
    version_and_length[2] = (uint8_t)header.length;
    version_and_length[3] = (uint8_t)(header.length >> 8);

    Text file = {ctx};
    text_add(&file, magic);
    text_append(&file, version_and_length, sizeof version_and_length);
    text_append(&file, header.bytes, header.length);
    if (tensor->count > 0)
        text_append(&file, tensor->data, tensor_bytes(tensor));
    return (Bytes){(const uint8_t *)file.bytes, file.length};
}
