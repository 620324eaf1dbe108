#include "read/identify.h"

#include <string.h>

#include "support/text.h"

typedef struct Kind {
    const char *what;
    const char *extension;  /* if tenon reads it */
    const char *for_model;  /* the way out, where a model is wanted */
    const char *for_tensor; /* likewise; NULL if it is to save the array with NumPy */
} Kind;

#define EITHER(advice) advice, advice
#define NO_GRAPH "it has weights but no graph, so export the model that it belongs to as ONNX"
#define FROM_PYTORCH "load it in PyTorch, and export it with torch.onnx.export"
#define FROM_KERAS "load it in Keras, and convert it with tf.lite.TFLiteConverter or export it as ONNX"

static const Kind empty = {"empty", NULL, EITHER("its download or export may have failed")};
static const Kind lfs_pointer = {"a Git LFS pointer", NULL, EITHER("fetch the real file with `git lfs pull`")};
static const Kind web_page = {"a web page (HTML or XML)", NULL, EITHER("download the file again, by its raw link")};
static const Kind json = {"JSON text", NULL, "download or export the model as an .onnx or .tflite file"};
static const Kind zip = {"a zip archive", NULL, EITHER("unpack it, and give the file that is inside")};
static const Kind gzip = {"a gzip archive", NULL,
                          EITHER("unpack it with gunzip or tar, and give the file that is inside")};
static const Kind pytorch = {"a PyTorch checkpoint", NULL, FROM_PYTORCH};
static const Kind zipped_pytorch = {"a PyTorch checkpoint (a zip archive)", NULL, FROM_PYTORCH};
static const Kind pickle = {"a Python pickle, such as a PyTorch checkpoint", NULL,
                            "load it in Python, and export it as ONNX"};
static const Kind hdf5 = {"an HDF5 file, as Keras saves", NULL, FROM_KERAS};
static const Kind keras = {"a Keras model (a zip archive)", NULL, FROM_KERAS};
static const Kind safetensors = {"a safetensors file", NULL, NO_GRAPH};
static const Kind gguf = {"a GGUF file", NULL, NO_GRAPH};
static const Kind npz = {"a NumPy .npz archive (a zip archive)", NULL, NO_GRAPH, "unzip it, and give the .npy files"};
static const Kind npy = {"a NumPy array", ".npy", "give it with -i or --bind", "rename it to end in .npy"};
static const Kind onnx = {"an ONNX model", ".onnx", "rename it to end in .onnx"};
static const Kind tflite = {"a TFLite model", ".tflite", "rename it to end in .tflite"};

static bool has_bytes_at(Bytes file, size_t start, const char *bytes, size_t length)
{
    return file.size >= start + length && memcmp(file.at + start, bytes, length) == 0;
}

#define HAS_AT(file, start, literal) has_bytes_at(file, start, literal, sizeof(literal) - 1)

/* A zip archive names its first member at its start, and all of them at its end. */
static bool zip_names(Bytes file, const char *name)
{
    enum { START_BYTES = 256, END_BYTES = 1 << 16 };
    for (size_t at = 0; at < file.size; at++) {
        if (at == START_BYTES && file.size > START_BYTES + END_BYTES)
            at = file.size - END_BYTES;
        if (has_bytes_at(file, at, name, strlen(name)))
            return true;
    }
    return false;
}

static const Kind *kind_of_zip(Bytes file)
{
    if (zip_names(file, ".onnx") || zip_names(file, ".tflite"))
        return &zip;
    if (zip_names(file, "data.pkl") || zip_names(file, "constants.pkl") || zip_names(file, "/archive_format"))
        return &zipped_pytorch;
    if (zip_names(file, "model.weights.h5"))
        return &keras;
    return zip_names(file, ".npy") ? &npz : &zip;
}

/* The format has no magic number. Writers start with the IR version, field 1, and go on with one of fields 2 to 8. */
static bool starts_as_onnx(Bytes file)
{
    enum { LEAST_VERSION = 3, MOST_VERSION = 31 };
    static const uint8_t next_tags[] = {0x12, 0x1a, 0x22, 0x28, 0x32, 0x3a, 0x42};
    return file.size > 2 && file.at[0] == 0x08 && file.at[1] >= LEAST_VERSION && file.at[1] <= MOST_VERSION &&
           memchr(next_tags, file.at[2], sizeof next_tags);
}

bool is_lfs_pointer(Bytes file)
{
    return HAS_AT(file, 0, "version https://git-lfs");
}

static const Kind *kind_of_text(Bytes file)
{
    const char *text = (const char *)file.at + (HAS_AT(file, 0, "\xef\xbb\xbf") ? 3 : 0);
    text += strspn(text, " \t\r\n");
    if (text[0] == '<' && (is_letter(text[1]) || text[1] == '!' || text[1] == '?'))
        return &web_page;
    return text[0] == '{' && text[1 + strspn(text + 1, " \t\r\n")] == '"' ? &json : NULL;
}

/* TFLite and safetensors start with a number, which could pass for any other kind's mark. */
static const Kind *kind_of(Bytes file)
{
    enum { FIRST_MARKED_PICKLE = 2, LAST_PICKLE = 5 };
    if (file.size == 0)
        return &empty;
    if (HAS_AT(file, 4, "TFL3"))
        return &tflite;
    if (HAS_AT(file, 4, "\0\0\0\0{"))
        return &safetensors;
    if (is_lfs_pointer(file))
        return &lfs_pointer;
    if (HAS_AT(file, 0, "PK\3\4") || HAS_AT(file, 0, "PK\5\6"))
        return kind_of_zip(file);
    if (file.at[0] == 0x80 && file.at[1] >= FIRST_MARKED_PICKLE && file.at[1] <= LAST_PICKLE)
        return HAS_AT(file, 2, "\x8a\x0a\x6c\xfc\x9c\x46") ? &pytorch : &pickle;
    if (HAS_AT(file, 0, "\x1f\x8b"))
        return &gzip;
    if (HAS_AT(file, 0, "\x89HDF\r\n"))
        return &hdf5;
    if (HAS_AT(file, 0, "GGUF"))
        return &gguf;
    if (HAS_AT(file, 0, "\x93NUMPY"))
        return &npy;
    return starts_as_onnx(file) ? &onnx : kind_of_text(file);
}

void refuse_other_kind(Context *ctx, Bytes file, const char *extension, Wanted wanted)
{
    const Kind *kind = kind_of(file);
    if (!kind)
        return;
    bool suits = kind->extension && (kind == &npy) == (wanted == WANT_TENSOR);
    if (suits && string_equal(kind->extension, extension))
        return;
    const char *advice = wanted == WANT_MODEL ? kind->for_model : kind->for_tensor;
    const char *contrast = suits || kind == &empty ? ""
                           : wanted == WANT_MODEL  ? ", not a model that tenon reads"
                                                   : ", not a tensor that tenon reads";
    fail(ctx, TENON_INVALID_INPUT, "the file is %s%s; %s", kind->what, contrast,
         advice ? advice : "save each input as a .npy file, with numpy.save");
}
