#!/bin/sh
exec tests/random/networks --each-pass 300 20 neon
