/* finish.h: the results of aggregate functions, from their accumulators' states. */
#pragma once

#include "query/func/aggregate.h"

/* The variants of finish_bits(), and of finish_variance() and finish_regression(). */
enum { BITS_AND, BITS_OR };
enum statistic {
    VAR_SAMP,
    VAR_POP,
    STDDEV_SAMP,
    STDDEV_POP,
    COVAR_SAMP,
    COVAR_POP,
    CORR,
    REGR_SLOPE,
    REGR_INTERCEPT,
    REGR_R2,
};

aggregate_finisher finish_count, finish_extreme, finish_bits, finish_joined;
aggregate_finisher finish_integer_sum, finish_float_sum, finish_interval_sum;
aggregate_finisher finish_integer_avg, finish_float_avg, finish_interval_avg;
aggregate_finisher finish_variance, finish_regression;
aggregate_finisher finish_continuous, finish_discrete;
