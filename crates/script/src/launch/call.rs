//! What the words of a simple command ask for.

use super::{Launch, parse_mpirun, parse_srun};
use crate::builtins::{self, Args, Builtin};
use crate::paths::base_name;
use crate::syntax::{Timing, is_name};

#[derive(Default)]
pub struct Call<'a> {
    /// From `/usr/bin/time`.
    pub timing: Option<Timing>,
    /// From `exec`.
    pub is_last: bool,
    /// From `env`.
    pub env: Vec<(&'a str, &'a str)>,
    /// What is left once those are taken off.
    pub words: &'a [String],
}

pub enum Action {
    Nothing,
    Builtin(&'static Builtin, Args),
    Launch(Box<Launch>),
}

pub fn is_hpl(program: &str) -> bool {
    base_name(program) == "xhpl"
}

impl<'a> Call<'a> {
    pub fn new(words: &'a [String]) -> Result<Self, String> {
        let mut call = Self {
            words,
            ..Self::default()
        };
        while let Some((name, mut rest)) = call.words.split_first() {
            match builtins::without_bin(name) {
                "time" => {
                    let options = rest
                        .iter()
                        .take_while(|it| matches!(it.as_str(), "-p" | "-v" | "--verbose"));
                    rest = &rest[options.count()..];
                    call.timing = Some(Timing::Posix);
                }
                "exec" => call.is_last = true,
                "env" if !rest.is_empty() => {
                    let pairs = rest
                        .iter()
                        .map_while(|it| it.split_once('=').filter(|it| is_name(it.0)));
                    let before = call.env.len();
                    call.env.extend(pairs);
                    rest = &rest[call.env.len() - before..];
                }
                _ => break,
            }
            if let Some(option) = rest.first().filter(|it| it.starts_with('-')) {
                return Err(format!("{name}: option {option} is not supported"));
            }
            call.words = rest;
        }
        Ok(call)
    }

    pub fn action(&self) -> Result<Action, String> {
        let Some((name, rest)) = self.words.split_first() else {
            return Ok(Action::Nothing);
        };
        if let Some(builtin) = builtins::find(name) {
            return Ok(Action::Builtin(builtin, builtin.parse(rest)?));
        }
        let file = base_name(name);
        let launch = match file.split_once('.').unwrap_or((file, "")) {
            ("srun", "") => parse_srun(rest),
            ("mpirun" | "mpiexec", "" | "hydra" | "openmpi" | "mpich") => parse_mpirun(rest),
            _ if name.contains('/') || is_hpl(name) => {
                let mut launch = Launch {
                    command: self.words.to_vec(),
                    ..Launch::default()
                };
                launch.shape.ranks = Some(1);
                Ok(launch)
            }
            _ => {
                return Err(format!(
                    "`{name}` cannot run here: only Wasm modules do, as ./prog or through srun or mpirun, beside the commands in docs/shell.md"
                ));
            }
        };
        Ok(Action::Launch(Box::new(
            launch.map_err(|reason| format!("{file}: {reason}"))?,
        )))
    }
}
