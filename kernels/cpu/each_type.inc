/* each_type.inc: includes TEMPLATE once for each numeric compute type.
 * Besides DT it defines FAMILY; R, the real type; and M(f), libm's f for the type. */
#define INTEGERS 1
#define FLOATS 2
#define COMPLEXES 3

#define FAMILY INTEGERS
#define R T
#define DT U8
#include TEMPLATE
#undef DT
#define DT U16
#include TEMPLATE
#undef DT
#define DT U32
#include TEMPLATE
#undef DT
#define DT U64
#include TEMPLATE
#undef DT
#define DT I8
#include TEMPLATE
#undef DT
#define DT I16
#include TEMPLATE
#undef DT
#define DT I32
#include TEMPLATE
#undef DT
#define DT I64
#include TEMPLATE
#undef DT
#undef R
#undef FAMILY

#define R float
#define M(function) function##f
#define FAMILY FLOATS
#define DT F32
#include TEMPLATE
#undef DT
#undef FAMILY
#define FAMILY COMPLEXES
#define DT C64
#include TEMPLATE
#undef DT
#undef FAMILY
#undef M
#undef R

#define R double
#define M(function) function
#define FAMILY FLOATS
#define DT F64
#include TEMPLATE
#undef DT
#undef FAMILY
#define FAMILY COMPLEXES
#define DT C128
#include TEMPLATE
#undef DT
#undef FAMILY
#undef M
#undef R
#undef TEMPLATE
