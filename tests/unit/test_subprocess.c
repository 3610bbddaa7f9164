#include "unit.h"

#include "base/io/loop.h"
#include "base/process/subprocess.h"

struct outcome {
    bool done;
    struct buf text; /* "OUTPUT|ERRORS|FAILURE" */
};

static void on_done(const struct subprocess_result *result, void *owner)
{
    struct outcome *outcome = owner;

    buf_format(&outcome->text, "%.*s|%.*s|%s", (int)MIN(result->output.length, 8),
               result->output.data, SPAN_ARGS(result->errors),
               result->ok ? "ok" : result->failure.text);
    outcome->done = true;
}

static char *run(const char *program, const char *script, int64_t deadline)
{
    struct outcome outcome = {0};

    subprocess_start(&(struct subprocess_options){
        .argv = (char *const[]){(char *)program, (char[]){"-c"}, (char *)script, NULL},
        .deadline = deadline,
        .output_limit = KIB,
        .on_done = on_done,
        .owner = &outcome,
    });
    loop_run_until(&outcome.done);
    return buf_release(&outcome.text);
}

TEST(both_streams_and_the_status_are_reported)
{
    assert_string_freed(run("sh", "printf out; echo err >&2", 0), "out|err|ok");
    assert_string_freed(run("sh", "exit 3", 0), "||sh exited with status 3");
    assert_string_freed(run("sh", "kill -9 $$", 0), "||sh was killed by signal 9");
}

TEST(a_missing_program_is_a_failure_like_any_other)
{
    assert_string_freed(run("/absent", "", 0), "||cannot run /absent: No such file or directory");
}

TEST(limits_end_a_run)
{
    assert_string_freed(run("sh", "sleep 600", 50 * MILLISECOND), "||sh was ended after 50ms");
    assert_string_freed(run("sh", "exec yes", 0),
                        "y\ny\ny\ny\n||sh was ended for printing more than 1KiB");
}

TEST(a_child_left_behind_is_not_waited_for)
{
    assert_string_freed(run("sh", "sleep 600 & printf done", MINUTE), "done||ok");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_streams_and_the_status_are_reported),
        cmocka_unit_test(a_missing_program_is_a_failure_like_any_other),
        cmocka_unit_test(limits_end_a_run),
        cmocka_unit_test(a_child_left_behind_is_not_waited_for),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    loop_finish();
    return failures;
}
