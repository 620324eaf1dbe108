#!/bin/sh
exec tests/random/networks --each-pass 0 20 c
