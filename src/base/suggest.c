#include "base/suggest.h"

#include <ctype.h>

enum {
    NAME_LIMIT = 80,      /* nothing is suggested for a longer word, or from a longer candidate */
    LETTERS_PER_EDIT = 3, /* a candidate is close with one edit for this many letters of the word */
};

static bool same_letter(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

/* Levenshtein's distance, in which swapping two neighbouring letters is also one edit. */
static size_t edit_distance(struct span from, struct span to)
{
    uint8_t edits[NAME_LIMIT + 1][NAME_LIMIT + 1];

    for (size_t i = 0; i <= from.length; i++) {
        for (size_t j = 0; j <= to.length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = (uint8_t)(i + j);
                continue;
            }
            const int replace = same_letter(from.data[i - 1], to.data[j - 1]) ? 0 : 1;
            int best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MIN(best, edits[i - 1][j - 1] + replace);
            if (i > 1 && j > 1 && same_letter(from.data[i - 1], to.data[j - 2]) &&
                same_letter(from.data[i - 2], to.data[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = (uint8_t)best;
        }
    }
    return edits[from.length][to.length];
}

const char *suggest_nearest(const char *word, const struct strlist *candidates)
{
    const struct span typed = span_of(word);
    size_t fewest = MAX(typed.length / LETTERS_PER_EDIT, 1) + 1;
    const char *nearest = NULL;

    if (typed.length == 0 || typed.length > NAME_LIMIT)
        return NULL;
    for (size_t i = 0; i < candidates->count; i++) {
        const struct span candidate = span_of(candidates->items[i]);
        const size_t edits =
            candidate.length <= NAME_LIMIT ? edit_distance(typed, candidate) : SIZE_MAX;
        if (edits < fewest) {
            fewest = edits;
            nearest = candidate.data;
        }
    }
    return nearest;
}

void suggest_add_hint(struct buf *out, const char *word, const struct strlist *candidates)
{
    const char *nearest = suggest_nearest(word, candidates);

    if (nearest != NULL)
        buf_format(out, " (did you mean \"%s\"?)", nearest);
}

bool suggest_fail_unknown(const char *what, const char *word, const struct strlist *candidates,
                          const struct strlist *accepted, struct error *error)
{
    struct buf text = {0};

    buf_format(&text, "unknown %s", what);
    suggest_add_hint(&text, word, candidates);
    buf_add_text(&text, "; accepted: ");
    strlist_join(accepted, ", ", &text);
    error_set(error, 0, "%s", buf_text(&text));
    buf_free(&text);
    return false;
}
