/* Checks every CBLAS routine of levels 2 and 3 against sums over dense copies, with every flag and
   in both layouts. REAL and BLAS give the precision. Small whole numbers make every result exact. */
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ROOM 8
#define EACH(i, n) for (int i = 0; i < (n); i++)

typedef struct {
    int rows, columns;
    double at[ROOM][ROOM];
} Dense;

/* What a routine must not read or write is NaN. */
typedef struct {
    REAL at[ROOM * ROOM];
} Stored;

typedef enum { FULL, BAND, PACKED } Form;

static CBLAS_LAYOUT layout;
static CBLAS_UPLO uplo;
static CBLAS_TRANSPOSE trans, transb;
static CBLAS_DIAG diag;
static CBLAS_SIDE side;
static int m, n, k = 2, incx, incy, variant;

/* Zero more than `below` diagonals under the main one, or `above` over it. */
static Dense banded(int rows, int columns, int below, int above) {
    Dense a = {rows, columns};
    EACH(i, rows) EACH(j, columns) if (i - j <= below && j - i <= above) a.at[i][j] = rand() % 7 - 3;
    return a;
}

static Dense any(int rows, int columns) { return banded(rows, columns, ROOM, ROOM); }

static Dense op(CBLAS_TRANSPOSE how, Dense a) {
    Dense t = {a.columns, a.rows};
    EACH(i, a.rows) EACH(j, a.columns) t.at[j][i] = a.at[i][j];
    return how == CblasNoTrans ? a : t;
}

static Dense symmetric(int order, int width) {
    Dense a = banded(order, order, width, width);
    EACH(i, order) EACH(j, i) a.at[i][j] = a.at[j][i];
    return a;
}

static Dense triangular(int order, int width) {
    Dense a = banded(order, order, uplo == CblasLower ? width : 0, uplo == CblasUpper ? width : 0);
    EACH(i, order) a.at[i][i] = diag == CblasUnit ? 1 : i % 2 ? 2 : -1;
    return a;
}

/* alpha a b + beta c */
static Dense sum(double alpha, Dense a, Dense b, double beta, Dense c) {
    EACH(i, c.rows) EACH(j, c.columns) {
        c.at[i][j] *= beta;
        EACH(l, a.columns) c.at[i][j] += alpha * a.at[i][l] * b.at[l][j];
    }
    return c;
}

static Dense sided(double alpha, Dense square, Dense b, double beta, Dense c) {
    return side == CblasLeft ? sum(alpha, square, b, beta, c) : sum(alpha, b, square, beta, c);
}

static Stored blank(void) {
    Stored stored;
    EACH(i, ROOM * ROOM) stored.at[i] = NAN;
    return stored;
}

/* Line by line, where a line is a row or a column as the layout says. */
static Stored store(Dense a, Form form, int below, int above) {
    Stored stored = blank();
    int by_rows = layout == CblasRowMajor, packed = 0;
    EACH(line, by_rows ? a.rows : a.columns) EACH(along, by_rows ? a.columns : a.rows) {
        int i = by_rows ? line : along, j = by_rows ? along : line;
        int place = form == BAND ? (by_rows ? below : above) + along - line : along;
        if (i - j <= below && j - i <= above)
            stored.at[form == PACKED ? packed++ : line * ROOM + place] = a.at[i][j];
    }
    return stored;
}

static Stored full(Dense a) { return store(a, FULL, ROOM, ROOM); }

static Stored half(Dense a, Form form) {
    int width = form == BAND ? k : ROOM;
    return store(a, form, uplo == CblasLower ? width : 0, uplo == CblasUpper ? width : 0);
}

static Stored triangle(Dense a, Form form) {
    EACH(i, a.rows) if (diag == CblasUnit) a.at[i][i] = NAN;
    return half(a, form);
}

static Stored vector(Dense x, int step) {
    Stored stored = blank();
    EACH(i, x.rows) stored.at[step > 0 ? i * step : (x.rows - 1 - i) * -step] = x.at[i][0];
    return stored;
}

static void same(const char *family, Stored found, Stored wanted) {
    EACH(i, ROOM * ROOM)
    if (found.at[i] != wanted.at[i] && !(isnan(found.at[i]) && isnan(wanted.at[i]))) {
        printf("%s, variant %d: cell %d is %g, not %g\n", family, variant, i, found.at[i], wanted.at[i]);
        exit(1);
    }
}

static void matrix_vector(Form form) {
    int width = form == BAND ? k : ROOM, above = form == BAND ? 1 : ROOM;
    Dense a = banded(m, n, width, above), x = any(op(trans, a).columns, 1), y = any(op(trans, a).rows, 1);
    Stored A = store(a, form == BAND ? BAND : FULL, width, above), X = vector(x, incx), Y = vector(y, incy);
    if (form == BAND) BLAS(gbmv)(layout, trans, m, n, k, 1, 2, A.at, ROOM, X.at, incx, 3, Y.at, incy);
    else BLAS(gemv)(layout, trans, m, n, 2, A.at, ROOM, X.at, incx, 3, Y.at, incy);
    same("gemv", Y, vector(sum(2, op(trans, a), x, 3, y), incy));

    a = symmetric(n, width), x = any(n, 1), A = half(a, form), X = vector(x, incx), Y = blank();
    if (form == FULL) BLAS(symv)(layout, uplo, n, 2, A.at, ROOM, X.at, incx, 0, Y.at, incy);
    if (form == BAND) BLAS(sbmv)(layout, uplo, n, k, 2, A.at, ROOM, X.at, incx, 0, Y.at, incy);
    if (form == PACKED) BLAS(spmv)(layout, uplo, n, 2, A.at, X.at, incx, 0, Y.at, incy);
    same("symv", Y, vector(sum(2, a, x, 0, x), incy));

    a = triangular(n, width), A = triangle(a, form);
    if (form == FULL) BLAS(trmv)(layout, uplo, trans, diag, n, A.at, ROOM, X.at, incx);
    if (form == BAND) BLAS(tbmv)(layout, uplo, trans, diag, n, k, A.at, ROOM, X.at, incx);
    if (form == PACKED) BLAS(tpmv)(layout, uplo, trans, diag, n, A.at, X.at, incx);
    same("trmv", X, vector(sum(1, op(trans, a), x, 0, x), incx));
    if (form == FULL) BLAS(trsv)(layout, uplo, trans, diag, n, A.at, ROOM, X.at, incx);
    if (form == BAND) BLAS(tbsv)(layout, uplo, trans, diag, n, k, A.at, ROOM, X.at, incx);
    if (form == PACKED) BLAS(tpsv)(layout, uplo, trans, diag, n, A.at, X.at, incx);
    same("trsv", X, vector(x, incx));
}

static void updates(Form form) {
    Dense a = any(m, n), x = any(m, 1), y = any(n, 1);
    Stored A = full(a), X = vector(x, incx), Y = vector(y, incy);
    BLAS(ger)(layout, m, n, 2, X.at, incx, Y.at, incy, A.at, ROOM);
    same("ger", A, full(sum(2, x, op(CblasTrans, y), 1, a)));

    a = symmetric(n, ROOM), x = any(n, 1), A = half(a, form), X = vector(x, incx);
    if (form == FULL) BLAS(syr)(layout, uplo, n, 2, X.at, incx, A.at, ROOM);
    else BLAS(spr)(layout, uplo, n, 2, X.at, incx, A.at);
    same("syr", A, half(a = sum(2, x, op(CblasTrans, x), 1, a), form));
    if (form == FULL) BLAS(syr2)(layout, uplo, n, 3, X.at, incx, Y.at, incy, A.at, ROOM);
    else BLAS(spr2)(layout, uplo, n, 3, X.at, incx, Y.at, incy, A.at);
    same("syr2", A, half(sum(3, y, op(CblasTrans, x), 1, sum(3, x, op(CblasTrans, y), 1, a)), form));
}

static void matrix_matrix(void) {
    Dense a = any(m, k), b = any(k, n), c = any(m, n);
    Stored A = full(op(trans, a)), B = full(op(transb, b)), C = blank();
    BLAS(gemm)(layout, trans, transb, m, n, k, 2, A.at, ROOM, B.at, ROOM, 0, C.at, ROOM);
    same("gemm", C, full(c = sum(2, a, b, 0, c)));
    BLAS(gemm)(layout, trans, transb, m, n, 0, 2, NULL, ROOM, NULL, ROOM, -1, C.at, ROOM);
    same("gemm of nothing", C, full(c = sum(0, a, b, -1, c)));

    int order = side == CblasLeft ? m : n;
    a = symmetric(order, ROOM), b = any(m, n), A = half(a, FULL), B = full(b);
    BLAS(symm)(layout, side, uplo, m, n, 2, A.at, ROOM, B.at, ROOM, 3, C.at, ROOM);
    same("symm", C, full(sided(2, a, b, 3, c)));

    a = triangular(order, ROOM), A = triangle(a, FULL);
    BLAS(trmm)(layout, side, uplo, trans, diag, m, n, 2, A.at, ROOM, B.at, ROOM);
    same("trmm", B, full(sided(2, op(trans, a), b, 0, b)));
    BLAS(trsm)(layout, side, uplo, trans, diag, m, n, 0.5, A.at, ROOM, B.at, ROOM);
    same("trsm", B, full(b));

    a = any(n, k), b = any(n, k), c = symmetric(n, ROOM);
    A = full(op(trans, a)), B = full(op(trans, b)), C = half(c, FULL);
    BLAS(syrk)(layout, uplo, trans, n, k, 2, A.at, ROOM, 3, C.at, ROOM);
    same("syrk", C, half(c = sum(2, a, op(CblasTrans, a), 3, c), FULL));
    BLAS(syr2k)(layout, uplo, trans, n, k, 2, A.at, ROOM, B.at, ROOM, -1, C.at, ROOM);
    same("syr2k", C, half(sum(2, b, op(CblasTrans, a), 1, sum(2, a, op(CblasTrans, b), -1, c)), FULL));
}

int main(void) {
    for (variant = 0; variant < 3 << 8; variant++) {
        layout = variant & 1 ? CblasRowMajor : CblasColMajor;
        uplo = variant & 2 ? CblasUpper : CblasLower;
        diag = variant & 4 ? CblasUnit : CblasNonUnit;
        side = variant & 8 ? CblasLeft : CblasRight;
        transb = variant & 16 ? CblasTrans : CblasNoTrans;
        m = variant & 32 ? 3 : 7, n = variant & 32 ? 6 : 4;
        incx = variant & 64 ? 1 : -2, incy = variant & 128 ? 3 : -1;
        trans = CblasNoTrans + (variant >> 8);
        matrix_vector(FULL), matrix_vector(BAND), matrix_vector(PACKED);
        updates(FULL), updates(PACKED);
        matrix_matrix();
    }
    puts("ok");
}
