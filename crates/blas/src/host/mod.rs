//! The two BLAS operations that an LU spends its time in, from the best library that passes a test.

mod gate;
mod library;
mod self_test;

use std::sync::Arc;

use faer::linalg::{matmul::matmul, triangular_solve};
use faer::{Accum, MatMut, MatRef, Par};
use gangway_wire::hpl::BlasName;

pub(crate) use self::gate::Gate;
use self::library::Library;

/// A process must start with these, or loading a library starts threads that nothing uses.
pub const ENVIRONMENT: [(&str, &str); 3] = [
    ("OPENBLAS_NUM_THREADS", "1"),
    ("BLIS_NUM_THREADS", "1"),
    ("OMP_NUM_THREADS", "1"),
];

/// Why a library cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum BlasError {
    #[error("{name} is not installed, or not on LD_LIBRARY_PATH: {cause}")]
    Missing { name: BlasName, cause: String },
    #[error("{name} cannot be used: {cause}")]
    Unfit { name: BlasName, cause: String },
}

/// A BLAS whose calls each use one thread. Any number of threads may call it at once.
///
/// Matrices may be stored by rows or by columns.
#[derive(Clone)]
pub struct Blas {
    /// With none, faer does the work.
    library: Option<Arc<Library>>,
    advice: Vec<String>,
}

impl Blas {
    /// Loads the library of that name, or else the one that is likely to be fastest here.
    ///
    /// All that the library reads from disk, it has read when this returns.
    pub fn load(name: Option<BlasName>) -> Result<Self, BlasError> {
        if let Some(name) = name {
            return Self::named(name);
        }
        let mut advice = Vec::new();
        for name in preferences() {
            match Self::named(name) {
                Ok(mut blas) => {
                    if is_intel() && name != BlasName::Mkl {
                        advice.push("MKL, if installed, is often faster on this processor".into());
                    }
                    blas.advice.extend(advice);
                    return Ok(blas);
                }
                Err(BlasError::Missing { .. }) => {}
                Err(unfit) => advice.push(unfit.to_string()),
            }
        }
        advice.push(
            "an optimised BLAS is usually faster: install OpenBLAS (on Debian, libopenblas0), \
             MKL or BLIS"
                .into(),
        );
        Ok(Self {
            library: None,
            advice,
        })
    }

    fn named(name: BlasName) -> Result<Self, BlasError> {
        let library = Library::open(name)?;
        let blas = Self {
            advice: library.iter().flat_map(|it| it.advice.clone()).collect(),
            library: library.map(Arc::new),
        };
        self_test::run(&blas).map_err(|cause| BlasError::Unfit { name, cause })?;
        Ok(blas)
    }

    /// The library's name and version.
    pub fn description(&self) -> &str {
        (self.library.as_ref()).map_or("faer (built in)", |library| &library.description)
    }

    pub fn is_built_in(&self) -> bool {
        self.library.is_none()
    }

    /// What could be installed to go faster, and why an installed library was passed over.
    pub fn advice(&self) -> &[String] {
        &self.advice
    }

    /// The library's function of that name, whatever its type.
    pub(crate) fn symbol(&self, name: &str) -> Option<unsafe extern "C" fn()> {
        self.library.as_ref()?.symbol(name)
    }

    /// What calls of levels 2 and 3 must pass.
    pub(crate) fn gate(&self) -> Option<&'static Gate> {
        self.library.as_ref()?.gate
    }

    /// `c -= a · b`.
    pub fn subtract_product(&self, c: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
        assert!(c.shape() == (a.nrows(), b.ncols()) && a.ncols() == b.nrows());
        match &self.library {
            _ if c.nrows() == 0 || c.ncols() == 0 || a.ncols() == 0 => {}
            Some(library) => Gate::pass(library.gate, || library.subtract_product(c, a, b)),
            None => matmul(c, Accum::Add, a, b, -1.0, Par::Seq),
        }
    }

    /// `b = l⁻¹ · b`, where `l` is read only below its diagonal, which is taken to be ones.
    pub fn solve_unit_lower(&self, l: MatRef<f64>, b: MatMut<f64>) {
        assert!(l.shape() == (b.nrows(), b.nrows()));
        match &self.library {
            _ if b.nrows() <= 1 || b.ncols() == 0 => {}
            Some(library) => Gate::pass(library.gate, || library.solve_unit_lower(l, b)),
            None => triangular_solve::solve_unit_lower_triangular_in_place(l, b, Par::Seq),
        }
    }
}

fn preferences() -> [BlasName; 3] {
    if is_intel() {
        [BlasName::Mkl, BlasName::OpenBlas, BlasName::Blis]
    } else {
        [BlasName::OpenBlas, BlasName::Blis, BlasName::Mkl]
    }
}

#[cfg(target_arch = "x86_64")]
fn is_intel() -> bool {
    std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu"
}

#[cfg(not(target_arch = "x86_64"))]
fn is_intel() -> bool {
    false
}
