//! A shared library with the Fortran BLAS interface and 32-bit integers.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use faer::{MatMut, MatRef};
use gangway_wire::hpl::BlasName;

use super::{BlasError, Gate};

type Flag = *const u8;
type Int = *const c_int;
type Reals = *const f64;
// The trailing lengths are those of the flags, which Fortran takes for strings.
#[rustfmt::skip]
type Gemm = unsafe extern "C" fn(
    Flag, Flag, Int, Int, Int, Reals, Reals, Int, Reals, Int, Reals, *mut f64, Int, usize, usize,
);
#[rustfmt::skip]
type Trsm = unsafe extern "C" fn(
    Flag, Flag, Flag, Flag, Int, Int, Reals, Reals, Int, *mut f64, Int, usize, usize, usize, usize,
);

const WIDE_INTEGERS: &str = "it was built with 64-bit integers";

pub(super) struct Library {
    gemm: Gemm,
    trsm: Trsm,
    symbols: Symbols,
    /// For calls of levels 2 and 3.
    pub gate: Option<&'static Gate>,
    pub description: String,
    pub advice: Option<String>,
}

/// A library that stays loaded for good, since unloading one with threads or handlers is unsound.
struct Symbols(&'static libloading::Library);

/// Makes a library single-threaded.
type Prepare = fn(&Symbols) -> Result<Prepared, String>;

#[derive(Default)]
struct Prepared {
    description: String,
    advice: Option<String>,
    gate: Option<&'static Gate>,
}

impl Library {
    /// Gives nothing for the one that is built in.
    pub fn open(name: BlasName) -> Result<Option<Self>, BlasError> {
        let (files, prepare): (&[&str], Prepare) = match name {
            BlasName::Faer => return Ok(None),
            BlasName::OpenBlas => (&["libopenblas.so.0"], prepare_openblas),
            BlasName::Mkl => (
                &[
                    "libmkl_rt.so.3",
                    "libmkl_rt.so.2",
                    "libmkl_rt.so.1",
                    "libmkl_rt.so",
                ],
                prepare_mkl,
            ),
            BlasName::Blis => (
                &[
                    "libblis.so.5",
                    "libblis-mt.so.5",
                    "libblis-mt.so.4",
                    "libblis.so.3",
                    "libblis.so.4",
                ],
                prepare_blis,
            ),
        };
        let symbols = Symbols::open(files).map_err(|cause| BlasError::Missing { name, cause })?;
        let bind = || {
            let Prepared {
                description,
                advice,
                gate,
            } = prepare(&symbols)?;
            // SAFETY: these are the BLAS's signatures, and `prepare` checked the integers' width.
            let (gemm, trsm) = unsafe { (symbols.get("dgemm_")?, symbols.get("dtrsm_")?) };
            Ok(Some(Self {
                gemm,
                trsm,
                symbols,
                gate,
                description,
                advice,
            }))
        };
        bind().map_err(|cause| BlasError::Unfit { name, cause })
    }

    pub fn symbol(&self, name: &str) -> Option<unsafe extern "C" fn()> {
        // SAFETY: the type stands for any function; whoever calls it must give it its own.
        unsafe { self.symbols.get(name) }.ok()
    }

    pub fn subtract_product(&self, c: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
        let target = Stored::of(c.as_ref());
        if target.by_rows {
            return self.subtract_product(c.transpose_mut(), b.transpose(), a.transpose());
        }
        let (left, right) = (Stored::of(a), Stored::of(b));
        // SAFETY: the caller checked the shapes, and the views vouch for their memory.
        unsafe {
            (self.gemm)(
                if left.by_rows { &b'T' } else { &b'N' },
                if right.by_rows { &b'T' } else { &b'N' },
                &int(c.nrows()),
                &int(c.ncols()),
                &int(a.ncols()),
                &-1.0,
                a.as_ptr(),
                &left.stride,
                b.as_ptr(),
                &right.stride,
                &1.0,
                c.as_ptr_mut(),
                &target.stride,
                1,
                1,
            );
        }
    }

    pub fn solve_unit_lower(&self, l: MatRef<f64>, b: MatMut<f64>) {
        let (triangle, target) = (Stored::of(l), Stored::of(b.as_ref()));
        // To the library, a matrix stored by rows is its transpose: bᵀ = bᵀ · l⁻ᵀ.
        let (side, rows, columns) = match target.by_rows {
            true => (b'R', b.ncols(), b.nrows()),
            false => (b'L', b.nrows(), b.ncols()),
        };
        // SAFETY: the caller checked the shapes, and the views vouch for their memory.
        unsafe {
            (self.trsm)(
                &side,
                if triangle.by_rows { &b'U' } else { &b'L' },
                if triangle.by_rows == target.by_rows {
                    &b'N'
                } else {
                    &b'T'
                },
                &b'U',
                &int(rows),
                &int(columns),
                &1.0,
                l.as_ptr(),
                &triangle.stride,
                b.as_ptr_mut(),
                &target.stride,
                1,
                1,
                1,
                1,
            );
        }
    }
}

/// How a view lies in memory, in the BLAS's terms.
struct Stored {
    by_rows: bool,
    stride: c_int,
}

impl Stored {
    fn of(matrix: MatRef<f64>) -> Self {
        // The stride of a single column means nothing, but the BLAS checks it all the same.
        let stride_by_columns = |matrix: MatRef<f64>| {
            let (rows, columns) = matrix.shape();
            let stride = if columns == 1 {
                rows
            } else {
                matrix.col_stride().try_into().ok()?
            };
            ((matrix.row_stride() == 1 || rows == 1) && stride >= rows).then(|| int(stride))
        };
        let by_columns = stride_by_columns(matrix);
        Self {
            by_rows: by_columns.is_none(),
            stride: (by_columns.or_else(|| stride_by_columns(matrix.transpose())))
                .expect("a matrix is stored by rows or by columns"),
        }
    }
}

fn int(value: usize) -> c_int {
    value.try_into().expect("sizes are limited to 32 bits")
}

impl Symbols {
    fn open(files: &[&str]) -> Result<Self, String> {
        for file in files {
            // SAFETY: the name is fixed, and found only where the machine's operator put it.
            if let Ok(library) = unsafe { libloading::Library::new(*file) } {
                return Ok(Self(Box::leak(Box::new(library))));
            }
        }
        Err(format!("could not load {}", files.join(" or ")))
    }

    /// # Safety
    /// `F` must be the type of the function `name`.
    unsafe fn get<F: Copy>(&self, name: &str) -> Result<F, String> {
        // SAFETY: the caller's promise; and the library is never unloaded.
        let symbol = unsafe { self.0.get::<F>(name) };
        symbol
            .map(|found| *found)
            .map_err(|_| format!("it lacks {name}"))
    }

    /// # Safety
    /// `name` must take nothing, and give a C string.
    unsafe fn text(&self, name: &str) -> Result<String, String> {
        // SAFETY: the caller's promise.
        let text = unsafe { CStr::from_ptr(self.get::<extern "C" fn() -> *const c_char>(name)?()) };
        Ok(text.to_string_lossy().into_owned())
    }
}

fn prepare_openblas(symbols: &Symbols) -> Result<Prepared, String> {
    // SAFETY: the signatures are those of OpenBLAS's cblas.h.
    let (config, core, threading) = unsafe {
        symbols.get::<extern "C" fn(c_int)>("openblas_set_num_threads")?(1);
        (
            symbols.text("openblas_get_config")?,
            symbols.text("openblas_get_corename")?,
            symbols.get::<extern "C" fn() -> c_int>("openblas_get_parallel")?(),
        )
    };
    if config.contains("USE64BITINT") {
        return Err(WIDE_INTEGERS.into());
    }
    if threading == 0 && !config.contains("USE_LOCKING") {
        return Err(
            "it is a serial build that may lack locks, and ranks are threads; \
                    install a pthread build"
                .into(),
        );
    }
    let version: Vec<_> = config.split_whitespace().take(2).collect();
    let advice = is_fallback(&core).then(|| {
        format!(
            "this OpenBLAS does not know the processor, and uses its slow {core} kernels; \
             install a newer one, or set OPENBLAS_CORETYPE"
        )
    });
    // However often it is opened, a process has one copy of it.
    static GATE: OnceLock<Option<Gate>> = OnceLock::new();
    Ok(Prepared {
        description: format!("{} ({core} kernels)", version.join(" ")),
        advice,
        gate: GATE.get_or_init(|| Gate::for_openblas(&config)).as_ref(),
    })
}

#[cfg(target_arch = "x86_64")]
fn is_fallback(core: &str) -> bool {
    let before_fma = ["Prescott", "Core2", "Barcelona", "Nehalem", "Sandybridge"];
    is_x86_feature_detected!("avx2") && before_fma.iter().any(|old| old.eq_ignore_ascii_case(core))
}

#[cfg(not(target_arch = "x86_64"))]
fn is_fallback(core: &str) -> bool {
    core.eq_ignore_ascii_case("armv8")
}

fn prepare_mkl(symbols: &Symbols) -> Result<Prepared, String> {
    const LP64: c_int = 0;
    const SEQUENTIAL: c_int = 1;
    type Setting = extern "C" fn(c_int) -> c_int;
    let mut version = [0u8; 256];
    // SAFETY: the signatures are those of mkl_service.h, and the buffer is as long as it is said to be.
    unsafe {
        if symbols.get::<Setting>("MKL_Set_Interface_Layer")?(LP64) != LP64 {
            return Err(WIDE_INTEGERS.into());
        }
        symbols.get::<Setting>("MKL_Set_Threading_Layer")?(SEQUENTIAL);
        let describe = symbols.get::<extern "C" fn(*mut u8, c_int)>("MKL_Get_Version_String")?;
        describe(version.as_mut_ptr(), int(version.len()));
    }
    let version = String::from_utf8_lossy(&version);
    let mut words = version
        .split_whitespace()
        .skip_while(|word| *word != "Version");
    Ok(Prepared {
        description: format!("MKL {}", words.nth(1).unwrap_or_default()),
        ..Prepared::default()
    })
}

fn prepare_blis(symbols: &Symbols) -> Result<Prepared, String> {
    // SAFETY: the signatures are those of blis.h. Its integers have 32 or 64 bits, and these small
    // values read the same in a register either way.
    let (version, integer_bits) = unsafe {
        symbols.get::<extern "C" fn(i64)>("bli_thread_set_num_threads")?(1);
        (
            symbols.text("bli_info_get_version_str")?,
            symbols.get::<extern "C" fn() -> i32>("bli_info_get_blas_int_type_size")?(),
        )
    };
    if integer_bits != 32 {
        return Err(WIDE_INTEGERS.into());
    }
    Ok(Prepared {
        description: format!("BLIS {version}"),
        ..Prepared::default()
    })
}
