#include "support/budget.h"

#include <inttypes.h>

enum { MIB = 1 << 20 };

void open_budget(Context *ctx, Budget *budget, const char *task)
{
    *budget = (Budget){task, BUDGET_BASE_BYTES, BUDGET_BASE_STEPS, ctx->bytes_in_use, .enclosing = ctx->budget};
    ctx->budget = budget;
    budget->bytes += BUDGET_BYTES_PER_BYTE * ctx->bytes_in_use;
    budget->steps += BUDGET_STEPS_PER_BYTE * ctx->data_bytes;
}

void close_budget(Context *ctx)
{
    ctx->budget = ctx->budget->enclosing;
}

void extend_budget(Context *ctx, int64_t file_bytes)
{
    if (!ctx->budget)
        return;
    ctx->budget->bytes += BUDGET_BYTES_PER_BYTE * file_bytes;
    ctx->budget->steps += BUDGET_STEPS_PER_BYTE * file_bytes;
}

void admit_bytes(Context *ctx, size_t bytes)
{
    for (const Budget *budget = ctx->budget; budget; budget = budget->enclosing)
        if (bytes > (uint64_t)(budget->bytes - (ctx->bytes_in_use - budget->bytes_at_start)))
            fail(ctx, TENON_UNSUPPORTED,
                 "%s needs more than its limit of %" PRId64 " MiB of memory; look for a giant constant, or for calls "
                 "or unrolled loops that multiply (docs/limits.md)",
                 budget->task, budget->bytes / MIB);
}

void admit_steps(Context *ctx, double steps)
{
    for (Budget *budget = ctx->budget; budget; budget = budget->enclosing) {
        budget->steps_taken += steps;
        if (budget->steps_taken > (double)budget->steps)
            fail(ctx, TENON_UNSUPPORTED,
                 "%s needs at least %.0f steps of compile-time evaluation, past its limit of %" PRId64
                 "; make the constants smaller, or pass them as inputs (docs/limits.md)",
                 budget->task, budget->steps_taken, budget->steps);
    }
}

bool has_spent_all_steps(const Context *ctx)
{
    for (const Budget *budget = ctx->budget; budget; budget = budget->enclosing)
        if (budget->steps_taken > (double)budget->steps)
            return true;
    return false;
}

void admit_written_nodes(Context *ctx, int *count, int64_t more)
{
    if (more > MAX_MODEL_NODES - *count)
        fail(ctx, TENON_UNSUPPORTED, "the model has more than the limit of %d nodes; split it, or use loops",
             MAX_MODEL_NODES);
    *count += (int)more;
    if (ctx->budget)
        ctx->budget->bytes += BUDGET_BYTES_PER_NODE * more;
}

void admit_built_nodes(Context *ctx, int *count, int64_t more)
{
    if (more > MAX_MODEL_NODES - *count)
        fail(ctx, TENON_UNSUPPORTED,
             "with its calls and unrolled loops expanded, the model has more than the limit of %d nodes; split it, or "
             "use loops",
             MAX_MODEL_NODES);
    *count += (int)more;
}
