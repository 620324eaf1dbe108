/* Which chains of layers are worth running in strips, and in how many. */
#ifndef TENON_GRAPH_CUTTINGS_H
#define TENON_GRAPH_CUTTINGS_H

#include "graph/lineup.h"

/* How far a layer's output can overlap its input is not known until it is scheduled, so estimates take both extremes.
 */
typedef enum Outlook { WITH_OVERLAP, WITHOUT_OVERLAP, OUTLOOK_COUNT } Outlook;

typedef struct Cutting {
    Cuts cuts;
    int64_t peak[OUTLOOK_COUNT]; /* the bytes of tensors that are alive at once */
} Cutting;

typedef VECTOR(Cutting) Cuttings;

/* Gives each outlook a ladder. Its first rung has no cuts, and each further one does more work to need less memory. */
void propose_cuttings(Context *ctx, const Lineup *lineup, Cuttings ladders[OUTLOOK_COUNT]);

#endif
