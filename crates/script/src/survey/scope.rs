//! What words expand to, as far as that is known at submit.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::findings::Disk;
use super::{Objection, Surveyor, World, is_known};
use crate::expand::pattern;
use crate::expand::{self, Scope, Stop, UNKNOWN, Values, Variables, one};
use crate::syntax::{self, Kind, List};
use crate::{Remark, Site, Step, Streams, paths, run_builtin};

/// The builtins whose output follows from their words and the current directory.
const PURE: [&str; 6] = ["basename", "dirname", "echo", "printf", "pwd", "seq"];
/// The most output of one that is followed in detail.
const MAX_PURE_BYTES: usize = 16 << 10;

pub fn is_set_for_job(name: &str) -> bool {
    ["SLURM_", "SLURMD_", "PBS_", "GANGWAY_"]
        .iter()
        .any(|it| name.starts_with(it))
        || matches!(
            name,
            "TMPDIR" | "HOSTNAME" | "CUDA_VISIBLE_DEVICES" | "NCPUS"
        )
}

/// The survey, at one command of one world.
pub struct Visit<'v, 'a> {
    pub surveyor: &'v mut Surveyor<'a>,
    pub world: &'v mut World,
    /// The refusal of a command inside a substitution.
    pub refusal: Option<Remark>,
    /// What its patterns matched.
    pub globbed: Vec<String>,
}

impl Visit<'_, '_> {
    /// Gives nothing if the expansion would fail, since the script may never get to it.
    pub fn expand<T>(
        &mut self,
        expand: impl FnOnce(&mut dyn Scope) -> Result<T, Stop>,
    ) -> Result<Option<T>, Objection> {
        let expanded = expand(self);
        if let Some(refusal) = self.refusal.take() {
            return Err(Objection::Firm(refusal));
        }
        if let Err(Stop::Error(message) | Stop::Fatal(message)) = &expanded
            && !self.surveyor.is_conditional
        {
            self.surveyor.warn(message);
        }
        Ok(expanded.ok())
    }

    fn pure_output(&mut self, commands: &List) -> Option<String> {
        let command = syntax::only_command(commands).filter(|it| it.redirects.is_empty())?;
        let Kind::Simple(_, words) = &command.kind else {
            return None;
        };
        syntax::literal(words.first()?)
            .filter(|it| PURE.contains(&crate::builtins::without_bin(it)))?;
        let unknown = || Some(UNKNOWN.to_string());
        let Ok(words) = expand::fields(self, words) else {
            return unknown();
        };
        if !words.iter().all(|it| is_known(it)) || self.surveyor.detail_left == 0 {
            return unknown();
        }
        let mut output = [0; MAX_PURE_BYTES];
        let mut output = io::Cursor::new(&mut output[..]);
        let streams = Streams {
            stdin: None,
            stdout: Box::new(&mut output),
            stderr: Box::new(io::sink()),
        };
        let code = run_builtin(
            &words,
            &[],
            &self.world.current,
            Path::new(""),
            &Nowhere,
            streams,
        );
        let text = String::from_utf8_lossy(&output.get_ref()[..output.position() as usize]);
        if code == 0 {
            Some(text.into_owned())
        } else {
            unknown()
        }
    }
}

impl Scope for Visit<'_, '_> {
    fn variables(&mut self) -> &mut Variables {
        &mut self.world.variables
    }

    fn special(&mut self, name: &str) -> Option<Values> {
        let script = self.surveyor.script;
        match name {
            "0" | "BASH_SOURCE" => one(&script.name),
            "SLURM_SUBMIT_DIR" | "PBS_O_WORKDIR" => one(script.dir.display()),
            "PBS_NODEFILE" => one(paths::NULL_DEVICE),
            "?" | "$" | "-" | "LINENO" | "RANDOM" | "SECONDS" | "HOME" | "USER" | "LOGNAME" => {
                one(UNKNOWN)
            }
            _ => one(UNKNOWN).filter(|_| is_set_for_job(name)),
        }
    }

    fn refuses_unset(&self) -> bool {
        false
    }

    fn output_of(&mut self, commands: &List) -> Result<String, Stop> {
        if let Some(output) = self.pure_output(commands) {
            return Ok(output);
        }
        let line = self.surveyor.line;
        let walked = self.surveyor.list(commands, vec![self.world.clone()]);
        self.surveyor.line = line;
        self.refusal = self.refusal.take().or(walked.err());
        Ok(UNKNOWN.into())
    }

    /// Where nothing matches yet, the job may make something, so the wildcards become unknown.
    fn glob(&mut self, text: &str) -> Result<Vec<String>, String> {
        let vague = text.replace(['*', '?'], &UNKNOWN.to_string());
        let mut names = Vec::new();
        if is_known(text)
            && paths::absolute(&self.world.current, &vague).starts_with(&self.surveyor.script.dir)
        {
            names = pattern::glob(&Disk(&self.world.current), text)?;
        }
        if names.is_empty() {
            names.push(vague);
        }
        self.globbed.extend(names.iter().cloned());
        Ok(names)
    }
}

/// Where the pure builtins run.
struct Nowhere;

impl Site for Nowhere {
    fn hostname(&self) -> &str {
        ""
    }

    fn dir(&self) -> Option<&cap_std::fs::Dir> {
        None
    }

    fn meter(&self, _: File, _: bool) -> io::Result<Box<dyn Write + Send>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn create_dir(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn unname(&self, _: &Path, _: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn run_step(&self, _: Step, _: Streams<'_>) -> Result<u8, String> {
        Err("nothing runs at submit".to_owned())
    }
}
