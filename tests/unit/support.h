/* support.h: what the unit tests share. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "store/base/error.h"

/* Each test program defines this; support.c runs it. */
Suite *test_suite(void);

/* Fails the test with the error's sentence unless `call` returns 0. */
#define ASSERT_OK(call, err) ck_assert_msg((call) == 0, "%s: %s", #call, (err)->message)

/* The next number of the sequence that the first `*state` seeds. */
uint64_t test_random(uint64_t *state);

/* A new empty directory that is removed when the test program ends. */
const char *test_directory(void);
