/* The names of a layer's parameters. */
#ifndef TENON_SCHEDULE_OPERAND_NAMES_H
#define TENON_SCHEDULE_OPERAND_NAMES_H

#include "schedule/express.h"

/* The nearest user of an operand that does more than move or widen it. */
typedef struct OperandUse {
    const Node *user;
    int position;
} OperandUse;

/* A name for each of the layer's operands, from the part that it plays. Only very many of one kind may repeat. */
StringVector name_operands(Context *ctx, const Expressed *layer, const OperandUse *uses);

#endif
