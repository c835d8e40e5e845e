//! Job scripts: their directives, and the part of the shell that they use.
//!
//! - `directives`: `#SBATCH` and `#PBS` lines
//! - `syntax`: from text to a tree that holds only what is supported
//! - `expand`: from words to fields
//! - `launch`: the command lines of `srun` and `mpirun`
//! - `builtins`: the commands that the evaluator has of its own
//! - `survey`: at submit, refuses a script or lists what it needs
//! - `shell`: on a node, runs it

mod builtins;
pub mod directives;
mod expand;
mod interface;
mod launch;
mod paths;
mod scratch;
mod shell;
mod survey;
mod syntax;

pub use self::builtins::is_builtin;
pub use self::interface::*;
pub use self::launch::{Launch, MpirunOption, check_one_program, is_hpl, parse_srun};
pub use self::shell::{evaluate, run_builtin};
pub use self::survey::check;
