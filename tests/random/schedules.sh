#!/bin/sh
# A quick slice of the random schedules; make sweep-schedules runs many more.
set -e
tests/random/schedules 0 2 c
tests/random/schedules 2 2 native
