/* Calls a function of a library, and prints its result and then each argument as it ends.
   Usage: native LIBRARY FUNCTION ARGUMENT...   where an argument is a number, or `:` and hex digits. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long word;

int main(int count, char **words) {
    word (*function)(word, word, word, word, word, word, word, word, word, word) =
        dlsym(dlopen(words[1], RTLD_NOW), words[2]);
    word a[10] = {0};
    size_t sizes[10] = {0};
    for (int i = 0; i < count - 3; i++) {
        const char *given = words[i + 3];
        sizes[i] = given[0] == ':' ? strlen(given) / 2 : 0;
        a[i] = sizes[i] ? (word)malloc(sizes[i]) : strtoul(given, NULL, 10);
        for (size_t at = 0; at < sizes[i]; at++) sscanf(given + 1 + 2 * at, "%2hhx", (unsigned char *)a[i] + at);
    }
    printf("%lu\n", function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9]));
    for (int i = 0; i < count - 3; i++) {
        for (size_t at = 0; at < sizes[i]; at++) printf("%02x", ((unsigned char *)a[i])[at]);
        putchar('\n');
    }
}
