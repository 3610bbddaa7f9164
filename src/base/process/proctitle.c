#include "base/process/proctitle.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/containers/strlist.h"
#include "base/log.h"
#include "base/text.h"

enum {
    MIN_TITLE_SIZE = 4
};

/* The kernel laid the arguments and the environment end to end, and `ps` reads from there. */
static char *title_area;
static size_t title_size;
static size_t arguments_size;

/* Copies of what a title overwrites. */
static struct strlist arguments;
static struct strlist variables;

static void extend_title_area(char *const *strings)
{
    for (; *strings != NULL; strings++)
        if (*strings == title_area + title_size)
            title_size += strlen(*strings) + 1;
}

char **proctitle_init(int argc, char **argv)
{
    if (argc == 0)
        return argv;
    title_area = argv[0];
    extend_title_area(argv);
    arguments_size = title_size;
    extend_title_area(environ);
    for (int i = 0; i < argc; i++)
        strlist_add(&arguments, argv[i]);
    return arguments.items;
}

void proctitle_set(const char *full, const char *brief)
{
    if (prctl(PR_SET_NAME, brief) != 0)
        log_warning("cannot name the process: %s", strerror(errno));
    if (title_size < MIN_TITLE_SIZE)
        return;
    for (char **entry = environ; *entry != NULL; entry++) {
        strlist_add(&variables, *entry);
        *entry = variables.items[variables.count - 1];
    }
    memset(title_area, 0, arguments_size);
    text_copy_truncated(title_area, title_size, span_of(full));
}
