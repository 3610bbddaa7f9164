#include "base/process/systemd_notify.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/io/file.h"
#include "base/log.h"

void systemd_notify(const char *state)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (path == NULL || path[0] == '\0')
        return;
    const size_t length = strlen(path);
    if (length > sizeof address.sun_path) {
        log_warning("NOTIFY_SOCKET is too long");
        return;
    }
    memcpy(address.sun_path, path, length);
    if (path[0] == '@')
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), MSG_DONTWAIT, (struct sockaddr *)&address,
                         (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
        log_warning("cannot notify the service manager: %s", strerror(errno));
    file_close(&fd);
}
