//! The fuzz targets. Each has a `check`, which panics if an oracle fails and says whether the input
//! was accepted, and `seeds`, which are all accepted.
//!
//! `libfuzzer/` hands them to cargo-fuzz, and `tests/` gives them a short seeded run.
//!
//! | Module | Reads its input as |
//! |---|---|
//! | [`directives`] | a job script's `#SBATCH` and `#PBS` lines |
//! | [`flags`] | a command line, and each of its words as every kind of value |
//! | [`frames`] | a message from the network |
//! | [`guest_calls`] | the calls that a small gang makes |
//! | [`hpl_dat`] | an HPL.dat |
//! | [`script`] | a job script's body |
//! | [`trace`] | a trace to replay |
//!
//! `cluster` is where an accepted job goes next, `text` holds oracles for any text, and `dice` are
//! for mutations.

mod cluster;
mod dice;
pub mod directives;
pub mod flags;
pub mod frames;
pub mod guest_calls;
pub mod hpl_dat;
pub mod script;
mod text;
pub mod trace;

use std::path::PathBuf;

pub use dice::Dice;

/// Writes the seeds to the directory that `FUZZ_CORPUS` names, if any.
pub fn plant(seeds: Vec<Vec<u8>>) {
    let Some(corpus) = std::env::var_os("FUZZ_CORPUS").map(PathBuf::from) else {
        return;
    };
    for (number, seed) in seeds.iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed).expect("the corpus exists");
    }
}
