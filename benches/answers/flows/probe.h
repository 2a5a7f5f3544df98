/* Included ahead of a program, it prints what each dangerous argument holds as the program runs. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

static size_t seen_number(const char *file, int line, size_t number) {
    fprintf(stderr, "seen %s:%d %zu\n", file, line, number);
    return number;
}

static const char *seen_text(const char *file, int line, const char *text) {
    size_t hash = 0;
    for (const char *c = text; *c; c++) hash = hash * 131 + (unsigned char)*c;
    seen_number(file, line, hash);
    return text;
}

/* Text that `sprintf` copies can overflow its buffer, as with `strcpy`. */
static int seen_sprintf(const char *file, int line, char *to, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    int length = vsprintf(to, format, rest);
    va_end(rest);
    seen_text(file, line, strstr(format, "%s") ? to : format);
    return length;
}

#define NUMBER(n) seen_number(__FILE__, __LINE__, n)
#define TEXT(s) seen_text(__FILE__, __LINE__, s)

#define memcpy(to, from, n) memcpy(to, from, NUMBER(n))
#define memmove(to, from, n) memmove(to, from, NUMBER(n))
#define strncpy(to, from, n) strncpy(to, from, NUMBER(n))
#define strncat(to, from, n) strncat(to, from, NUMBER(n))
#define strcpy(to, from) strcpy(to, TEXT(from))
#define strcat(to, from) strcat(to, TEXT(from))
#define printf(format, ...) printf(TEXT(format), ##__VA_ARGS__)
#define fprintf(file, format, ...) fprintf(file, TEXT(format), ##__VA_ARGS__)
#define sprintf(...) seen_sprintf(__FILE__, __LINE__, __VA_ARGS__)
#define snprintf(to, n, format, ...) snprintf(to, n, TEXT(format), ##__VA_ARGS__)
#define vprintf(format, rest) vprintf(TEXT(format), rest)
#define vfprintf(file, format, rest) vfprintf(file, TEXT(format), rest)
#define vsnprintf(to, n, format, rest) vsnprintf(to, n, TEXT(format), rest)

/* These are noted and not run. */
#define syslog(level, format, ...) TEXT(format)
#define system(command) (TEXT(command), 0)
#define popen(command, mode) (TEXT(command), (FILE *)0)
