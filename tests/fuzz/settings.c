/* The first byte picks a setting; the rest is its value, and also tried as a name and as an output's pattern.
 */
#include "fuzz.h"

#include "output/naming.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct options options;
    if (!size)
        return 0;
    const struct option *option = &option_table[data[0] % option_count];
    char *value = fuzz_string(data + 1, size - 1), *variables[] = {NULL, NULL, "A=b", NULL};
    if (asprintf(&variables[0], OPTION_PREFIX "%s=%s", option->name, value) < 0 ||
        asprintf(&variables[1], OPTION_PREFIX "X%s", value) < 0)
        abort();
    TEXT(problem, 1024);
    memset(&options, 0, sizeof options);
    if (options_parse(&options, variables, &problem)) {
        assert(!problem.length && options.frequency >= 1 && options.frequency <= 100000);
        assert(options.stack_bytes <= MAX_STACK_BYTES && options.max_collectors <= MAX_COLLECTORS);
        assert(options.switch_max_files <= MAX_SWITCH_FILES &&
               !(options.ring_bytes & (options.ring_bytes - 1)));
        assert(options.control_kind != CONTROL_FD || options.control_fds[0] >= 0);
        assert(options.control_kind != CONTROL_FIFO || options.control_paths[0][0]);
    } else {
        assert(strstr(problem.data, option->name) && strstr(problem.data, option->expected) &&
               !problem.is_cut);
    }
    assert(options_is_unknown(variables[1], &problem));

    TEXT(path, PATH_BYTES);
    TEXT(reason, 256);
    bool is_name =
        naming_expand(value, &(struct naming_facts){"/job", "c", "h", 1, 100, variables}, &path, &reason);
    assert(is_name ? path.data[0] == '/' && !path.is_cut : reason.length > 0);

    /* PERFECT_ONLY's globs: one without a special character matches itself. */
    assert(slice_matches_glob(slice_of(value), slice_of(value)) || strpbrk(value, "[*"));
    free(variables[0]);
    free(variables[1]);
    free(value);
    return 0;
}
