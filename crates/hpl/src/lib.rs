//! The HPL benchmark: solves a random dense system on a grid of ranks, and checks the answer.
//!
//! | Module | Holds |
//! |---|---|
//! | `session` | [`run`]: one job, as each rank lives it |
//! | [`dat`], `report`, `progress` | HPL.dat in; HPL's output, JSON and progress out |
//! | `census`, `dgemm`, `sizing` | what the ranks have, how fast they are, and what fits |
//! | `grid`, `generator` | which rank holds which rows and columns; HPL's matrix |
//! | `lu`, `residual` | the factorisation and the solve; HPL's test of the solution |
//! | `check` | the known answers, and a test of a device against them |
//! | `talk` | blocking collectives |

mod census;
mod check;
pub mod dat;
mod dgemm;
mod generator;
mod grid;
mod lu;
mod progress;
mod report;
mod residual;
mod session;
mod sizing;
mod talk;

use gangway_blas::device::{Device, DeviceError};
use gangway_blas::{Blas, BlasError, Team};
use gangway_wire::units::Size;

pub use self::check::{KNOWN_ANSWERS, KnownAnswer, check_device};
pub use self::grid::Grid;
pub use self::lu::{Footprint, Solution, solve};
pub use self::residual::Norms;
pub use self::session::{Rank, Tally, run};
pub use self::sizing::{Need, memory_needed};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the problem cannot fit: a rank needs {need} and has {have} of {place}")]
    NoRoom {
        need: Size,
        have: Size,
        place: &'static str,
    },
    #[error("the solution for N={0} is not netlib HPL's; its scaled residual is {1}")]
    WrongAnswer(u32, f64),
    #[error("cannot start a rank's threads: {0}")]
    Threads(String),
    #[error(transparent)]
    Blas(#[from] BlasError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Messages(#[from] gangway_mpi::Error),
    #[error(transparent)]
    Network(#[from] gangway_mpi::NetworkError),
    #[error("another rank's message made no sense: {0}")]
    Garbled(#[from] postcard::Error),
}

impl Error {
    /// Whether the job asked for what is not there, as opposed to failing on its way.
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::NoRoom { .. } | Self::Blas(_) | Self::Device(DeviceError::Unavailable(_))
        )
    }
}

/// What one rank computes with. Panels are factored on the host, wherever the matrix lies.
pub struct Engine {
    pub blas: Blas,
    pub team: Team,
    pub device: Box<dyn Device>,
}
