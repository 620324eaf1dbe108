/* Generated files in a page. The text stays exactly that of the file; each function is a target, and its uses link. */
#ifndef TENON_CODEGEN_C_COMMAND_PAGE_LISTING_H
#define TENON_CODEGEN_C_COMMAND_PAGE_LISTING_H

#include "support/file.h"
#include "support/map.h"
#include "support/text.h"

typedef struct Definition {
    const char *id;
    const char *start, *end; /* in its file, from its comment to its last line */
    Text links;              /* markup to put above it, which must hold no text */
    int caller_count;
} Definition;

typedef struct Listing {
    const char *name, *source;
    VECTOR(Definition *) definitions;
    Map by_name;
} Listing;

typedef VECTOR(Listing) Listings;

void add_listing(Context *ctx, Listings *listings, const OutputFile *file);

/* From the first file that defines the function; or NULL. */
Definition *find_definition(const Listings *listings, const char *name);

/* One <pre> element. */
void print_listing(const Listings *listings, const Listing *listing, Text *out);

#endif
