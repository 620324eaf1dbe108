/*
 * A map from names to pointers that only grows: a binary tree that branches on the bits of the name's hash, so it needs
 * neither resizing nor balancing, and little code. LOCK_TABLES guards every table.
 */
#ifndef TENON_RUNTIME_TABLE_H
#define TENON_RUNTIME_TABLE_H

#include "core.h"

typedef struct Entry {
    struct Entry *children[2];
    struct Entry *older; /* this and the name never change, so they can be read without the lock */
    void *value;
    size_t name_size;
    char name[]; /* ends in a NUL */
} Entry;

/* Zero is an empty table. */
typedef struct Table {
    Entry *root, *newest;
} Table;

/* For callers that hold the lock. Adding gives the name's entry, whose value is NULL if it is new; NULL on failure. */
Entry *trt_table_find(Table *table, TVMFFIByteArray name);
Entry *trt_table_add(Table *table, TVMFFIByteArray name);

/* The rest take the lock themselves. An absent name gives NULL. */
void *trt_table_get(Table *table, TVMFFIByteArray name);
int trt_table_set(Table *table, TVMFFIByteArray name, void *value);

/*
 * Takes over a reference to `object` and stores it, unless another thread was first. Either way *kept is the object
 * that the table holds from now on.
 */
int trt_table_keep_first(Table *table, TVMFFIByteArray name, TVMFFIObjectHandle object, TVMFFIObjectHandle *kept);

#endif
