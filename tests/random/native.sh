#!/bin/sh
exec tests/random/networks --each-pass 100 20 native
