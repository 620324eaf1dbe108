/* Values, and the strings that they hold. */
#include <string.h>

#include "core.h"

/* A Str or Bytes object. */
typedef struct Buffer {
    TVMFFIObject header;
    TVMFFIByteArray cell;
    char storage[];
} Buffer;

TVMFFIByteArray trt_text(const char *text)
{
    return (TVMFFIByteArray){text, text ? strlen(text) : 0};
}

TVMFFIByteArray trt_copy_text(char *storage, TVMFFIByteArray bytes)
{
    if (bytes.size > 0)
        memcpy(storage, bytes.data, bytes.size);
    storage[bytes.size] = '\0';
    return (TVMFFIByteArray){storage, bytes.size};
}

char *trt_join(const char **parts, int32_t count)
{
    size_t size = 1;
    for (int32_t i = 0; i < count; i++)
        size = trt_size_add(size, trt_text(parts[i]).size);
    char *joined = trt_allocate(size), *end = joined;
    if (!joined)
        return NULL;
    *end = '\0';
    for (int32_t i = 0; i < count; i++)
        end += trt_copy_text(end, trt_text(parts[i])).size;
    return joined;
}

/* The union is cleared through a member that fills it, since a pointer may not. */
static TVMFFIAny zero_value(int32_t type_index)
{
    return (TVMFFIAny){.type_index = type_index, .v_int64 = 0};
}

TVMFFIAny tenon_rt_int(int64_t value)
{
    return (TVMFFIAny){.type_index = kTVMFFIInt, .v_int64 = value};
}

TVMFFIAny tenon_rt_bool(bool value)
{
    return (TVMFFIAny){.type_index = kTVMFFIBool, .v_int64 = value};
}

TVMFFIAny tenon_rt_float(double value)
{
    return (TVMFFIAny){.type_index = kTVMFFIFloat, .v_float64 = value};
}

TVMFFIAny tenon_rt_string(const char *text)
{
    TVMFFIAny value = zero_value(text ? kTVMFFIRawStr : kTVMFFINone);
    value.v_c_str = text;
    return value;
}

TVMFFIAny tenon_rt_tensor(DLTensor *tensor)
{
    TVMFFIAny value = zero_value(tensor ? kTVMFFIDLTensorPtr : kTVMFFINone);
    value.v_ptr = tensor;
    return value;
}

TVMFFIAny tenon_rt_object(TVMFFIObjectHandle object)
{
    TVMFFIAny value = zero_value(object ? ((TVMFFIObject *)object)->type_index : kTVMFFINone);
    value.v_obj = object;
    return value;
}

static int own_bytes(TVMFFIByteArray bytes, int32_t small_type, int32_t object_type, TVMFFIAny *out)
{
    TVMFFIAny value = zero_value(small_type);
    if (bytes.size < sizeof value.v_bytes) {
        value.small_str_len = (uint32_t)trt_copy_text(value.v_bytes, bytes).size;
    } else {
        Buffer *buffer = trt_object_new(object_type, trt_size_add(sizeof *buffer + 1, bytes.size), NULL);
        if (!buffer)
            return -1;
        buffer->cell = trt_copy_text(buffer->storage, bytes);
        value = tenon_rt_object(buffer);
    }
    *out = value;
    return 0;
}

int TVMFFIStringFromByteArray(const TVMFFIByteArray *input, TVMFFIAny *out)
{
    return own_bytes(*input, kTVMFFISmallStr, kTVMFFIStr, out);
}

int TVMFFIBytesFromByteArray(const TVMFFIByteArray *input, TVMFFIAny *out)
{
    return own_bytes(*input, kTVMFFISmallBytes, kTVMFFIBytes, out);
}

int TVMFFIAnyViewToOwnedAny(const TVMFFIAny *view, TVMFFIAny *out)
{
    switch (view->type_index) {
    case kTVMFFIRawStr:
        return own_bytes(tenon_rt_content(view), kTVMFFISmallStr, kTVMFFIStr, out);
    case kTVMFFIByteArrayPtr:
        return own_bytes(tenon_rt_content(view), kTVMFFISmallBytes, kTVMFFIBytes, out);
    case kTVMFFIObjectRValueRef: {
        /* It points to a reference that its owner is giving away. */
        TVMFFIObjectHandle *given = view->v_ptr;
        *out = tenon_rt_object(*given);
        *given = NULL;
        return 0;
    }
    default:
        if (view->type_index >= kTVMFFIStaticObjectBegin)
            trt_retain(view->v_obj);
        *out = *view;
        return 0;
    }
}

TVMFFIByteArray tenon_rt_content(const TVMFFIAny *value)
{
    switch (value->type_index) {
    case kTVMFFIRawStr:
        return trt_text(value->v_c_str);
    case kTVMFFIByteArrayPtr:
        return *(const TVMFFIByteArray *)value->v_ptr;
    case kTVMFFISmallStr:
    case kTVMFFISmallBytes:
        return (TVMFFIByteArray){value->v_bytes, value->small_str_len};
    case kTVMFFIStr:
    case kTVMFFIBytes:
        return *(const TVMFFIByteArray *)tenon_rt_cell(value->v_obj);
    default:
        return trt_text(NULL);
    }
}

void tenon_rt_release(TVMFFIAny *value)
{
    if (value->type_index >= kTVMFFIStaticObjectBegin)
        TVMFFIObjectDecRef(value->v_obj);
    *value = zero_value(kTVMFFINone);
}
