/* The keys of --config. */
#ifndef TENON_PIPELINE_CONFIG_H
#define TENON_PIPELINE_CONFIG_H

/* KEY(id, text, whether it is true or false instead of a number, default) */
/* clang-format off */
#define CONFIG_KEYS(KEY)                                                                                  \
    KEY(NOALIAS,                 "tir.noalias",                                       true,  true)        \
    KEY(IS_ENTRY_FUNC,           "tir.is_entry_func",                                 true,  true)        \
    KEY(GLOBAL_BARRIER,          "tir.detect_global_barrier",                         true,  false)       \
    KEY(BOUND_CHECKS,            "tir.instrument_bound_checkers",                     true,  false)       \
    KEY(DISABLE_ASSERT,          "tir.disable_assert",                                true,  false)       \
    KEY(DISABLE_VECTORIZE,       "tir.disable_vectorize",                             true,  false)       \
    KEY(KEEP_TRIVIAL_LOOP,       "tir.debug_keep_trivial_loop",                       true,  false)       \
    KEY(UNROLL_MAX_STEP,         "tir.UnrollLoop.auto_max_step",                      false, 0)           \
    KEY(UNROLL_MAX_DEPTH,        "tir.UnrollLoop.auto_max_depth",                     false, 8)           \
    KEY(UNROLL_MAX_EXTENT,       "tir.UnrollLoop.auto_max_extent",                    false, 0)           \
    KEY(EXPLICIT_UNROLL,         "tir.UnrollLoop.explicit_unroll",                    true,  false)       \
    KEY(PARTITION_CONST_LOOP,    "tir.LoopPartition.partition_const_loop",            true,  true)        \
    KEY(KEEP_PARTITIONED_LOOP,   "tir.LoopPartition.no_unroll_loop_with_extent_one",  true,  false)       \
    KEY(DOUBLE_BUFFER_SPLIT,     "tir.InjectDoubleBuffer.split_loop",                 false, 1)           \
    KEY(HOIST_BLOCK_SCOPE,       "tir.HoistIfThenElse.support_block_scope_hosting",   true,  false)       \
    KEY(MAX_DEPTH,               "recursion.max_depth",                               false, 0)
/* clang-format on */

typedef enum ConfigKey {
#define KEY(id, ...) CONFIG_##id,
    CONFIG_KEYS(KEY)
#undef KEY
        CONFIG_COUNT
} ConfigKey;

#endif
