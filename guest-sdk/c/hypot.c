/*
 * hypot, which cabs calls. libc's leans on a fused multiply-add, which Wasm must do in software.
 * Weak, so that a program may bring its own.
 */
#include <math.h>

/* The rounded root, less its error: the unfused method of Borges's "An Improved Algorithm for
 * hypot(a,b)". No square may overflow or underflow. */
static double corrected_root(double large, double small) {
    double root = sqrt(large * large + small * small), excess;
    if (root <= 2 * small) {
        double gap = root - small;
        excess = large * (2 * gap - large) + (gap - 2 * (large - small)) * gap;
    } else {
        double gap = root - large;
        excess = 2 * gap * (large - 2 * small) + ((4 * gap - small) * small + gap * gap);
    }
    return root - excess / (2 * root);
}

__attribute__((weak)) double hypot(double x, double y) {
    x = fabs(x), y = fabs(y);
    if (!(x < INFINITY && y < INFINITY))
        return x == INFINITY || y == INFINITY ? INFINITY : x + y;
    double large = x < y ? y : x, small = x < y ? x : y;
    if (small <= large * 0x1p-54)
        return large;
    if (large > 0x1p500)
        return corrected_root(large * 0x1p-600, small * 0x1p-600) * 0x1p600;
    if (small < 0x1p-450)
        return corrected_root(large * 0x1p600, small * 0x1p600) * 0x1p-600;
    return corrected_root(large, small);
}
