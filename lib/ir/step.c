#include "ir/step.h"

const char *step_syntax(StepKind kind)
{
    static const char *const syntax[STEP_KIND_COUNT] = {
        [STEP_SPLIT] = "split $ by # into $ , $",
        [STEP_REORDER] = "reorder $...",
        [STEP_UNROLL] = "unroll $",
        [STEP_VECTORIZE] = "vectorize $ ? by #",
        [STEP_PARALLEL] = "parallel $",
        [STEP_COMPUTE_AT] = "compute_at $ . $",
        [STEP_RFACTOR] = "rfactor $ by # into $ , $",
    };
    return syntax[kind];
}
