#include "base/proctitle.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/strlist.h"
#include "base/text.h"

enum {
    MIN_TITLE_SIZE = 4
};

/* The kernel laid the arguments and the environment end to end, and `ps` reads from there. */
static char *title_area;
static size_t title_size;
static size_t arguments_size;

static struct strlist arguments;
static struct strlist environment;

static void copy_strings(char *const *strings, struct strlist *copies)
{
    for (; *strings != NULL; strings++) {
        strlist_add(copies, *strings);
        if (*strings == title_area + title_size)
            title_size += strlen(*strings) + 1;
    }
}

char **proctitle_init(int argc, char **argv)
{
    if (argc == 0)
        return argv;
    title_area = argv[0];
    copy_strings(argv, &arguments);
    arguments_size = title_size;
    copy_strings(environ, &environment);
    if (environment.count > 0)
        environ = environment.items;
    return arguments.items;
}

void proctitle_set(const char *full, const char *brief)
{
    if (prctl(PR_SET_NAME, brief) != 0)
        log_warning("cannot name the process: %s", strerror(errno));
    if (title_size < MIN_TITLE_SIZE)
        return;
    memset(title_area, 0, arguments_size);
    text_copy_truncated(title_area, title_size, span_of(full));
}
