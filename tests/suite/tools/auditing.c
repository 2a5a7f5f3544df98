/* The last text of each dangerous call names it. Those that start with "not" get no input. */
#include <dlfcn.h>
#include <libintl.h>
#include <search.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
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

struct token { int start, end, kind; };

APART void split(const char *text, struct token *tokens) {
    for (int at = 0, count = 0; count < limit; count++) {
        tokens[count].start = at;
        while (text[at] > ' ') at++;
        tokens[count].end = at++;
        tokens[count].kind = limit;
    }
}

struct lexer { const char *text; long at; };
struct word { const char *start; long length, line; };

APART void advance(struct lexer *lexer) { lexer->at++; }
APART int is_letter(int c) { return c >= 'a'; }

APART struct word next_word(struct lexer *lexer) {
    long start = lexer->at;
    while (is_letter(lexer->text[lexer->at])) advance(lexer);
    return (struct word){lexer->text + start, lexer->at - start, limit};
}

struct slice { const char *start; long length; };

APART struct slice first_word(const char *text) {
    long length = 0;
    while (text[length] > ' ') length++;
    return (struct slice){text, length};
}

APART void counted(char *text) {
    struct token tokens[9], own[9];
    split(text, tokens);
    split(banner, own);
    memcpy(out, "length of a later token", tokens[2].end - tokens[2].start);
    memcpy(out + 64, "not its kind", tokens[2].kind);
    memcpy(out + 128, "not a token of other text", own[2].end - own[2].start);
    struct lexer lexer = {text}, other = {banner};
    memcpy(out + 192, "counted by a helper", next_word(&lexer).length);
    memcpy(out + 256, "not another lexer's count", next_word(&other).length);
    memcpy(out + 320, "second half of a result", first_word(text).length);
    memcpy(out + 384, "not that of another call", first_word(banner).length);
}

APART void *allocate(size_t size) { return calloc(1, size); }

struct link { struct link *next; };
struct bucket { struct link *first; long count; };
struct table { struct bucket *buckets; size_t link_offset; };
struct alias { char *command, *title; struct link link; };

APART struct table *new_table(size_t link_offset) {
    struct table *table = allocate(sizeof *table);
    table->buckets = allocate(64 * sizeof *table->buckets);
    table->link_offset = link_offset;
    return table;
}

APART void insert(struct table *table, int key, char *command) {
    struct alias *alias = allocate(sizeof *alias);
    alias->command = strdup(command);
    alias->title = banner;
    alias->link.next = table->buckets[key].first;
    table->buckets[key].first = &alias->link;
}

APART struct alias *find(struct table *table, int key) {
    struct link *link = table->buckets[key].first;
    while (link->next) link = link->next;
    return (void *)((char *)link - table->link_offset);
}

APART int compare(const void *one, const void *other) { return strcmp(one, other); }

APART void hashed(char *text) {
    struct table *table = new_table(offsetof(struct alias, link));
    struct table *own = new_table(offsetof(struct alias, link));
    insert(table, limit, text);
    insert(own, limit, banner);
    popen(find(table, limit)->command, "hash table");
    popen(find(table, limit)->title, "not the element's title");
    popen(find(own, limit)->command, "not another table");
    void *tree = NULL, *own_tree = NULL;
    tsearch(text, &tree, compare);
    tsearch(banner, &own_tree, compare);
    popen(*(char **)tfind("key", &tree, compare), "tree of libc");
    popen(*(char **)tfind("key", &own_tree, compare), "not another tree");
}

struct methods { long size; void (*copy)(char **, char *); };
APART void copy_text(char **to, char *from) { *to = strdup(from); }
const struct methods of_texts = {sizeof(char *), copy_text};

/* The array's length lies before its first element. */
APART char **push(char **array, const struct methods *methods, char *text) {
    long length = array ? ((long *)array)[-1] : 0;
    long *grown = realloc(array ? array - 1 : NULL, (length + 2) * methods->size);
    *grown = length + 1;
    methods->copy((char **)grown + 1 + length, text);
    return (char **)grown + 1;
}

struct builder { char *text; size_t length; };

APART void append_list(struct builder *builder, const char *format, va_list rest) {
    builder->text = realloc(builder->text, builder->length + 128);
    builder->length += vsnprintf(builder->text + builder->length, 128, format, rest);
}

APART void append(struct builder *builder, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    append_list(builder, format, rest);
    va_end(rest);
}

APART char *last_of(int count, ...) {
    char *text = NULL;
    va_list rest;
    va_start(rest, count);
    while (count--) text = va_arg(rest, char *);
    va_end(rest);
    return text;
}

APART void grown(char *text) {
    char **array = push(NULL, &of_texts, text), **own = push(NULL, &of_texts, banner);
    popen(array[limit], "growing array");
    popen(own[limit], "not another array");
    struct builder script = {0}, other = {0};
    append(&script, "%s %s %s", banner, banner, text);
    append(&other, "%s", banner);
    popen(script.text, "list handed down");
    popen(other.text, "not another builder");
    popen(last_of(4, banner, banner, banner, text), "taken from a list");
    popen(last_of(1, banner), "not from another list");
}

char last_words[64];
APART void at_end(int number) { popen(last_words, "handler that is also called"); }

APART void handled(char *text) {
    at_end(0);
    signal(SIGTERM, at_end);
    snprintf(last_words, sizeof last_words, "%s -q", text);
}

struct settings { long numbers[64]; char *title, *command; };
/* The compiler must not make instructions of it. */
void *copy_bytes(void *, const void *, size_t) __asm__("memcpy");

APART void copied(char *text) {
    struct settings *settings = allocate(sizeof *settings), *copy = allocate(sizeof *copy);
    settings->title = banner;
    settings->command = text;
    copy_bytes(copy, settings, sizeof *copy);
    popen(copy->command, "far into a copy");
    popen(copy->title, "not the copy's title");
}

APART void own_list_sink(char **texts) { limit += **texts; }

APART void from_fread(void) {
    char text[64] = {0};
    if (!fread(text, 1, 63, stdin)) return;
    counted(text);
    hashed(text);
    grown(text);
    handled(text);
    copied(text);
    char *texts[] = {text, NULL};
    own_list_sink(texts);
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
    from_fread();
    own_sink(-3, own_source());
    own_sink(7, "plain, (text)");
    return 0;
}
