//! Follows a script at submit, without running it, to refuse it or to learn what it needs.
//!
//! Text that is known only at run time is [`UNKNOWN`]. No condition is decided: every branch is
//! followed, and each leaves a [`World`] for what comes next.

mod commands;
mod findings;
mod scope;
mod steps;
mod walk;

use std::path::PathBuf;

use self::findings::Findings;
use crate::expand::{UNKNOWN, Variables};
use crate::{Invocation, Remark, Survey, scratch, syntax};

/// One state that the shell may be in.
#[derive(Clone, PartialEq)]
struct World {
    variables: Variables,
    /// Absolute.
    current: PathBuf,
}

/// Why a command cannot run.
enum Objection {
    /// Whatever else happens.
    Firm(Remark),
    /// In this world: a path is missing or out of reach.
    Circumstantial(Remark),
}

/// How many commands are followed before loops and branches are followed only roughly.
const DETAILED_COMMANDS: usize = 50_000;

struct Surveyor<'a> {
    script: &'a Invocation,
    findings: Findings<'a>,
    line: usize,
    detail_left: usize,
    /// Whether the current command may never be reached.
    is_conditional: bool,
    /// How many steps have been met, counting repeats.
    launches: usize,
}

/// Refuses a script that cannot run, or lists what it needs from this machine.
pub fn check(script: &Invocation) -> Result<Survey, Remark> {
    let commands = syntax::parse(script)?;
    let mut variables = Variables::of(script);
    // The job's own will replace those of an allocation that it is submitted from.
    for (name, _) in script.env.iter().filter(|it| scope::is_set_for_job(&it.0)) {
        variables.replace(name, None);
    }
    let mut surveyor = Surveyor {
        script,
        findings: Findings::new(&script.dir),
        line: 1,
        detail_left: DETAILED_COMMANDS,
        is_conditional: false,
        launches: 0,
    };
    if let Some(scratch) = scratch::path(script, "JOB") {
        for name in scratch::VARIABLES {
            (variables.set(name, &scratch)).map_err(|message| surveyor.remark(&message))?;
        }
        surveyor.findings.new_dirs.insert(scratch.into());
    }
    surveyor.list(
        &commands,
        vec![World {
            variables,
            current: script.dir.clone(),
        }],
    )?;
    Ok(surveyor.findings.into_survey())
}

impl Surveyor<'_> {
    fn remark(&self, message: &str) -> Remark {
        Remark::new(&self.script.name, self.line, message)
    }

    fn warn(&mut self, message: &str) {
        self.findings.warn(self.remark(message));
    }
}

fn is_known(text: &str) -> bool {
    !text.contains(UNKNOWN)
}

/// Whether nothing but slashes is known of it.
fn is_wholly_unknown(text: &str) -> bool {
    !is_known(text) && text.chars().all(|it| it == UNKNOWN || it == '/')
}
