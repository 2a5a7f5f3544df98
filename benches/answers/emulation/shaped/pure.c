/* Pure functions, each of its own shape. They were written before the emulator: do not tune on them. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void xtea(uint32_t *v, const uint32_t *key, int rounds) {
    uint32_t a = v[0], b = v[1], sum = 0;
    while (rounds--) {
        a += ((b << 4 ^ b >> 5) + b) ^ (sum + key[sum & 3]);
        sum += 0x9e3779b9;
        b += ((a << 4 ^ a >> 5) + a) ^ (sum + key[sum >> 11 & 3]);
    }
    v[0] = a, v[1] = b;
}

int edit_distance(const char *a, const char *b) {
    size_t n = strlen(b);
    int *row = malloc((n + 1) * sizeof *row);
    for (size_t j = 0; j <= n; j++) row[j] = j;
    for (; *a; a++) {
        int corner = row[0]++;
        for (size_t j = 1; j <= n; j++) {
            int best = corner + (*a != b[j - 1]);
            if (row[j] + 1 < best) best = row[j] + 1;
            if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
            corner = row[j], row[j] = best;
        }
    }
    int distance = row[n];
    free(row);
    return distance;
}

int ackermann(int m, int n) { return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1); }

uint32_t power_mod(uint32_t base, uint32_t exponent, uint32_t modulus) {
    uint64_t result = 1, square = base;
    for (; exponent; exponent >>= 1, square = square * square % modulus)
        if (exponent & 1) result = result * square % modulus;
    return result;
}

int run_bytecode(const uint8_t *code) {
    int stack[16], top = 0;
    for (;;) switch (*code++) {
        case 0: return stack[top - 1];
        case 1: stack[top++] = (int8_t)*code++; break;
        case 2: top--, stack[top - 1] += stack[top]; break;
        case 3: top--, stack[top - 1] *= stack[top]; break;
        case 4: top--, stack[top - 1] /= stack[top]; break;
        case 5: top--, stack[top - 1] %= stack[top]; break;
        case 6: stack[top] = stack[top - 1], top++; break;
        case 7: stack[top - 1] = -stack[top - 1]; break;
        default: return -1;
    }
}

static int ascending(const void *a, const void *b) { return *(const uint8_t *)a - *(const uint8_t *)b; }

int median(uint8_t *bytes, int n) {
    qsort(bytes, n, 1, ascending);
    return bytes[n / 2];
}

int slug(char *out, const char *title) {
    char *end = out;
    for (; *title; title++)
        if (isalnum((unsigned char)*title)) *end++ = tolower((unsigned char)*title);
        else if (end > out && end[-1] != '-') *end++ = '-';
    *end = 0;
    return end - out;
}

int domain_of_day(char *out, int year, int month, int day) {
    char label[13] = {0};
    uint32_t state = year * 372 + month * 31 + day;
    for (int i = 0; i < 12; i++) label[i] = 'a' + ((state = state * 214013 + 2531011) >> 16) % 26;
    return snprintf(out, 40, "%s-%02d.%x.example", label, day, year);
}

uint32_t parse_address(const char *text) {
    uint32_t address = 0;
    for (int i = 0; i < 4; i++) {
        char *end;
        address = address << 8 | strtoul(text, &end, 10);
        text = end + 1;
    }
    return address;
}

void blend(uint8_t *restrict out, const uint8_t *restrict a, const uint8_t *restrict b, int weight) {
    for (int i = 0; i < 32; i++) out[i] = (a[i] * (weight & 255) + b[i] * (255 - (weight & 255))) >> 8;
}

int distance_of_blocks(const uint8_t *a, const uint8_t *b) {
    int sum = 0;
    for (int i = 0; i < 32; i++) sum += abs(a[i] - b[i]);
    return sum;
}

void multiply_matrices(int16_t *restrict c, const int16_t *restrict a, const int16_t *restrict b) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) {
            int sum = 0;
            for (int k = 0; k < 4; k++) sum += a[4 * i + k] * b[4 * k + j];
            c[4 * i + j] = sum >> 3;
        }
}

void mirror(uint8_t *restrict out, const uint8_t *restrict in) {
    for (int i = 0; i < 32; i++) out[i] = in[31 - i];
}

int count_bits(uint32_t x) { return __builtin_popcount(x) << 16 | __builtin_clz(x) << 8 | __builtin_ctz(x); }

int root_in_thousandths(int x) {
    double guess = x;
    for (int i = 0; i < 30; i++) guess = (guess + x / guess) / 2;
    return guess * 1000;
}

int ten_arguments(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
    return a - 2 * b + 3 * c - 4 * d + 5 * e - 6 * f + 7 * g - 8 * h + 9 * i - 10 * j;
}

int count_primes(int below) {
    char composite[below];
    int count = 0;
    memset(composite, 0, below);
    for (int i = 2; i < below; i++)
        if (!composite[i]) {
            count++;
            for (int j = 2 * i; j < below; j += i) composite[j] = 1;
        }
    return count;
}

struct header { uint8_t version : 4, words : 4, flags; uint16_t length; uint32_t id; };

static struct header swapped(struct header h) {
    h.length = __builtin_bswap16(h.length), h.id = __builtin_bswap32(h.id), h.version++;
    return h;
}

_Bool swap_header(struct header *h) {
    *h = swapped(*h);
    return h->words * 4 <= h->length;
}

int value_of(char *out, const char *query, const char *key) {
    char copy[64];
    strncpy(copy, query, sizeof copy - 1);
    copy[63] = 0;
    for (char *pair = strtok(copy, "&"); pair; pair = strtok(NULL, "&"))
        if (!strncmp(pair, key, strlen(key)) && strchr(pair, '=')) return strlen(strcpy(out, strchr(pair, '=') + 1));
    return -1;
}

void *const volatile kept[] = {
    xtea, edit_distance, ackermann, power_mod, run_bytecode, median, slug, domain_of_day, parse_address, blend,
    distance_of_blocks, multiply_matrices, mirror, count_bits, root_in_thousandths, ten_arguments, count_primes,
    swap_header, value_of,
};

int main(int count, char **words) { return !kept[count] + !words; }
