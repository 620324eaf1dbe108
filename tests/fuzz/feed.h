/* What the fuzzers, and the test that replays their finds, do with a file's contents. */
#ifndef TENON_TESTS_FUZZ_FEED_H
#define TENON_TESTS_FUZZ_FEED_H

#include "support/file.h"

/*
 * Reads `contents` as the format of `extension`, such as ".onnx". For a share of contents, a small model goes on to C
 * for one target. A refusal is fine. An internal error or a lack of memory is printed, and gives false.
 */
bool feed(const char *extension, Bytes contents);

/* Likewise, in each way that `feed` might choose. */
bool feed_every_way(const char *extension, Bytes contents);

#endif
