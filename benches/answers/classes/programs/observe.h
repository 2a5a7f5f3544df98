// How a program says what is true of it. It needs no C runtime on Windows.
// A line is five fields with tabs between: a kind, a name, a text and two numbers.
// An address counts from the start of the image.
#pragma once

typedef __UINTPTR_TYPE__ Word;
#define APART __attribute__((noinline))
#define UNWATCHED __attribute__((no_instrument_function))

#ifdef _MSC_VER
extern "C" char __ImageBase;
extern "C" __declspec(dllimport) void emit(const char *, const char *, const char *, Word, Word);
extern "C" __declspec(dllimport) void *malloc(Word);
extern "C" int _fltused = 0;
extern const void *const type_info_table __asm__("??_7type_info@@6B@") = nullptr;
#define IMAGE __ImageBase
APART void *operator new(Word size) { return malloc(size); }
void operator delete(void *) noexcept {}
void operator delete(void *, Word) noexcept {}
#else
#include <stdio.h>
extern "C" char __executable_start;
#define IMAGE __executable_start
UNWATCHED APART static void emit(const char *kind, const char *name, const char *text, Word a, Word b) {
    printf("%s\t%s\t%s\t%llu\t%llu\n", kind, name, text, (unsigned long long)a, (unsigned long long)b);
}
#endif

#define PLACE(pointer) ((Word)(pointer) - (Word)&IMAGE)

// Classes. CLASSES takes a macro that applies its argument to each of them.

template <class Derived, class Base> void show_base(const char *derived, const char *base) {
    if (__is_base_of(Base, Derived) && !__is_same(Base, Derived)) emit("base", derived, base, 0, 0);
}

#define SHOW_BASE(...) show_base<Class, __VA_ARGS__>(name, #__VA_ARGS__);
#define SHOW_CLASS(...) show_class<__VA_ARGS__>(#__VA_ARGS__);
#define CLASSES(EACH)                                          \
    template <class Class> void show_class(const char *name) { \
        emit("class", name, "", 0, 0);                         \
        EACH(SHOW_BASE)                                        \
    }                                                          \
    APART void show_classes() { EACH(SHOW_CLASS) }

// `part` points to a base of the object that has virtual functions and no base of its own.
APART static void show_vtable(const char *name, const void *part) {
    emit("vtable", name, "", PLACE(*(void *const *)part), 0);
}

// Calls. `VIRTUAL(p->f())` notes where it is, and REACHED in `f` prints both places.

static volatile Word last_caller;

APART static void leave() { last_caller = PLACE(__builtin_return_address(0)); }

APART static void arrive() {
    if (last_caller) emit("call", "", "", last_caller, PLACE(__builtin_return_address(0)));
    last_caller = 0;
}

#define VIRTUAL(...) (leave(), __VA_ARGS__)
#define REACHED arrive(); __asm__ volatile("" : : "i"(__LINE__))

// Structures.

struct Field {
    const char *name;
    Word offset, size;
};

#define TYPE(name, ...) __VA_ARGS__; static const char name##_text[] = #__VA_ARGS__ ";"
#define FIELD(type, name) {#name, __builtin_offsetof(type, name), sizeof(((type *)0)->name)}

static void fill(volatile unsigned char *bytes, Word size, unsigned seed) {
    for (Word i = 0; i < size; i++) bytes[i] = (seed = seed * 1103515245 + 12345) >> 16;
}

// A field is written if it changes. It is read if flipping it changes what else comes out.
APART static void probe(const char *type, volatile unsigned char *bytes, Word size,
                        const Field &field, int (*function)(void *)) {
    bool reads = false, writes = false;
    for (unsigned seed = 1; seed <= 32; seed++) {
        volatile unsigned char before[256], after[256];
        fill(before, size, seed);
        fill(bytes, size, seed);
        int result = function((void *)bytes);
        for (Word i = 0; i < size; i++) after[i] = bytes[i];
        fill(bytes, size, seed);
        for (Word i = 0; i < field.size; i++) bytes[field.offset + i] ^= 0xff;
        reads |= function((void *)bytes) != result;
        for (Word i = 0; i < size; i++) {
            bool is_own = i - field.offset < field.size;
            bool is_kept = after[i] == before[i] && bytes[i] == (before[i] ^ 0xff);
            writes |= is_own && !is_kept;
            reads |= bytes[i] != after[i] && !(is_own && is_kept);
        }
    }
    emit("field", type, field.name, 0, 0);
    if (reads) emit("read", type, field.name, PLACE(function), 0);
    if (writes) emit("write", type, field.name, PLACE(function), 0);
}

// Runs `int function(type *)` on `object`, once for each of `type_fields`.
#define PROBE(type, function, object)                                                          \
    emit("user", #type, "", PLACE(function), 0);                                               \
    for (const Field &field : type##_fields)                                                   \
    probe(#type, (unsigned char *)&(object), sizeof(type), field, (int (*)(void *))function)

#define SHOW_TYPE(name) emit("type", #name, name##_text, 0, 0)
#define SHOW_GLOBAL(type, object) emit("global", #type, "", PLACE(&(object)), sizeof(object) / sizeof(type))

// The values of a table follow it. `path` is a JSON pointer into one row.
#define SHOW_TABLE(type, table) emit("table", #type, "", PLACE(table), sizeof(table) / sizeof(type))
#define SHOW_NUMBER(row, path, value) emit("number", path, "", row, (Word)(value))
#define SHOW_TEXT(row, path, value) emit("text", path, value, row, 0)
#define SHOW_POINTER(row, path, value) emit("pointer", path, "", row, PLACE(value))
