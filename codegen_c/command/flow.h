/* A planned graph read back from its statements: its steps, where their buffers lie, and what flows between them. */
#ifndef TENON_CODEGEN_C_COMMAND_FLOW_H
#define TENON_CODEGEN_C_COMMAND_FLOW_H

#include "codegen_c/command/example_sizes.h"

/* Memory in which the planner places buffers: the workspace, an arena, a pool of an inner graph, or a device. */
typedef struct Space {
    const char *name;
    int64_t bytes;
    IntVector starts; /* only of a device, whose numbered buffers are counted as lying end to end: where each starts */
} Space;

typedef enum Role { ROLE_TENSOR, ROLE_SCRATCH, ROLE_INPUT, ROLE_OUTPUT, ROLE_STATE } Role;

typedef struct Buffer {
    const Node *variable;
    const char *name; /* or NULL */
    Role role;
    int position;       /* among the flow's buffers */
    const Space *space; /* NULL if the planner does not place it */
    int64_t offset, bytes;
    int device_number;    /* from 1; 0 on the host */
    int first, last;      /* the times at which it comes to hold something, and is last needed */
    IntVector users;      /* the positions of the steps that name it */
    struct Value *latest; /* NULL if nothing writes it: it is then a part of another buffer, or several joined */
} Buffer;

typedef VECTOR(Buffer *) Buffers;

/* What one step leaves in one buffer. */
typedef struct Value {
    Buffer *buffer;
    int writer; /* the position of that step */
    int last_reader;
} Value;

typedef VECTOR(Value *) Values;

typedef enum FlowStepKind { FLOW_INPUT, FLOW_LAYER, FLOW_UPLOAD, FLOW_DOWNLOAD, FLOW_OUTPUT } FlowStepKind;

typedef struct FlowStep {
    FlowStepKind kind;
    const Node *statement;  /* NULL for an input or an output */
    const Function *callee; /* of a layer, unless it calls a packed function */
    int time;               /* counts the statements from 0. Inputs share the first's, and outputs the last's */
    Buffers reads, writes, scratch;
    Values sources, results;
} FlowStep;

typedef struct Flow {
    const Function *function;
    VECTOR(FlowStep) steps; /* the inputs, the statements and the outputs */
    int duration;           /* the number of statements */
    Buffers buffers;        /* in the order of their first use. Weights are not among them */
    VECTOR(Space *) spaces; /* for the entry, the workspace is the first */
} Flow;

typedef VECTOR(Flow) Flows;

/* The entry's, and then that of each graph inside its layers. */
Flows trace_flows(Context *ctx, const Module *lowered, ExampleSizes *sizes);

#endif
