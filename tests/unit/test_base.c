#include "unit.h"

#include <dirent.h>
#include <limits.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/backoff.h"
#include "base/codec/gzip.h"
#include "base/containers/map.h"
#include "base/io/file.h"
#include "base/process/status_slot.h"
#include "base/random.h"
#include "base/text.h"

TEST(a_buffer_grows_drops_and_is_released)
{
    struct buf buf = {0};

    assert_span(buf_span(&buf), "");
    for (int i = 0; i < 1000; i++)
        buf_format(&buf, "%03d,", i);
    assert_int_equal(buf.length, 4000);
    buf_drop(&buf, 3992);
    assert_string_freed(buf_release(&buf), "998,999,");
    assert_null(buf.data);
}

TEST(numbers_are_read_to_their_limits_and_no_further)
{
    static const char *const BAD[] = {"", "-1", "+1", "1 ", "0x1", "1.0", "18446744073709551616"};
    uint64_t whole = 0;
    int64_t number = 0;

    assert_true(span_to_u64(span_of("18446744073709551615"), &whole));
    assert_int_equal(whole, UINT64_MAX);
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(span_to_u64(span_of(BAD[i]), &whole));
    assert_false(span_to_u64((struct span){0}, &whole));
    assert_true(span_to_i64(span_of("-9223372036854775808"), &number));
    assert_int_equal(number, INT64_MIN);
    assert_false(span_to_i64(span_of("9223372036854775808"), &number));
    assert_false(span_to_i64(span_of("-"), &number));
    assert_true(span_to_u64(span_of("0000000000000000000000042"), &whole));
    assert_int_equal(whole, 42);
    assert_false(span_to_u64(span_of("184467440737095516150"), &whole));

    struct span rest = span_of("-12 x");
    assert_true(span_take_i64(&rest, &number));
    assert_int_equal(number, -12);
    assert_span(rest, " x");
    assert_false(span_take_i64(&rest, &number));
}

TEST(text_is_taken_apart)
{
    struct span rest = span_of("a,,b");
    struct span piece;
    uint64_t numbers[4];

    assert_true(span_next(&rest, ',', &piece) && span_is(piece, "a"));
    assert_true(span_next(&rest, ',', &piece) && span_is(piece, ""));
    assert_true(span_next(&rest, ',', &piece) && span_is(piece, "b"));
    assert_false(span_next(&rest, ',', &piece));
    rest = span_of(" 1\t22  x 4");
    assert_int_equal(span_next_numbers(&rest, numbers, COUNT_OF(numbers)), 2);
    assert_int_equal(numbers[1], 22);
    rest = span_of("9999999999999999999 18446744073709551615 18446744073709551616");
    assert_int_equal(span_next_numbers(&rest, numbers, COUNT_OF(numbers)), 2);
    assert_int_equal(numbers[0], UINT64_C(9999999999999999999));
    assert_int_equal(numbers[1], UINT64_MAX);
    rest = span_of("7 8x");
    assert_int_equal(span_next_numbers(&rest, numbers, COUNT_OF(numbers)), 1);
    assert_span(span_trim(span_of(" \ta b\r\n")), "a b");
}

/* FNV-1a's published value for "a", folded. Spool claims need it to stay. */
TEST(the_hash_never_changes)
{
    assert_int_equal(span_hash(span_of("a")), UINT64_C(0xaf63dc4c8601ec8c) ^ 0xaf63dc4c);
}

static bool keep_even(struct span key, void *value, void *context)
{
    (void)key;
    (void)context;
    return *(int *)value % 2 == 0;
}

TEST(a_map_keeps_its_entries_as_it_grows)
{
    int values[500];
    struct map map = {0};

    assert_null(map_get(&map, span_of("absent")));
    for (int i = 0; i < 500; i++) {
        values[i] = i;
        map_put(&map, (struct span){(const char *)&i, sizeof i}, &values[i]);
    }
    map_filter(&map, keep_even, NULL);
    assert_int_equal(map.count, 250);
    for (int i = 0; i < 500; i++)
        assert_ptr_equal(map_remove(&map, (struct span){(const char *)&i, sizeof i}),
                         i % 2 == 0 ? &values[i] : NULL);
    assert_int_equal(map.count, 0);
    map_free(&map, NULL);
}

TEST(patterns_cross_slashes_and_take_backslashes_as_they_are)
{
    struct strlist patterns = {0};

    strlist_add(&patterns, "*/run-*");
    strlist_add(&patterns, "a\\x2db");
    assert_true(strlist_matches(&patterns, "/system.slice/run-1.scope"));
    assert_true(strlist_matches(&patterns, "a\\x2db"));
    assert_false(strlist_matches(&patterns, "ax2db"));
    assert_null(patterns.items[patterns.count]);
    strlist_free(&patterns);
}

TEST(durations)
{
    static const struct {
        const char *text;
        int64_t value;
    } GOOD[] = {{"0", 0},        {"250ms", 250 * MILLISECOND}, {"1.5 H", 90 * MINUTE},
                {"2d", 2 * DAY}, {"1h30m", 90 * MINUTE},       {"0.1s", 100 * MILLISECOND}};
    static const char *const BAD[] = {"", "5", "s", "-1s", "1.s", "1,5s", "1h30", "9999999d"};
    int64_t value = 0;

    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        assert_true(text_to_duration(span_of(GOOD[i].text), &value));
        assert_int_equal(value, GOOD[i].value);
        assert_true(text_to_duration(span_of(text_duration(value).text), &value));
        assert_int_equal(value, GOOD[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(text_to_duration(span_of(BAD[i]), &value));
    assert_string_equal(text_approx_duration(3 * HOUR + 12 * MINUTE + SECOND).text, "3h 12m");
    assert_string_equal(text_approx_duration(-HOUR).text, "0s");
    assert_string_equal(text_time(1700000040 * SECOND).text, "2023-11-14T22:14:00Z");
}

TEST(sizes)
{
    int64_t size = 0;

    assert_true(text_to_size(span_of("8gib"), &size) && size == 8 * GIB);
    assert_string_equal(text_size(size).text, "8GiB");
    assert_true(text_to_size(span_of("1.5 MB"), &size) && size == 1500000);
    assert_true(text_to_size(span_of("4096"), &size) && size == 4096);
    assert_false(text_to_size(span_of("8GiB 1"), &size));
    assert_false(text_to_size(span_of("99999999TiB"), &size));
    assert_string_equal(text_approx_size(1536).text, "1.5 KiB");
}

TEST(text_is_made_safe_for_a_terminal)
{
    char brief[8];

    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_string_freed(text_printable("диск\x1b[2J\n\xff\xc2\x9b"),
                        "диск\\x1b[2J\\x0a\\xff\\xc2\\x9b");
    /* An isolate and its end, a zero-width space, and a joiner, which Persian needs. */
    assert_string_freed(text_printable("\u2067a\u2069\u200b\u200c"),
                        "\\xe2\\x81\\xa7a\\xe2\\x81\\xa9\\xe2\\x80\\x8b\u200c");
    text_copy_truncated(brief, sizeof brief, span_of("1234567"));
    assert_string_equal(brief, "1234567");
    text_copy_truncated(brief, sizeof brief, span_of("12345678"));
    assert_string_equal(brief, "1234...");
}

TEST(an_error_gains_context)
{
    struct error error;

    error_set(&error, ENOENT, "cannot read %s", "x");
    assert_false(fail_within(&error, "line %d", 3));
    assert_string_equal(error.text, "line 3: cannot read x: No such file or directory");
    assert_int_equal(error.code, ENOENT);
}

TEST(gzip_members_concatenate_and_damage_is_found)
{
    struct buf compressed = {0};
    struct buf text = {0};

    gzip_add(&compressed, span_of("one\n"));
    gzip_add(&compressed, span_of("two\n"));
    assert_true(gzip_inflate(buf_span(&compressed), 8, &text));
    assert_span(buf_span(&text), "one\ntwo\n");
    assert_false(gzip_inflate(buf_span(&compressed), 7, &text));
    assert_false(gzip_inflate((struct span){compressed.data, compressed.length - 1}, 8, &text));
    assert_false(gzip_inflate(span_of(""), 8, &text));
    assert_int_equal(gzip_crc(span_of("123456789")), 0xcbf43926);
    buf_free(&compressed);
    buf_free(&text);
}

/* The last block of a dense piece may start and end at any bit. */
TEST(dense_pieces_of_any_length_can_be_appended_to)
{
    struct buf text = {0};
    struct buf all = {0};
    struct buf member = {0};
    struct buf inflated = {0};

    for (uint64_t number = 1; text.length < 2 * MIB; number++) {
        buf_format(&text, "m,n=%d v=%d\n", (int)(number % 50), (int)(number * number % 9973));
        if (number > 200 && number % 4999 != 0)
            continue;
        gzip_add_densely(&member, buf_span(&text));
        buf_add_span(&all, buf_span(&text));
    }
    assert_true(gzip_inflate(buf_span(&member), all.length, &inflated));
    assert_true(span_equal(buf_span(&inflated), buf_span(&all)));
    buf_free(&inflated);
    buf_free(&member);
    buf_free(&all);
    buf_free(&text);
}

#define GZIP_FORMAT (MAX_WBITS + 16)

static void add_foreign_member(struct buf *out, struct span text, int level, gz_header *header)
{
    z_stream stream = {.next_in = (Bytef *)text.data,
                       .avail_in = (uInt)text.length,
                       .next_out = (Bytef *)buf_room(out, 2 * MIB),
                       .avail_out = 2 * MIB};

    assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, GZIP_FORMAT, 8, 0), Z_OK);
    assert_int_equal(deflateSetHeader(&stream, header), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->length += stream.total_out;
    deflateEnd(&stream);
}

/* Members of each kind of block and header. A cut is only accepted between two of them. */
TEST(a_foreign_body_is_inflated_whole_or_refused)
{
    gz_header header = {.name = (Bytef *)"name", .comment = (Bytef *)"comment", .hcrc = 1};
    struct buf text = {0};
    struct buf body = {0};
    struct buf all = {0};
    struct buf out = {0};

    for (int member = 0; member < 8; member++) {
        const size_t start = body.length;
        add_foreign_member(&body, buf_span(&text), member % 3, member % 2 == 0 ? NULL : &header);
        buf_add_span(&all, buf_span(&text));
        for (size_t cut = start + 1; cut < body.length; cut++) {
            assert_false(gzip_inflate((struct span){body.data, cut}, MIB, &out));
            assert_int_equal(errno, EBADMSG);
            out.length = 0;
        }
        assert_true(gzip_inflate(buf_span(&body), all.length, &out));
        assert_true(span_equal(buf_span(&out), buf_span(&all)));
        for (int line = 0; line < member * 4 + 1; line++)
            buf_format(&text, "m,n=%d v=%d\n", line, line * line * member);
        out.length = 0;
    }
    for (size_t limit = 0; limit < all.length; limit++, out.length = 0) {
        assert_false(gzip_inflate(buf_span(&body), limit, &out));
        assert_int_equal(errno, EFBIG);
    }
    body.data[body.length - 5] ^= 1; /* in the CRC */
    assert_false(gzip_inflate(buf_span(&body), MIB, &out));
    buf_free(&out);
    buf_free(&all);
    buf_free(&body);
    buf_free(&text);
}

/* zlib's inflate stops after the first member, as some servers do. */
TEST(joined_gzip_is_one_member)
{
    struct buf all = {0};
    struct buf joined = {0};

    for (size_t size = 1; size < MIB; size = size * 3 + 1) {
        struct buf own = {0};
        struct buf foreign = {0};
        struct buf text = {0};
        /* Text that repeats, that is all one byte, and that does not compress. */
        for (size_t i = 0; i < size; i++)
            buf_add_char(&text, (char)(size % 4 == 0 ? i % 7 : size % 4 == 1 ? random_u64() : 0));
        gzip_add_densely(&own, buf_span(&text));
        gzip_add(&own, buf_span(&text));
        for (int member = 0; member < 2; member++)
            add_foreign_member(&foreign, buf_span(&text), 1, NULL);
        assert_true(gzip_join(&joined, buf_span(&own), 2 * size));
        assert_true(gzip_join(&joined, buf_span(&foreign), 2 * size));
        assert_false(gzip_join(&joined, buf_span(&foreign), 2 * size - 1));
        /* As release 1.0 joins files. */
        buf_add_span(&foreign, buf_span(&own));
        buf_add_span(&own, buf_span(&foreign));
        assert_true(gzip_join(&joined, buf_span(&own), 6 * size));
        for (int copy = 0; copy < 10; copy++)
            buf_add_span(&all, buf_span(&text));
        buf_free(&own);
        buf_free(&foreign);
        buf_free(&text);
    }
    char *inflated = xcalloc(all.length, 1);
    z_stream stream = {.next_in = (Bytef *)joined.data,
                       .avail_in = (uInt)joined.length,
                       .next_out = (Bytef *)inflated,
                       .avail_out = (uInt)all.length};
    assert_int_equal(inflateInit2(&stream, GZIP_FORMAT), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    assert_int_equal(stream.total_out, all.length);
    assert_memory_equal(inflated, all.data, all.length);
    free(inflated);
    buf_free(&all);
    buf_free(&joined);
    inflateEnd(&stream);
}

TEST(back_off_doubles_up_to_its_limit)
{
    struct backoff backoff = {0};

    for (int64_t full = BACKOFF_FIRST; backoff.failures < 100; full = MIN(2 * full, BACKOFF_MAX)) {
        backoff_fail(&backoff, HOUR, 0);
        assert_in_range(backoff.until - HOUR, full / 2, full);
    }
    backoff_fail(&backoff, 0, HOUR);
    assert_int_equal(backoff.until, HOUR);
}

TEST(files_are_replaced_and_read_within_a_limit)
{
    char directory[] = "/tmp/statspool-XXXXXX";
    struct buf text = {0};
    struct error error;

    assert_non_null(mkdtemp(directory));
    assert_int_equal(chdir(directory), 0);
    assert_true(file_make_directories("a//b/", 0700, &error));
    assert_true(file_replace("a/b/file", span_of("old contents"), 0600, &error));
    assert_true(file_replace("a/b/file", span_of("new"), 0600, &error));
    assert_true(file_read(AT_FDCWD, "a/b/file", 3, &text, &error));
    assert_span(buf_span(&text), "new");
    assert_false(file_read(AT_FDCWD, "a/b/file", 2, &text, &error));
    assert_contains(error.text, "over the limit of 2 bytes");
    assert_false(file_read(AT_FDCWD, "absent", 2, &text, &error));
    assert_int_equal(error.code, ENOENT);
    assert_int_equal(unlink("a/b/file") | rmdir("a/b") | rmdir("a") | rmdir(directory), 0);
    assert_int_equal(chdir("/"), 0);
    buf_free(&text);
}

static void count_name(const char *name, unsigned char type, void *count)
{
    (void)name;
    assert_int_equal(type, DT_LNK);
    ++*(size_t *)count;
}

TEST(a_long_directory_is_listed_whole_and_a_removed_one_is_empty)
{
    enum {
        NAMES = 300
    };
    char directory[] = "/tmp/statspool-XXXXXX";
    struct strlist names = {0};
    struct error error;
    size_t count = 0;

    assert_non_null(mkdtemp(directory));
    int dir = open(directory, O_RDONLY | O_DIRECTORY);
    for (int i = 0; i < NAMES; i++) {
        char *name = xformat("%0*d", NAME_MAX - i / 2, i);
        assert_int_equal(symlinkat("x", dir, name), 0);
        free(name);
    }
    assert_true(file_walk(dir, count_name, &count));
    assert_int_equal(count, NAMES);
    assert_true(file_list(AT_FDCWD, directory, DT_LNK, &names, &error));
    for (size_t i = 0; i < names.count; i++)
        assert_int_equal(unlinkat(dir, names.items[i], 0), 0);
    assert_int_equal(rmdir(directory), 0);
    assert_true(file_walk(dir, count_name, &count));
    assert_int_equal(count, NAMES);
    file_close(&dir);
    strlist_free(&names);
}

TEST(a_trouble_keeps_one_note_until_it_ends)
{
    struct status_note note;

    status_table_create();
    struct status_slot *status = status_slot_acquire("test");
    status_alert(status, "disk", "first");
    status_alert(status, "disk", "second");
    assert_int_equal(status->note_count, 1);
    assert_true(status_has_alert(status));
    assert_true(status_read_note(status, 0, &note));
    assert_string_equal(note.text, "second");
    status_clear(status, "disk");
    assert_false(status_has_alert(status));
    status_slot_release(status);
    assert_ptr_equal(status_slot_acquire("next"), status);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_grows_drops_and_is_released),
        cmocka_unit_test(numbers_are_read_to_their_limits_and_no_further),
        cmocka_unit_test(text_is_taken_apart),
        cmocka_unit_test(the_hash_never_changes),
        cmocka_unit_test(a_map_keeps_its_entries_as_it_grows),
        cmocka_unit_test(patterns_cross_slashes_and_take_backslashes_as_they_are),
        cmocka_unit_test(durations),
        cmocka_unit_test(sizes),
        cmocka_unit_test(text_is_made_safe_for_a_terminal),
        cmocka_unit_test(an_error_gains_context),
        cmocka_unit_test(gzip_members_concatenate_and_damage_is_found),
        cmocka_unit_test(dense_pieces_of_any_length_can_be_appended_to),
        cmocka_unit_test(a_foreign_body_is_inflated_whole_or_refused),
        cmocka_unit_test(joined_gzip_is_one_member),
        cmocka_unit_test(back_off_doubles_up_to_its_limit),
        cmocka_unit_test(files_are_replaced_and_read_within_a_limit),
        cmocka_unit_test(a_long_directory_is_listed_whole_and_a_removed_one_is_empty),
        cmocka_unit_test(a_trouble_keeps_one_note_until_it_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
