/* Files that are embedded when tenon is built, so that it finds them wherever it is run from. */
#ifndef TENON_CODEGEN_C_DRIVER_RUNTIME_SOURCES_H
#define TENON_CODEGEN_C_DRIVER_RUNTIME_SOURCES_H

#include "support/file.h"

FileSet runtime_sources(Context *ctx);
FileSet board_sources(Context *ctx); /* those that only a cross compiler builds */
FileSet page_style(Context *ctx);    /* the style sheet of inspect --html, which only the command has */

#endif
