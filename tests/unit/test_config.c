#include "unit.h"

#include "collectors/storpool/storpool_conf.h"
#include "config/setting_types.h"
#include "spool/sweep/sweep.h"

struct example {
    char *name;
    char *password;
    bool on;
    int colour;
    int64_t wait;
    struct disk_share share;
    struct strlist items;
    struct strlist command;
};

static const char *const COLOURS[] = {"red", "green", NULL};

static const struct setting SETTINGS[] = {
    {SETTING(example, name, OPTIONAL_TYPE)},
    {SETTING(example, password, SECRET_TYPE)},
    {SETTING(example, on, SWITCH_TYPE), "no"},
    {SETTING(example, colour, CHOICE_TYPE), "red", .words = COLOURS},
    {SETTING(example, wait, DURATION_TYPE), "5s", .min = SECOND, .max = HOUR},
    {SETTING(example, share, SHARE_TYPE), "5%"},
    {SETTING(example, items, LIST_TYPE)},
    {SETTING(example, command, COMMAND_TYPE)},
    {0},
};

/* The settings of [s] as they are printed, or the error. */
static char *load(const char *text, bool reveal)
{
    struct example example = {0};
    const struct settings settings = {{{SETTINGS, &example}}};
    struct sections sections = {0};
    struct buf out = {0};
    struct error error;

    settings_init(&settings);
    if (sections_parse(&sections, "f", span_of(text), &error) &&
        settings_apply(&settings, sections_find(&sections, "s", ""), &error))
        settings_print(&settings, reveal, &out);
    else
        buf_add_text(&out, error.text);
    settings_free(&settings);
    sections_free(&sections);
    return buf_release(&out);
}

static void assert_loads(const char *const cases[][2], size_t count, bool reveal)
{
    for (size_t i = 0; i < count; i++) {
        char *result = load(cases[i][0], reveal);
        assert_contains(result, cases[i][1]);
        free(result);
    }
}

TEST(defaults_apply_and_secrets_are_masked)
{
    assert_string_freed(load("[s]\npassword = x", false),
                        "password = ***\non = no\ncolour = red\nwait = 5s\nshare = 5%\n");
}

TEST(values_arrive_unchanged)
{
    static const char *const CASES[][2] = {
        {"[s]\npassword = a ;b #c = [d]\n", "password = a ;b #c = [d]\n"},
        {"[s]\npassword = ;#\n", "password = ;#\n"},
        {"[s]\nname = a\n   password = b\n", "name = a\npassword = b\n"},
        {" [ S ] \r\n\t; c\r\n # c\r\n ON\t=\tYES \r\nColour=GREEN", "on = yes\ncolour = green\n"},
        {"[s]\nname = a\n[t]\n[s]\non = 1\n", "name = a\non = yes\n"},
        {"[s]\nitems = a, b\tc,,d\n", "items = a b c d\n"},
        {"[s]\nshare = 2 gib\n", "share = 2GiB\n"},
        {"[s]\ncommand = a 'b \\c' \"d\\\"\" ''\n", "command = a \"b \\\\c\" d\\\" \"\"\n"},
    };

    assert_loads(CASES, COUNT_OF(CASES), true);
}

TEST(a_mistake_gets_its_place_its_cause_and_what_is_accepted)
{
    static const char *const CASES[][2] = {
        {"[s]\n\nnmae = a",
         "f:3: unknown key \"nmae\" (did you mean \"name\"?); accepted here: na"},
        {"[s]\nname = a\nNAME = b", "f:3: name is repeated: line 2"},
        {"[s]\npassword = a\npassword_file = b", "f:3: password is repeated"},
        {"[s]\ncolour = blue", "f:2: colour: \"blue\" is not one of: red, green"},
        {"[s]\nwait = 5", "with its unit (ms, s, m, h or d), from 1s to 1h"},
        {"[s]\nwait = 2h", "f:2: wait: \"2h\" is not accepted"},
        {"[s]\nshare = 101%", "or 0% to 100%"},
        {"[s]\nitems = a # why", "a comment must have a line of its own"},
        {"[s]\nitems = a ;why", "a comment must have a line of its own"},
        {"[s]\nname = a  # why", "a comment must have a line of its own"},
        {"[s]\ncommand = a #why", "a comment must have a line of its own"},
        {"[s]\nname = \"a\"", "f:2: name: quotes would become part of the value"},
        {"[s]\nitems = 'a b'", "f:2: items: quotes would become part of the value"},
        {"[s]\nname =\xC2\xA0x", "f:2: there is a no-break space"},
        {"[s]\ncommand = 'a", "a quote is not closed"},
        {"[s]\nname = a\x1b", "control character"},
        {"[s]\nname", "f:2: expected KEY = VALUE"},
        {"name = a", "f:1: a setting must follow a section's header"},
        {"[s] x", "f:1: a section starts with"},
    };

    assert_loads(CASES, COUNT_OF(CASES), false);
}

TEST(a_long_line_is_kept_or_refused)
{
    for (int length = 65530; length < 65545; length++) {
        char *text = xformat("[s]\nname = %0*d\n", length - (int)strlen("name = "), 1);
        char *result = load(text, true);
        assert_contains(result, length <= 65536 ? text + strlen("[s]\n") : "f:2: the line is long");
        free(result);
        free(text);
    }
}

/* Each part of a line, at every length around the size of inih's buffer. */
TEST(long_names_keys_and_padding_arrive_whole)
{
    for (int length = 1; length < 450; length++) {
        char *word = xformat("%0*d", length, 1);
        char *text = xformat("[s %s]\n# %s = 1\n%s = %s ;x\nk%*s: v\n\xEF\xBB\xBFk ;%s=\n[t %s]",
                             word, word, word, word, length, "", word, word);
        struct sections sections = {0};
        struct error error;

        assert_true(sections_parse(&sections, "f", span_of(text), &error));
        assert_non_null(sections_find(&sections, "t", word));
        const struct section *section = sections_find(&sections, "s", word);
        assert_int_equal(section->count, 3);
        assert_string_equal(section->entries[0].key, word);
        assert_string_freed(xformat("%s ;x", word), section->entries[0].value);
        assert_string_equal(section->entries[1].key, "k");
        assert_string_equal(section->entries[1].value, "v");
        assert_string_freed(xformat("\xEF\xBB\xBFk ;%s", word), section->entries[2].key);
        assert_false(sections_parse(&sections, "f", span_of(word), &error));
        assert_contains(error.text, "f:1: expected KEY = VALUE, a [section]");
        sections_free(&sections);
        free(text);
        free(word);
    }
}

/* The value of SP_OURID on the host "node1", or the error. */
static char *our_id(const char *text)
{
    struct storpool_conf conf = {0};
    struct error error;
    const bool ok = storpool_conf_parse(&conf, "f", span_of(text), "node1", &error);
    const char *value = conf.values[SP_OURID] != NULL ? conf.values[SP_OURID] : "unset";
    char *result = xstrdup(ok ? value : error.text);

    storpool_conf_free(&conf);
    return result;
}

TEST(storpool_conf_follows_its_own_rules)
{
    static const char *const CASES[][2] = {
        {"SP_OURID=1\n[node1]\nSP_OURID=2\n[node2]\nSP_OURID=3", "2"},
        {"[node1.example.com]\nSP_OURID=2\n[NODE1]\nSP_OURID=3", "unset"},
        {"[ node1 ]\r\n SP_OURID = 1 \r\n[x]\r\n[node1]\r\nSP_OURID=2\r\nOTHER=\r\n", "2"},
        {"SP_OURID=1\nSP_OURID=", "unset"},
        {"sp_ourid=1", "unset"},
        {"SP_OURID=\"a=b\" # c", "\"a=b\" # c"},
        {"; c \\\nSP_OURID=1 \\\n2\\\r\n#3", "12#3"},
        {"\n[node1] x", "f:2: a section starts with [HOST] alone on a line"},
        {"export A=1", "f:1: expected KEY=VALUE, a [HOST] section, or a comment after # or ;"},
    };

    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_freed(our_id(CASES[i][0]), CASES[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_apply_and_secrets_are_masked),
        cmocka_unit_test(values_arrive_unchanged),
        cmocka_unit_test(a_mistake_gets_its_place_its_cause_and_what_is_accepted),
        cmocka_unit_test(a_long_line_is_kept_or_refused),
        cmocka_unit_test(long_names_keys_and_padding_arrive_whole),
        cmocka_unit_test(storpool_conf_follows_its_own_rules),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
