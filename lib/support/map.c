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

static MapEntry *find_entry(const Map *map, const void *key, size_t size)
{
    MapEntry *entry = NULL;
    HASH_FIND(hh, map->entries, key, (unsigned)size, entry);
    return entry;
}

void *map_get_bytes(const Map *map, const void *key, size_t size)
{
    const MapEntry *entry = find_entry(map, key, size);
    return entry ? (void *)entry->value : NULL;
}

static void put(Context *ctx, void *(*allocate)(Context *, size_t, size_t), Map *map, const void *key, size_t size,
                const void *value)
{
    MapEntry *entry = find_entry(map, key, size);
    if (!entry) {
        entry = allocate(ctx, 1, sizeof *entry + size);
        memcpy(entry->key, key, size);
        HASH_ADD_KEYPTR(hh, map->entries, entry->key, (unsigned)size, entry);
        /* Left alone, uthash grows when a chain gets long, which for keys that are addresses varies between runs. */
        UT_hash_table *table = map->entries->hh.tbl;
        if (table->num_items > 2 * table->num_buckets)
            HASH_EXPAND_BUCKETS(hh, table, unused);
    }
    entry->value = value;
}

void map_put_bytes(Context *ctx, Map *map, const void *key, size_t size, const void *value)
{
    put(ctx, scratch_alloc, map, key, size, value);
}

void map_put_lasting(Context *ctx, Map *map, const void *key, size_t size, const void *value)
{
    put(ctx, arena_alloc, map, key, size, value);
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
    return map_get_bytes(map, &object, sizeof object);
}

void map_put(Context *ctx, Map *map, const void *object, const void *value)
{
    map_put_bytes(ctx, map, &object, sizeof object, value);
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
