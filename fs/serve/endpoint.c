#include "fs/serve/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PASSWORD_MAX_BYTES = 1024 };

int endpoint_parse(const char *address, union endpoint *out, struct error *err)
{
    const char *colon = strrchr(address, ':');
    char host[INET6_ADDRSTRLEN], *end = NULL;
    unsigned long port = colon ? strtoul(colon + 1, &end, 10) : 0;

    if (!port || port > UINT16_MAX || *end)
        return error_set(err, -EINVAL, "--listen takes ADDRESS:PORT, such as 127.0.0.1:5433");
    snprintf(host, sizeof host, "%.*s", (int)(colon - address), address);

    if (strcmp(host, "[::1]") == 0) {
        out->v6 = (struct sockaddr_in6){ AF_INET6, htons(port), .sin6_addr = in6addr_loopback };
        return 0;
    }
    out->v4 = (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
    if (strcmp(host, "localhost") == 0 ||
        (inet_pton(AF_INET, host, &out->v4.sin_addr) == 1 &&
         ntohl(out->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET))
        return 0;
    error_format(err, -EINVAL, "--listen \"%s\" is not a loopback address", address);
    error_hint(err, "use 127.0.0.1 or [::1], and an SSH tunnel from other machines");
    return -EINVAL;
}

static int read_password(int fd, char *room, size_t capacity, struct text *out, struct error *err)
{
    struct stat status;

    if (fstat(fd, &status))
        return error_system(err, "reading it");
    if (!S_ISREG(status.st_mode))
        return error_set(err, -EINVAL, "it is not a regular file");
    if (status.st_mode & (S_IRWXG | S_IRWXO) || (status.st_uid && status.st_uid != geteuid())) {
        error_format(err, -EACCES, "others can read or change it");
        error_hint(err, "make it your own, with chmod 600");
        return -EACCES;
    }
    ssize_t size = read(fd, room, capacity);
    if (size < 0)
        return error_system(err, "reading it");
    size -= size && room[size - 1] == '\n';
    size -= size && room[size - 1] == '\r';
    if (!size)
        return error_set(err, -EINVAL, "the password is empty");
    if (size > PASSWORD_MAX_BYTES || memchr(room, '\n', size) || memchr(room, '\0', size))
        return error_set(err, -EINVAL, "the password is not one line of at most %d bytes",
                         PASSWORD_MAX_BYTES);
    *out = (struct text){ room, size };
    return 0;
}

int endpoint_read_secret(const char *path, struct scram_secret *out, struct error *err)
{
    char room[PASSWORD_MAX_BYTES + sizeof "\r\n"];
    struct text password = text_empty;

    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "--password-file \"%s\"", path);
    int rc = read_password(fd, room, sizeof room, &password, err);
    close(fd);
    if (!rc)
        rc = scram_secret_init(out, password, err);
    explicit_bzero(room, sizeof room);
    return rc ? error_wrap(err, rc, "--password-file \"%s\"", path) : 0;
}
