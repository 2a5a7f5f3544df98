#pragma pack(push, 2)
struct s { char a : 3; int : 0; union { short b; float c; }; long d[]; };
#pragma pack(pop)
