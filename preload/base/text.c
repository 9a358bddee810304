#include "base/text.h"

struct text text_over(char *storage, size_t capacity) {
    storage[0] = '\0';
    return (struct text){.data = storage, .capacity = capacity};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count) {
    size_t taken = MIN(count, text->capacity - text->length - 1);
    if (taken)
        memcpy(text->data + text->length, bytes, taken);
    text->length += taken;
    text->data[text->length] = '\0';
    text->is_cut |= taken < count;
}

struct field {
    size_t width;
    bool is_left_aligned, is_wide;
    char padding;
};

static void add_field(struct text *text, const struct field *field, const char *bytes, size_t count) {
    if (field->is_left_aligned)
        text_add_bytes(text, bytes, count);
    for (size_t i = count; i < field->width; i++)
        text_add_bytes(text, &field->padding, 1);
    if (!field->is_left_aligned)
        text_add_bytes(text, bytes, count);
}

static void add_number(struct text *text, const struct field *field, uint64_t magnitude, unsigned base,
                       bool is_negative) {
    char digits[24];
    size_t first = sizeof digits;
    do
        digits[--first] = "0123456789abcdef"[magnitude % base];
    while (magnitude /= base);
    if (is_negative)
        digits[--first] = '-';
    add_field(text, field, digits + first, sizeof digits - first);
}

void text_add_list(struct text *text, const char *format, va_list arguments) {
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            text_add_bytes(text, format, 1);
            continue;
        }
        struct field field = {.is_left_aligned = *format == '-'};
        format += field.is_left_aligned;
        field.padding = *format == '0' ? '0' : ' ';
        for (; *format >= '0' && *format <= '9'; format++)
            field.width = field.width * 10 + (size_t)(*format - '0');
        size_t precision = SIZE_MAX;
        if (*format == '.') {
            precision = (size_t)va_arg(arguments, int);
            format += 2;
        }
        for (; *format == 'l' || *format == 'z'; format++)
            field.is_wide = true;

        if (*format == 's') {
            const char *string = va_arg(arguments, const char *);
            size_t length = 0;
            while (length < precision && string[length])
                length++;
            add_field(text, &field, string, length);
        } else if (*format == 'c') {
            char character = (char)va_arg(arguments, int);
            add_field(text, &field, &character, 1);
        } else if (*format == 'd') {
            int64_t value = field.is_wide ? va_arg(arguments, int64_t) : va_arg(arguments, int);
            add_number(text, &field, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0);
        } else {
            uint64_t value = field.is_wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);
            add_number(text, &field, value, *format == 'x' ? 16 : 10, false);
        }
    }
}

void text_add(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_add_ratio(struct text *text, double numerator, double denominator, int decimals) {
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    double exact = denominator > 0 ? numerator / denominator * (double)scale + 0.5 : 0;
    uint64_t scaled = (uint64_t)MIN(exact, 1e19);
    text_add(text, decimals ? "%lu." : "%lu", scaled / scale);
    if (decimals)
        add_number(text, &(struct field){.width = (size_t)decimals, .padding = '0'}, scaled % scale, 10,
                   false);
}

bool text_print(char *storage, size_t capacity, const char *format, ...) {
    struct text text = text_over(storage, capacity);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    return !text.is_cut;
}

const char *text_of_error(long negative_errno) {
    static const struct {
        int number;
        const char *text;
    } known[] = {
        {EACCES, "Permission denied"},
        {EAGAIN, "Resource temporarily unavailable"},
        {EBADF, "Bad file descriptor"},
        {EBUSY, "Device or resource busy"},
        {EDQUOT, "Disk quota exceeded"},
        {EEXIST, "File exists"},
        {EFBIG, "File too large (ulimit -f)"},
        {EINVAL, "Invalid argument"},
        {EIO, "Input/output error"},
        {EISDIR, "Is a directory"},
        {ELOOP, "Too many levels of symbolic links"},
        {EMFILE, "Too many open files (ulimit -n)"},
        {ENAMETOOLONG, "File name too long"},
        {ENOENT, "No such file or directory"},
        {ENOLCK, "The file system has no locks"},
        {ENOMEM, "Out of memory"},
        {ENOSPC, "No space left on device"},
        {ENOSYS, "Function not implemented"},
        {ENOTDIR, "Not a directory"},
        {ENOTEMPTY, "A directory that is no profile is in the way"},
        {ENXIO, "Nobody opened it for reading"},
        {EPERM, "Operation not permitted"},
        {EPIPE, "The reader has left"},
        {EROFS, "Read-only file system"},
        {ESTALE, "It was changed or removed by another program"},
        {ETIMEDOUT, "Timed out"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].number == -negative_errno)
            return known[i].text;
    return "Unexpected system error";
}
