#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

enum {
    NAME_SIZE = 128
};

static char process_name[NAME_SIZE];
static atomic_int own_debug_switch;
static atomic_int *debug_switch = &own_debug_switch;

void log_set_name(const char *name)
{
    text_copy_truncated(process_name, sizeof process_name, span_of(name));
}

static void emit(const char *level, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The line goes out in one write, so that the lines of several processes do not mix. */
static void emit(const char *level, const char *format, va_list arguments)
{
    char *message = NULL;
    struct buf line = {0};

    const int length = vasprintf(&message, format, arguments);
    buf_format(&line, "statspool: %s%s%s", process_name, process_name[0] != '\0' ? ": " : "",
               level);
    text_add_printable(&line, span_of(check_alloc(length < 0 ? NULL : message)));
    buf_add_char(&line, '\n');
    fwrite(line.data, 1, line.length, stderr);
    buf_free(&line);
    free(message);
}

void log_set_debug(bool enabled)
{
    *debug_switch = enabled;
}

void log_share_debug(void)
{
    atomic_int *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED)
        log_fatal("cannot map the log level: %s", strerror(errno));
    *shared = log_debug_enabled();
    debug_switch = shared;
}

bool log_debug_enabled(void)
{
    return *debug_switch != 0;
}

void log_debug(const char *format, ...)
{
    va_list arguments;

    if (!log_debug_enabled())
        return;
    va_start(arguments, format);
    emit("debug: ", format, arguments);
    va_end(arguments);
}

void log_info(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("warning: ", format, arguments);
    va_end(arguments);
}

void log_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("error: ", format, arguments);
    va_end(arguments);
}

/* This allocates nothing, since it also reports the lack of memory. */
void log_fatal(const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "statspool: %s%sfatal: ", process_name, process_name[0] != '\0' ? ": " : "");
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _exit(EXIT_FAILURE);
}
