/* Passes that users register, through tenon/pass.h. */
#ifndef TENON_PIPELINE_USER_PASS_H
#define TENON_PIPELINE_USER_PASS_H

#include "pipeline/pipeline.h"
#include "tenon/pass.h"

typedef struct UserPass {
    TenonRewrite function;
    void *data;
} UserPass;

/* Calls the user's function, and fails if that returns NULL. */
const Node *call_user(Context *ctx, const UserPass *user, const Node *node);

/* Loads a shared library for good, and lets its tenon_plugin_init change these options. */
void load_plugin(Context *ctx, Options *options, const char *path);

#endif
