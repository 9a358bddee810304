#include "unit.h"

#include "profile/histogram.h"

#define ENTRIES 1500
#define DEEPEST 6

struct model {
    struct histogram_entry entry;
    uint64_t frames[DEEPEST];
    struct perf_branch_entry branches[2];
};

static struct model models[ENTRIES];
static struct histogram histogram;

/* From few values, so that stacks repeat and share their outer frames. */
static void add_random_entries(void) {
    for (size_t i = 0; i < ENTRIES; i++) {
        struct model *model = memset(&models[i], 0, sizeof *model);
        for (size_t level = 0; level < DEEPEST; level++)
            model->frames[level] = random_below(2) << 63;
        model->branches[0].from = random_below(2);
        model->branches[1].to = 7;
        model->entry = (struct histogram_entry){.thread = (uint32_t)random_below(2) * 100000,
                                                .event = (uint32_t)random_below(2) * 15,
                                                .time_ns = 1000 + i,
                                                .weight = 1 + random_below(5),
                                                .frames = model->frames,
                                                .depth = 1 + random_below(DEEPEST),
                                                .branches = model->branches,
                                                .branch_count = random_below(2) * 2};
        assert_int_equal(histogram_add(&histogram, &model->entry), 0);
    }
}

static bool spells(uint32_t node, const void *words, size_t bytes) {
    for (size_t at = 0; at < bytes; at += 8, node = tree_node(&histogram.stacks, node)->parent)
        if (!node || memcmp(tree_node(&histogram.stacks, node), (const char *)words + at, 8) != 0)
            return false;
    return !node;
}

static bool stands_for(const struct tally *tally, const struct histogram_entry *entry) {
    struct bucket bucket = histogram_bucket(&histogram, tally->bucket);
    return bucket.thread == entry->thread && bucket.event == entry->event &&
           spells(bucket.stack, entry->frames, entry->depth * sizeof *entry->frames) &&
           spells(bucket.branches, entry->branches, entry->branch_count * sizeof *entry->branches);
}

TEST(tree_gives_each_path_one_number_through_growth_and_clearing) {
    struct tree tree = {0};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < 20000; i++) {
            uint32_t parent = (uint32_t)random_below(MIN(tree_count(&tree), 300) + 1);
            uint64_t word = random_below(100) << (i % 2 * 40);
            uint32_t node = tree_intern(&tree, parent, word);
            assert_true(tree_node(&tree, node)->parent == parent && tree_node(&tree, node)->word == word);
        }
        size_t count = tree_count(&tree);
        assert_in_range(count, 10000, 19999);
        for (uint32_t node = 1; node <= count; node++)
            assert_int_equal(tree_intern(&tree, tree_node(&tree, node)->parent, tree_node(&tree, node)->word),
                             node);
        assert_true(tree_bytes(&tree) >= tree.nodes.used + tree.index_size * sizeof *tree.index);
        tree_clear(&tree);
        assert_int_equal(tree_bytes(&tree), 0);
    }
    assert_int_equal(tree_intern(&tree, TREE_FAILED, 1), TREE_FAILED);
    tree_free(&tree);
}

TEST(histogram_with_times_gives_back_every_sample) {
    histogram.keeps_times = true;
    for (int round = 0; round < 3; round++) {
        add_random_entries();
        assert_int_equal(histogram_tally_count(&histogram), ENTRIES);
        for (size_t i = 0; i < ENTRIES; i++) {
            const struct tally *tally = histogram_tally(&histogram, i);
            assert_true(stands_for(tally, &models[i].entry));
            assert_int_equal(tally->time_ns, models[i].entry.time_ns);
            assert_int_equal(tally->weight, models[i].entry.weight);
        }
        histogram_clear(&histogram);
        assert_int_equal(histogram_bytes(&histogram), 0);
    }
    histogram_free(&histogram);
}

TEST(histogram_of_totals_sums_equal_samples_and_no_others) {
    size_t matched = 0;
    histogram.keeps_times = false;
    add_random_entries();
    assert_in_range(histogram_tally_count(&histogram), 100, ENTRIES - 100);
    for (size_t i = 0; i < histogram_tally_count(&histogram); i++) {
        const struct tally *tally = histogram_tally(&histogram, i);
        uint64_t weight = 0, first_ns = NEVER;
        for (const struct model *model = models; model < models + ENTRIES; model++) {
            if (stands_for(tally, &model->entry)) {
                weight += model->entry.weight;
                first_ns = MIN(first_ns, model->entry.time_ns);
                matched++;
            }
        }
        assert_int_equal(tally->weight, weight);
        assert_int_equal(tally->time_ns, first_ns);
    }
    assert_int_equal(matched, ENTRIES);
    histogram_free(&histogram);
}

static uint64_t unwritten_weight(size_t end) {
    uint64_t weight = 0;
    for (size_t i = histogram.first_unwritten; i < end; i++)
        weight += histogram_tally(&histogram, i)->weight;
    return weight;
}

TEST(histogram_loses_no_weight_to_partial_writes) {
    for (int keeps_times = 0; keeps_times < 2; keeps_times++) {
        uint64_t owed = 0;
        histogram.keeps_times = keeps_times;
        for (int round = 0; round < 10; round++) {
            add_random_entries();
            for (size_t i = 0; i < ENTRIES; i++)
                owed += models[i].entry.weight;
            size_t count = histogram_tally_count(&histogram);
            size_t stop = histogram.first_unwritten + random_below(count - histogram.first_unwritten);
            uint64_t part = histogram_tally(&histogram, stop)->weight / 2;
            owed -= unwritten_weight(stop) + part;
            histogram_mark_written(&histogram, stop, part);
            assert_int_equal(unwritten_weight(count), owed);
        }
        histogram_free(&histogram);
    }
}
