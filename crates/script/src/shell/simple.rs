//! Simple commands: assignments, then a builtin or a step.

use super::{NOT_FOUND, Outcome, SYNTAX_ERROR, Shell};
use crate::builtins;
use crate::expand::{self, Stop};
use crate::launch::{Action, Call};
use crate::syntax::Assignment;

fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|it| it.is_alphanumeric() || "%+,-./:=@_".contains(it));
    shlex::try_quote(word)
        .ok()
        .filter(|_| !is_plain)
        .unwrap_or(word.into())
        .into_owned()
}

impl Shell<'_> {
    /// Applies `set -x`.
    pub(super) fn trace(&self, words: &[String]) {
        if self.flags.traces && !words.is_empty() {
            let words: Vec<_> = words.iter().map(|it| quoted(it)).collect();
            self.say(&format!("+ {}\n", words.join(" ")));
        }
    }

    fn assign(&mut self, assignment: &Assignment) -> Result<(), Stop> {
        expand::assign(self, assignment)?;
        if self.flags.traces {
            let value = self.variables.get(&assignment.name).unwrap_or("");
            self.say(&format!("+ {}={}\n", assignment.name, quoted(value)));
        }
        Ok(())
    }

    pub(super) fn simple(&mut self, assignments: &[Assignment], words: &[String]) -> Outcome {
        if words.is_empty() {
            assignments.iter().try_for_each(|it| self.assign(it))?;
            return Ok(self.substituted);
        }
        self.lending(assignments.iter().map(|it| it.name.as_str()), |shell| {
            assignments.iter().try_for_each(|it| shell.assign(it))?;
            shell.perform(words)
        })
    }

    /// Exports these variables to one command, and then puts them back as they were.
    fn lending<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        run: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let saved: Vec<_> = names
            .map(|name| (name, self.variables.saved(name)))
            .collect();
        let exported = saved
            .iter()
            .try_for_each(|it| self.variables.export(it.0, true));
        let outcome = exported.map_err(Stop::Fatal).and_then(|()| run(self));
        for (name, variable) in saved {
            self.variables.replace(name, variable);
        }
        outcome
    }

    pub(super) fn perform(&mut self, words: &[String]) -> Outcome {
        let call = Call::new(words)?;
        let action = match call.action() {
            Ok(action) => action,
            Err(message) => {
                self.complain(&message);
                let is_known = call
                    .words
                    .first()
                    .is_some_and(|it| builtins::find(it).is_some());
                return Ok(if is_known { SYNTAX_ERROR } else { NOT_FOUND });
            }
        };
        let code = self.lending(call.env.iter().map(|it| it.0), |shell| {
            call.env
                .iter()
                .try_for_each(|(name, value)| shell.variables.set(name, *value))?;
            shell.timed(call.timing, |shell| match &action {
                Action::Nothing => Ok(0),
                Action::Builtin(builtin, args) => builtin.run(shell, args),
                Action::Launch(launch) => shell.launch(launch),
            })
        })?;
        if call.is_last && !call.words.is_empty() {
            Err(Stop::Exit(code))
        } else {
            Ok(code)
        }
    }
}
