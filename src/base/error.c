#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static void format_message(struct error *error, const char *cause, const char *format,
                           va_list arguments) PRINTF_LIKE(3, 0);

static void format_message(struct error *error, const char *cause, const char *format,
                           va_list arguments)
{
    char *head = NULL;

    const int length = vasprintf(&head, format, arguments);
    struct buf text = {0};
    buf_add_text(&text, check_alloc(length < 0 ? NULL : head));
    if (cause != NULL)
        buf_format(&text, ": %s", cause);
    text_copy_truncated(error->text, sizeof error->text, buf_span(&text));
    buf_free(&text);
    free(head);
}

void error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;

    error->code = code;
    va_start(arguments, format);
    format_message(error, code != 0 ? strerror(code) : NULL, format, arguments);
    va_end(arguments);
}

void error_add_context(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    format_message(error, error->text, format, arguments);
    va_end(arguments);
}
