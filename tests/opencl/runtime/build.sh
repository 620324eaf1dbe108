# shellcheck shell=sh disable=SC2034,SC2154
# What the tests of the OpenCL runtime share.
here=$root/tests/opencl/runtime
warnings="-std=c11 -Wall -Wextra -pedantic -Wconversion -Werror"
unset TENON_OPENCL_DEVICE TENON_OPENCL_CACHE
need_opencl

# Oclgrind builds a program 50 times as fast as PoCL. This makes it the only driver, with nothing preloaded.
use_oclgrind() {
    need_tools oclgrind
    OCL_ICD_VENDORS=$(dirname "$(command -v oclgrind)")/../lib/oclgrind/liboclgrind-rt-icd.so
    [ -f "$OCL_ICD_VENDORS" ] || skip "Oclgrind's driver is not at $OCL_ICD_VENDORS"
    export OCL_ICD_VENDORS
}

use_both_drivers() {
    use_oclgrind
    mkdir drivers
    cp /etc/OpenCL/vendors/pocl.icd drivers || skip "PoCL is not installed"
    echo "$OCL_ICD_VENDORS" >drivers/oclgrind.icd
    OCL_ICD_VENDORS=$PWD/drivers
}

use_no_driver() {
    mkdir -p no-drivers
    export OCL_ICD_VENDORS="$PWD/no-drivers"
}
