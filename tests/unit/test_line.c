#include "unit.h"

#include <math.h>

#include "base/clock.h"
#include "line/encode.h"
#include "line/group.h"
#include "line/ingest.h"

enum {
    SEED = 20240607,
    ROUNDS = 20000,
    NAME_SIZE = 9
};

static char *key_of(const char *measurement, struct tag *tags, size_t count)
{
    struct buf out = {0};

    line_add_key(&out, measurement, tags, count);
    return buf_release(&out);
}

TEST(awkward_names_give_one_valid_line)
{
    static const char *const CASES[][2] = {
        {"a\\", "m,k=a_"},
        {"a\\\\", "m,k=a__"},
        {"a b", "m,k=a\\ b"},
        {"a,b", "m,k=a\\,b"},
        {"a=b", "m,k=a\\=b"},
        {"a\nb", "m,k=a_b"},
        {"", "m"},
        {"a\\,b", "m,k=a_\\,b"},
        {"a\\x2db", "m,k=a\\x2db"},
        {"\"q\"", "m,k=\"q\""},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_freed(key_of("m", &(struct tag){"k", CASES[i][0]}, 1), CASES[i][1]);
    assert_string_freed(key_of("#a=b c", NULL, 0), "_a=b\\ c");
    assert_string_freed(key_of("", NULL, 0), "_");
}

TEST(tags_are_sorted_and_the_first_of_a_key_stays)
{
    struct tag tags[] = {{"b", "1"}, {"a", NULL}, {"b", "2"}, {"a", "3"}};

    assert_string_freed(key_of("m", tags, COUNT_OF(tags)), "m,a=3,b=1");
}

TEST(keys_that_the_database_would_refuse_are_avoided)
{
    struct tag alike[] = {{"a\n", "1"}, {"aB", "2"}, {"a_", "3"}, {"a\\", "4"}};

    assert_string_freed(key_of("m", alike, COUNT_OF(alike)), "m,aB=2,a_=1");
    assert_string_freed(key_of("m", &(struct tag){"time", "1"}, 1), "m,time_=1");
}

TEST(numbers_are_rounded_to_thousandths)
{
    static const struct {
        double value;
        const char *text;
    } CASES[] = {{0, "0"},       {-0.0004, "0"},   {0.05, "0.05"},          {1.001, "1.001"},
                 {-2.5, "-2.5"}, {99.9996, "100"}, {1e12, "1000000000000"}, {1e300, "1e+300"}};
    char text[LINE_NUMBER_SIZE];

    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_span(span_between(text, line_put_rounded(text, CASES[i].value)), CASES[i].text);
    assert_span(span_between(text, line_put_unsigned(text, UINT64_MAX)), "18446744073709551615");
}

TEST(whole_numbers_of_every_length_are_written)
{
    static const char POWER[] = "10000000000000000000";
    static const char NINES[] = "9999999999999999999";
    char text[LINE_NUMBER_SIZE];
    uint64_t power = 1;

    for (size_t zeros = 1; zeros < strlen(POWER); zeros++) {
        power *= 10;
        assert_int_equal(line_put_unsigned(text, power) - text, zeros + 1);
        assert_memory_equal(text, POWER, zeros + 1);
        assert_int_equal(line_put_unsigned(text, power - 1) - text, zeros);
        assert_memory_equal(text, NINES, zeros);
    }
}

TEST(a_bad_line_names_its_cause_and_costs_only_itself)
{
    static const char *const CASES[][2] = {
        {"m", "missing fields"},
        {",k=v f=1", "missing measurement"},
        {"m,k= f=1", "missing tag value"},
        {"m,=v f=1", "missing tag key"},
        {"m,k=a=b f=1", "invalid tag format"},
        {"m,k=a\\ f=1", "invalid tag format"},
        {"m,time=1 f=1", "invalid tag key"},
        {"m,b=1,a=1,b=2 f=1", "duplicate tags"},
        {"m f", "invalid field format"},
        {"m f=1,", "invalid field format"},
        {"m f=", "missing field value"},
        {"m f=-2u", "out-of-range unsigned"},
        {"m f=18446744073709551616u", "out-of-range unsigned"},
        {"m f=1e999", "out of range"},
        {"m f=NaN", "invalid boolean"},
        {"m f=9223372036854775808i", "out-of-range integer"},
        {"m f=\"open", "unbalanced quotes"},
        {"m f=\"a\"b", "after a string"},
        {"m f=1 12x", "bad timestamp"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *text = xformat("%s\nnext f=1\n", CASES[i][0]);
        struct span rest = span_of(text);
        struct line line;
        const char *problem = NULL;
        assert_in_range(line_parse(&rest, &line, &problem), LINE_BAD, LINE_OPEN);
        assert_contains(problem, CASES[i][1]);
        assert_span(line.text, CASES[i][0]);
        assert_span(rest, "next f=1\n");
        free(text);
    }
}

TEST(a_repeated_key_is_found_among_any_number_of_tags_in_any_order)
{
    struct buf tags = {0};

    for (int count = 1; count < 1000; count++) {
        buf_format(&tags, ",k%d=v", 1000 - count);
        char *text =
            xformat("m%s f=1\nm%s,k%d=w f=1\n", buf_text(&tags), buf_text(&tags), 999 - count / 2);
        struct span rest = span_of(text);
        struct line line;
        const char *problem = NULL;
        assert_int_equal(line_parse(&rest, &line, &problem), LINE_POINT);
        assert_int_equal(line_parse(&rest, &line, &problem), LINE_BAD);
        assert_string_equal(problem, "duplicate tags");
        free(text);
    }
    buf_free(&tags);
}

static uint64_t next_random(void)
{
    static uint64_t random = SEED;

    random ^= random << 13;
    random ^= random >> 7;
    random ^= random << 17;
    return random;
}

static void make_name(char name[NAME_SIZE])
{
    static const char ALPHABET[] = "abx ,=\\\"'#\n\r\t\xc3\xa9";
    const size_t length = 1 + next_random() % (NAME_SIZE - 1);

    for (size_t i = 0; i < length; i++)
        name[i] = ALPHABET[next_random() % (sizeof ALPHABET - 1)];
    name[length] = '\0';
}

/* The name comes back byte for byte, but for the documented substitutions. */
static void assert_name(struct span written, const char *name, bool is_measurement)
{
    struct buf read = {0};

    line_add_unescaped(&read, written);
    assert_int_equal(read.length, strlen(name));
    for (size_t i = 0; i < read.length; i++) {
        const bool replaced = (unsigned char)name[i] < ' ' ||
                              (name[i] == '\\' && strchr("\\, =", name[i + 1]) != NULL) ||
                              (is_measurement && i == 0 && name[i] == '#');
        assert_int_equal(buf_text(&read)[i], replaced ? '_' : name[i]);
    }
    buf_free(&read);
}

static void assert_string_field(struct span written, const char *text)
{
    for (size_t at = 1; at + 1 < written.length; at++, text++) {
        at += written.data[at] == '\\' ? 1 : 0;
        assert_int_equal(written.data[at], *text == '\n' || *text == '\r' ? ' ' : *text);
    }
    assert_int_equal(*text, '\0');
}

struct sample {
    char measurement[NAME_SIZE], key[NAME_SIZE], value[NAME_SIZE];
    char field[NAME_SIZE], string[NAME_SIZE];
    double number;
    int64_t timestamp;
};

static void encode_sample(struct sample *sample, struct buf *out)
{
    make_name(sample->measurement);
    make_name(sample->key);
    make_name(sample->value);
    make_name(sample->field);
    make_name(sample->string);
    sample->timestamp = (int64_t)next_random();
    do
        memcpy(&sample->number, &(uint64_t){next_random()}, sizeof sample->number);
    while (!isfinite(sample->number));

    line_add_key(out, sample->measurement, &(struct tag){sample->key, sample->value}, 1);
    buf_add_char(out, ' ');
    line_add_field_name(out, span_of(sample->field));
    buf_add_char(out, '=');
    line_add_exact(out, sample->number);
    buf_add_text(out, ",s=");
    line_add_string(out, span_of(sample->string));
    line_add_timestamp(out, sample->timestamp);
}

/* `tags` is ",KEY=VALUE", where a backslash stands before each = within the key. */
static void assert_only_tag(struct span tags, const struct sample *sample)
{
    size_t sign = 1;

    assert_true(span_strip_prefix(&tags, ","));
    while (sign < tags.length && (tags.data[sign] != '=' || tags.data[sign - 1] == '\\'))
        sign++;
    assert_true(sign < tags.length);
    assert_name((struct span){tags.data, sign}, sample->key, false);
    assert_name(span_after(tags, sign + 1), sample->value, false);
}

static void assert_sample(const struct sample *sample, struct span text)
{
    const char *problem = NULL;
    struct line line;
    struct field field;

    assert_int_equal(line_parse(&text, &line, &problem), LINE_POINT);
    assert_int_equal(text.length, 0);
    assert_name(line.measurement, sample->measurement, true);
    struct span tags = span_after(line.key, line.measurement.length);
    assert_only_tag(tags, sample);
    assert_true(line_next_field(&line.fields, &field));
    assert_name(field.name, sample->field, false);
    assert_true(field.type == FIELD_FLOAT && strtod(field.value.data, NULL) == sample->number);
    assert_true(line_next_field(&line.fields, &field));
    assert_string_field(field.value, sample->string);
    assert_int_equal(line.fields.length, 0);
    assert_int_equal(line.timestamp, sample->timestamp);
}

TEST(parsing_gives_back_what_was_encoded)
{
    struct buf text = {0};

    for (int round = 0; round < ROUNDS; round++) {
        struct sample sample;
        text.length = 0;
        encode_sample(&sample, &text);
        assert_sample(&sample, span_of(buf_text(&text)));
    }
    buf_free(&text);
}

static bool record_bad_line(struct ingest *ingest, struct span line, const char *problem)
{
    (void)line;
    buf_format(&ingest->text, "<%zu: %s>\n", ingest->line_number, problem);
    return true;
}

static char *ingest_in_pieces(struct span input, size_t piece)
{
    struct ingest ingest = {.precision = SECOND, .now = 7 * SECOND + 5, .on_bad = record_bad_line};
    struct span offered = {input.data, 0};

    for (bool last = false; !last;) {
        offered.length = MIN(offered.length + piece, (size_t)(span_end(input) - offered.data));
        last = span_end(offered) == span_end(input);
        assert_true(ingest_feed(&ingest, &offered, last));
    }
    return buf_release(&ingest.text);
}

TEST(ingest_cleans_input_however_it_is_cut)
{
    const struct span input = span_of("\xEF\xBB\xBF# comment\r\n\r\n  a f=1  2 \r\n"
                                      "b s=\"x\ny\"\nbad\nc f=1 99999999999\nd f=t");

    for (size_t piece = 1; piece <= input.length; piece++)
        assert_string_freed(ingest_in_pieces(input, piece),
                            "a f=1 2000000000\nb s=\"x\ny\" 7000000000\n<6: missing fields>\n"
                            "<7: time outside range>\nd f=t 7000000000\n");
}

TEST(ingest_puts_a_digit_on_each_side_of_a_decimal_point)
{
    assert_string_freed(
        ingest_in_pieces(span_of("m,t=.5 a=.5,b=1.,s=\".5\",c=-.5e3,d=2.E-3,e=1.5,.f=3i 1\n"), KIB),
        "m,t=.5 a=0.5,b=1.0,s=\".5\",c=-0.5e3,d=2.0E-3,e=1.5,.f=3i 1000000000\n");
}

/* Base64 text ends like that, and the `="` looks like the start of another string. */
TEST(a_string_that_ends_in_an_equals_sign_may_precede_a_cut_one)
{
    const struct span input = span_of("a key=\"QU\nJD=\",note=\"x\ninner f=1 1\n\" 2\n");

    for (size_t piece = 1; piece <= input.length; piece++)
        assert_string_freed(ingest_in_pieces(input, piece),
                            "a key=\"QU\nJD=\",note=\"x\ninner f=1 1\n\" 2000000000\n");
}

TEST(ingest_refuses_an_endless_line_and_goes_on)
{
    char *text = xformat("a f=%0*d\nb f=1 1\n", (int)(3 * LINE_LENGTH_LIMIT), 1);

    assert_string_freed(ingest_in_pieces(span_of(text), 64 * KIB),
                        "<1: line longer than 1 MiB>\nb f=1 1000000000\n");
    free(text);
}

TEST(the_text_in_an_overlong_string_is_never_read_as_points)
{
    static const char *const STARTS[] = {"\n", ""};

    for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
        char *text = xformat("a s=\"%s%0*d\\\"\ninner f=1 1\n\" 1\nb f=1 1\n", STARTS[i],
                             (int)(2 * LINE_LENGTH_LIMIT), 1);
        char *taken = ingest_in_pieces(span_of(text), 64 * KIB);
        assert_contains(taken, "<1: ");
        assert_string_equal(strchr(taken, '>'), ">\nb f=1 1000000000\n");
        free(taken);
        free(text);
    }
}

TEST(a_stray_quote_is_given_up_when_the_caller_says)
{
    char *text = xformat("a s=\"\n%0*d", (int)(2 * LINE_LENGTH_LIMIT), 1);
    struct ingest ingest = {.precision = 1, .on_bad = record_bad_line};
    struct span input = span_of(text);

    assert_true(ingest_feed(&ingest, &input, false) && ingest.awaits_quote);
    ingest_stop_waiting(&ingest);
    input = span_of("\nb f=1 1\nc s=\"\nd f=1 1\n");
    assert_true(ingest_feed(&ingest, &input, false) && ingest.awaits_quote);
    assert_int_equal(ingest.points, 1);
    ingest_stop_waiting(&ingest);
    assert_true(ingest_feed(&ingest, &input, false) && !ingest.awaits_quote);
    assert_int_equal(ingest.points, 2);
    buf_free(&ingest.text);
    free(text);
}

TEST(grouping_keeps_the_order_within_each_series)
{
    struct buf out = {0};

    line_group_by_series(span_of("m,a=1,b=2 v=1 9\nn s=\"x\nm,a=1,b=2 v=0 0\" 1\nm,a=2,b=1 v=2 2\n"
                                 "m,b=2,a=1 v=3 3\nn v=4 4\nm,a=1,b=2 v=5 5\nn v=6 6"),
                         &out);
    assert_string_equal(buf_text(&out),
                        "m,a=1,b=2 v=1 9\nm,b=2,a=1 v=3 3\nm,a=1,b=2 v=5 5\n"
                        "n s=\"x\nm,a=1,b=2 v=0 0\" 1\nn v=4 4\nm,a=2,b=1 v=2 2\nn v=6 6");
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(awkward_names_give_one_valid_line),
        cmocka_unit_test(tags_are_sorted_and_the_first_of_a_key_stays),
        cmocka_unit_test(keys_that_the_database_would_refuse_are_avoided),
        cmocka_unit_test(numbers_are_rounded_to_thousandths),
        cmocka_unit_test(whole_numbers_of_every_length_are_written),
        cmocka_unit_test(a_bad_line_names_its_cause_and_costs_only_itself),
        cmocka_unit_test(a_repeated_key_is_found_among_any_number_of_tags_in_any_order),
        cmocka_unit_test(parsing_gives_back_what_was_encoded),
        cmocka_unit_test(ingest_cleans_input_however_it_is_cut),
        cmocka_unit_test(ingest_puts_a_digit_on_each_side_of_a_decimal_point),
        cmocka_unit_test(a_string_that_ends_in_an_equals_sign_may_precede_a_cut_one),
        cmocka_unit_test(ingest_refuses_an_endless_line_and_goes_on),
        cmocka_unit_test(the_text_in_an_overlong_string_is_never_read_as_points),
        cmocka_unit_test(a_stray_quote_is_given_up_when_the_caller_says),
        cmocka_unit_test(grouping_keeps_the_order_within_each_series),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
