#include "unit.h"

#include "output/naming.h"

static char *variables[] = {"RANK=3", "EMPTY=", NULL};
static const struct naming_facts facts = {"/job", "a/b", "node", 42, UINT64_C(2030010203040506), variables};
static struct options options;
static struct output_plan plan;
static char problem[256];
static int fd;

static bool make_plan(const char *pattern) {
    struct text text = TEXT_OVER(problem);
    TEXT_PRINT(options.output, "%s", pattern);
    plan = (struct output_plan){.options = &options};
    return naming_plan(&plan, &facts, &fd, &text);
}

TEST(naming_expands_every_code) {
    assert_true(make_plan("%c.%h.%p.%t.%q{RANK}.%%p") && plan.is_per_process && plan.kind == OUTPUT_FILE);
    assert_string_equal(plan.path, "/job/a_b.node.42.20300102030405.3.%p");
    assert_true(make_plan("/x/%%p%h") && !plan.is_per_process);
    assert_string_equal(plan.path, "/x/%pnode");
}

TEST(naming_tells_the_kinds_apart) {
    assert_true(make_plan("out//") && plan.kind == OUTPUT_DIRECTORY && fd == -1);
    assert_string_equal(plan.path, "/job/out");
    assert_true(make_plan("fd:7") && plan.kind == OUTPUT_STREAM && fd == 7);
    assert_true(make_plan("/dev/fd/63") && fd == 63);
    assert_true(make_plan("-") && fd == 1);
    assert_true(make_plan("/dev/null") && plan.kind == OUTPUT_STREAM && fd == -1);
}

TEST(naming_refuses_with_the_reason) {
    static char long_name[PATH_BYTES - 20];
    const char *const cases[][2] = {
        {"%z", "not %z"},           {"a%", "not %"},
        {"%q{}", "not %q"},         {"%q{RANK", "not %q"},
        {"%q{NO}", "NO to be set"}, {"%q{EMPTY}", "not empty"},
        {"fd:", "number"},          {memset(long_name, 'x', sizeof long_name - 1), "of under"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(make_plan(cases[i][0]));
        assert_contains(problem, cases[i][1]);
    }
}

TEST(naming_fingerprint_follows_the_named_variables) {
    uint64_t first = naming_fingerprint(HASH_SEED, "%q{RANK}", variables);
    assert_int_equal(first, naming_fingerprint(HASH_SEED, "%q{RANK}", (char *[]){"RANK=3", NULL}));
    assert_int_not_equal(first, naming_fingerprint(HASH_SEED, "%q{RANK}", (char *[]){"RANK=4", NULL}));
}
