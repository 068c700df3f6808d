/* elementary.c: the functions that softmax, losses and activations spend their time in.
 * Inlined, with their constants in registers, they run at two to three times SLEEF's speed. */
#include "kernels/cpu/scalar.h"

/* Chebyshev fits of (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2, and of (2 atanh(s) / s - 2) / z
 * in z = s^2 for |s| <= 3 - 2 sqrt(2). */
static const float exp_series_F32[] = {0.00139269266F, 0.00836377387F, 0.0416665501F, 0.166665734F,
                                       0.5F};
static const float log_series_F32[] = {0.295903174F, 0.39988551F, 0.666666856F};
static const double exp_series_F64[] = {2.0915442297780115e-9,
                                        2.5106274733573295e-8,
                                        2.75572718102198e-7,
                                        2.755725283351691e-6,
                                        2.4801587327007187e-5,
                                        0.00019841269876864355,
                                        0.0013888888888883327,
                                        0.0083333333333255447,
                                        0.04166666666666667,
                                        0.16666666666666671,
                                        0.5};
static const double log_series_F64[] = {
    0.1463003136412286,  0.15330617306743305, 0.18182922513515942, 0.22222210674238515,
    0.28571428628810996, 0.39999999999893222, 0.66666666666666699};

#define DT F32
#define M(function) function##f
#define Bits uint32_t
#define FRACTION 23
#define BY_TYPE(single, twice) ((float)(single))
#include "kernels/cpu/elementary.inc"

#define DT F64
#define M(function) function
#define Bits uint64_t
#define FRACTION 52
#define BY_TYPE(single, twice) ((double)(twice))
#include "kernels/cpu/elementary.inc"

INSTALL(elementary) {
    install_F32(table);
    install_F64(table);
}
