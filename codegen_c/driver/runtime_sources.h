/* The sources in runtime_c, embedded when tenon is built, so that it finds them wherever it is run from. */
#ifndef TENON_CODEGEN_C_DRIVER_RUNTIME_SOURCES_H
#define TENON_CODEGEN_C_DRIVER_RUNTIME_SOURCES_H

#include "support/file.h"

FileSet runtime_sources(Context *ctx);

#endif
