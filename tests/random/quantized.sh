#!/bin/sh
exec tests/random/networks --quantized --each-pass 30 8 native c
