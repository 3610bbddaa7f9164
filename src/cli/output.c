#include "cli/output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/codec/json_build.h"
#include "base/log.h"
#include "base/text.h"

#define ERASE_TO_END "\033[K"
#define PROGRESS_INTERVAL (500 * MILLISECOND)

void output_document(json_t *value, bool as_json, void (*print_text)(const json_t *value))
{
    if (as_json) {
        output_json(value);
        return;
    }
    print_text(value);
    json_decref(value);
}

void output_flush(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    if (errno == EPIPE)
        _exit(EXIT_FAILURE); /* the reader has seen enough */
    log_fatal("cannot write to standard output: %s", strerror(errno));
}

void output_lines(struct span text)
{
    struct buf shown = {0};

    if (isatty(STDOUT_FILENO)) {
        for (struct span line; span_next(&text, '\n', &line);) {
            text_add_printable(&shown, line);
            buf_add_char(&shown, '\n');
        }
        text = buf_span(&shown);
    }
    fwrite(text.data, 1, text.length, stdout);
    output_flush();
    buf_free(&shown);
}

void output_json(json_t *value)
{
    enum {
        DIGITS = 15,
    };
    struct buf text = {0};

    json_add_encoded(&text, value, JSON_INDENT(2) | JSON_REAL_PRECISION(DIGITS));
    puts(buf_text(&text));
    buf_free(&text);
}

/* The cursor goes back to the start, so that a log line overwrites this one. */
void output_progress(const char *format, ...)
{
    va_list arguments;

    if (!isatty(STDERR_FILENO))
        return;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs(ERASE_TO_END "\r", stderr);
}

/* Monotonic; 0 until a read begins. */
static int64_t progress_due;
static bool has_shown_progress;

void output_progress_share(double share)
{
    const int64_t now = clock_mono();

    if (progress_due != 0 && now < progress_due)
        return;
    if (progress_due != 0)
        output_progress("reading: %.0f%%", 100 * MIN(share, 1));
    has_shown_progress = progress_due != 0;
    progress_due = now + PROGRESS_INTERVAL;
}

void output_progress_end(void)
{
    if (has_shown_progress)
        output_progress("%s", "");
    has_shown_progress = false;
}

static void print_chain_lines(struct span lines, void *owner)
{
    (void)owner;
    output_lines(lines);
}

struct chain *output_chain(const struct config *config, enum chain_output output)
{
    return chain_open(&(struct chain_options){
        .output = output, .settings = config_chain_settings(config), .print = print_chain_lines});
}
