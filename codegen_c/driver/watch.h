/*
 * Watching a lowered model's layers while it runs. Probes are added to its planned functions after every pass, so the
 * layers, their schedules and the memory plan are those that users get. runtime_c/harness/watch.h has the other half.
 */
#ifndef TENON_CODEGEN_C_DRIVER_WATCH_H
#define TENON_CODEGEN_C_DRIVER_WATCH_H

#include "pipeline/options.h"
#include "runtime_c/harness/watch.h"

typedef enum WatchKind { WATCH_VALUES, WATCH_TIMES } WatchKind;

/* The call of a layer; or when watching values, also the start of a function. */
typedef struct Site {
    const Module *module; /* the model's, or that of N_prepare */
    const Function *caller;
    const Node *invoke; /* NULL at a start */
    int position;       /* among the caller's invokes */
    Nodes given;        /* what it records: a layer's outputs, or the variables that a function starts with */
} Site;

typedef struct Event {
    TenonRtEventKind kind;
    const Site *site;
    Bytes data;
} Event;

typedef struct Watch {
    WatchKind kind;
    VECTOR(Site) sites;
    VECTOR(Event) events; /* of the last run, as far as it got */
} Watch;

/*
 * The module with probes, which fills in the sites. The bodies of loops and branches get them too, unless they recurse
 * or run on several threads at once.
 */
const Module *add_probes(Context *ctx, const Options *options, const Module *lowered, Watch *watch);

/* What the harness's main file needs, to define the probes. */
const char *probe_definitions(Context *ctx, const Options *options, const Watch *watch, bool uses_device);

/* Reads the events that a run left in the folder of the tensors, if it left any. */
void read_events(Context *ctx, Watch *watch, const char *folder);

#endif
