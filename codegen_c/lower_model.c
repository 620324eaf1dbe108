#include "codegen_c/lower_model.h"

#include "pipeline/ram_limit.h"
#include "transform/stage.h"

const Module *lower_model(Context *ctx, const Options *options, const Module *model)
{
    ctx->warning = NULL;
    PassList passes = configured_passes(ctx, options);
    if (options->staged_inputs.count > 0)
        return run_passes_in_stages(ctx, options, model, passes);
    return (options->has_ram_limit ? run_passes_within_limit : run_passes)(ctx, options, model, passes);
}
