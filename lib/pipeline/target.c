#include "pipeline/target.h"

#include "support/text.h"

#if defined(__x86_64__)
#define HOST_ARCHITECTURE "x86_64"
#elif defined(__aarch64__)
#define HOST_ARCHITECTURE "aarch64"
#else
#define HOST_ARCHITECTURE "other"
#endif

#if defined(__x86_64__) && defined(__GNUC__)
#define X86_HAS(feature) __builtin_cpu_supports(feature)
#else
#define X86_HAS(feature) false
#endif

enum { KIB = 1024, MIB = 1024 * 1024 };

static bool host_has_avx2(void)
{
    return X86_HAS("avx2") && X86_HAS("fma");
}

static bool host_has_avx512(void)
{
    return host_has_avx2() && X86_HAS("avx512f") && X86_HAS("avx512vl") && X86_HAS("avx512dq") && X86_HAS("avx512bw");
}

/* "native" is the last of these that the host can run. */
static const Target targets[] = {
    {
        .name = "c",
        .description = "ISO C11, for any machine",
        .vector_bytes = 16,
        .vector_registers = 16,
        .busy_accumulators = 8,
        .l1_bytes = (int64_t)32 * KIB,
        .l2_bytes = (int64_t)256 * KIB,
        .alignment = 16,
        .machine_flags = "",
    },
    {
        .name = "avx2",
        .description = "x86-64 with AVX2 and FMA",
        .has_vector_types = true,
        .vector_bytes = 32,
        .vector_registers = 16,
        .busy_accumulators = 10,
        .l1_bytes = (int64_t)32 * KIB,
        .l2_bytes = (int64_t)512 * KIB,
        .alignment = 32,
        .architecture = "x86_64",
        .instructions = INSTRUCTIONS_AVX2,
        .host_has_features = host_has_avx2,
        .machine_flags = "-mavx2 -mfma",
        .cross_compiler = "x86_64-linux-gnu-gcc",
        .emulator = "qemu-x86_64 -cpu max",
    },
    {
        .name = "avx512",
        .description = "x86-64 with AVX-512",
        .has_vector_types = true,
        .vector_bytes = 64,
        .vector_registers = 32,
        .busy_accumulators = 8,
        .l1_bytes = (int64_t)32 * KIB,
        .l2_bytes = MIB,
        .alignment = 64,
        .architecture = "x86_64",
        .instructions = INSTRUCTIONS_AVX512,
        .host_has_features = host_has_avx512,
        .machine_flags = "-mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma",
        .cross_compiler = "x86_64-linux-gnu-gcc",
    },
    {
        .name = "neon",
        .description = "AArch64 with NEON",
        .has_vector_types = true,
        .vector_bytes = 16,
        .vector_registers = 32,
        .busy_accumulators = 16,
        .l1_bytes = (int64_t)32 * KIB,
        .l2_bytes = (int64_t)512 * KIB,
        .alignment = 16,
        .architecture = "aarch64",
        .instructions = INSTRUCTIONS_NEON,
        .machine_flags = "",
        .cross_compiler = "aarch64-linux-gnu-gcc",
        .emulator = "qemu-aarch64",
    },
    /* These have no cache to block for. Without vectors, a "vector" is one register. */
    {
        .name = "cortex-m0",
        .description = "Arm Cortex-M0 and M0+",
        .lacks_long_product = true,
        .is_microcontroller = true,
        .vector_bytes = 4,
        .vector_registers = 8,
        .busy_accumulators = 4,
        .l1_bytes = MIB,
        .l2_bytes = MIB,
        .alignment = 8,
        .architecture = "arm",
        .machine_flags = "-mcpu=cortex-m0 -mthumb",
        .cross_compiler = "arm-none-eabi-gcc",
    },
    {
        .name = "cortex-m4",
        .description = "Arm Cortex-M4 and M7, with the DSP extension",
        .is_microcontroller = true,
        .instructions = INSTRUCTIONS_ARM_DSP,
        .vector_bytes = 4,
        .vector_registers = 14,
        .float_registers = 32,
        .busy_accumulators = 8,
        .l1_bytes = MIB,
        .l2_bytes = MIB,
        .alignment = 8,
        .architecture = "arm",
        .machine_flags = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard",
        .cross_compiler = "arm-none-eabi-gcc",
    },
    {
        .name = "cortex-m55",
        .description = "Arm Cortex-M55 and M85, with Helium",
        .is_microcontroller = true,
        .has_vector_types = true,
        .instructions = INSTRUCTIONS_HELIUM,
        .vector_bytes = 16,
        .vector_registers = 8,
        .busy_accumulators = 2,
        .l1_bytes = MIB,
        .l2_bytes = MIB,
        .alignment = 8,
        .architecture = "arm",
        .machine_flags = "-mcpu=cortex-m55 -mthumb -mfloat-abi=hard",
        .cross_compiler = "arm-none-eabi-gcc",
    },
    {
        .name = "rv32",
        .description = "32-bit RISC-V with multiplication",
        .is_microcontroller = true,
        .vector_bytes = 4,
        .vector_registers = 28,
        .busy_accumulators = 16,
        .l1_bytes = MIB,
        .l2_bytes = MIB,
        .alignment = 8,
        .architecture = "riscv32",
        .machine_flags = "-march=rv32imac -mabi=ilp32",
        .cross_compiler = "riscv64-unknown-elf-gcc",
    },
};

static const Device gpu = {
    .is_gpu = true, .max_group_size = 256, .local_bytes = (int64_t)16 * KIB, .max_image_size = 8192};
static const Device cpu_device = {.max_group_size = 256, .local_bytes = (int64_t)32 * KIB};

#define CPU_DEVICE(bits, registers, l2)                                                                               \
    {                                                                                                                 \
        .name = "opencl-cpu" #bits, .description = "OpenCL on a CPU with vectors of " #bits " bits",                  \
        .device = &cpu_device, .has_vector_types = true, .vector_bytes = (bits) / 8, .vector_registers = (registers), \
        .busy_accumulators = 8, .l1_bytes = (int64_t)32 * KIB, .l2_bytes = (int64_t)(l2)*KIB, .alignment = 64,        \
        .machine_flags = "",                                                                                          \
    }

/* The GPU, then the CPUs from the narrowest. */
static const Target device_targets[] = {
    {
        .name = "opencl-gpu",
        .description = "OpenCL on a GPU",
        .device = &gpu,
        .has_vector_types = true,
        .vector_bytes = 16,
        .vector_registers = 16,
        .busy_accumulators = 4,
        .l1_bytes = (int64_t)16 * KIB,
        .l2_bytes = MIB,
        .alignment = 64,
        .machine_flags = "",
    },
    CPU_DEVICE(128, 16, 256),
    CPU_DEVICE(256, 16, 256),
    CPU_DEVICE(512, 32, 1024),
};

bool host_has_architecture(const Target *target)
{
    return !target->architecture || string_equal(target->architecture, HOST_ARCHITECTURE);
}

bool host_can_run(const Target *target)
{
    return host_has_architecture(target) && (!target->host_has_features || target->host_has_features());
}

static const Target *native_target(void)
{
    int best = COUNT_OF(targets) - 1;
    while (!host_can_run(&targets[best]))
        best--;
    return &targets[best];
}

const Target *target_of_device(const FoundDevice *device)
{
    const Target *best = &device_targets[0];
    for (int i = 1; device->is_cpu && i < COUNT_OF(device_targets); i++)
        if (i == 1 || device_targets[i].vector_bytes <= device->float_lanes * (int)sizeof(float))
            best = &device_targets[i];
    return best;
}

void choose_device(Context *ctx, const char *choice, const Target *description)
{
    if (choice != ctx->device_choice || description)
        ctx->device_target = description;
    ctx->device_choice = choice;
}

static const Target *chosen_device_target(Context *ctx)
{
    if (!ctx->device_target) {
        FoundDevices devices = find_devices(ctx, ctx->device_choice);
        ctx->device_target =
            devices.chosen >= 0 ? target_of_device(&devices.list.at[devices.chosen]) : &device_targets[0];
    }
    return ctx->device_target;
}

static _Noreturn void fail_on_unknown(Context *ctx, const char *name)
{
    Text known = {ctx};
    for (int i = 0; i < COUNT_OF(targets); i++)
        text_printf(&known, "%s, ", targets[i].name);
    text_add(&known, "native, ");
    for (int i = 0; i < COUNT_OF(device_targets); i++)
        text_printf(&known, "%s, ", device_targets[i].name);
    fail(ctx, TENON_BAD_USAGE, "there is no target \"%s\"; the targets are %sopencl", name, text_string(&known));
}

const Target *target_find(Context *ctx, const char *name)
{
    if (string_equal(name, "native"))
        return native_target();
    if (string_equal(name, "opencl"))
        return chosen_device_target(ctx);
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (string_equal(name, targets[i].name))
            return &targets[i];
    for (int i = 0; i < COUNT_OF(device_targets); i++)
        if (string_equal(name, device_targets[i].name))
            return &device_targets[i];
    fail_on_unknown(ctx, name);
}
