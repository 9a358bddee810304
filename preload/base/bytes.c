/* Private versions of the string functions that we and the compiler call. libc's can be interposed, by
 * sanitizers for one, with code that needs the thread-local state which our threads lack. Built without
 * builtins, or the compiler would turn these loops back into calls to themselves. */
#include <stddef.h>
#include <stdint.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) unaligned_word;
typedef uint64_t __attribute__((vector_size(16), may_alias, aligned(1))) unaligned_pair;

void *memmove(void *destination, const void *source, size_t count);
void *memcpy(void *destination, const void *source, size_t count);
void *memset(void *destination, int value, size_t count);
int memcmp(const void *left, const void *right, size_t count);
int bcmp(const void *left, const void *right, size_t count);
void *memchr(const void *bytes, int value, size_t count);
size_t strlen(const char *string);
int strncmp(const char *left, const char *right, size_t count);
int strcmp(const char *left, const char *right);
char *strchr(const char *string, int value);
char *strrchr(const char *string, int value);

void *memcpy(void *destination, const void *source, size_t count) {
    unsigned char *to = destination;
    const unsigned char *from = source;
    for (; count >= 16; count -= 16, to += 16, from += 16)
        *(unaligned_pair *)to = *(const unaligned_pair *)from;
    for (; count >= 8; count -= 8, to += 8, from += 8)
        *(unaligned_word *)to = *(const unaligned_word *)from;
    while (count--)
        *to++ = *from++;
    return destination;
}

void *memmove(void *destination, const void *source, size_t count) {
    if ((uintptr_t)destination - (uintptr_t)source >= count)
        return memcpy(destination, source, count); /* ours copies upwards */
    while (count--)
        ((unsigned char *)destination)[count] = ((const unsigned char *)source)[count];
    return destination;
}

void *memset(void *destination, int value, size_t count) {
    unsigned char *to = destination;
    uint64_t word = (unsigned char)value * UINT64_C(0x0101010101010101);
    for (; count >= 16; count -= 16, to += 16)
        *(unaligned_pair *)to = (unaligned_pair){word, word};
    while (count--)
        *to++ = (unsigned char)value;
    return destination;
}

int memcmp(const void *left, const void *right, size_t count) {
    for (const unsigned char *a = left, *b = right; count; count--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

int bcmp(const void *left, const void *right, size_t count) {
    return memcmp(left, right, count);
}

void *memchr(const void *bytes, int value, size_t count) {
    for (const unsigned char *at = bytes; count; count--, at++)
        if (*at == (unsigned char)value)
            return (void *)at;
    return NULL;
}

size_t strlen(const char *string) {
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

int strncmp(const char *left, const char *right, size_t count) {
    for (; count; count--, left++, right++)
        if (*left != *right || !*left)
            return (unsigned char)*left - (unsigned char)*right;
    return 0;
}

int strcmp(const char *left, const char *right) {
    return strncmp(left, right, SIZE_MAX);
}

char *strchr(const char *string, int value) {
    for (; *string != (char)value; string++)
        if (!*string)
            return NULL;
    return (char *)string;
}

char *strrchr(const char *string, int value) {
    for (size_t i = strlen(string) + 1; i-- > 0;)
        if (string[i] == (char)value)
            return (char *)string + i;
    return NULL;
}
