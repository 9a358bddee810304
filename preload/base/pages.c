#include "base/pages.h"

#include "base/sys.h"

#include <sys/auxv.h>
#include <sys/mman.h>

size_t pages_size(void) {
    static size_t size; /* first asked for on a host thread */
    if (!size)
        size = getauxval(AT_PAGESZ);
    return size;
}

void *pages_map(size_t bytes, int flags) {
    long address = SYS(mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

void *pages_alloc(size_t bytes) {
    void *pages = pages_map(bytes, MAP_PRIVATE | MAP_NORESERVE);
    if (pages)
        SYS(madvise, pages, bytes, MADV_DONTFORK);
    return pages;
}

void pages_free(void *pages, size_t bytes) {
    if (pages)
        SYS(munmap, pages, bytes);
}

bool buffer_reserve(struct buffer *buffer, size_t more_bytes) {
    size_t capacity = MAX(buffer->capacity, 16 * KIB);
    while (capacity - buffer->used < more_bytes)
        capacity *= 2;
    if (capacity == buffer->capacity)
        return true;
    long address = buffer->data ? SYS(mremap, buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE)
                                : (long)pages_alloc(capacity);
    if (address <= 0)
        return false;
    buffer->data = (void *)address;
    buffer->capacity = capacity;
    return true;
}

bool buffer_append(struct buffer *buffer, const void *bytes, size_t count) {
    void *room = count ? buffer_extend(buffer, count) : NULL;
    if (room)
        memcpy(room, bytes, count);
    return room || !count;
}

void buffer_free(struct buffer *buffer) {
    pages_free(buffer->data, buffer->capacity);
    *buffer = (struct buffer){0};
}
