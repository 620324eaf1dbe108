/* Telling the user what a file is, when it is not what its name promises. */
#ifndef TENON_READ_IDENTIFY_H
#define TENON_READ_IDENTIFY_H

#include "support/file.h"

typedef enum Wanted { WANT_MODEL, WANT_TENSOR } Wanted;

/*
 * Fails, with the way out, if the contents are of a known kind other than `extension`. It goes by a few bytes, so it
 * is for files that could not be read.
 */
void refuse_other_kind(Context *ctx, Bytes file, const char *extension, Wanted wanted);

/* Raw data has no form to check, so this is the one mistake that shows in it. */
bool is_lfs_pointer(Bytes file);

#endif
