/* The tile statements. */
#include "ir/fragment.h"
#include "eval/frame.h"
#include "eval/scalar.h"

/* Where an element of an operand's tile is in its buffer. */
static int64_t position_in_tile(Frame *frame, Cell *statement, int operand, int64_t row, int64_t column, Op access)
{
    Cell *corner = statement->in[operand];
    int rank = corner->in[0]->buffer->rank;
    bool is_transposed = is_transposed_operand(statement->node, operand);
    int64_t position = 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t offset = axis < rank - 2 ? 0 : (axis == rank - 1) == is_transposed ? row : column;
        Scalar index =
            scalar_apply(OP_ADD, DTYPE_INDEX, *cell_value(frame, corner->in[1 + axis]), (Scalar){.integer = offset});
        position = enter_axis(frame, corner->in[0], access, position, axis, index.integer);
    }
    return position;
}

/* The element, in the type of the first operand. */
static Scalar read_tile(Frame *frame, Cell *statement, int operand, int64_t row, int64_t column)
{
    const Cell *tensor = statement->in[operand]->in[0];
    Scalar value = read_position(frame, tensor, position_in_tile(frame, statement, operand, row, column, OP_LOAD));
    DType wanted = dtype_of(statement->node->in.at[0]);
    return tensor->buffer->dtype == wanted ? value : scalar_convert(value, tensor->buffer->dtype, wanted);
}

static Scalar new_element(Frame *frame, Cell *statement, int64_t row, int64_t column)
{
    const Node *node = statement->node;
    if (node->op == OP_TILE_FILL)
        return *cell_value(frame, statement->in[1]);
    if (node->op != OP_TILE_MULTIPLY)
        return read_tile(frame, statement, 1, row, column);
    DType dtype = dtype_of(node->in.at[0]);
    Scalar total = read_tile(frame, statement, 0, row, column);
    for (int64_t k = 0; k < node_ints(node, ATTR_SIZES).at[2]; k++) {
        Scalar left = read_tile(frame, statement, 1, row, k);
        Scalar right = read_tile(frame, statement, 2, k, column);
        total = scalar_apply(OP_ADD, dtype, total, scalar_apply(OP_MUL, dtype, left, right));
    }
    return total;
}

void run_tile_statement(Frame *frame, Cell *statement)
{
    Ints sizes = node_ints(statement->node, ATTR_SIZES);
    for (int64_t row = 0; row < sizes.at[0]; row++) {
        for (int64_t column = 0; column < sizes.at[1]; column++) {
            Scalar value = new_element(frame, statement, row, column);
            buffer_write(statement->in[0]->in[0]->buffer, position_in_tile(frame, statement, 0, row, column, OP_STORE),
                         value);
        }
    }
    frame->moment++;
}
