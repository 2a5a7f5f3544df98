// The JSON parser jsmn, from Debian's libjsmn-dev.
// first: {"run": "date", "size": 6, "title": "one"}
// second: {"run": "uptime -p", "size": 14, "title": "another"}
#include <jsmn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char defaults[] = "{\"run\": \"true\"}";

int member(const char *json, const char *name, char *value) {
    jsmn_parser parser;
    jsmntok_t tokens[32];
    jsmn_init(&parser);
    int count = jsmn_parse(&parser, json, strlen(json), tokens, 32);
    for (int i = 1; i + 1 < count; i += 2) {
        if (strncmp(json + tokens[i].start, name, strlen(name))) continue;
        int length = tokens[i + 1].end - tokens[i + 1].start;
        memcpy(value, json + tokens[i + 1].start, length);
        value[length] = 0;
        return 1;
    }
    return 0;
}

int main(void) {
    char json[256] = {0}, first[64], command[64], size[16], title[64], padding[64] = {0};
    if (read(0, json, sizeof json - 1) <= 0) return 1;
    if (member(defaults, "run", first))
        system(first);
    if (member(json, "run", command))
        popen(command, "r");
    if (member(json, "size", size))
        memcpy(padding, json, atoi(size));
    if (member(json, "title", title))
        printf(title);
    puts(padding);
    return 0;
}
