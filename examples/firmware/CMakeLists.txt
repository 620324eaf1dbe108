# The Makefile's firmware for Cortex-M4, built by CMake. The target `run` runs it under QEMU.
cmake_minimum_required(VERSION 3.18)

# A larger project keeps these in its toolchain file.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -O2 -Wall -Wextra")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)

find_program(TENON tenon REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(model ${CMAKE_CURRENT_SOURCE_DIR}/fashion_int8.tflite)
set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(generated ${out}/fashion_int8.c ${out}/fashion_int8_weights.c ${out}/fashion_int8.h)
add_custom_command(
    OUTPUT ${generated}
    COMMAND ${TENON} compile ${model} --target cortex-m4 --io-in-workspace
        --weights-section .model_weights --workspace-section .model_workspace -o ${out}
    DEPENDS ${model} ${TENON}
    VERBATIM)
add_library(model STATIC ${generated})
target_include_directories(model PUBLIC ${out})

set(script ${CMAKE_CURRENT_SOURCE_DIR}/firmware.ld)
add_executable(firmware main.c console.c startup.c)
target_link_libraries(firmware PRIVATE model)
target_link_options(firmware PRIVATE -nostartfiles -T${script} -Wl,--gc-sections,--print-memory-usage)
set_target_properties(firmware PROPERTIES SUFFIX .elf LINK_DEPENDS ${script})

add_custom_target(run
    COMMAND qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -nic none
        -semihosting-config enable=on,target=native -kernel $<TARGET_FILE:firmware>
    VERBATIM)
