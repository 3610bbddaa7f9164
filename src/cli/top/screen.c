#include "cli/top/screen.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "cli/top/table.h"
#include "cli/top/terminal.h"
#include "cli/top/text_fit.h"
#include "cli/top/views.h"

#define KEY_LINE "1-5 view  < > sort  Enter narrow  Esc back  g group  / query  ? help  q quit"

enum {
    TEXT_SHARE = 4, /* the query gets at most one line in this many, and so do the notes */
};

static const char *const HELP[] = {
    "Up Down    choose a row; also k j, PgUp PgDn, Home End",
    "< >        sort by the column to the left or right; also Left Right, s",
    "Enter      narrow to the chosen row, and group its operations anew",
    "Esc        go back to before the last Enter; also Backspace",
    "g          group by the next attribute",
    "/          edit the query; Ctrl-U empties it, Enter runs it, Esc leaves it",
    "p          pause, or go on",
    "Ctrl-L     draw the screen again",
    "q          quit",
};

/* The lines that are still free, from `top` to before `bottom`. */
struct canvas {
    size_t width;
    size_t top;
    size_t bottom;
};

static void put_at(const struct canvas *canvas, size_t line, enum style style, const char *text)
{
    struct buf fitted = {0};

    fit_cell(&fitted, span_of(text), canvas->width);
    terminal_put(line, style, buf_text(&fitted));
    buf_free(&fitted);
}

static void put_above(struct canvas *canvas, enum style style, const char *text)
{
    if (canvas->top < canvas->bottom)
        put_at(canvas, canvas->top++, style, text);
}

static void put_below(struct canvas *canvas, enum style style, const char *text)
{
    if (canvas->top < canvas->bottom)
        put_at(canvas, --canvas->bottom, style, text);
}

static void draw_title(struct canvas *canvas, const struct picture *picture)
{
    const struct result *result = &picture->result;
    struct buf title = {0};

    buf_add_text(&title, "statspool top on ");
    if (picture->hosts->count > 1)
        buf_format(&title, "%zu hosts", picture->hosts->count);
    else
        text_add_printable(&title, span_of(picture->hosts->count > 0 ? picture->hosts->items[0]
                                                                     : picture->hostname));
    if (result->duration > 0)
        buf_format(&title, ": %.0f events/s, %" PRIu64 " group%s, coverage %.1f %%",
                   (double)result->events * (double)result->query.sample * SECOND /
                       (double)result->duration,
                   result->groups, result->groups == 1 ? "" : "s",
                   floor(result->coverage.share * 1000) / 10);
    else
        buf_add_text(&title, ": waiting for a result");
    buf_add_text(&title, picture->paused ? " (paused)" : "");
    put_above(canvas, STYLE_BOLD, buf_text(&title));
    buf_free(&title);
}

static void draw_query(struct canvas *canvas, const struct query *query, size_t most)
{
    struct strlist lines = {0};
    struct buf text = {0};

    query_print(query, &text);
    fit_wrap(&lines, buf_text(&text), canvas->width);
    for (size_t i = 0; i < MIN(lines.count, most); i++)
        put_above(canvas, STYLE_PLAIN, lines.items[i]);
    strlist_free(&lines);
    buf_free(&text);
}

/* If it is too long, its end is what must be seen. */
static void draw_prompt(struct canvas *canvas, const struct picture *picture)
{
    char *text = xformat("query: %.*s_", SPAN_ARGS(buf_span(&picture->typed)));
    struct strlist lines = {0};

    fit_wrap(&lines, text, canvas->width);
    for (size_t i = lines.count; i > 0; i--)
        put_below(canvas, STYLE_PLAIN, lines.items[i - 1]);
    strlist_free(&lines);
    free(text);
}

static void draw_notes(struct canvas *canvas, const struct picture *picture, size_t most)
{
    const struct result *result = &picture->result;
    struct strlist notes = {0};
    struct strlist lines = {0};

    if (picture->complaint != NULL)
        strlist_add(&notes, picture->complaint);
    if (picture->ending != NULL)
        strlist_add(&notes, picture->ending);
    result_list_notes(result, &notes);
    for (size_t i = 0; i < notes.count; i++)
        fit_wrap(&lines, notes.items[i], canvas->width);
    if (lines.count > most && most > 1) {
        char *rest = xformat("(%zu more lines need a larger window)", lines.count - --most);
        put_below(canvas, STYLE_PLAIN, rest);
        free(rest);
    }
    for (size_t i = MIN(lines.count, most); i > 0; i--)
        put_below(canvas, STYLE_BOLD, lines.items[i - 1]);
    strlist_free(&lines);
    strlist_free(&notes);
}

static void draw_help(struct canvas *canvas)
{
    for (size_t i = 0; i < VIEW_COUNT; i++) {
        char *line = xformat("%-10zu %s", i + 1, VIEWS[i].name);
        put_above(canvas, STYLE_PLAIN, line);
        free(line);
    }
    for (size_t i = 0; i < COUNT_OF(HELP); i++)
        put_above(canvas, STYLE_PLAIN, HELP[i]);
}

static void scroll_to_cursor(struct picture *picture, size_t page)
{
    const size_t count = picture->result.count;

    picture->page = page;
    picture->cursor = MIN(picture->cursor, MAX(count, 1) - 1);
    picture->first_row = MIN(picture->first_row, MIN(picture->cursor, count - MIN(count, page)));
    if (picture->cursor >= picture->first_row + page)
        picture->first_row = picture->cursor + 1 - page;
}

static void draw_rows(struct canvas *canvas, struct picture *picture)
{
    struct strlist lines = {0};

    scroll_to_cursor(picture, MAX(canvas->bottom - canvas->top, 2) - 1);
    table_lay_out(&lines, &picture->result, picture->first_row, picture->page, canvas->width);
    put_above(canvas, STYLE_BOLD, lines.items[0]);
    for (size_t i = 1; i < lines.count; i++)
        put_above(canvas,
                  picture->first_row + i - 1 == picture->cursor ? STYLE_REVERSE : STYLE_PLAIN,
                  lines.items[i]);
    strlist_free(&lines);
}

void picture_draw(struct picture *picture)
{
    const struct extent extent = terminal_begin();
    struct canvas canvas = {.width = extent.width, .bottom = extent.height};

    if (picture->typing)
        draw_prompt(&canvas, picture);
    else
        put_below(&canvas, STYLE_REVERSE, KEY_LINE);
    draw_title(&canvas, picture);
    if (picture->helping) {
        draw_help(&canvas);
    } else {
        draw_notes(&canvas, picture, MAX(extent.height / TEXT_SHARE, 1));
        draw_query(&canvas, &picture->result.query, extent.height / TEXT_SHARE);
        if (extent.height > 2 * TEXT_SHARE)
            put_above(&canvas, STYLE_PLAIN, "");
        draw_rows(&canvas, picture);
    }
    terminal_show();
}

void picture_free(struct picture *picture)
{
    result_free(&picture->result);
    buf_free(&picture->typed);
    free(picture->ending);
    free(picture->complaint);
}
