#!/bin/sh
exec tests/random/networks --each-pass 200 20 avx2
