/* scram.h: the server's side of SCRAM-SHA-256 (RFC 5802 and 7677), without channel binding. */
#pragma once

#include "store/base/arena.h"
#include "store/base/error.h"
#include "store/vector/value.h"

#define SCRAM_MECHANISM "SCRAM-SHA-256"
enum { SCRAM_KEY_BYTES = 32, SCRAM_SALT_BYTES = 16 };

/* What is kept in place of a password. A client normalises a password unless SASLprep forbids one
 * of its characters, and clients differ on which those are; so there are keys for both forms. */
struct scram_secret {
    uint8_t salt[SCRAM_SALT_BYTES];
    struct scram_keys {
        uint8_t stored[SCRAM_KEY_BYTES], server[SCRAM_KEY_BYTES];
    } forms[2];
};

int scram_secret_init(struct scram_secret *secret, struct text password, struct error *err)
    MUST_CHECK;

/* One exchange. Set the first two fields; its texts go in the arena. */
struct scram {
    const struct scram_secret *secret;
    struct arena *arena;
    const char *transcript;
    const char *final_start; /* what the client's last message must say before its proof */
};

/* Each takes the client's message and gives the answer. A wrong proof is EACCES. */
int scram_challenge(struct scram *scram, struct text first, const char **answer, struct error *err)
    MUST_CHECK;
int scram_verify(struct scram *scram, struct text final, const char **answer, struct error *err)
    MUST_CHECK;
