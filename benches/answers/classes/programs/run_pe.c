// Runs a Windows program that imports only what observe.h names, on Linux on the same processor.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __x86_64__
#define WINDOWS __attribute__((ms_abi))
#else
#define WINDOWS __attribute__((force_align_arg_pointer))
#endif
#define AT(type, place) (*(type *)(place))

static WINDOWS void emit(char *kind, char *name, char *text, size_t a, size_t b) {
    printf("%s\t%s\t%s\t%zu\t%zu\n", kind, name, text, a, b);
}

static WINDOWS void *allocate(size_t size) { return malloc(size); }

int main(int argc, char **argv) {
    static char file[1 << 22];
    if (argc != 2 || !fread(file, 1, sizeof file, fopen(argv[1], "rb"))) return 2;
    char *header = file + AT(uint32_t, file + 60), *optional = header + 24;
    char *base = AT(char *, optional + 32 - sizeof base);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    if (mmap(base, AT(uint32_t, optional + 56), PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0) != base) return 3;

    char *section = optional + AT(uint16_t, header + 20);
    for (int left = AT(uint16_t, header + 6); left > 0; left--, section += 40)
        memcpy(base + AT(uint32_t, section + 12), file + AT(uint32_t, section + 20), AT(uint32_t, section + 16));

    char *imports = base + AT(uint32_t, optional + 88 + 4 * sizeof base);
    for (void **slot = (void **)(base + AT(uint32_t, imports + 16)); *slot; slot++) {
        char *name = base + (size_t)*slot + 2;
        *slot = !strcmp(name, "emit") ? (void *)emit : !strcmp(name, "malloc") ? (void *)allocate : (void *)abort;
    }
    return ((int (WINDOWS *)(void))(base + AT(uint32_t, optional + 16)))();
}
