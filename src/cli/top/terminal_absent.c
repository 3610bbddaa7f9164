/* Takes the place of terminal.c in a build without ncurses. */
#include "cli/top/terminal.h"

bool terminal_check(struct error *error)
{
    return fail(error, "this statspool was built without ncurses, which top needs; "
                       "\"statspool probe run\" takes the same queries");
}

bool terminal_open(struct error *error)
{
    return terminal_check(error);
}

void terminal_close(void)
{
}

int terminal_key(void)
{
    return PRESS_NONE;
}

void terminal_reset(void)
{
}

struct extent terminal_begin(void)
{
    return (struct extent){0};
}

void terminal_put(size_t line, enum style style, const char *text)
{
    (void)line;
    (void)style;
    (void)text;
}

void terminal_show(void)
{
}
