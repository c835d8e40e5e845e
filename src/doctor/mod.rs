//! The checks of `gangway doctor`. Each tries the thing itself.
//!
//! | Module | Holds |
//! |---|---|
//! | `finding` | what a check found, as text and JSON |
//! | `guests` | runs a job; compiles and runs a program in each language |
//! | `native` | the BLAS and the GPUs |
//! | `kernel` | Landlock, seccomp and socket buffers |
//! | `reach` | the configured cluster, its nodes, and the links between them |
//! | `tools` | runs `gangway` or a compiler to its end |

mod finding;
mod guests;
mod kernel;
mod native;
mod reach;
mod tools;

pub use self::finding::{Finding, Status};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Check {
    /// Run a job on two private nodes
    Job,
    /// Compile and run a program in C, C++, Fortran and Rust
    Toolchain,
    /// Load the host's BLAS, and check its results
    Blas,
    /// Run a small HPL on each GPU
    Gpu,
    /// See that Landlock and seccomp refuse what they should
    Confinement,
    /// Ask for the socket buffers that ranks use
    Buffers,
    /// Reach the configured cluster, and ask after its nodes
    Cluster,
}

impl Check {
    pub async fn make(self) -> Vec<Finding> {
        match self {
            Self::Job => vec![guests::job().await],
            Self::Toolchain => guests::toolchain().await,
            Self::Blas => vec![native::blas().await],
            Self::Gpu => native::gpus().await,
            Self::Confinement => vec![kernel::landlock().await, kernel::seccomp().await],
            Self::Buffers => vec![kernel::buffers()],
            Self::Cluster => reach::cluster().await,
        }
    }
}
