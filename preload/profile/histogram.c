#include "profile/histogram.h"

#define EVENT_BITS 4
#define BRANCH_WORDS (sizeof(struct perf_branch_entry) / sizeof(uint64_t))

static uint32_t intern_stack(struct histogram *histogram, const uint64_t *frames, size_t depth) {
    size_t shared = 0;
    while (shared < MIN(depth, histogram->recent_depth) &&
           histogram->recent_frames[shared] == frames[depth - 1 - shared])
        shared++;
    uint32_t node = shared ? histogram->recent_nodes[shared - 1] : 0;
    for (size_t level = shared; level < depth; level++) {
        histogram->recent_frames[level] = frames[depth - 1 - level];
        histogram->recent_nodes[level] = node =
            tree_intern(&histogram->stacks, node, frames[depth - 1 - level]);
    }
    histogram->recent_depth = node == TREE_FAILED ? 0 : depth;
    return node;
}

static uint32_t intern_branches(struct tree *tree, const struct perf_branch_entry *branches, size_t count) {
    uint32_t node = 0;
    for (size_t i = count * BRANCH_WORDS; i-- > 0;) {
        uint64_t word;
        memcpy(&word, (const char *)branches + i * sizeof word, sizeof word);
        node = tree_intern(tree, node, word);
    }
    return node;
}

int histogram_add(struct histogram *histogram, const struct histogram_entry *entry) {
    uint32_t stack = intern_stack(histogram, entry->frames, entry->depth);
    uint32_t branches = intern_branches(&histogram->stacks, entry->branches, entry->branch_count);
    if (branches == TREE_FAILED || !buffer_reserve(&histogram->tallies, sizeof(struct tally)))
        return -ENOMEM;
    uint64_t key = (uint64_t)branches << 32 | entry->thread << EVENT_BITS | entry->event;
    uint32_t bucket = tree_intern(&histogram->buckets, stack, key);
    if (bucket == TREE_FAILED)
        return -ENOMEM;

    if (histogram->keeps_times || bucket > histogram_tally_count(histogram)) {
        struct tally tally = {entry->time_ns, entry->weight, bucket};
        *(struct tally *)buffer_extend(&histogram->tallies, sizeof tally) = tally;
        return 0;
    }
    struct tally *tally = histogram_tally(histogram, bucket - 1);
    if (!tally->weight)
        tally->time_ns = entry->time_ns;
    tally->weight += entry->weight;
    histogram->first_unwritten = MIN(histogram->first_unwritten, bucket - 1);
    return 0;
}

struct bucket histogram_bucket(const struct histogram *histogram, uint32_t number) {
    const struct tree_node *node = tree_node(&histogram->buckets, number);
    return (struct bucket){.thread = (uint32_t)node->word >> EVENT_BITS,
                           .event = (uint32_t)node->word & ((1 << EVENT_BITS) - 1),
                           .stack = node->parent,
                           .branches = (uint32_t)(node->word >> 32)};
}

void histogram_mark_written(struct histogram *histogram, size_t index, uint64_t weight) {
    for (; histogram->first_unwritten < index; histogram->first_unwritten++)
        histogram_tally(histogram, histogram->first_unwritten)->weight = 0;
    if (weight) {
        histogram_tally(histogram, index)->weight -= weight;
        histogram_tally(histogram, index)->time_ns += weight; /* a run's records are 1 ns apart */
    }
}

size_t histogram_bytes(const struct histogram *histogram) {
    return tree_bytes(&histogram->stacks) + tree_bytes(&histogram->buckets) + histogram->tallies.used;
}

void histogram_clear(struct histogram *histogram) {
    tree_clear(&histogram->stacks);
    tree_clear(&histogram->buckets);
    histogram->tallies.used = histogram->first_unwritten = histogram->recent_depth = 0;
}

void histogram_free(struct histogram *histogram) {
    histogram_clear(histogram);
    tree_free(&histogram->stacks);
    tree_free(&histogram->buckets);
    buffer_free(&histogram->tallies);
}
