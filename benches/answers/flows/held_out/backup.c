// A command with options, a list of files, and settings from its environment.
// first: -o out.tar -n 5 -m hello one two
// second: -o other.tgz -n 11 -m goodbye three four five
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

struct file {
    struct file *next;
    char *name;
};

struct options {
    const char *output, *message, *compressor;
    int width, indent;
} options = {"a.tar", "", "gzip", 8, 2};

struct file *files;

void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) exit(2);
    return memory;
}

char *duplicate(const char *text) {
    char *copy = allocate(strlen(text) + 1);
    return strcpy(copy, text);
}

void add(const char *name) {
    struct file *file = allocate(sizeof *file);
    file->name = duplicate(name);
    file->next = files;
    files = file;
}

int run(const char *format, ...) {
    char command[512];
    va_list rest;
    va_start(rest, format);
    vsnprintf(command, sizeof command, format, rest);
    va_end(rest);
    return system(command);
}

const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value ? value : otherwise;
}

void heading(void) {
    char line[80] = {0};
    memcpy(line, "                ", options.indent);
    strncat(line, "================", options.width);
    puts(line);
}

void check_compressor(void) {
    char *command = allocate(64);
    sprintf(command, "%s --version", options.compressor);
    FILE *pipe = popen(command, "r");
    if (pipe) pclose(pipe);
}

int main(int argc, char **argv) {
    char label[256];
    for (int option; (option = getopt(argc, argv, "o:n:m:")) != -1;) {
        if (option == 'o') options.output = optarg;
        if (option == 'n') options.width = atoi(optarg);
        if (option == 'm') options.message = optarg;
    }
    while (optind < argc) add(argv[optind++]);
    heading();
    check_compressor();
    syslog(LOG_INFO, options.message);
    strcpy(label, setting("INPUT", "none"));
    puts(label);
    for (struct file *file = files; file; file = file->next) {
        fprintf(stdout, file->name);
        run("tar rf %s %s", options.output, file->name);
    }
    return 0;
}
