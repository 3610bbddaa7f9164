#include "base/io/unix_socket.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/io/file.h"

#define OWNER_ONLY_MASK 0177

/*
 * An address holds about a hundred bytes, so it names a descriptor: of the directory to listen in,
 * or of the socket to connect to, whose own name may be too long.
 */
static bool bind_or_connect(int fd, const char *path, bool listening)
{
    char *copies[] = {xstrdup(path), xstrdup(path)};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int target = open(listening ? dirname(copies[0]) : path, O_PATH | O_CLOEXEC);
    const int length = snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s%s",
                                target, listening ? "/" : "", listening ? basename(copies[1]) : "");
    int result = -1;

    if (length < 0 || (size_t)length >= sizeof address.sun_path)
        errno = ENAMETOOLONG;
    else if (target >= 0)
        result =
            listening ? bind(fd, generic, sizeof address) : connect(fd, generic, sizeof address);
    const int cause = errno;
    file_close(&target);
    free(copies[0]);
    free(copies[1]);
    errno = cause;
    return result == 0;
}

int unix_socket_connect(const char *path, int64_t timeout, struct error *error)
{
    const struct timeval limit = {timeout / SECOND, timeout % SECOND / MICROSECOND};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
        !bind_or_connect(fd, path, false)) {
        error_set(error, errno, "cannot connect to %s", path);
        file_close(&fd);
    }
    return fd;
}

int unix_socket_listen(const char *path, struct error *error)
{
    const mode_t mask = umask(OWNER_ONLY_MASK);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || !bind_or_connect(fd, path, true) || listen(fd, SOMAXCONN) != 0) {
        error_set(error, errno, "cannot listen at %s", path);
        file_close(&fd);
    }
    umask(mask);
    return fd;
}
