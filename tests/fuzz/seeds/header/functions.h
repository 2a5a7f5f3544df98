extern "C" { typedef int (*f)(void *, ...); static int g(int a[]) { return 1; } int h(f); }
