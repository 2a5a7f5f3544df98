// The FASTA parser kseq of klib, from Debian's libhts-dev.
// first: >chr1 trim=4\nACGTACGTAC\nGGTTAACC\n>chr2 trim=6\nTTGACCAGTA\n
// second: >scaffold_7 trim=9\nGATTACAGATTACA\nCCGGA\n>plasmid trim=11\nAACCGGTTAACCGGTT\n
#include <htslib/kseq.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

KSEQ_INIT(int, read)

struct options {
    char indexer[32], aligner[32], adapter[32];
    size_t adapter_length;
};

struct options options = {"bwa index reference.fa", "bwa mem reference.fa", "AGATCGGAAGAGC", 8};

void print_primer(const kseq_t *record) {
    char primer[96] = {0};
    const char *trim = record->comment.l ? strstr(record->comment.s, "trim=") : NULL;
    if (!trim) return;
    memcpy(primer, options.adapter, options.adapter_length);
    strncpy(primer + options.adapter_length, record->seq.s, atoi(trim + 5));
    puts(primer);
}

void align(const char *name) {
    char command[192];
    sprintf(command, "%s %s.fa", options.aligner, name);
    if (system(command)) puts("the aligner failed");
}

int main(void) {
    char longest[64] = "none";
    size_t most = 0;
    kseq_t *record = kseq_init(STDIN_FILENO);
    if (system(options.indexer)) return 1;
    while (kseq_read(record) >= 0) {
        print_primer(record);
        align(record->name.s);
        if (record->seq.l <= most) continue;
        most = record->seq.l;
        strcpy(longest, record->name.s);
    }
    kseq_destroy(record);
    puts(longest);
    return 0;
}
