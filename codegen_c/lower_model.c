#include "codegen_c/lower_model.h"

#include "pipeline/pipeline.h"

const Module *lower_model(Context *ctx, const Options *options, const Module *model)
{
    ctx->warning = NULL;
    return run_passes(ctx, options, model, configured_passes(ctx, options));
}
