#include "codegen_c/lower_model.h"

#include "transform/stage.h"

const Module *lower_model(Context *ctx, const Options *options, const Module *model)
{
    ctx->warning = NULL;
    PassList passes = configured_passes(ctx, options);
    return (options->staged_inputs.count > 0 ? run_passes_in_stages : run_passes)(ctx, options, model, passes);
}
