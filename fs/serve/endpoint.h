/* endpoint.h: where the listener may listen, and the password that it asks for. */
#pragma once

#include <netinet/in.h>

#include "fs/serve/scram.h"

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Reads 127.x.x.x:PORT, [::1]:PORT or localhost:PORT, and refuses all else. No name is resolved. */
int endpoint_parse(const char *address, union endpoint *out, struct error *err) MUST_CHECK;

/* The password is the one line of a file that nobody else can read or write. */
int endpoint_read_secret(const char *path, struct scram_secret *out, struct error *err) MUST_CHECK;
