#include "ceph/sockets.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers/map.h"

static void add_if_new(const char *path, struct map *seen, struct strlist *paths)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    const struct span key = {(const char *)identity, sizeof identity};
    if (map_get(seen, key) == NULL) {
        map_put(seen, key, paths);
        strlist_add(paths, path);
    }
}

void ceph_sockets_find(const struct strlist *patterns, struct strlist *paths)
{
    struct map seen = {0};

    for (size_t i = 0; i < patterns->count; i++) {
        glob_t found = {0};
        if (glob(patterns->items[i], 0, NULL, &found) == 0)
            for (size_t j = 0; j < found.gl_pathc; j++)
                add_if_new(found.gl_pathv[j], &seen, paths);
        globfree(&found);
    }
    map_free(&seen, NULL);
}

static int stop_if_denied(const char *directory, int code)
{
    (void)directory;
    return code == EACCES;
}

bool ceph_sockets_are_denied(const struct strlist *patterns)
{
    bool denied = false;

    for (size_t i = 0; !denied && i < patterns->count; i++) {
        glob_t found = {0};
        /* glob reports only directories that it lists, and it lists none for a plain path. */
        denied = glob(patterns->items[i], 0, stop_if_denied, &found) == GLOB_ABORTED ||
                 (access(patterns->items[i], F_OK) != 0 && errno == EACCES);
        globfree(&found);
    }
    return denied;
}

char *ceph_socket_daemon_name(const char *path)
{
    const char *base = basename(path);
    const char *dash = memrchr(base, '-', strcspn(base, "."));
    struct span name = span_of(base);

    span_strip_suffix(&name, ".asok");
    if (dash != NULL && span_contains(name, "."))
        name = span_between(dash + 1, span_end(name));
    return xstrndup(name.data, name.length);
}
