#include "codegen_c/command/page/parts.h"

int buffer_number(const View *view, const Buffer *buffer)
{
    return view->earlier_buffers + buffer->position + 1;
}

const char *buffer_name(const View *view, const Buffer *buffer)
{
    const char *name = buffer->name;
    return name && *name ? name : string_printf(view->ctx, "%s %d", role_word(buffer), buffer_number(view, buffer));
}

bool is_charted(const Buffer *buffer)
{
    return buffer->space && buffer->bytes > 0;
}

const char *role_word(const Buffer *buffer)
{
    static const char *const words[] = {[ROLE_TENSOR] = "tensor",
                                        [ROLE_SCRATCH] = "scratch",
                                        [ROLE_INPUT] = "input",
                                        [ROLE_OUTPUT] = "output",
                                        [ROLE_STATE] = "state"};
    return buffer->role == ROLE_TENSOR && !buffer->latest ? "view" : words[buffer->role];
}

const char *step_word(const FlowStep *step)
{
    if (step->kind == FLOW_INPUT)
        return role_word(step->writes.at[0]);
    if (step->kind == FLOW_OUTPUT)
        return step->reads.at[0]->role == ROLE_STATE ? "next state" : "output";
    return step->kind == FLOW_UPLOAD ? "upload" : "download";
}
