//! The pieces of C that a generated case is chained from.
//!
//! A link takes the variable `$in`, makes `$out`, and goes on at `$rest`. A `#` becomes a number
//! that no other link has. What stands before `---` goes outside the function.

use self::Kind::{Nothing, Number, Text};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Nothing,
    Text,
    Number,
}

/// What it takes, what it gives, and its code.
pub type Link = (Kind, Kind, &'static str);

pub const PRELUDE: &str = "\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#define HELPER static __attribute__((noinline, unused))
char banner[64] = \"uptime\";
int limit = 9;
HELPER char *skip_spaces(char *s) { while (*s == ' ') s++; return s; }
HELPER int round_up(int n) { return (n + 3) & ~3; }
HELPER void copy_text(char *to, const char *from) { while ((*to++ = *from++)) {} }
HELPER void *allocate(size_t n) { void *p = calloc(1, n); if (!p) exit(1); return p; }
HELPER int fill(char *to, int n) { return read(0, to, n); }
";

#[rustfmt::skip]
pub const SOURCES: &[Link] = &[
    (Nothing, Text, "char $out[64] = {0}; if (read(0, $out, 63) < 0) exit(1); $rest"),
    (Nothing, Text, "char $out[64] = {0}; if (recv(0, $out, 63, 0) < 0) exit(1); $rest"),
    (Nothing, Text, "char $out[64]; if (!fgets($out, 64, stdin)) exit(1); $rest"),
    (Nothing, Text, "char $out[64] = {0}; fill($out, 63); $rest"),
    (Nothing, Text, "char *$out = allocate(64); fill($out, 63); $rest"),
    (Nothing, Text, "static char $out[64]; if (read(0, $out, 63) < 0) exit(1); $rest"),
    (Nothing, Text, "char *$out = getenv(\"INPUT\"); if (!$out) exit(1); $rest"),
    (Nothing, Text, "char *$out = argv[1]; $rest"),
    (Nothing, Number, "int $out; if (scanf(\"%d\", &$out) != 1) exit(1); $rest"),
    (Nothing, Number, "char b#[64]; int $out = recv(0, b#, 64, 0); $rest"),
];

#[rustfmt::skip]
pub const CARRIERS: &[Link] = &[
    (Text, Text, "HELPER void f#(char *$out) { $rest } --- f#($in);"),
    (Text, Text, "HELPER void f#(int n, char *other, char *$out) { if (n) puts(other); $rest } --- f#(limit, banner, $in);"),
    (Text, Text, "char *$out = skip_spaces($in); $rest"),
    (Text, Text, "char $out[64]; copy_text($out, $in); $rest"),
    (Text, Text, "char *$out = strdup($in); $rest"),
    (Text, Text, "char $out[96]; snprintf($out, 96, \"%s .\", $in); $rest"),
    (Text, Text, "char $out[64] = {0}; for (int i = 0; i < 63 && $in[i]; i++) $out[i] = $in[i] == ' ' ? '_' : $in[i]; $rest"),
    (Text, Text, "HELPER void f#(char *s, char **out) { *out = s + (*s == '-'); } --- char *$out; f#($in, &$out); $rest"),
    (Text, Text, "char *g#; HELPER void f#(void) { char *$out = g#; $rest } --- g# = $in; f#();"),
    (Text, Text, "char g#[64]; HELPER void f#(void) { char *$out = g#; $rest } --- copy_text(g#, $in); f#();"),
    (Text, Text, "struct s# { char *a, *b; }; HELPER void f#(struct s# *s) { puts(s->a); char *$out = s->b; $rest } --- struct s# s# = {banner, $in}; f#(&s#);"),
    (Text, Text, "struct s# { long n; char a[64], b[64]; }; HELPER struct s# *f#(char *t) { struct s# *s = allocate(sizeof *s); copy_text(s->a, banner); copy_text(s->b, t); return s; } --- char *$out = f#($in)->b; $rest"),
    (Text, Number, "int $out = atoi($in); $rest"),
    (Text, Number, "int $out = strlen($in); $rest"),
    (Text, Number, "int $out = ($in[0] - '0') * 10 + $in[1] - '0'; $rest"),
    (Text, Number, "HELPER void f#(char *s, int *n) { *n = strtol(s, 0, 10); } --- int $out; f#($in, &$out); $rest"),
    (Text, Number, "int $out = 0; sscanf($in, \"%d\", &$out); $rest"),
    (Number, Number, "HELPER void f#(int $out) { $rest } --- f#($in);"),
    (Number, Number, "int $out = round_up($in); $rest"),
    (Number, Number, "HELPER int f#(int n) { return round_up(n); } --- int $out = f#($in) + 1; $rest"),
    (Number, Number, "int g#; HELPER void set#(int n) { g# = n; } HELPER int get#(void) { return g#; } --- set#($in); int $out = get#(); $rest"),
    (Number, Number, "struct s# { int a, b; }; HELPER void f#(struct s# *s) { putchar(s->a); int $out = s->b; $rest } --- struct s# *s# = allocate(8); s#->a = limit; s#->b = $in; f#(s#);"),
    (Number, Text, "char $out[32]; snprintf($out, 32, \"%d .\", $in); $rest"),
];

/// Each handles the input, and passes on something else.
#[rustfmt::skip]
pub const DECOYS: &[Link] = &[
    (Text, Text, "puts(skip_spaces($in)); char *$out = skip_spaces(banner); $rest"),
    (Text, Text, "char a#[64], $out[64], b#[64]; copy_text(a#, $in); copy_text($out, banner); copy_text(b#, $in); puts(a#); puts(b#); $rest"),
    (Text, Text, "char $out[64]; snprintf($out, 64, \"%s .\", $in); puts($out); snprintf($out, 64, \"%s .\", banner); $rest"),
    (Text, Text, "char $out[64]; copy_text($out, banner); $rest copy_text($out, $in); puts($out);"),
    (Text, Text, "struct s# { char *a, *b; }; HELPER void f#(struct s# *s) { puts(s->b); char *$out = s->a; $rest } --- struct s# s# = {banner, $in}; f#(&s#);"),
    (Text, Text, "struct s# { char a[64], b[64]; }; --- struct s# *s# = allocate(128); copy_text(s#->a, $in); copy_text(s#->b, banner); puts(s#->a); char *$out = s#->b; $rest"),
    (Text, Text, "char g#[64], h#[64]; --- copy_text(g#, $in); copy_text(h#, banner); char *$out = h#; $rest"),
    (Text, Text, "if (!strcmp($in, \"quit\")) exit(0); char *$out = \"date\"; $rest"),
    (Text, Number, "puts($in); int $out = strlen(banner); $rest"),
    (Number, Number, "putchar(round_up($in)); int $out = round_up(limit); $rest"),
    (Number, Number, "struct s# { int a, b; }; HELPER void f#(struct s# *s) { putchar(s->b); int $out = s->a; $rest } --- struct s# s# = {limit, $in}; f#(&s#);"),
    (Number, Number, "HELPER void f#(int *n) { *n = limit; } --- int $out = $in; putchar($out); f#(&$out); $rest"),
    (Number, Number, "if ($in > 999) exit(0); int $out = 24; $rest"),
];

/// A dangerous call has a line to itself, by which it is known.
#[rustfmt::skip]
pub const SINKS: &[Link] = &[
    (Text, Nothing, "\nsystem($in);\n"),
    (Text, Nothing, "\nprintf($in);\n"),
    (Text, Nothing, "\nfprintf(stdout, $in);\n"),
    (Text, Nothing, "char d#[128];\nstrcpy(d#, $in);\nputs(d#);"),
    (Text, Nothing, "char d#[160] = \"> \";\nstrcat(d#, $in);\nputs(d#);"),
    (Text, Nothing, "\nprintf(\"%s!\", $in);\n"),
    (Number, Nothing, "char *d# = allocate(4096);\nmemcpy(d#, banner, $in);\nputs(d#);"),
    (Number, Nothing, "char d#[4096];\nmemcpy(d#, banner, $in);\nputs(d#);"),
    (Number, Nothing, "char d#[4096];\nstrncpy(d#, banner, $in);\nputs(d#);"),
];
