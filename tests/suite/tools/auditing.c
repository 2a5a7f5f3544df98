/* The last text of each dangerous call names it. Those that start with "not" get no input. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define APART __attribute__((noipa))

struct job { char *title, *command; int size, own_size; };
char banner[32] = "uptime", saved[64], spare[64], out[4096];
int limit = 9;

APART char *skip(char *text) { while (*text == ' ') text++; return text; }
APART void run(char *command) { popen(command, "helper"); }
APART void pass_on(char *command) { run(command); limit++; }
APART void parse(char *text, int *number) { *number = atoi(text); }
APART void reset(int *number) { *number = limit; }
APART void run_saved(void) { popen(saved, "global"); popen(spare, "not the next global"); }
APART void called_back(char *command) { popen(command, "callback"); }
APART void each(void (*visit)(char *), char *text) { visit(text); limit++; }
APART char *own_source(void) { return banner; }
APART void own_sink(int level, char *text) { limit += level + *text; }

APART void work(struct job *job) {
    popen(job->command, "field");
    popen(job->title, "not the other field");
    memcpy(out, "length in a field", job->size);
    memcpy(out + 64, "not the other length", job->own_size);
}

APART void run_formatted(const char *format, ...) {
    char command[128];
    va_list rest;
    va_start(rest, format);
    vsnprintf(command, sizeof command, format, rest);
    va_end(rest);
    popen(command, "variadic");
}

APART void from_read(void) {
    char line[64] = {0}, other[64];
    if (read(0, line, 63) <= 0) return;
    pass_on(skip(line));
    popen(skip(banner), "not the helper's other caller");
    snprintf(other, sizeof other, "%s -l", banner);
    popen(other, "not the next buffer");
    popen("date", "not a constant");
    each(called_back, line);
}

APART void from_recv(void) {
    char packet[64] = {0};
    int size, replaced;
    if (recv(0, packet, 63, 0) <= 0) return;
    parse(packet, &size);
    parse(packet, &replaced);
    reset(&replaced);
    struct job job = {banner, packet + 2, size, replaced};
    work(&job);
}

APART void from_fgets(void) {
    char command[80];
    snprintf(command, sizeof command, "%s -s", banner);
    popen(command, "not before the input");
    if (!fgets(command, 64, stdin)) return;
    strcpy(saved, command);
    snprintf(command, sizeof command, "%s -p", banner);
    popen(command, "not after an overwrite");
    run_saved();
}

APART void from_getenv(void) {
    char *name = getenv("NAME");
    run_formatted("id %s", name);
    chdir(name);
}

int main(int argc, char **argv) {
    int number;
    printf(argv[1], "format");
    if (scanf("%d", &number) == 1) memcpy(out, "scanned length", number);
    from_read();
    from_recv();
    from_fgets();
    from_getenv();
    own_sink(-3, own_source());
    own_sink(7, "plain, (text)");
    return 0;
}
