#include "ir/step.h"

const char *step_syntax(StepKind kind)
{
    static const char *const syntax[STEP_KIND_COUNT] = {
#define STEP(id, function, text) text,
        SCHEDULE_STEPS(STEP)
#undef STEP
    };
    return syntax[kind];
}
