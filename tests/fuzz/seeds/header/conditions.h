#include <a.h>
#if defined(__x86_64__) && 'a' > 1u << 2 ? 1 : 0
typedef long a;
#elif 0
#error no
#else
#endif
