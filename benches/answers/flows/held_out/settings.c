// A reader of `key = value` lines, with a callback and a growing string.
// first: editor = vi\ngreeting = hello\ncolumns = 7\n
// second: editor = emacs\ngreeting = good day\ncolumns = 19\n
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct text {
    char *bytes;
    size_t length;
};

struct entry {
    char key[24], value[72];
};

struct entry entries[16];
int count;
char pager[32] = "less";

void append(struct text *text, const char *more) {
    size_t length = strlen(more);
    text->bytes = realloc(text->bytes, text->length + length + 1);
    memcpy(text->bytes + text->length, more, length + 1);
    text->length += length;
}

char *trim(char *text) {
    while (isspace((unsigned char)*text)) text++;
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) *--end = 0;
    return text;
}

void remember(const char *key, const char *value) {
    snprintf(entries[count].key, sizeof entries[count].key, "%s", key);
    strcpy(entries[count++].value, value);
}

void each_setting(FILE *file, void (*found)(const char *, const char *)) {
    char line[128];
    while (fgets(line, sizeof line, file)) {
        char *equals = strchr(line, '=');
        if (!equals) continue;
        *equals = 0;
        found(trim(line), trim(equals + 1));
    }
}

const char *lookup(const char *key) {
    for (int i = 0; i < count; i++)
        if (!strcmp(entries[i].key, key)) return entries[i].value;
    return "";
}

void edit(void) {
    struct text command = {0};
    append(&command, lookup("editor"));
    append(&command, " notes.txt");
    system(command.bytes);
}

void page(void) {
    struct text command = {0};
    append(&command, pager);
    append(&command, " notes.txt");
    system(command.bytes);
}

void greet(void) {
    char rule[64] = {0};
    int columns;
    if (sscanf(lookup("columns"), "%d", &columns) != 1) return;
    memcpy(rule, "------------------------------", columns);
    printf(lookup("greeting"));
    printf(*rule ? "\n%s\n" : "%s", rule);
}

int main(void) {
    each_setting(stdin, remember);
    edit();
    page();
    greet();
    return 0;
}
