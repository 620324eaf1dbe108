/* The folder that a model's sources are generated into: bringing it up to date, and finding whether it is. */
#ifndef TENON_CODEGEN_C_FOLDER_H
#define TENON_CODEGEN_C_FOLDER_H

#include "support/file.h"

/* The files in `folder` that an earlier generation made under this --name, and that are not among `files`. */
StringVector leftover_files(Context *ctx, const char *folder, const char *name, const FileSet *files);

/* Writes what generate_c gave, and removes the leftover files. Gives their names. */
StringVector update_folder(Context *ctx, const char *folder, const char *name, const FileSet *files);

#endif
