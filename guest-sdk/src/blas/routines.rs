//! The raw imports in both precisions, with CBLAS's signatures.

/// `f32` or `f64`.
pub trait Real: Copy + Routines<Self> + 'static {}

impl Real for f32 {}
impl Real for f64 {}

macro_rules! routines {
    ($($family:ident: $single:ident $double:ident($($param:ident: $type:ty),*) -> $result:ty;)*) => {
        /// Private, since the host trusts each function for the size of a number.
        #[allow(clippy::too_many_arguments, clippy::missing_safety_doc, reason = "mirrors CBLAS")]
        pub trait Routines<T> {
            $(unsafe fn $family($($param: $type),*) -> $result;)*
        }

        routines!(@in single f32: $($family $single($($param: $type),*) -> $result;)*);
        routines!(@in double f64: $($family $double($($param: $type),*) -> $result;)*);
    };
    (@in $module:ident $real:ty:
        $($family:ident $name:ident($($param:ident: $type:ty),*) -> $result:ty;)*) => {
        mod $module {
            type T = $real;

            crate::sys::imports! { "blas": $(fn $name($($param: $type),*) -> $result;)* }

            impl super::Routines<T> for T {
                $(#[inline]
                unsafe fn $family($($param: $type),*) -> $result {
                    // SAFETY: the caller's promise is the same.
                    unsafe { $name($($param),*) }
                })*
            }
        }
    };
}

routines! {
    rot: srot drot(n: i32, x: *mut T, incx: i32, y: *mut T, incy: i32, c: T, s: T) -> ();
    swap: sswap dswap(n: i32, x: *mut T, incx: i32, y: *mut T, incy: i32) -> ();
    scal: sscal dscal(n: i32, alpha: T, x: *mut T, incx: i32) -> ();
    copy: scopy dcopy(n: i32, x: *const T, incx: i32, y: *mut T, incy: i32) -> ();
    axpy: saxpy daxpy(n: i32, alpha: T, x: *const T, incx: i32, y: *mut T, incy: i32) -> ();
    dot: sdot ddot(n: i32, x: *const T, incx: i32, y: *const T, incy: i32) -> T;
    nrm2: snrm2 dnrm2(n: i32, x: *const T, incx: i32) -> T;
    asum: sasum dasum(n: i32, x: *const T, incx: i32) -> T;
    iamax: isamax idamax(n: i32, x: *const T, incx: i32) -> usize;

    gemv: sgemv dgemv(layout: i32, trans: i32, m: i32, n: i32, alpha: T, a: *const T, lda: i32,
        x: *const T, incx: i32, beta: T, y: *mut T, incy: i32) -> ();
    symv: ssymv dsymv(layout: i32, uplo: i32, n: i32, alpha: T, a: *const T, lda: i32,
        x: *const T, incx: i32, beta: T, y: *mut T, incy: i32) -> ();
    trmv: strmv dtrmv(layout: i32, uplo: i32, trans: i32, diag: i32, n: i32, a: *const T, lda: i32,
        x: *mut T, incx: i32) -> ();
    trsv: strsv dtrsv(layout: i32, uplo: i32, trans: i32, diag: i32, n: i32, a: *const T, lda: i32,
        x: *mut T, incx: i32) -> ();
    ger: sger dger(layout: i32, m: i32, n: i32, alpha: T, x: *const T, incx: i32, y: *const T,
        incy: i32, a: *mut T, lda: i32) -> ();
    syr: ssyr dsyr(layout: i32, uplo: i32, n: i32, alpha: T, x: *const T, incx: i32, a: *mut T,
        lda: i32) -> ();
    syr2: ssyr2 dsyr2(layout: i32, uplo: i32, n: i32, alpha: T, x: *const T, incx: i32,
        y: *const T, incy: i32, a: *mut T, lda: i32) -> ();

    gemm: sgemm dgemm(layout: i32, transa: i32, transb: i32, m: i32, n: i32, k: i32, alpha: T,
        a: *const T, lda: i32, b: *const T, ldb: i32, beta: T, c: *mut T, ldc: i32) -> ();
    symm: ssymm dsymm(layout: i32, side: i32, uplo: i32, m: i32, n: i32, alpha: T, a: *const T,
        lda: i32, b: *const T, ldb: i32, beta: T, c: *mut T, ldc: i32) -> ();
    syrk: ssyrk dsyrk(layout: i32, uplo: i32, trans: i32, n: i32, k: i32, alpha: T, a: *const T,
        lda: i32, beta: T, c: *mut T, ldc: i32) -> ();
    syr2k: ssyr2k dsyr2k(layout: i32, uplo: i32, trans: i32, n: i32, k: i32, alpha: T, a: *const T,
        lda: i32, b: *const T, ldb: i32, beta: T, c: *mut T, ldc: i32) -> ();
    trmm: strmm dtrmm(layout: i32, side: i32, uplo: i32, trans: i32, diag: i32, m: i32, n: i32,
        alpha: T, a: *const T, lda: i32, b: *mut T, ldb: i32) -> ();
    trsm: strsm dtrsm(layout: i32, side: i32, uplo: i32, trans: i32, diag: i32, m: i32, n: i32,
        alpha: T, a: *const T, lda: i32, b: *mut T, ldb: i32) -> ();
}
