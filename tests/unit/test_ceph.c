/* The parsers of what Ceph's daemons print. */
#include "unit.h"

#include <inttypes.h>
#include <locale.h>

#include "ceph/ops/op_history.h"
#include "ceph/ops/op_parse.h"
#include "ceph/ops/op_results.h"
#include "ceph/sockets.h"

#define TAIL " 2026-03-01T10:42:15.048677+0000 caller_uid=0, caller_gid=0{})"

static char *parse_osd_op(const char *middle)
{
    char *line = xformat("osd_op(client.43.0:18 %s snapc 0=[] ondisk+read e43)", middle);
    struct buf name = {0};
    struct osd_op op;

    assert_true(op_parse_osd_op(span_of(line), &op));
    assert_span(op.client, "client.43");
    op_parse_unescape(op.object, &name);
    char *text = xformat("%.*s|%.*s|%s|%.*s|%" PRIu64 "|%" PRIu64, SPAN_ARGS(op.pool),
                         SPAN_ARGS(op.namespace), buf_text(&name), SPAN_ARGS(op.type),
                         op.read_bytes, op.write_bytes);
    buf_free(&name);
    free(line);
    return text;
}

TEST(osd_ops_give_their_object_main_op_and_bytes)
{
    static const char *const CASES[][2] = {
        {"1.7 1:e57da118:::a:head [read 274432~4096 [fadvise_random,fadvise_nocache]]",
         "1||a|read|4096|0"},
        {"2.5 2:a8f257d3:ns%3a1:k:a b%3ac%25d%2f%c3%a9%00 [x],y:head [writefull 0~3]",
         "2|ns%3a1|a b:c%d/\xc3\xa9%00 [x],y|writefull|0|3"},
        {"10.1s0 10:92ce8e7f:::k:1 [create,setxattr user.a (62) in=14b,write 0~7,append 0~2]",
         "10||k|write|0|9"},
        {"1.0 1:0:::k:head [getxattrs,stat,sparse-read 0~27]", "1||k|sparse-read|27|0"},
        {"1.0 1:0:::k:head [stat,zero 0~4096]", "1||k|zero|0|0"},
        {"3.1 3.e57da118 (undecoded)", "3||||0|0"},
    };
    struct osd_op op;

    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_freed(parse_osd_op(CASES[i][0]), CASES[i][1]);
    assert_false(op_parse_osd_op(span_of("osd_repop(client.4264.0:1 12.6 e41/39)"), &op));
}

static char *parse_request(const char *rest)
{
    char *line = xformat("client_request(client.41:2 %s", rest);
    struct mds_op op;

    assert_true(op_parse_request(span_of(line), &op));
    assert_span(op.client, "client.41");
    char *text = xformat("%.*s|%" PRIx64 "|%.*s", SPAN_ARGS(op.type), op.base, SPAN_ARGS(op.path));
    free(line);
    return text;
}

TEST(mds_requests_give_their_inode_and_name)
{
    static const char *const CASES[][2] = {
        {"getattr pAsLsXsFs #0x1" TAIL, "getattr|1|"},
        {"setxattr #0x1f8 user.a/b" TAIL, "setxattr|1f8|"},
        {"create #0x2/a b) #0x1,c\nX 1:2" TAIL, "create|2|a b) #0x1,c\nX 1:2"},
        {"mkdir #0x2/x caller_uid=7 Y" TAIL, "mkdir|2|x caller_uid=7 Y"},
        {"rename #0x2/g #0x5 #0x1/f #0x6" TAIL, "rename|2|g #0x5"},
        {"link #0x2/h #0x1f8" TAIL, "link|2|h"},
        {"symlink #0x2/l ../a b" TAIL, "symlink|2|l"},
        {"mksnap #0x2//daily" TAIL, "mksnap|2|daily"},
        {"unlink #0x2/F 2026-03-01T10:42:15.0+0000 RETRY=1 ASYNC caller_uid=0, caller_gid=0{0,})",
         "unlink|2|F"},
        {"lookup #0x1/a/b caller_uid=0, caller_gid=0{})", "lookup|1|a/b"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_freed(parse_request(CASES[i][0]), CASES[i][1]);
}

TEST(only_grants_that_go_out_are_cap_issues)
{
    struct mds_op op;

    assert_true(op_parse_grant(
        span_of("T 1 -- v2:own --> v1:10.0.0.7:0/39 -- client_caps(grant ino 0x1f 1 seq 2"), &op));
    assert_span(op.address, "10.0.0.7:0/39");
    assert_int_equal(op.base, 0x1f);
    assert_false(op_parse_grant(span_of("T --> a -- client_caps(revoke ino 0x1 2"), &op));
    assert_false(op_parse_grant(span_of("T <== c #0x1/ --> a -- client_caps(grant ino 0x1 "), &op));
}

TEST(results_are_joined_to_ops_by_client_and_tid)
{
    static const char *const LOG[] = {
        "T 1 -- v2:own <== client.4 v1:10.0.0.7:0/39 1 ==== osd_op(client.4.0:7 2.0 (undecoded)",
        "T 1 -- v2:own <== mds.0 v2:10.0.0.8:6801/5 1 ==== osd_op(mds.0.12:7 2.0 (undecoded)",
        "T --> v1:10.0.0.7:0/39 -- osd_op_reply(7 a = 0 [stat] ondisk = -5 ((5) I/O error)) v8",
        "T --> v1:10.0.0.7:0/39 -- osd_op_reply(8 a = -2 [read 0~3] v0'0 uv1 ondisk = 3) v8",
        "T --> v2:10.0.0.8:6801/5 -- osd_op_reply(7 b [write 0~3] v0'0 uv1 ondisk = 0) v8",
        "T --> v1:10.0.0.7:0/39 -- client_reply(?:9 = -39 (39) Directory not empty safe) v1",
        "T --> 10.0.0.9:0/1 -- osd_op_reply(10 unknown-sender [stat] ondisk = -2 ((2) No)) v8",
    };
    struct op_results results = {0};

    for (size_t i = 0; i < COUNT_OF(LOG); i++)
        op_results_add_line(&results, span_of(LOG[i]));
    assert_int_equal(op_results_take(&results, span_of("osd_op(client.4.0:7 2.0")), 5);
    assert_int_equal(op_results_take(&results, span_of("osd_op(client.4.0:8 2.0")), 0);
    assert_int_equal(op_results_take(&results, span_of("osd_op(mds.0.12:7 2.0")), 0);
    assert_int_equal(op_results_take(&results, span_of("client_request(client.4:9 rmdir")), 39);
    assert_int_equal(op_results_take(&results, span_of("osd_op(client.4.0:10 2")), RESULT_UNKNOWN);
    op_results_free(&results);
}

static void append_op(const struct dumped_op *op, void *owner)
{
    buf_format(owner, "%s=%" PRId64 " ", op->description, op->latency);
}

#define OP(description, second)                                                            \
    "{\"description\": \"" description "\", \"initiated_at\": \"2026-03-01T00:00:0" second \
    ".5+0000\", \"duration\": 2e-6, \"type_data\": {\"events\": [{}]}}"

TEST(a_history_yields_each_op_once_however_it_is_cut)
{
    static const char *const DUMPS[] = {
        "{\"size\": 3, \"ops\": [" OP("a}]\\\"\\\\", "1") ", " OP("b", "1") "]}",
        "{\"ops\": [" OP("b", "1") "," OP("b", "2") "," OP("\xc3\xa9\xff", "1") "], \"size\": 3}",
    };
    struct buf seen = {0};
    struct op_history history = {.on_op = append_op, .owner = &seen};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(DUMPS); i++) {
        op_history_begin(&history);
        for (const char *at = DUMPS[i]; *at != '\0'; at++)
            op_history_feed(&history, (struct span){at, 1});
        assert_true(op_history_end(&history, &error));
        assert_int_equal(history.full, i == 1);
    }
    assert_string_freed(buf_release(&seen), "a}]\"\\=2000 b=2000 b=2000 \xc3\xa9?=2000 ");
    op_history_free(&history);
}

TEST(daemons_are_named_after_their_sockets)
{
    assert_string_freed(ceph_socket_daemon_name("/run/ceph/ceph-osd.3.asok"), "osd.3");
    assert_string_freed(ceph_socket_daemon_name("/a-b/my-site-mds.fs-a.host.asok"),
                        "mds.fs-a.host");
    assert_string_freed(ceph_socket_daemon_name("osd-3.asok"), "osd-3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(osd_ops_give_their_object_main_op_and_bytes),
        cmocka_unit_test(mds_requests_give_their_inode_and_name),
        cmocka_unit_test(only_grants_that_go_out_are_cap_issues),
        cmocka_unit_test(results_are_joined_to_ops_by_client_and_tid),
        cmocka_unit_test(a_history_yields_each_op_once_however_it_is_cut),
        cmocka_unit_test(daemons_are_named_after_their_sockets),
    };

    if (setlocale(LC_CTYPE, "C.UTF-8") == NULL)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
