/* From a TFLite file to a graph. docs/tflite.md says what is supported. */
#ifndef TENON_READ_TFLITE_IMPORT_H
#define TENON_READ_TFLITE_IMPORT_H

#include "read/read.h"

const Module *import_tflite(Context *ctx, Bytes file, ReadOptions *options);

#endif
