/* sparse_types.inc: includes TEMPLATE for each type T of a sparse product. K(f) names f for it. */
#define T float
#define K(name) name##_f32
#include TEMPLATE
#undef T
#undef K

#define T double
#define K(name) name##_f64
#include TEMPLATE
#undef T
#undef K

#define T Complex64
#define K(name) name##_c64
#include TEMPLATE
#undef T
#undef K

#define T Complex128
#define K(name) name##_c128
#include TEMPLATE
#undef T
#undef K

#define T uint64_t
#define K(name) name##_i64
#include TEMPLATE
#undef T
#undef K

#undef TEMPLATE
