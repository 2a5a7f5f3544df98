/* The last text of each dangerous call names it. Those that start with "not" get no input. */
#include <dlfcn.h>
#include <libintl.h>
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

APART void first_op(char *text) { putchar(*text); }
APART void last_op(char *text) { popen(text, "past a gap"); }
void (*ops[])(char *) = {first_op, NULL, last_op};

APART void through_pointers(char *text) {
    ops[*text & 3](text);
    void (*found)(char *, int) = limit ? (void *)first_op : dlsym(NULL, "op");
    found(text, 0x111);
    void (*known)(char *, int) = limit ? (void *)first_op : (void *)skip;
    known(text, 0x222);
    limit++;
}

APART void print_into(char *buffer, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    vsprintf(buffer, format, rest);
    va_end(rest);
}

APART void printing(char *text) {
    sprintf(out + 128, gettext("Hi %s%s"), text, "translated");
    sprintf(out + 256, gettext("Hi %d%s"), atoi(text), "not a translated number");
    sprintf(out + 384, "%2$s%1$s", text, "numbered");
    print_into(out + 512, "%s", text);
}

APART void run_listed(char *text) {
    execl("/bin/env", "env", "-i", "sh", text, "fifth", NULL);
    execl("/bin/env", "env", "not past the end", NULL, text);
}

APART void run_array(char *text) {
    char *words[] = {"sh", "-c", text, NULL};
    execv("array", words);
}

APART void from_getline(void) {
    char *line = NULL;
    size_t size = 0;
    if (getline(&line, &size, stdin) <= 0) return;
    through_pointers(line);
    printing(line);
    run_listed(line);
    run_array(line);
}

/* So a program from MinGW gets its command line. */
__attribute__((weak)) void __getmainargs(int *count, char ***words);

APART void from_runtime(void) {
    static int count;
    static char **words;
    __getmainargs(&count, &words);
    popen(words[1], "runtime");
}

int main(int argc, char **argv) {
    int number;
    printf(argv[1], "format");
    if (scanf("%d", &number) == 1) memcpy(out, "scanned length", number);
    from_read();
    from_recv();
    from_fgets();
    from_getenv();
    from_getline();
    from_runtime();
    own_sink(-3, own_source());
    own_sink(7, "plain, (text)");
    return 0;
}
