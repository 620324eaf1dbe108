/*
 * tenon: build a kernel of stages without writing .tn text. docs/api.md has an example.
 *
 * Types, operations, folds and schedule steps go by their .tn names. Every string and list is copied.
 * After one call on a kernel fails, the later ones do nothing, so it is enough to check what tenon_kernel_finish
 * returns. tenon_status and tenon_error describe that first failure.
 */
#ifndef TENON_KERNEL_H
#define TENON_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#include "tenon.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel under construction. Its context owns it. */
typedef struct TenonKernel TenonKernel;

typedef struct TenonList {
    const TenonNode *const *at;
    size_t count;
} TenonList;

/* For C: lists that last to the end of the enclosing block. Each argument is evaluated once. */
#define TENON_LIST(...)                                   \
    ((TenonList){(const TenonNode *const[]){__VA_ARGS__}, \
                 sizeof((const TenonNode *const[]){__VA_ARGS__}) / sizeof(const TenonNode *)})
#define TENON_EMPTY ((TenonList){NULL, 0})

TenonKernel *tenon_kernel_new(TenonContext *context, const char *name);

/* Puts a module's functions before the kernel, so that its extern stages can invoke them. */
void tenon_kernel_import(TenonKernel *kernel, const TenonModule *module);

/* Adds steps, written as between the braces of a schedule. Compiling checks them against the stages. */
void tenon_kernel_schedule(TenonKernel *kernel, const char *steps);

/* The checked module of the imported functions and the kernel, which is its entry. */
const TenonModule *tenon_kernel_finish(TenonKernel *kernel);

/* Buffers. `type` is that of an element, and `shape` has values of type "index". Parameters keep their order. */
const TenonNode *tenon_input(TenonKernel *kernel, const char *name, const char *type, TenonList shape);
const TenonNode *tenon_output(TenonKernel *kernel, const char *name, const char *type, TenonList shape);
const TenonNode *tenon_intermediate(TenonKernel *kernel, const char *name, const char *type, TenonList shape);

/* Values. A variable is a symbolic size, a loop variable or an operand of a reducer, according to its use. */
const TenonNode *tenon_scalar_input(TenonKernel *kernel, const char *name, const char *type);
const TenonNode *tenon_variable(TenonKernel *kernel, const char *name, const char *type);
const TenonNode *tenon_integer(TenonKernel *kernel, const char *type, int64_t value); /* also "bool", from 0 or 1 */
const TenonNode *tenon_real(TenonKernel *kernel, const char *type, double value);
const TenonNode *tenon_load(TenonKernel *kernel, const TenonNode *buffer, TenonList indices);

/* An elementwise operation such as "add" or "select", or "cond" or "likely". A type's name converts to that type. */
const TenonNode *tenon_operation(TenonKernel *kernel, const char *name, TenonList operands);

/* Declares a reducer for tenon_fold_stage. Each list has one item for each component; the first two are variables. */
void tenon_reducer(TenonKernel *kernel, const char *name, TenonList left, TenonList right, TenonList combined,
                   TenonList identity);

/* buffer[axes] = value. Stages may share their variables. */
void tenon_stage(TenonKernel *kernel, const TenonNode *buffer, TenonList axes, const TenonNode *value);

/* buffers[axes] = fold(variables < extents, where = condition) terms. `condition` may be NULL. */
void tenon_fold_stage(TenonKernel *kernel, TenonList buffers, TenonList axes, const char *fold, TenonList variables,
                      TenonList extents, const TenonNode *condition, TenonList terms);

/* buffers = function(arguments), for an imported function. */
void tenon_extern_stage(TenonKernel *kernel, TenonList buffers, const char *function, TenonList arguments);

#ifdef __cplusplus
}
#endif

#endif
