#include "base/error.h"

#include <string.h>

#include "base/text.h"

/* Takes ownership of `head`. `cause` may be NULL, or the error's own text. */
static void set_message(struct error *error, char *head, const char *cause)
{
    char *text = xformat("%s%s%s", head, cause != NULL ? ": " : "", cause != NULL ? cause : "");

    text_copy_truncated(error->text, sizeof error->text, span_of(text));
    free(text);
    free(head);
}

void error_set(struct error *error, int code, const char *format, ...)
{
    va_list arguments;

    error->code = code;
    va_start(arguments, format);
    set_message(error, xvformat(format, arguments), code != 0 ? strerror(code) : NULL);
    va_end(arguments);
}

void error_add_context(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set_message(error, xvformat(format, arguments), error->text);
    va_end(arguments);
}
