// What the BLAS libraries lack, in the common part of CUDA C++ and OpenCL C.
// kernels.rs defines the sizes, and chooses how many groups run.

#ifdef __CUDACC_RTC__
typedef unsigned long long Index;
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define GROUP ((Index)blockIdx.x)
#define THREAD ((unsigned)threadIdx.x)
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef ulong Index;
#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP ((Index)get_group_id(0))
#define THREAD ((unsigned)get_local_id(0))
#endif

#define TILE(name) GLOBAL double *name, const Index name##_offset, const Index name##_stride
#define AT(name, row, column) name[name##_offset + (Index)(row) * name##_stride + (column)]

// Groups cover a matrix in reading order, each taking `width` columns.
#define ACROSS(width) ((columns + (width) - 1) / (width))
#define FIRST_ROW(height, width) (GROUP / ACROSS(width) * (height))
#define FIRST_COLUMN(width) (GROUP % ACROSS(width) * (width))

typedef struct {
    unsigned row[PAIRS][2];
} Pairs;

KERNEL copy_tile(TILE(from), TILE(to), const Index rows, const Index columns) {
    const Index first = FIRST_ROW(BAND, THREADS), column = FIRST_COLUMN(THREADS) + THREAD;
    if (column >= columns) return;
    for (Index row = first; row < first + BAND && row < rows; row++)
        AT(to, row, column) = AT(from, row, column);
}

KERNEL copy_rows(TILE(from), TILE(to), const Index rows, const Index columns, const Pairs moves) {
    const Index first = FIRST_ROW(BAND, THREADS), column = FIRST_COLUMN(THREADS) + THREAD;
    if (column >= columns) return;
    for (Index pair = first; pair < first + BAND && pair < rows; pair++)
        AT(to, moves.row[pair][1], column) = AT(from, moves.row[pair][0], column);
}

// One thread has a whole column, so the swaps keep their order.
KERNEL swap_rows(TILE(a), const Index rows, const Index columns, const Pairs swaps) {
    const Index column = GROUP * THREADS + THREAD;
    if (column >= columns) return;
    for (Index pair = 0; pair < rows; pair++) {
        const unsigned i = swaps.row[pair][0], j = swaps.row[pair][1];
        const double first = AT(a, i, column), second = AT(a, j, column);
        AT(a, i, column) = second;
        AT(a, j, column) = first;
    }
}

// Through shared memory, so that reads and writes both run along rows.
KERNEL transpose(TILE(from), TILE(to), const Index rows, const Index columns) {
    // The spare column spreads each column over all the memory banks.
    SHARED double square[SQUARE][SQUARE + 1];
    const Index top = FIRST_ROW(SQUARE, SQUARE), left = FIRST_COLUMN(SQUARE);
    const unsigned x = THREAD % SQUARE;
    for (unsigned y = THREAD / SQUARE; y < SQUARE; y += THREADS / SQUARE)
        if (top + y < rows && left + x < columns) square[y][x] = AT(from, top + y, left + x);
    BARRIER();
    for (unsigned y = THREAD / SQUARE; y < SQUARE; y += THREADS / SQUARE)
        if (top + x < rows && left + y < columns) AT(to, left + y, top + x) = square[x][y];
}

// One group has a whole row.
KERNEL multiply_vector(TILE(y), TILE(a), TILE(x), const Index rows, const Index columns) {
    SHARED double parts[THREADS];
    double sum = 0;
    for (Index column = THREAD; column < columns; column += THREADS)
        sum += AT(a, GROUP, column) * AT(x, 0, column);
    parts[THREAD] = sum;
    BARRIER();
    if (THREAD == 0) {
        for (unsigned part = 1; part < THREADS; part++) sum += parts[part];
        AT(y, 0, GROUP) = sum;
    }
}

// One thread has a whole column, which is quick only for a few rows.
KERNEL substitute(TILE(l_transposed), TILE(b), const Index rows, const Index columns) {
    const Index column = GROUP * THREADS + THREAD;
    if (column >= columns) return;
    for (Index row = 1; row < rows; row++) {
        double rest = AT(b, row, column);
        for (Index above = 0; above < row; above++)
            rest -= AT(l_transposed, above, row) * AT(b, above, column);
        AT(b, row, column) = rest;
    }
}
