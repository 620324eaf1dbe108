#include "support/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/budget.h"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WITH_ADDRESS_SANITIZER
#endif
#endif

/* Under AddressSanitizer, unused arena space is poisoned and allocations are spaced out, so overruns are seen. */
#if defined(WITH_ADDRESS_SANITIZER) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { ARENA_GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
enum { ARENA_GAP = 0 };
#endif

enum { ARENA_BLOCK_BYTES = 256 * 1024, ARENA_ALIGN = _Alignof(max_align_t) };

/* A test has every allocation take a block of its own, so that each can be refused. */
#ifndef NEEDS_OWN_BLOCK
#define NEEDS_OWN_BLOCK(bytes) ((bytes) > ARENA_BLOCK_BYTES / 8)
#endif

typedef struct Block {
    struct Block *previous, *next;
    int64_t size;
    max_align_t memory[];
} Block;

TenonContext *tenon_context_new(void)
{
    return calloc(1, sizeof(Context));
}

static void count_block(Context *ctx, const Block *block, int sign)
{
    ctx->bytes_in_use += sign * block->size;
    ctx->data_bytes += block->size == ARENA_BLOCK_BYTES ? 0 : sign * block->size;
}

static void free_blocks(Context *ctx, Block *block, const Block *end)
{
    while (block != end) {
        Block *next = block->next;
        count_block(ctx, block, -1);
        free(block);
        block = next;
    }
}

void tenon_context_free(TenonContext *context)
{
    if (!context)
        return;
    free_blocks(context, context->lasting.blocks, NULL);
    free_blocks(context, context->scratch.blocks, NULL);
    free(context);
}

const char *tenon_warning(const TenonContext *context)
{
    return context->warning;
}

const char *tenon_error(const TenonContext *context)
{
    return context->error;
}

TenonStatus tenon_status(const TenonContext *context)
{
    return context->last_failure;
}

static _Noreturn void fail_for_memory(Context *ctx)
{
    fail(ctx, TENON_SYSTEM_ERROR, "out of memory (%zu bytes were needed)", ctx->refused_bytes);
}

static void *add_block(Context *ctx, Supply *supply, size_t size)
{
    if (ctx->refused_bytes > 0)
        fail_for_memory(ctx);
    admit_bytes(ctx, size);
    if (size >= SIZE_MAX / 2) /* No machine has this much, so a caller may fall back. */
        fail(ctx, TENON_SYSTEM_ERROR, "out of memory (%zu bytes were needed)", size);
    Block *block = calloc(1, sizeof(Block) + size);
    if (!block) {
        ctx->refused_bytes = size > 0 ? size : 1;
        fail_for_memory(ctx);
    }
    block->size = (int64_t)size;
    count_block(ctx, block, 1);
    block->next = supply->blocks;
    if (block->next)
        block->next->previous = block;
    supply->blocks = block;
    return block->memory;
}

void *block_alloc(Context *ctx, size_t size)
{
    return add_block(ctx, &ctx->lasting, size);
}

void block_free(Context *ctx, void *memory)
{
    Block *block = (Block *)((char *)memory - offsetof(Block, memory));
    count_block(ctx, block, -1);
    if (block->previous)
        block->previous->next = block->next;
    else
        ctx->lasting.blocks = block->next;
    if (block->next)
        block->next->previous = block->previous;
    free(block);
}

static void refill(Context *ctx, Supply *supply)
{
    supply->unused = add_block(ctx, supply, ARENA_BLOCK_BYTES);
    supply->unused_bytes = ARENA_BLOCK_BYTES;
    ASAN_POISON_MEMORY_REGION(supply->unused, ARENA_BLOCK_BYTES);
}

static void *take_from(Context *ctx, Supply *supply, size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / 2 / size)
        fail(ctx, TENON_SYSTEM_ERROR, "out of memory (%zu items of %zu bytes were needed)", count, size);
    size_t bytes = count * size;
    if (NEEDS_OWN_BLOCK(bytes) || ctx->refused_bytes > 0)
        return add_block(ctx, supply, bytes);

    size_t taken = (bytes + ARENA_GAP + ARENA_ALIGN - 1) / ARENA_ALIGN * ARENA_ALIGN;
    if (!supply->unused || taken > supply->unused_bytes)
        refill(ctx, supply);
    void *memory = supply->unused;
    supply->unused += taken;
    supply->unused_bytes -= taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(Context *ctx, size_t count, size_t size)
{
    return take_from(ctx, &ctx->lasting, count, size);
}

void *scratch_alloc(Context *ctx, size_t count, size_t size)
{
    void *memory = take_from(ctx, &ctx->scratch, count, size);
    return memset(memory, 0, count * size);
}

void scratch_release(Context *ctx, Supply mark)
{
    free_blocks(ctx, ctx->scratch.blocks, mark.blocks);
    ASAN_POISON_MEMORY_REGION(mark.unused, mark.unused_bytes);
    ctx->scratch = mark;
    /* Or each of thousands of functions might take a block, and give it back. */
    if (!NEEDS_OWN_BLOCK(1) && mark.unused_bytes < ARENA_BLOCK_BYTES / 2)
        refill(ctx, &ctx->scratch);
}

void *arena_copy(Context *ctx, const void *source, size_t count, size_t size)
{
    void *copy = arena_alloc(ctx, count, size);
    if (count > 0)
        memcpy(copy, source, count * size);
    return copy;
}

static void append_error(Context *ctx, const char *format, ...) PRINTF_LIKE(2, 3);
static void append_error(Context *ctx, const char *format, ...)
{
    size_t used = strlen(ctx->error);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(ctx->error + used, sizeof ctx->error - used, format, arguments);
    va_end(arguments);
}

static void append_origin(Context *ctx, const Origin *origin)
{
    if (origin->file && origin->line > 0)
        append_error(ctx, "%s:%d:%d: ", origin->file, origin->line, origin->column);
    else if (origin->file)
        append_error(ctx, "%s: ", origin->file);
    if (origin->node)
        append_error(ctx, "node \"%.200s\"%s", origin->node, origin->kind ? " " : ": ");
    if (origin->kind)
        append_error(ctx, "(%.100s): ", origin->kind);
}

static const char *find_line(const char *source, int number)
{
    for (int line = 1; line < number && *source; line++) {
        source += strcspn(source, "\r\n");
        source += source[0] == '\r' && source[1] == '\n' ? 2 : source[0] != '\0';
    }
    return source;
}

/* Skips UTF-8 characters, but not the end of the line. */
static const char *skip_characters(const char *at, int count)
{
    for (; count > 0 && !strchr("\r\n", *at); count--)
        do
            at++;
        while (((unsigned char)*at & 0xc0U) == 0x80);
    return at;
}

/* The line, or the part of a long one that is near the column, and under it a caret. */
static void append_excerpt(Context *ctx, const Origin *origin)
{
    enum { MOST_BEFORE = 100, MOST_AFTER = 60 };
    int hidden = origin->column > MOST_BEFORE ? origin->column - MOST_BEFORE : 0;
    const char *start = skip_characters(find_line(origin->source, origin->line), hidden);
    const char *caret = skip_characters(start, origin->column - 1 - hidden);
    const char *end = skip_characters(caret, MOST_AFTER);
    append_error(ctx, "\n    %.*s\n    ", (int)(end - start), start);
    for (const char *at = start; at < caret; at = skip_characters(at, 1))
        append_error(ctx, "%c", *at == '\t' ? '\t' : ' ');
    append_error(ctx, "^");
}

void fail(Context *ctx, TenonStatus status, const char *format, ...)
{
    /* Formatted aside, since an argument may be the previous error. */
    char cause[ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    ctx->status = ctx->last_failure = status;
    ctx->error[0] = '\0';
    if (ctx->origin)
        append_origin(ctx, ctx->origin);
    if (status == TENON_INTERNAL_ERROR)
        append_error(ctx, "internal error%s%s: ", ctx->pass ? " in pass " : "", ctx->pass ? ctx->pass : "");
    append_error(ctx, "%s", cause);
    if (ctx->origin && ctx->origin->source && ctx->origin->line > 0)
        append_excerpt(ctx, ctx->origin);
    fail_again(ctx);
}

void fail_again(Context *ctx)
{
    longjmp(*ctx->on_failure, 1);
}

void require_handle(Context *ctx, const void *handle, const char *what)
{
    if (handle)
        return;
    if (ctx->last_failure == TENON_OK)
        fail(ctx, TENON_BAD_USAGE, "%s is needed, but NULL was given", what);
    ctx->status = ctx->last_failure;
    fail_again(ctx);
}

TenonStatus protect(Context *ctx, void (*action)(Context *ctx, void *argument), void *argument)
{
    jmp_buf here;
    jmp_buf *outer = ctx->on_failure;
    const Origin *origin = ctx->origin;
    const char *pass = ctx->pass;
    Budget *budget = ctx->budget;

    ctx->on_failure = &here;
    if (setjmp(here) == 0) {
        action(ctx, argument);
        if (ctx->refused_bytes > 0)
            fail_for_memory(ctx);
        ctx->status = TENON_OK;
    }
    if (!outer)
        ctx->refused_bytes = 0;
    ctx->on_failure = outer;
    ctx->origin = origin;
    ctx->pass = pass;
    ctx->budget = budget;
    return ctx->status;
}
