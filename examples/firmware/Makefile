# `make` builds the firmware, and `make run` runs it under QEMU. TARGET is cortex-m4 or cortex-m55.
TENON = tenon
TARGET = cortex-m4
BUILD = build/$(TARGET)

CC = arm-none-eabi-gcc
CFLAGS = -O2 -Wall -Wextra
MACHINE = -mcpu=$(TARGET) -mthumb -mfloat-abi=hard
BOARD_cortex-m4 = mps2-an386
BOARD_cortex-m55 = mps3-an547

SOURCES = main.c console.c startup.c $(BUILD)/fashion_int8.c $(BUILD)/fashion_int8_weights.c

$(BUILD)/firmware.elf: $(BUILD)/fashion_int8.c main.c console.c console.h startup.c samples.h firmware.ld
	$(CC) $(MACHINE) $(CFLAGS) -I$(BUILD) -nostartfiles -T firmware.ld -Wl,--gc-sections,--print-memory-usage \
	    $(SOURCES) -o $@

# This also writes fashion_int8.h and fashion_int8_weights.c.
$(BUILD)/fashion_int8.c: fashion_int8.tflite
	$(TENON) compile fashion_int8.tflite --target $(TARGET) --io-in-workspace \
	    --weights-section .model_weights --workspace-section .model_workspace -o $(BUILD)

run: $(BUILD)/firmware.elf
	qemu-system-arm -M $(BOARD_$(TARGET)) -display none -serial none -monitor none -nic none \
	    -semihosting-config enable=on,target=native -kernel $(BUILD)/firmware.elf

clean:
	rm -rf $(BUILD)

.PHONY: run clean
