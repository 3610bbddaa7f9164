#include "base/log.h"

#include <stdatomic.h>
#include <stdio.h>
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

/* Frees `message`. The line goes out in one write, so that those of several processes do not mix.
 */
static void emit(const char *level, char *message)
{
    struct buf line = {0};

    buf_format(&line, "statspool: %s%s%s", process_name, process_name[0] != '\0' ? ": " : "",
               level);
    text_add_printable(&line, span_of(message));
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
    atomic_int *shared = check_alloc(mem_map_shared(sizeof *shared));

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
    emit("debug: ", xvformat(format, arguments));
    va_end(arguments);
}

void log_info(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("", xvformat(format, arguments));
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("warning: ", xvformat(format, arguments));
    va_end(arguments);
}

void log_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    emit("error: ", xvformat(format, arguments));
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
