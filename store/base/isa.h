/* isa.h: one source, compiled for each instruction set.
 *
 * A file listed in `kernel_sources` is built three times. It calls only inline functions and libc,
 * and exports one table of function pointers:
 *
 *     const struct sum_kernels WITH_ISA(sum_kernels) = { ... };      in sum_kernels.c
 *     DECLARE_KERNELS(sum_kernels);                                  in sum_kernels.h
 *     sum_kernels_for(isa)->add(...)                                 in callers
 */
#pragma once

#include "store/base/common.h"

enum isa { ISA_PORTABLE, ISA_AVX2, ISA_AVX512 };

/* The widest set that this CPU runs; it runs the narrower ones too. */
enum isa isa_best(void);

/* Whether this CPU adds AVX-512 VBMI and VBMI2 to `isa`, and so runs a function with this mark. */
bool isa_shuffles_bytes(enum isa isa);
#define SHUFFLES_BYTES                                                                             \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vbmi,avx512vbmi2,bmi2,popcnt")))

#define ISA_JOIN(name, suffix) name##_##suffix
#define ISA_EXPAND(name, suffix) ISA_JOIN(name, suffix)
#define WITH_ISA(name) ISA_EXPAND(name, ISA_SUFFIX)

#define DECLARE_KERNELS(name)                                                                      \
    extern const struct name name##_portable, name##_avx2, name##_avx512;                          \
    static inline const struct name *name##_for(enum isa isa)                                      \
    {                                                                                              \
        return isa == ISA_AVX512 ? &name##_avx512                                                  \
               : isa == ISA_AVX2 ? &name##_avx2                                                    \
                                 : &name##_portable;                                               \
    }                                                                                              \
    struct name
