#define CAT(a, b) a##b
#define S(...) #__VA_ARGS__
#define N (4 * 2)
typedef char CAT(x, y)[N];
_Static_assert(N, S(a, "b"));
