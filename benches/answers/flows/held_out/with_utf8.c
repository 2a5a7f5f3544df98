// The UTF-8 string functions of utf8.h, from Debian's libutf8.h-dev.
// first: Zoë@Example.org Grüße_aus_Köln 6
// second: Renée@Atelier.example Déjà_vu_à_Orléans 13
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8/utf8.h>

char sender[32] = "Büro_Süd", spool[32] = "Entwürfe";

/* Underscores become spaces, and each word gets a capital. */
void title_case(char *to, size_t room, const char *from) {
    utf8_int32_t letter, before = ' ';
    char *end = to + room - 1;
    for (from = utf8codepoint(from, &letter); letter; from = utf8codepoint(from, &letter)) {
        if (letter == '_') letter = ' ';
        if (before == ' ') letter = utf8uprcodepoint(letter);
        char *next = utf8catcodepoint(to, letter, end - to);
        if (!next) break;
        to = next;
        before = letter;
    }
    *to = 0;
}

void print_heading(const char *subject) {
    char heading[96], signature[48];
    title_case(heading, sizeof heading, subject);
    printf(heading);
    puts(", from");
    title_case(signature, sizeof signature, sender);
    printf(signature);
}

void deliver(const char *address) {
    char command[160] = "sendmail ", folder[64] = "mkdir -p ";
    utf8ncat(folder, spool, sizeof spool);
    if (system(folder)) return;
    utf8cat(command, address);
    FILE *pipe = popen(command, "w");
    if (pipe) pclose(pipe);
}

int main(int argc, char **argv) {
    char domain[64], preview[64] = {0};
    if (argc != 4 || utf8valid(argv[1])) return 1;
    char *address = utf8dup(argv[1]);
    utf8lwr(address);
    const char *at = utf8rchr(address, '@');
    if (!at) return 1;
    strcpy(domain, at + 1);
    puts(domain);
    print_heading(argv[2]);
    strncpy(preview, argv[2], strtoul(argv[3], NULL, 10));
    utf8makevalid(preview, '?');
    puts(preview);
    deliver(address);
    free(address);
    return 0;
}
