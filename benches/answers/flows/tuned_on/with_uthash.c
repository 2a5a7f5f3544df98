// The hash tables, lists and strings of uthash, from Debian's uthash-dev.
// first: build make\nclean rm\n
// second: build ninja\nclean shred\n
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>
#include <utlist.h>
#include <utstring.h>

struct alias {
    char name[32], command[64];
    UT_hash_handle hh;
};

struct job {
    struct job *prev, *next;
    const char *command, *title;
};

struct alias *aliases;
char title[32] = "running\n";

void define(const char *name, const char *command) {
    struct alias *alias = calloc(1, sizeof *alias);
    snprintf(alias->name, sizeof alias->name, "%s", name);
    strcpy(alias->command, command);
    HASH_ADD_STR(aliases, name, alias);
}

void queue(struct job **jobs, const char *name) {
    struct alias *alias;
    HASH_FIND_STR(aliases, name, alias);
    if (!alias) return;
    struct job *job = calloc(1, sizeof *job);
    job->command = alias->command;
    job->title = title;
    DL_APPEND(*jobs, job);
}

int main(void) {
    char name[32], command[64];
    struct job *jobs = NULL, *job;
    UT_string *script, *last;
    utstring_new(script);
    utstring_new(last);
    while (scanf("%31s %63s", name, command) == 2) define(name, command);
    queue(&jobs, "build");
    queue(&jobs, "clean");
    DL_FOREACH(jobs, job) {
        printf(job->title);
        popen(job->command, "r");
        utstring_printf(script, "%s; ", job->command);
    }
    system(utstring_body(script));
    utstring_printf(last, "echo %s", title);
    system(utstring_body(last));
    return 0;
}
