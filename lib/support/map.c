#include "support/map.h"

#include <string.h>

/* This is the only file that includes uthash. Its tables belong to the context, so a failure is an ordinary error. */
#define uthash_malloc(size) allocate(ctx, 1, size)
#define uthash_free(memory, size) ((void)0)
#define uthash_fatal(message) fail(ctx, TENON_SYSTEM_ERROR, "%s", message)
#include <uthash.h>

/* Passes make maps by the hundred thousand, nearly all of them tiny. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 2U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 1U

typedef struct MapEntry {
    const void *value;
    UT_hash_handle hh;
    unsigned char key[];
} MapEntry;

typedef struct Key {
    const void *bytes;
    size_t size;
    unsigned hash;
} Key;

static Key bytes_key(const void *bytes, size_t size)
{
    Key key = {bytes, size};
    HASH_VALUE(bytes, (unsigned)size, key.hash);
    return key;
}

/*
 * Objects are mostly visited in the order in which they were made. So neighbours get neighbouring buckets, or a large
 * graph would miss the cache at every step. The smaller terms spread out objects that are evenly spaced.
 */
static Key object_key(const void *const *object)
{
    uintptr_t place = (uintptr_t)*object >> 7;
    return (Key){object, sizeof *object, (unsigned)(place + (place >> 3) + (place >> 7) + (place >> 11))};
}

static MapEntry *find_entry(const Map *map, Key key)
{
    MapEntry *entry = NULL;
    HASH_FIND_BYHASHVALUE(hh, map->entries, key.bytes, (unsigned)key.size, key.hash, entry);
    return entry;
}

static void *get(const Map *map, Key key)
{
    const MapEntry *entry = find_entry(map, key);
    return entry ? (void *)entry->value : NULL;
}

static void put(Context *ctx, void *(*allocate)(Context *, size_t, size_t), Map *map, Key key, const void *value)
{
    MapEntry *entry = find_entry(map, key);
    if (!entry) {
        entry = allocate(ctx, 1, sizeof *entry + key.size);
        memcpy(entry->key, key.bytes, key.size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, entry->key, (unsigned)key.size, key.hash, entry);
        /* Left alone, uthash grows when a chain gets long, which for keys that are addresses varies between runs. */
        UT_hash_table *table = map->entries->hh.tbl;
        table->noexpand = true;
        if (table->num_items > table->num_buckets + table->num_buckets / 2)
            HASH_EXPAND_BUCKETS(hh, table, unused);
    }
    entry->value = value;
}

void *map_get_bytes(const Map *map, const void *key, size_t size)
{
    return get(map, bytes_key(key, size));
}

void map_put_bytes(Context *ctx, Map *map, const void *key, size_t size, const void *value)
{
    put(ctx, scratch_alloc, map, bytes_key(key, size), value);
}

void map_put_bytes_lasting(Context *ctx, Map *map, const void *key, size_t size, const void *value)
{
    put(ctx, arena_alloc, map, bytes_key(key, size), value);
}

void *map_get_name(const Map *map, const char *name)
{
    return map_get_bytes(map, name, strlen(name));
}

void map_put_name(Context *ctx, Map *map, const char *name, const void *value)
{
    map_put_bytes(ctx, map, name, strlen(name), value);
}

void *map_get(const Map *map, const void *object)
{
    return get(map, object_key(&object));
}

void map_put(Context *ctx, Map *map, const void *object, const void *value)
{
    put(ctx, scratch_alloc, map, object_key(&object), value);
}

void map_put_lasting(Context *ctx, Map *map, const void *object, const void *value)
{
    put(ctx, arena_alloc, map, object_key(&object), value);
}

int *map_counter(Context *ctx, Map *map, const void *object)
{
    int *counter = map_get(map, object);
    if (!counter) {
        counter = scratch_alloc(ctx, 1, sizeof *counter);
        map_put(ctx, map, object, counter);
    }
    return counter;
}

int *map_name_counter(Context *ctx, Map *map, const char *name)
{
    if (!map_get_name(map, name))
        map_put_name(ctx, map, name, scratch_alloc(ctx, 1, sizeof(int)));
    return map_get_name(map, name);
}
