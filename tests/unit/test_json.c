#include "unit.h"

#include "tests/fuzz/json_reference.h"

#define PICK(list) ((list)[pick(COUNT_OF(list))])

static unsigned short random_state[3];

static size_t pick(size_t count)
{
    return (size_t)nrand48(random_state) % count;
}

static void add_space(struct buf *out)
{
    static const char *const SPACES[] = {"", "", "", " ", "\n    ", "\r\n", "\t"};

    buf_add_text(out, PICK(SPACES));
}

/* Many are short, so that an object often has a name twice. */
static void add_string(struct buf *out)
{
    static const char *const PARTS[] = {
        "a",   "a",   "b",       "some text", "{[:,",           "\\\"",     "\\\\",
        "\\/", "\\n", "\\u0061", "\\u20ac",   "\\ud83d\\ude00", "\xC3\xA9", "\xF0\x9F\x98\x80",
        "\x7F"};

    buf_add_char(out, '"');
    for (size_t count = pick(2) == 0 ? pick(2) : pick(6); count > 0; count--)
        buf_add_text(out, pick(200) == 0 ? "\\u0000" : PICK(PARTS));
    buf_add_char(out, '"');
}

static void add_value(struct buf *out, size_t depth)
{
    static const char *const WORDS[] = {"true", "false",   "null",  "0",
                                        "-0",   "7",       "-120",  "0.25",
                                        "1e5",  "-1.5E-7", "2e+10", "18446744073709551615"};
    const bool is_object = pick(2) == 0;

    add_space(out);
    if (depth == 0 || pick(depth + 2) == 0) {
        buf_add_char(out, is_object ? '{' : '[');
        for (size_t count = pick(7); count > 0; count--) {
            if (is_object) {
                add_string(out);
                add_space(out);
                buf_add_char(out, ':');
            }
            add_value(out, depth + 1);
            buf_add_text(out, count > 1 ? "," : "");
        }
        buf_add_char(out, is_object ? '}' : ']');
    } else if (pick(2) == 0) {
        add_string(out);
    } else {
        buf_add_text(out, PICK(WORDS));
    }
    add_space(out);
}

static void damage(struct buf *text)
{
    static const char BYTES[] = "{}[]:,\"\\ \n01.-+eEux\x01\x80\xC3\xED\xFF";
    if (text->length == 0)
        return;
    const size_t at = pick(text->length);
    const size_t kind = pick(4);

    if (kind == 0)
        text->length = at + 1;
    else if (kind == 1)
        memmove(text->data + at, text->data + at + 1, --text->length - at);
    else
        text->data[at] = BYTES[pick(sizeof BYTES)];
}

TEST(whole_and_damaged_documents_are_read_as_jansson_reads_them)
{
    const char *wanted = getenv("STATSPOOL_SEEDS");
    const size_t seeds = MAX(wanted != NULL ? strtoul(wanted, NULL, 10) : 0, 20000);
    size_t counts[THEY_DIFFER + 1] = {0};

    for (size_t seed = 0; seed < seeds; seed++) {
        struct buf text = {0};
        const uint64_t hash = span_hash((struct span){(const char *)&seed, sizeof seed});
        memcpy(random_state, &hash, sizeof random_state);
        for (size_t count = 1 + pick(2); count > 0; count--)
            add_value(&text, 0);
        if (seed % 4 != 0)
            damage(&text);
        const enum comparison result = compare_with_jansson(buf_span(&text), 1 + pick(20));
        if (result == THEY_DIFFER)
            print_error("seed %zu: %s\n", seed, buf_text(&text));
        counts[result]++;
        buf_free(&text);
    }
    assert_int_equal(counts[THEY_DIFFER], 0);
    assert_true(counts[BOTH_ACCEPT] > seeds / 4 && counts[BOTH_REFUSE] > seeds / 4);
}

TEST(a_mistake_gets_its_place_and_cause_and_is_not_quoted)
{
    static const char *const CASES[][2] = {
        {"<html>", "line 1, column 1: '[' or '{' expected"},
        {"{} 12", "line 1, column 5: '[' or '{' expected"},
        {"{secret: 1}", "line 1, column 7: a name in double quotes is expected"},
        {"{\"a\" 1}", "line 1, column 6: ':' expected"},
        {"[1,\n]", "line 2, column 1: a value is expected"},
        {"[01]", "line 1, column 3: a value is expected"},
        {"[1}", "line 1, column 3: ',' or the matching bracket expected"},
        {"[\"secret\\q\"]", "line 1, column 10: invalid escape"},
        {"[\"secret\n\"]", "line 1, column 8: unexpected newline"},
        {"[\"secret", "line 1, column 8: premature end of input"},
        {"{\"\\u0000\": 1}", "line 1, column 9: a string holds a NUL character"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct json_tree tree;
        struct error error;
        assert_false(json_tree_parse(&tree, span_of(CASES[i][0]), MIB, &error));
        assert_string_freed(xformat("not JSON: %s", CASES[i][1]), error.text);
        json_tree_free(&tree);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_and_damaged_documents_are_read_as_jansson_reads_them),
        cmocka_unit_test(a_mistake_gets_its_place_and_cause_and_is_not_quoted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
