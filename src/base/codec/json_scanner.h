/*
 * A JSON tokenizer, for input that is too large for jansson's tree or that jansson refuses. It
 * takes its input in pieces and checks the grammar. Beyond the standard, it accepts several
 * documents in a row, numbers of any size, and a bare nan or inf, which it reports as null.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum {
    JSON_DEPTH_LIMIT = 2048
};

/* The values come first, and the scalars first of those. */
enum token_kind {
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_BOOLEAN,
    TOKEN_NULL,
    TOKEN_OBJECT,
    TOKEN_ARRAY,
    TOKEN_OBJECT_END,
    TOKEN_ARRAY_END,
    TOKEN_KEY,
    TOKEN_NONE, /* the input so far has no further whole token */
    TOKEN_ERROR,
};

enum json_expectation {
    EXPECT_DOCUMENT,
    EXPECT_VALUE,
    EXPECT_KEY,
    EXPECT_COLON,
    EXPECT_COMMA,
};

/* A zeroed one is ready for its first piece. */
struct json_scanner {
    bool allows_nul; /* in a string that is not a key. Set by the owner */

    /*
     * Of the last key, string, number or boolean, and otherwise empty. A key or string is valid
     * UTF-8, with its escapes decoded and a NUL after it. It lies in `input` until the next piece.
     */
    struct span text;
    size_t depth; /* the number of objects and arrays that are open */

    struct buf input; /* owned: free it with buf_free */
    size_t at;        /* how much of `input` is scanned */
    size_t dropped;   /* the bytes that came before `input` */
    bool has_all_input;
    enum json_expectation expected;
    bool may_close;
    char closers[JSON_DEPTH_LIMIT + 1]; /* by depth: the bracket that ends that container */
};

/* Copies the next piece of input. A token that is unfinished is scanned again from its start. */
void json_scanner_add(struct json_scanner *scanner, struct span piece, bool is_last);

/*
 * Takes the next token. After the last piece, TOKEN_NONE means that every document was whole.
 * After TOKEN_ERROR, whose message quotes none of the input, the scanner must not go on.
 */
enum token_kind json_scanner_next(struct json_scanner *scanner, struct error *error);

/* The number of bytes up to the end of the last token, or of what is wrong. */
static inline size_t json_scanner_offset(const struct json_scanner *scanner)
{
    return scanner->dropped + scanner->at;
}
