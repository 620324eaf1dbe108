/* The passes, and the order in which compilation runs them. */
#include "pipeline/pipeline.h"

PassList standard_passes(Context *ctx)
{
    (void)ctx;
    return (PassList){0};
}

PassList all_passes(Context *ctx)
{
    return standard_passes(ctx);
}
