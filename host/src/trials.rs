//! Tries what a runner relies on. Confinement cannot be undone and a library may crash, so a child
//! does it.

use std::fs::File;
use std::io::{self, Write};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::child::{self, Role};
use crate::confine::proof;

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Trial {
    /// Loads the library that a guest's calls would reach, and checks its results.
    Blas,
    Landlock,
    Seccomp,
}

/// A trial that went well.
#[derive(Default, Serialize, Deserialize)]
pub struct Passed {
    pub description: String,
    /// What could be better.
    pub advice: Vec<String>,
    /// Whether something slower stood in for what was looked for.
    pub fell_back: bool,
}

/// The error is a sentence that gives the cause.
pub type Outcome = Result<Passed, String>;

impl Trial {
    const ALL: [Self; 3] = [Self::Blas, Self::Landlock, Self::Seccomp];

    fn name(self) -> &'static str {
        match self {
            Self::Blas => "blas",
            Self::Landlock => "landlock",
            Self::Seccomp => "seccomp",
        }
    }

    pub async fn run(self) -> Outcome {
        let mut child = Role::Trial.command();
        child.arg(self.name()).envs(crate::blas::environment());
        let output = tokio::time::timeout(TIMEOUT, child.stdin(Stdio::null()).output()).await;
        let output = output
            .map_err(|_| format!("the trial gave no answer in {} s", TIMEOUT.as_secs()))?
            .map_err(|cause| format!("cannot start the trial: {cause}"))?;
        postcard::from_bytes(&output.stdout).unwrap_or_else(|_| {
            let last_words = String::from_utf8_lossy(&output.stderr);
            Err(format!(
                "the trial ended with {}\n{last_words}",
                output.status
            ))
        })
    }

    fn carry_out(self) -> Outcome {
        let plainly = |description| Passed {
            description,
            ..Passed::default()
        };
        match self {
            Self::Blas => {
                let blas = crate::blas::load().map_err(|cause| format!("{cause:#}"))?;
                Ok(Passed {
                    description: blas.description().into(),
                    advice: blas.advice().into(),
                    // Asked for by name, the built-in one comes with no advice.
                    fell_back: blas.is_built_in() && !blas.advice().is_empty(),
                })
            }
            Self::Landlock => proof::landlock().map(plainly),
            Self::Seccomp => proof::seccomp().map(plainly),
        }
    }
}

/// The outcome on stdout, or a complaint on stderr.
pub(crate) fn child_main() -> ! {
    match report() {
        Ok(()) => child::exit(0),
        Err(error) => {
            eprintln!("{error}");
            child::exit(1)
        }
    }
}

fn report() -> io::Result<()> {
    let mut parent = File::from(child::take_stdout()?);
    let name = std::env::args_os().nth(2).unwrap_or_default();
    let trial = Trial::ALL.into_iter().find(|trial| name == trial.name());
    let outcome = trial.ok_or(io::Error::other("no such trial"))?.carry_out();
    parent.write_all(&postcard::to_stdvec(&outcome).map_err(io::Error::other)?)
}
