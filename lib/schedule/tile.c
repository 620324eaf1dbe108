/*
 * Tries every tile that fits the registers against a small model of a core: two multiply-adds and two loads a cycle,
 * and a multiply-add that must wait for the one before it on the same sum. Costs are in sixteenths of a cycle.
 * A microcontroller issues one instruction at a time, so its tiles of floats are judged by their instructions.
 */
#include "schedule/tile.h"

#include "support/number.h"

enum {
    CYCLE = 16,
    NARROWEST_VECTOR_BYTES = 16,
    MAX_TILE_VECTORS = 8,
    MAX_TILE_ROWS = 16,
    MAX_SOFT_FLOAT_SUMS = 2,
    MAX_POOLED_SUMS = 4,
    LOOP_INSTRUCTIONS = 3,
    TILE_OVERHEAD = 12 * CYCLE,
    STEP_OVERHEAD = CYCLE / 4,
    RAGGED_PENALTY_PERCENT = 2 /* a smaller last tile is a second copy of the code to read */
};

int lanes_for(const Target *target, int element_bytes, int64_t length)
{
    if (target->vector_bytes < NARROWEST_VECTOR_BYTES)
        return 1;
    int lanes = target->vector_bytes / element_bytes;
    while (lanes / 2 >= length && lanes * element_bytes > NARROWEST_VECTOR_BYTES)
        lanes /= 2;
    return lanes;
}

static bool counts_instructions(const Target *target, const TileProblem *problem)
{
    return target->is_microcontroller && problem->is_float;
}

static bool fits_microcontroller(const Target *target, const TileProblem *problem, int64_t rows, int64_t vectors)
{
    /* Pooling shares no weights, so it gains little from a large tile. */
    if (problem->column_loads == 0 && rows * vectors > MAX_POOLED_SUMS)
        return false;
    /* Helium multiplies by a scalar in a general register, so a row's operand takes no vector. */
    if (target->has_vector_types)
        return rows * vectors + (rows > 1 ? vectors * problem->column_loads : 1) + problem->element_loads <=
               target->vector_registers;
    /* Without an FPU each operation is a call, and a larger tile would only be more code. */
    if (target->float_registers == 0)
        return rows == 1 && vectors <= MAX_SOFT_FLOAT_SUMS;
    /* Compilers load all the operands of a step before they use any, and keep the inputs that taps share. */
    int64_t window = rows + problem->taps - 1;
    int64_t operands =
        window * problem->row_loads + vectors * problem->column_loads + window * vectors * problem->element_loads;
    return rows * vectors + operands <= target->float_registers;
}

static int64_t instructions_cost(const Target *target, const TileProblem *problem, int64_t rows, int64_t vectors)
{
    bool shares_inputs = target->float_registers > 0;
    int64_t inputs = shares_inputs ? rows + problem->taps - 1 : rows * problem->taps;
    int64_t pass = problem->taps * (rows * vectors + vectors * problem->column_loads) +
                   inputs * (problem->row_loads + vectors * problem->element_loads) + LOOP_INSTRUCTIONS;
    return pass * CYCLE * min_int(problem->steps, 1 << 16) / problem->taps + TILE_OVERHEAD;
}

static bool fits_registers(const Target *target, const TileProblem *problem, int64_t rows, int64_t vectors)
{
    if (counts_instructions(target, problem))
        return fits_microcontroller(target, problem, rows, vectors);
    /* A compiler that has to find the vectors itself only keeps a small tile in registers. */
    if (!target->has_vector_types)
        return rows * vectors <= target->busy_accumulators && (vectors <= 2 || problem->rows == 1);
    int64_t needed = rows * vectors + 1 + (rows > 1 ? vectors * problem->column_loads : 0);
    /* Neighbouring taps read the same inputs, and compilers keep those in registers too. */
    if (problem->taps > 1 && (problem->element_loads > 0 || vectors == 1))
        needed += rows * vectors - 2;
    else
        needed += problem->literals;
    return needed <= target->vector_registers && rows <= MAX_TILE_ROWS;
}

static int64_t tile_cost(const Target *target, const TileProblem *problem, int64_t rows, int64_t vectors)
{
    if (rows == 0 || vectors == 0)
        return 0;
    if (counts_instructions(target, problem))
        return instructions_cost(target, problem, rows, vectors);
    /* Weights that outgrow the first-level cache arrive at half the rate or less. */
    bool streams = problem->steps * vectors * target->vector_bytes > target->l1_bytes;
    int64_t loads = rows * problem->row_loads + vectors * problem->column_loads * (streams ? 3 : 1) +
                    rows * vectors * problem->element_loads;
    int64_t busiest = max_int(max_int(rows * vectors, loads), target->busy_accumulators);
    int64_t step = busiest * CYCLE / 2 + loads * CYCLE / 16 + STEP_OVERHEAD;
    return step * min_int(problem->steps, 1 << 16) + TILE_OVERHEAD;
}

/* Counts are capped so that the cost cannot overflow; beyond the cap, the last tile no longer matters. */
static int64_t total_cost(const Target *target, const TileProblem *problem, Tile tile)
{
    int64_t all_rows = min_int(problem->rows, 1 << 16);
    int64_t all_columns = min_int(problem->columns, 1 << 16);
    int64_t heights[] = {tile.rows, all_rows % tile.rows};
    int64_t widths[] = {tile.columns, all_columns % tile.columns};
    int64_t cost = 0;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            cost += (i == 0 ? all_rows / tile.rows : 1) * (j == 0 ? all_columns / tile.columns : 1) *
                    tile_cost(target, problem, heights[i], ceil_div(widths[j], tile.lanes));
    return cost + cost / 100 * RAGGED_PENALTY_PERCENT * ((heights[1] > 0) + (widths[1] > 0));
}

Tile choose_tile(const Target *target, const TileProblem *problem)
{
    int64_t span = problem->group > 0 ? problem->group : problem->columns;
    int lanes = lanes_for(target, problem->element_bytes, span);
    Tile best = {1, 1, lanes};
    int64_t best_cost = INT64_MAX;
    for (int64_t columns = 1; columns <= min_int(span, (int64_t)lanes * MAX_TILE_VECTORS); columns++) {
        bool is_candidate = problem->group > 0 ? span % columns == 0 : columns % lanes == 0 || columns == span;
        for (int64_t rows = 1; is_candidate && rows <= problem->rows; rows++) {
            if (!fits_registers(target, problem, rows, ceil_div(columns, lanes)))
                break;
            Tile tile = {rows, columns, lanes};
            int64_t cost = total_cost(target, problem, tile);
            if (cost < best_cost) {
                best = tile;
                best_cost = cost;
            }
        }
    }
    return best;
}
