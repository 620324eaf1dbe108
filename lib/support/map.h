/* Hash maps in the context's scratch, on uthash. A zeroed map is empty, and an absent key gives NULL. */
#ifndef TENON_SUPPORT_MAP_H
#define TENON_SUPPORT_MAP_H

#include "support/context.h"

typedef struct Map {
    struct MapEntry *entries;
} Map;

/* Keyed by bytes, which are copied. Putting a key again replaces its value. */
void *map_get_bytes(const Map *map, const void *key, size_t size);
void map_put_bytes(Context *ctx, Map *map, const void *key, size_t size, const void *value);

/* Keyed by a string's contents. */
void *map_get_name(const Map *map, const char *name);
void map_put_name(Context *ctx, Map *map, const char *name, const void *value);

/* Keyed by an object's identity. */
void *map_get(const Map *map, const void *object);
void map_put(Context *ctx, Map *map, const void *object, const void *value);

/* For a map that must outlast passes. Nothing else may put anything in it. */
void map_put_lasting(Context *ctx, Map *map, const void *object, const void *value);
void map_put_bytes_lasting(Context *ctx, Map *map, const void *key, size_t size, const void *value);

/* A counter for an object, or for a name, which starts at zero. */
int *map_counter(Context *ctx, Map *map, const void *object);
int *map_name_counter(Context *ctx, Map *map, const char *name);

#endif
