#!/bin/sh
echo "The unit tests were skipped: they need Check (on Debian, the packages check and pkg-config)."
exit 77
