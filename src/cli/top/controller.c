#include "cli/top/controller.h"

#include "cli/top/terminal.h"
#include "cli/top/views.h"

enum {
    UTF8_MASK = 0xc0,
    UTF8_CONTINUATION = 0x80,
};

static void set_text(char **text, const char *value)
{
    free(*text);
    *text = value != NULL ? xstrdup(value) : NULL;
}

static void on_result(struct result *result, const char *ending, void *owner)
{
    struct picture *picture = &((struct session *)owner)->picture;

    set_text(&picture->ending, ending);
    if (picture->paused) {
        result_free(result);
    } else {
        result_free(&picture->result);
        picture->result = *result;
    }
    picture_draw(picture);
}

/* If `query` cannot start, the one before goes on. */
static bool switch_to(struct session *session, const struct query *query, struct error *error)
{
    struct live *live = live_start(query, &session->options, error);

    if (live == NULL)
        return false;
    live_free(session->live);
    session->live = live;
    session->picture.paused = false;
    session->picture.cursor = 0;
    set_text(&session->picture.ending, NULL);
    return true;
}

static bool show_query(struct session *session, const struct query *query, struct error *error)
{
    if (!switch_to(session, query, error))
        return false;
    result_free(&session->picture.result);
    query_copy(&session->picture.result.query, query);
    return true;
}

bool session_start(struct session *session, const struct query *query, struct error *error)
{
    session->options.on_result = on_result;
    session->options.owner = session;
    return show_query(session, query, error);
}

static void forget_trail(struct session *session)
{
    while (session->depth > 0)
        query_free(&session->trail[--session->depth]);
}

static bool show_text(struct session *session, struct span text, struct error *error)
{
    struct query query;
    const bool ok = view_parse(&query, text, error) && show_query(session, &query, error);

    if (ok)
        forget_trail(session);
    query_free(&query);
    return ok;
}

/*
 * The engine keeps the groups that lead by the sort value, so another one needs a fresh start. The
 * rows at hand stand in meanwhile, and are all there is while the picture stands still.
 */
static bool move_sort(struct session *session, int step, struct error *error)
{
    struct picture *picture = &session->picture;
    struct result *result = &picture->result;
    const struct value before = result->query.sort;

    view_move_sort(&result->query, step);
    if (picture->ending == NULL) {
        const bool paused = picture->paused;
        if (!switch_to(session, &result->query, error)) {
            result->query.sort = before;
            return false;
        }
        picture->paused = paused;
    }
    for (size_t i = 0; i < result->count; i++)
        result->rows[i].average = result_value(result, &result->rows[i], &result->query.sort);
    result_sort(result);
    return true;
}

static bool narrow(struct session *session, struct error *error)
{
    const struct picture *picture = &session->picture;
    struct query narrowed;

    if (picture->cursor >= picture->result.count)
        return fail(error, "there is no row to narrow to");
    if (session->depth == TRAIL_LIMIT)
        return fail(error, "it cannot be narrowed more than %d times", TRAIL_LIMIT);
    query_copy(&session->trail[session->depth], &picture->result.query);
    query_copy(&narrowed, &picture->result.query);
    const bool ok = view_narrow(&narrowed, &picture->result.rows[picture->cursor], error) &&
                    show_query(session, &narrowed, error);
    if (ok)
        session->depth++;
    else
        query_free(&session->trail[session->depth]);
    query_free(&narrowed);
    return ok;
}

static bool go_back(struct session *session, struct error *error)
{
    if (session->depth == 0)
        return true;
    if (!show_query(session, &session->trail[session->depth - 1], error))
        return false;
    query_free(&session->trail[--session->depth]);
    return true;
}

static bool regroup(struct session *session, struct error *error)
{
    struct query query;

    query_copy(&query, &session->picture.result.query);
    view_regroup(&query);
    const bool ok = show_query(session, &query, error);
    query_free(&query);
    return ok;
}

static void erase_character(struct buf *typed)
{
    while (typed->length > 0 && (typed->data[--typed->length] & UTF8_MASK) == UTF8_CONTINUATION)
        continue;
}

/* A query that is refused stays, to be mended. */
static bool type(struct session *session, int key, struct error *error)
{
    struct picture *picture = &session->picture;

    if (key == PRESS_ENTER && !show_text(session, buf_span(&picture->typed), error))
        return false;
    if (key == PRESS_ENTER || key == PRESS_ESCAPE)
        picture->typing = false;
    else if (key == PRESS_ERASE)
        erase_character(&picture->typed);
    else if (key == PRESS_CLEAR)
        picture->typed.length = 0;
    else if ((key >= ' ' && key < PRESS_OTHER) || key == '\t')
        buf_add_char(&picture->typed, (char)key);
    return true;
}

static void move_cursor(struct picture *picture, int key)
{
    if (key == PRESS_UP || key == 'k')
        picture->cursor -= MIN(picture->cursor, 1);
    else if (key == PRESS_DOWN || key == 'j')
        picture->cursor++;
    else if (key == PRESS_PAGE_UP)
        picture->cursor -= MIN(picture->cursor, picture->page);
    else if (key == PRESS_PAGE_DOWN)
        picture->cursor += picture->page;
    else if (key == PRESS_HOME)
        picture->cursor = 0;
    else if (key == PRESS_END)
        picture->cursor = SIZE_MAX;
    picture->cursor = MIN(picture->cursor, MAX(picture->result.count, 1) - 1);
}

static bool obey(struct session *session, int key, struct error *error)
{
    struct picture *picture = &session->picture;

    if (key >= '1' && key < '1' + VIEW_COUNT)
        return show_text(session, span_of(VIEWS[key - '1'].name), error);
    switch (key) {
    case '<':
    case PRESS_LEFT:
        return move_sort(session, -1, error);
    case '>':
    case 's':
    case PRESS_RIGHT:
        return move_sort(session, 1, error);
    case PRESS_ENTER:
        return narrow(session, error);
    case PRESS_ESCAPE:
    case PRESS_ERASE:
        return go_back(session, error);
    case 'g':
        return regroup(session, error);
    case '/':
        picture->typing = true;
        picture->typed.length = 0;
        query_print(&picture->result.query, &picture->typed);
        break;
    case 'p':
        picture->paused = !picture->paused;
        break;
    case '?':
    case 'h':
        picture->helping = true;
        break;
    case 'q':
        session->done = true;
        break;
    default:
        move_cursor(picture, key);
    }
    return true;
}

void session_press(struct session *session, int key)
{
    struct picture *picture = &session->picture;
    const bool leaves_help =
        picture->helping && (key == '?' || key == 'h' || key == PRESS_ESCAPE || key == PRESS_ENTER);
    struct error error;

    picture->helping = false;
    set_text(&picture->complaint, NULL);
    if (key == PRESS_REDRAW)
        terminal_reset();
    else if (!leaves_help && !(picture->typing ? type : obey)(session, key, &error))
        set_text(&picture->complaint, error.text);
}

void session_free(struct session *session)
{
    live_free(session->live);
    forget_trail(session);
    picture_free(&session->picture);
}
