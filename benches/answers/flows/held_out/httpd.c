// A web server's handling of one request.
// first: GET /ping?host=alpha HTTP/1.0\nUser-Agent: curl\nContent-Length: 4\n\nbody
// second: POST /pong?host=omega.example HTTP/1.1\nUser-Agent: lynx/2\nContent-Length: 9\n\nmore-body
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

struct request {
    int socket;
    char method[16];
    char *path, *query, *agent, *body;
    size_t length;
    const char *root;
    char raw[1024];
};

char document_root[64] = "/srv/www";
size_t banner_length = 6;

void note(const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    vfprintf(stdout, format, rest);
    va_end(rest);
}

char *next_line(char **cursor) {
    char *line = *cursor, *end = strchr(line, '\n');
    if (!end) return NULL;
    *end = 0;
    *cursor = end + 1;
    return line;
}

int parse(struct request *r) {
    char *cursor = r->raw, *line = next_line(&cursor);
    if (!line) return -1;
    strcpy(r->method, strtok(line, " "));
    r->path = strtok(NULL, " ");
    if ((r->query = strchr(r->path, '?'))) *r->query++ = 0;
    while ((line = next_line(&cursor)) && *line) {
        if (!strncasecmp(line, "User-Agent: ", 12)) r->agent = line + 12;
        if (!strncasecmp(line, "Content-Length: ", 16)) r->length = strtoul(line + 16, NULL, 10);
    }
    r->body = cursor;
    return 0;
}

void decode(char *to, const char *from) {
    for (; *from; from++) *to++ = *from == '+' ? ' ' : tolower((unsigned char)*from);
    *to = 0;
}

void ping(struct request *r) {
    char host[64], command[128];
    decode(host, r->query + 5);
    snprintf(command, sizeof command, "ping -c 1 %s", host);
    system(command);
}

void serve_file(struct request *r) {
    char file[256];
    strcpy(file, r->root);
    puts(file);
    strcat(file, r->path);
    puts(file);
}

void list_root(struct request *r) {
    char command[128];
    snprintf(command, sizeof command, "ls %s", r->root);
    system(command);
}

void echo(struct request *r) {
    char reply[256] = {0};
    memcpy(reply, "hello, world", banner_length);
    memcpy(reply + banner_length, r->body, r->length);
    printf("%s\n", reply);
}

int main(void) {
    struct request *r = calloc(1, sizeof *r);
    r->root = document_root;
    if (recv(r->socket, r->raw, sizeof r->raw - 1, 0) <= 0 || parse(r)) return 1;
    note("%s %s\n", r->method, r->path);
    note(r->agent);
    ping(r);
    serve_file(r);
    list_root(r);
    echo(r);
    return 0;
}
