#include "base/proctitle.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/strlist.h"
#include "base/text.h"

enum {
    SMALLEST_ROOM = 4
};

/* The kernel laid the arguments and the environment end to end, and `ps` reads from there. */
static char *room;
static size_t room_size;
static size_t arguments_size;

static struct strlist arguments;
static struct strlist environment;

static void move_out(char *const *strings, struct strlist *copies)
{
    for (; *strings != NULL; strings++) {
        strlist_add(copies, *strings);
        if (*strings == room + room_size)
            room_size += strlen(*strings) + 1;
    }
}

char **proctitle_init(int argc, char **argv)
{
    if (argc == 0)
        return argv;
    room = argv[0];
    move_out(argv, &arguments);
    arguments_size = room_size;
    move_out(environ, &environment);
    if (environment.count > 0)
        environ = environment.items;
    return arguments.items;
}

void proctitle_set(const char *full, const char *brief)
{
    if (prctl(PR_SET_NAME, brief) != 0)
        log_warning("cannot name the process: %s", strerror(errno));
    if (room_size < SMALLEST_ROOM)
        return;
    memset(room, 0, arguments_size);
    text_copy_truncated(room, room_size, span_of(full));
}
