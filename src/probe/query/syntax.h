/* A query as it was written, in text or JSON, before its names are resolved. */
#pragma once

#include "probe/query/query.h"

struct word {
    char *text;
    struct short_text position; /* for messages: "position 12", "where[0].op" */
};

/* The clauses. Those from CLAUSE_FROM on hold one word. */
enum clause {
    CLAUSE_SELECT,
    CLAUSE_WHERE,
    CLAUSE_GROUP,
    CLAUSE_FROM,
    CLAUSE_SORT,
    CLAUSE_LIMIT,
    CLAUSE_SAMPLE,
    CLAUSE_MAX,
    CLAUSE_FOR,
    CLAUSE_UNTIL,
    CLAUSE_COUNT,
};

/* The words of each condition in CLAUSE_WHERE. */
enum {
    WORD_ATTRIBUTE,
    WORD_COMPARISON,
    WORD_OPERAND,
    CONDITION_WORDS,
};

struct words {
    struct word *items;
    size_t count;
    size_t capacity;
};

/* A zeroed one is empty. */
struct syntax {
    struct words clauses[CLAUSE_COUNT];
};

/* By enum comparison. */
extern const char *const COMPARISONS[COMPARE_STARTSWITH + 1];

/* Appends a copy of `text` to a clause. */
void syntax_add(struct syntax *syntax, enum clause clause, struct span text,
                struct short_text position);

/* Each fills an empty syntax, which has a value to select if it succeeds. */
bool syntax_from_text(struct syntax *syntax, struct span text, struct error *error);
bool syntax_from_json(struct syntax *syntax, struct span text, struct error *error);

/* Chooses the source, and resolves each word against it. Free `query` in any case. */
bool syntax_bind(const struct syntax *syntax, struct query *query, struct error *error);

void syntax_free(struct syntax *syntax);
