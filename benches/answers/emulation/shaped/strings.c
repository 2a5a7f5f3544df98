/* Strings hidden in many ways. It prints each. It was written before the emulator: do not tune on it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noipa))
#define AT(s, i) ((i) < sizeof s ? s[(i) % sizeof s] : 0)
#define EIGHT(f, s, i) f(s, i), f(s, i + 1), f(s, i + 2), f(s, i + 3), f(s, i + 4), f(s, i + 5), f(s, i + 6), f(s, i + 7)
/* The compiler does the encoding: 32 bytes, of which `f` makes each. */
#define HIDE(f, s) {EIGHT(f, s, 0), EIGHT(f, s, 8), EIGHT(f, s, 16), EIGHT(f, s, 24)}

APART void show(const char *text) { puts(text); }
APART void show_counted(const char *text, int n) { printf("%.*s\n", n, text); }
APART void show_wide(const uint16_t *text) {
    while (*text) putchar(*text++);
    putchar('\n');
}

APART void out_of_order(void) {
    volatile char s[9];
    s[4] = 'd', s[0] = 's', s[8] = 0, s[7] = 'n', s[2] = 'u', s[1] = 'h', s[6] = 'w', s[3] = 't', s[5] = 'o';
    show((char *)s);
}

APART void in_words(void) {
    volatile uint32_t s[4];
    s[0] = 0x6f72702f, s[1] = 0x65732f63, s[2] = 0x6d2f666c, s[3] = 0x737061;
    show((char *)s);
}

APART void wide_on_stack(void) {
    volatile uint16_t s[10];
    s[0] = 'n', s[1] = 't', s[2] = 'd', s[3] = 'l', s[4] = 'l', s[5] = '.', s[6] = 'd', s[7] = 'l', s[8] = 'l', s[9] = 0;
    show_wide((uint16_t *)s);
}

APART void either_way(int way) {
    volatile char s[8];
    s[0] = 'm', s[1] = 'o', s[2] = 'd', s[3] = 'e', s[4] = '=', s[7] = 0;
    if (way) s[5] = 'r', s[6] = 'w';
    else s[5] = 'r', s[6] = 'o';
    show((char *)s);
}

#define CHAINED(s, i) (uint8_t)(AT(s, i) + 3 * (i) + 0x91)
APART void inline_loop(void) {
    volatile uint8_t s[32] = HIDE(CHAINED, "decoded where it is used");
    for (int i = 0; i < 32; i++) s[i] -= 3 * i + 0x91;
    show((char *)s);
    for (int i = 0; i < 32; i++) s[i] = 0;
}

#define ROTATED(s, i) (uint8_t)(AT(s, i) << 3 | AT(s, i) >> 5)
static const uint8_t commands[][32] = {
    HIDE(ROTATED, "upload"), HIDE(ROTATED, "download"), HIDE(ROTATED, "list processes"), HIDE(ROTATED, "take screenshot"),
};
APART const char *command(int index) {
    static char shared[32];
    for (int i = 0; i < 32; i++) shared[i] = commands[index][i] >> 3 | commands[index][i] << 5;
    return shared;
}
APART void whole_table(void) {
    for (int i = 0; i < 3; i++) show(command(i));
}

APART char *from_hex(const char *digits) {
    char *out = calloc(strlen(digits) / 2 + 1, 1);
    for (int i = 0; digits[2 * i]; i++) {
        char pair[3] = {digits[2 * i], digits[2 * i + 1]};
        out[i] = strtol(pair, NULL, 16);
    }
    return out;
}

APART char *rot13(char *s) {
    for (char *c = s; *c; c++)
        if ((*c | 32) >= 'a' && (*c | 32) <= 'z') *c += (*c | 32) < 'n' ? 13 : -13;
    return s;
}
static char turned[] = "/ine/eha/ntrag.cvq";

APART char *reversed(const char *s) {
    char *out = strdup(s);
    for (size_t i = 0, n = strlen(s); i < n; i++) out[i] = s[n - 1 - i];
    return out;
}

APART void in_cases(int which) {
    switch (which) {
        case 0: show(from_hex("6669727374206361736521")); break;
        case 1: show(reversed("esac dnoces")); break;
        case 2: show(rot13(turned)); break;
        case 3: show(command(3)); break;
        case 4: show(reversed(from_hex("7372657961206f7774"))); break;
        case 5: show(from_hex("47455420")); break;
    }
}

static uint8_t session_key;
APART void make_key(void) { session_key = strlen(from_hex("41424344")) * 41 + 3; }
#define KEYED(s, i) (uint8_t)(AT(s, i) ^ 167)
APART void with_session_key(char *out, const uint8_t *in) {
    for (int i = 0; i < 32; i++) out[i] = in[i] ^ session_key;
}
APART void after_set_up(void) {
    static const uint8_t hidden[] = HIDE(KEYED, "key made by another function");
    char s[32];
    with_session_key(s, hidden);
    show(s);
}

#define NEGATED(s, i) (uint8_t)~AT(s, i)
struct blob { int length; uint8_t bytes[32]; };
APART void open_blob(struct blob *b) {
    for (int i = 0; i < b->length; i++) b->bytes[i] = ~b->bytes[i];
}
APART void without_end(void) {
    static struct blob b = {17, HIDE(NEGATED, "no zero at my end")};
    open_blob(&b);
    show_counted((char *)b.bytes, b.length);
}

APART void say_and_wipe(const uint8_t *in) {
    char s[32];
    if (getenv("SHAPED_TRACE")) fputs("saying\n", stderr);
    for (int i = 0; i < 32; i++) s[i] = ~in[i];
    show(s);
    for (volatile char *c = s; c < s + 32; c++) *c = 0;
}
int is_armed;
APART void behind_a_flag(void) {
    static const uint8_t first[] = HIDE(NEGATED, "only when armed"), second[] = HIDE(NEGATED, "wiped after use");
    if (is_armed) say_and_wipe(first);
    say_and_wipe(second);
}

APART void widen(uint16_t *out, const uint8_t *in) {
    while ((*out++ = (uint8_t)~*in++)) {}
}
APART void fill_name(uint16_t *out) {
    static const uint8_t hidden[] = HIDE(NEGATED, "Global\\ShapedMutex");
    widen(out, hidden);
}

APART void through_a_pointer(void) {
    char *(*volatile decode)(const char *) = reversed;
    show(decode("retniop a hguorht"));
}

APART void joined(void) {
    char s[64];
    strcpy(s, reversed("//:sptth"));
    strcat(s, from_hex("6578616d706c652e6f7267"));
    sprintf(s + strlen(s), ":%d/gate", 8000 + 443);
    show(s);
}

#define ACCENTED(s, i) (uint8_t)(AT(s, i) + 1)
APART void beyond_ascii(void) {
    static const uint8_t hidden[] = HIDE(ACCENTED, "Größe ungültig");
    const volatile uint8_t *in = hidden;
    char s[32];
    for (int i = 0; i < 32; i++) s[i] = in[i] - 1;
    show(s);
}

int main(int count, char **words) {
    uint16_t name[32];
    out_of_order(), in_words(), wide_on_stack(), inline_loop(), whole_table();
    for (int i = 0; i < 5 + count; i++) in_cases(i);
    either_way(count), either_way(count - 1);
    make_key(), after_set_up(), without_end();
    is_armed = words[0] != NULL;
    behind_a_flag();
    fill_name(name), show_wide(name);
    through_a_pointer(), joined(), beyond_ascii();
    return 0;
}
