#!/bin/sh
# Random networks agree with the interpreter: some on the real device, and more on a simulated GPU, which must be silent.
networks=$PWD/tests/random/networks
# shellcheck source=../common.sh
. "$(dirname "$0")/../common.sh"
need_opencl
need_tools oclgrind

exits 0 "$networks" 400 4 opencl
exits 0 "$networks" 404 2 opencl-gpu
runs_clean "$networks" --each-pass 410 8 opencl-gpu
