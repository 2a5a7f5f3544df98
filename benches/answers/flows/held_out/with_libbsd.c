// The red-black trees and the queues of BSD, from Debian's libbsd-dev.
// first: 30 5 backup tar\n10 3 fetch curl\n20 4 check lint\n
// second: 45 9 archive rsync\n15 7 download wget\n25 6 verify sha256sum\n
#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct timer {
    RB_ENTRY(timer) node;
    int minute, width;
    char label[32], *command;
};

struct hook {
    STAILQ_ENTRY(hook) link;
    const char *notice, *command;
};

int by_minute(struct timer *a, struct timer *b) { return a->minute - b->minute; }

RB_HEAD(schedule, timer);
RB_GENERATE(schedule, timer, node, by_minute)
STAILQ_HEAD(, hook) hooks = STAILQ_HEAD_INITIALIZER(hooks);

void add_hook(const char *notice, const char *command) {
    struct hook *hook = malloc(sizeof *hook);
    hook->notice = notice;
    hook->command = command;
    STAILQ_INSERT_TAIL(&hooks, hook, link);
}

void load(struct schedule *schedule, FILE *file) {
    char line[128], command[64];
    while (fgets(line, sizeof line, file)) {
        struct timer *new = calloc(1, sizeof *new);
        if (sscanf(line, "%d %d %31s %63s", &new->minute, &new->width, new->label, command) != 4)
            exit(1);
        new->command = strdup(command);
        if (RB_INSERT(schedule, schedule, new)) puts("that minute is taken");
    }
}

int main(void) {
    struct schedule schedule = RB_INITIALIZER(&schedule);
    struct timer *timer;
    struct hook *hook;
    char summary[256] = "ran ";
    add_hook("flushing\n", "sync");
    add_hook("cleaning up\n", "rm -f timers.lock");
    load(&schedule, stdin);
    if (RB_EMPTY(&schedule)) return 0;
    printf(RB_MIN(schedule, &schedule)->label);
    puts(" is first");
    RB_FOREACH(timer, schedule, &schedule) {
        char column[64] = {0};
        strncpy(column, timer->label, timer->width);
        puts(column);
        if (!system(timer->command))
            strcat(summary, timer->label);
    }
    STAILQ_FOREACH(hook, &hooks, link) {
        printf(hook->notice);
        system(hook->command);
    }
    puts(summary);
    return 0;
}
