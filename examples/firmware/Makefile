# `make` builds the firmware, and `make run` runs it under QEMU. TARGET is cortex-m4 or cortex-m55.
TENON = tenon
TARGET = cortex-m4
BUILD = build/$(TARGET)

CC = arm-none-eabi-gcc
CFLAGS = -O2 -Wall -Wextra
MACHINE = -mcpu=$(TARGET) -mthumb -mfloat-abi=hard
BOARD_cortex-m4 = mps2-an386
BOARD_cortex-m55 = mps3-an547

OBJECTS = $(addprefix $(BUILD)/,main.o console.o startup.o fashion_int8.o fashion_int8_weights.o)
COMPILE = $(CC) $(MACHINE) $(CFLAGS) -I$(BUILD) -MMD -MP -c $< -o $@

$(BUILD)/firmware.elf: $(OBJECTS) firmware.ld
	$(CC) $(MACHINE) $(CFLAGS) -nostartfiles -T firmware.ld -Wl,--gc-sections,--print-memory-usage $(OBJECTS) -o $@

# One run of a pattern rule makes all its targets, so `make -j` starts tenon once.
$(BUILD)/%.h $(BUILD)/%.c $(BUILD)/%_weights.c: %.tflite Makefile
	$(TENON) compile $< --target $(TARGET) --io-in-workspace \
	    --weights-section .model_weights --workspace-section .model_workspace -o $(BUILD)

# Naming the files keeps make from deleting them, and makes the header before whatever includes it.
$(OBJECTS): $(BUILD)/fashion_int8.h $(BUILD)/fashion_int8.c $(BUILD)/fashion_int8_weights.c

$(BUILD)/%.o: %.c
	$(COMPILE)
$(BUILD)/%.o: $(BUILD)/%.c
	$(COMPILE)
-include $(OBJECTS:.o=.d)

run: $(BUILD)/firmware.elf
	qemu-system-arm -M $(BOARD_$(TARGET)) -display none -serial none -monitor none -nic none \
	    -semihosting-config enable=on,target=native -kernel $(BUILD)/firmware.elf

clean:
	rm -rf $(BUILD)

.PHONY: run clean
