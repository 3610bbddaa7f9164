/*
 * usage: reader SECONDS:FILE...
 * The least that any agent must spend: it keeps each file open, and reads it every SECONDS.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 1 << 20,
    DECIMAL = 10,
};

struct source {
    long interval;
    int fd;
};

static struct source open_source(const char *argument)
{
    char *colon = NULL;
    struct source source = {strtol(argument, &colon, DECIMAL), -1};

    if (source.interval <= 0 || *colon != ':')
        errx(EXIT_FAILURE, "%s is not SECONDS:FILE", argument);
    source.fd = open(colon + 1, O_RDONLY | O_CLOEXEC);
    if (source.fd < 0)
        err(EXIT_FAILURE, "%s", colon + 1);
    return source;
}

/* A short read is not the end of a kernel file. A cgroup that has gone gives an error. */
static void read_all(int fd)
{
    static char buffer[BUFFER_SIZE];
    off_t offset = 0;

    for (ssize_t count; (count = pread(fd, buffer, sizeof buffer, offset)) > 0;)
        offset += count;
}

int main(int argc, char **argv)
{
    struct source *sources = calloc((size_t)argc, sizeof *sources);
    struct timespec due;

    if (sources == NULL || clock_gettime(CLOCK_MONOTONIC, &due) != 0)
        err(EXIT_FAILURE, "cannot start");
    for (int i = 1; i < argc; i++)
        sources[i] = open_source(argv[i]);
    for (; clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == 0; due.tv_sec++)
        for (int i = 1; i < argc; i++)
            if (due.tv_sec % sources[i].interval == 0)
                read_all(sources[i].fd);
    free(sources);
    return EXIT_FAILURE;
}
