// The C lexer and the growing arrays of stb, from Debian's libstb-dev.
// first: exec "date" copy 5 name alpha
// second: exec "uptime -p" copy 12 name omega_two
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define STB_C_LEXER_IMPLEMENTATION
#include <stb/stb_c_lexer.h>
#define STB_DS_IMPLEMENTATION
#include <stb/stb_ds.h>

char farewell[32] = "echo done";

int main(void) {
    char source[256], store[256], copy[64] = {0}, name[64], **commands = NULL, **own = NULL;
    size_t size = fread(source, 1, sizeof source - 1, stdin);
    stb_lexer lexer;
    stb_c_lexer_init(&lexer, source, source + size, store, sizeof store);
    arrput(own, farewell);
    while (stb_c_lexer_get_token(&lexer)) {
        if (lexer.token == CLEX_dqstring) arrput(commands, strdup(lexer.string));
        if (lexer.token == CLEX_intlit)
            memcpy(copy, farewell, lexer.int_number);
        if (lexer.token == CLEX_id)
            puts(strcpy(name, lexer.string));
    }
    for (int i = 0; i < arrlen(commands); i++)
        system(commands[i]);
    for (int i = 0; i < arrlen(own); i++)
        system(own[i]);
    puts(copy);
    return 0;
}
