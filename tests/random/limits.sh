#!/bin/sh
# A quick slice of the random networks under limits on RAM; make sweep-limits runs many more, and compiles them too.
exec tests/random/limits 6 5 cortex-m4 c cortex-m55 rv32 avx2
