/* The polynomials of maths.c that a target also uses, with instructions of its own around them. The coefficients start
 * with the constant term. */
#ifndef RF_PASSES_POLYNOMIALS_H
#define RF_PASSES_POLYNOMIALS_H

#define LOG2_E_HIGH 0x1.715476p+0

enum { SQRT_HALF_BITS = 0x3f3504f3 };

/* 2^f on [-1/2, 1/2] */
#define EXP2_COEFFICIENTS 1, 0.693147182f, 0.240226477f, 0.0555035956f, 0.00961849932f, 0.00133909704f, 0.000153293106f

/* log2(1 + f) / f - LOG2_E_HIGH on [sqrt(1/2) - 1, sqrt(2) - 1] */
#define LOG2_COEFFICIENTS                                                                                 \
    1.92000957e-08f, -0.721347332f, 0.480898231f, -0.36069867f, 0.28856954f, -0.239565969f, 0.204523623f, \
        -0.191440627f, 0.186860666f, -0.109843537f

#endif
