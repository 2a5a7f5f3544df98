typedef struct __attribute__((packed)) { _Alignas(8) char a; int b __attribute__((aligned(4))); } t, *u;
