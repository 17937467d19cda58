#include "fs/serve/scram.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "fs/serve/message.h"

enum { ITERATIONS = 4096, NONCE_BYTES = 18, KEY_BASE64_BYTES = 44 };

struct base64 {
    char text[KEY_BASE64_BYTES + 1];
};

static struct base64 base64_of(const void *bytes, size_t size)
{
    struct base64 out;

    EVP_EncodeBlock((uint8_t *)out.text, bytes, (int)size);
    return out;
}

static int report_library(struct error *err)
{
    return error_set(err, -EIO, "libcrypto has failed");
}

static bool sign(const uint8_t *key, const char *text, uint8_t *out)
{
    return HMAC(EVP_sha256(), key, SCRAM_KEY_BYTES, (const uint8_t *)text, strlen(text), out, NULL);
}

static bool derive_keys(struct text password, const uint8_t *salt, struct scram_keys *out)
{
    uint8_t salted[SCRAM_KEY_BYTES], client[SCRAM_KEY_BYTES];
    bool ok = PKCS5_PBKDF2_HMAC(password.data, (int)password.size, salt, SCRAM_SALT_BYTES,
                                ITERATIONS, EVP_sha256(), sizeof salted, salted) &&
              sign(salted, "Client Key", client) && SHA256(client, sizeof client, out->stored) &&
              sign(salted, "Server Key", out->server);

    OPENSSL_cleanse(salted, sizeof salted);
    OPENSSL_cleanse(client, sizeof client);
    return ok;
}

static utf8proc_int32_t map_space(utf8proc_int32_t character, void *context)
{
    (void)context;
    return utf8proc_category(character) == UTF8PROC_CATEGORY_ZS ? ' ' : character;
}

int scram_secret_init(struct scram_secret *secret, struct text password, struct error *err)
{
    utf8proc_uint8_t *normal = NULL;
    utf8proc_ssize_t size = utf8proc_map_custom(
        (const utf8proc_uint8_t *)password.data, (utf8proc_ssize_t)password.size, &normal,
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_IGNORE, map_space, NULL);
    struct text prepared = size > 0 ? (struct text){ (char *)normal, size } : password;

    bool ok = RAND_bytes(secret->salt, sizeof secret->salt) == 1 &&
              derive_keys(password, secret->salt, &secret->forms[0]) &&
              derive_keys(prepared, secret->salt, &secret->forms[1]);
    if (size > 0)
        OPENSSL_cleanse(normal, size);
    free(normal);
    return ok ? 0 : report_library(err);
}

static int report_malformed(struct error *err)
{
    return error_protocol(err, "malformed SCRAM message");
}

static int copy_message(struct scram *scram, struct text message, char **out, struct error *err)
{
    if (memchr(message.data, '\0', message.size))
        return report_malformed(err);
    return (*out = arena_strndup(scram->arena, message.data, message.size)) ? 0 : error_memory(err);
}

/* The message is `n,,n=USER,r=NONCE`. The user is the one of the startup message instead. */
int scram_challenge(struct scram *scram, struct text first, const char **answer, struct error *err)
{
    enum { HEADER_SIZE = sizeof "n,," - 1 };
    uint8_t random[NONCE_BYTES];
    char *text;

    TRY(copy_message(scram, first, &text, err));
    if ((*text != 'n' && *text != 'y') || strncmp(text + 1, ",,n=", strlen(",,n=")) != 0)
        return report_malformed(err);
    const char *bare = text + HEADER_SIZE, *nonce = strchrnul(bare, ',');
    if (strncmp(nonce, ",r=", strlen(",r=")) != 0)
        return report_malformed(err);
    nonce++;
    int nonce_size = (int)strcspn(nonce, ",");

    if (RAND_bytes(random, sizeof random) != 1)
        return report_library(err);
    struct base64 ours = base64_of(random, sizeof random);
    *answer = arena_printf(scram->arena, "%.*s%s,s=%s,i=%d", nonce_size, nonce, ours.text,
                           base64_of(scram->secret->salt, SCRAM_SALT_BYTES).text, ITERATIONS);
    scram->final_start =
        arena_printf(scram->arena, "c=%s,%.*s%s,", base64_of(text, HEADER_SIZE).text, nonce_size,
                     nonce, ours.text);
    scram->transcript = *answer ? arena_printf(scram->arena, "%s,%s", bare, *answer) : NULL;
    return scram->final_start && scram->transcript ? 0 : error_memory(err);
}

static bool proof_holds(const struct scram_keys *keys, const char *transcript, const uint8_t *proof)
{
    uint8_t client[SCRAM_KEY_BYTES], stored[SCRAM_KEY_BYTES];

    if (!sign(keys->stored, transcript, client))
        return false;
    for (size_t i = 0; i < sizeof client; i++)
        client[i] ^= proof[i];
    bool holds = SHA256(client, sizeof client, stored) &&
                 CRYPTO_memcmp(stored, keys->stored, sizeof stored) == 0;
    OPENSSL_cleanse(client, sizeof client);
    return holds;
}

int scram_verify(struct scram *scram, struct text final, const char **answer, struct error *err)
{
    uint8_t proof[KEY_BASE64_BYTES / 4 * 3], signature[SCRAM_KEY_BYTES];
    char *text;

    TRY(copy_message(scram, final, &text, err));
    if (strncmp(text, scram->final_start, strlen(scram->final_start)) != 0)
        return report_malformed(err);
    char *last = strrchr(text, ',');
    if (strncmp(last, ",p=", strlen(",p=")) != 0 ||
        strlen(last) != strlen(",p=") + KEY_BASE64_BYTES ||
        EVP_DecodeBlock(proof, (uint8_t *)last + strlen(",p="), KEY_BASE64_BYTES) != sizeof proof)
        return report_malformed(err);

    *last = '\0';
    const char *transcript = arena_printf(scram->arena, "%s,%s", scram->transcript, text);
    if (!transcript)
        return error_memory(err);
    const struct scram_keys *keys = NULL;
    for (size_t i = 0; i < COUNT_OF(scram->secret->forms); i++)
        if (proof_holds(&scram->secret->forms[i], transcript, proof))
            keys = &scram->secret->forms[i];
    if (!keys)
        return error_set(err, -EACCES, "the proof is wrong");

    if (!sign(keys->server, transcript, signature))
        return report_library(err);
    *answer = arena_printf(scram->arena, "v=%s", base64_of(signature, sizeof signature).text);
    return *answer ? 0 : error_memory(err);
}
