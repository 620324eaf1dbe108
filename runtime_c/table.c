#include "table.h"

#include <string.h>

/* FNV-1a. */
static uint32_t hash_of(TVMFFIByteArray name)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ (unsigned char)name.data[i]) * 16777619U;
    return hash;
}

static bool has_name(const Entry *entry, TVMFFIByteArray name)
{
    return entry->name_size == name.size && (name.size == 0 || memcmp(entry->name, name.data, name.size) == 0);
}

/* Where the name's entry is, or would go. */
static Entry **place_of(Table *table, TVMFFIByteArray name)
{
    Entry **place = &table->root;
    for (uint32_t hash = hash_of(name); *place && !has_name(*place, name); hash >>= 1)
        place = &(*place)->children[hash & 1];
    return place;
}

Entry *trt_table_find(Table *table, TVMFFIByteArray name)
{
    return *place_of(table, name);
}

Entry *trt_table_add(Table *table, TVMFFIByteArray name)
{
    Entry **place = place_of(table, name);
    if (*place)
        return *place;
    Entry *entry = trt_allocate(trt_size_add(sizeof *entry + 1, name.size));
    if (!entry)
        return NULL;
    *entry = (Entry){.older = table->newest, .name_size = name.size};
    trt_copy_text(entry->name, name);
    *place = table->newest = entry;
    return entry;
}

void *trt_table_get(Table *table, TVMFFIByteArray name)
{
    trt_lock(LOCK_TABLES);
    const Entry *entry = trt_table_find(table, name);
    void *value = entry ? entry->value : NULL;
    trt_unlock(LOCK_TABLES);
    return value;
}

int trt_table_set(Table *table, TVMFFIByteArray name, void *value)
{
    trt_lock(LOCK_TABLES);
    Entry *entry = trt_table_add(table, name);
    if (entry)
        entry->value = value;
    trt_unlock(LOCK_TABLES);
    return entry ? 0 : -1;
}

int trt_table_keep_first(Table *table, TVMFFIByteArray name, TVMFFIObjectHandle object, TVMFFIObjectHandle *kept)
{
    trt_lock(LOCK_TABLES);
    Entry *entry = trt_table_add(table, name);
    bool first = entry && !entry->value;
    if (first)
        entry->value = object;
    *kept = entry ? entry->value : NULL;
    trt_unlock(LOCK_TABLES);
    if (!first)
        TVMFFIObjectDecRef(object);
    return entry ? 0 : -1;
}
