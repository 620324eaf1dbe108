/* The schedules of a model's layers, and the file in which users edit them. docs/command.md describes it. */
#ifndef TENON_SCHEDULE_LAYER_SCHEDULE_H
#define TENON_SCHEDULE_LAYER_SCHEDULE_H

#include "pipeline/options.h"
#include "schedule/pack.h"
#include "support/file.h"

typedef struct LayerSchedule {
    const char *name;
    const Origin *origin;
    const Function *kernel; /* before packing; NULL as read from a file */
    Packings packings;
    Schedule steps;
} LayerSchedule;

typedef struct LayerSchedules {
    LayerSchedule *at;
    int count, capacity;
    bool may_be_unused; /* it is no error if the model lacks some of these layers */
} LayerSchedules;

/* For each kernel of stages: what --schedule says, or else its own steps, or else an automatic schedule. */
LayerSchedules choose_schedules(Context *ctx, const Options *options, const Module *module);

const LayerSchedule *find_layer(const LayerSchedules *layers, const char *name); /* or NULL */
const LayerSchedule *require_layer(Context *ctx, const LayerSchedules *layers, const char *name);

/* In text/schedule_file.c. */
const char *print_layer_schedule(Context *ctx, const LayerSchedule *layer);
const LayerSchedules *parse_schedule_file(Context *ctx, const char *path, Bytes source);

#endif
