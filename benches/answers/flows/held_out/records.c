// A binary protocol of typed records, with a table of handlers.
// first: a04namebb3xyzc02hid05hello
// second: a06nobodybb5vwxyzc04heyad03bye
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct reader {
    const unsigned char *data;
    size_t size, position;
};

struct record {
    int type;
    size_t length;
    const unsigned char *value;
};

struct {
    char user[40];
    size_t key_length;
    char key[40];
    char hook[40];
} session = {.key_length = 8, .key = "0123456789", .hook = "true"};

ssize_t read_all(int file, void *buffer, size_t size) {
    size_t done = 0;
    for (ssize_t n; done < size && (n = read(file, (char *)buffer + done, size - done)) > 0;) done += n;
    return done;
}

int take(struct reader *in) { return in->position < in->size ? in->data[in->position++] : -1; }

int next(struct reader *in, struct record *out) {
    if ((out->type = take(in)) < 0) return 0;
    int tens = take(in);
    out->length = (tens == 'b' ? 0 : tens - '0') * 10 + take(in) - '0';
    out->value = in->data + in->position;
    in->position += out->length;
    return 1;
}

void on_user(const struct record *r) {
    memcpy(session.user, r->value, r->length);
}

void on_token(const struct record *r) {
    char token[64] = {0};
    strncpy(token, (const char *)r->value, r->length);
    puts(token);
}

void on_key(const struct record *r) {
    char key[64] = {0};
    memcpy(key, session.key, session.key_length);
    printf("%d %s\n", r->type, key);
}

void on_message(const struct record *r) {
    char *text = calloc(1, r->length + 1);
    memmove(text, r->value, r->length);
    printf(text);
    free(text);
}

void (*const handlers[])(const struct record *) = {on_user, on_token, on_key, on_message};

void finish(void) {
    char home[96];
    sprintf(home, "/home/%s", session.user);
    puts(home);
    system(session.hook);
}

int main(void) {
    unsigned char packet[512];
    struct reader in = {packet, 0, 0};
    struct record record;
    in.size = read_all(0, packet, sizeof packet);
    while (next(&in, &record))
        if (record.type >= 'a' && record.type <= 'd') handlers[record.type - 'a'](&record);
    finish();
    return 0;
}
