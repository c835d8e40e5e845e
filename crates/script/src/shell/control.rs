//! Lists, branches and loops.

use std::io::Cursor;

use super::files::describe;
use super::streams::Stream;
use super::{Outcome, Shell};
use crate::builtins::test;
use crate::expand::{self, Stop};
use crate::syntax::{Chain, Command, Condition, Gate, Kind, List, Redirect, Target, Word};

impl<'a> Shell<'a> {
    pub(super) fn list(&mut self, list: &List) -> Outcome {
        list.iter().try_fold(0, |_, chain| self.chain(chain))
    }

    fn chain(&mut self, chain: &Chain) -> Outcome {
        for (index, (gate, pipeline)) in chain.iter().enumerate() {
            if *gate
                == if self.status == 0 {
                    Gate::OnFailure
                } else {
                    Gate::OnSuccess
                }
            {
                continue;
            }
            let is_tested = index + 1 < chain.len() || pipeline.is_negated;
            let code = self.testing(is_tested, |shell| shell.pipeline(pipeline))?;
            self.status = if pipeline.is_negated {
                u8::from(code == 0)
            } else {
                code
            };
        }
        Ok(self.status)
    }

    fn testing(&mut self, is_tested: bool, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let was_tested = self.is_tested;
        self.is_tested |= is_tested;
        let outcome = run(self);
        self.is_tested = was_tested;
        outcome
    }

    fn succeeds(&mut self, condition: &List) -> Result<bool, Stop> {
        Ok(self.testing(true, |shell| shell.list(condition))? == 0)
    }

    /// Applies `set -e`.
    pub(super) fn judge(&self, code: u8) -> Outcome {
        if code != 0 && self.flags.exits_on_error && !self.is_tested {
            Err(Stop::Exit(code))
        } else {
            Ok(code)
        }
    }

    pub(super) fn command(&mut self, command: &Command) -> Outcome {
        self.line = command.line;
        let mut replaced = Vec::new();
        let outcome = match self.redirected(command, &mut replaced) {
            Err(Stop::Error(message)) => {
                self.complain(&message);
                self.judge(1)
            }
            other => other,
        };
        for (number, stream) in replaced.into_iter().rev() {
            self.streams[number] = stream;
        }
        outcome
    }

    fn redirected(
        &mut self,
        command: &Command,
        replaced: &mut Vec<(usize, Stream<'a>)>,
    ) -> Outcome {
        self.substituted = 0;
        let words = match &command.kind {
            Kind::Simple(_, words) => expand::fields(self, words)?,
            _ => Vec::new(),
        };
        self.trace(&words);
        for Redirect { stream, target } in &command.redirects {
            let new = self.target(target)?;
            let old = std::mem::replace(&mut self.streams[*stream], new);
            if words != ["exec"] && replaced.iter().all(|it| it.0 != *stream) {
                replaced.push((*stream, old));
            }
        }
        let code = match &command.kind {
            Kind::Simple(assignments, _) => self.simple(assignments, &words)?,
            Kind::Subshell(list) => self.clone().finish(|shell| shell.list(list)),
            Kind::Arithmetic(word) => u8::from(!self.is_true(word)?),
            Kind::Test(condition) => u8::from(!self.holds(condition)?),
            // What fails inside the rest has been judged already.
            Kind::Group(list) => return self.list(list),
            Kind::If(branches, otherwise) => return self.branch(branches, otherwise),
            Kind::Case(subject, arms) => return self.case(subject, arms),
            Kind::For { name, words, body } => {
                let mut values = expand::fields(self, words)?.into_iter();
                return self.repeat(body, |shell| {
                    Ok(values
                        .next()
                        .map(|it| shell.variables.set(name, it))
                        .transpose()?
                        .is_some())
                });
            }
            Kind::CountedFor {
                start,
                condition,
                next,
                body,
            } => {
                let mut before = start;
                return self.repeat(body, |shell| {
                    shell.is_true(std::mem::replace(&mut before, next))?;
                    shell.is_true(condition)
                });
            }
            Kind::While {
                condition,
                is_until,
                body,
            } => {
                return self.repeat(body, |shell| Ok(shell.succeeds(condition)? != *is_until));
            }
        };
        self.judge(code)
    }

    fn target(&mut self, target: &Target) -> Result<Stream<'a>, Stop> {
        Ok(match target {
            Target::Read(name) => {
                let name = expand::file_name(self, name)?;
                self.open(&name).map_err(|error| describe(&name, &error))?
            }
            Target::Write { name, appends } => {
                let name = expand::file_name(self, name)?;
                self.create(&name, *appends)
                    .map_err(|error| describe(&name, &error))?
            }
            Target::Copy(number) if matches!(self.streams[*number], Stream::Closed) => {
                return Err(format!("stream {number} is not open").into());
            }
            Target::Copy(number) => self.streams[*number].clone(),
            Target::Close => Stream::Closed,
            Target::Text(word) => Stream::input(Cursor::new(expand::text(self, word)?)),
        })
    }

    fn branch(&mut self, branches: &[(List, List)], otherwise: &List) -> Outcome {
        for (condition, body) in branches {
            if self.succeeds(condition)? {
                return self.list(body);
            }
        }
        self.list(otherwise)
    }

    fn case(&mut self, subject: &Word, arms: &[(Vec<Word>, List)]) -> Outcome {
        let subject = expand::text(self, subject)?;
        for (patterns, body) in arms {
            for pattern in patterns {
                if expand::pattern(self, pattern)?.matches(&subject) {
                    return self.list(body);
                }
            }
        }
        Ok(0)
    }

    fn repeat(
        &mut self,
        body: &List,
        mut goes_on: impl FnMut(&mut Self) -> Result<bool, Stop>,
    ) -> Outcome {
        self.loops += 1;
        let mut code = 0;
        let outcome = loop {
            match goes_on(self).and_then(|goes_on| goes_on.then(|| self.list(body)).transpose()) {
                Ok(Some(last)) => code = last,
                Ok(None) => break Ok(code),
                Err(Stop::Continue(1)) => code = 0,
                Err(Stop::Break(1)) => break Ok(0),
                Err(Stop::Continue(loops)) => break Err(Stop::Continue(loops - 1)),
                Err(Stop::Break(loops)) => break Err(Stop::Break(loops - 1)),
                Err(other) => break Err(other),
            }
        };
        self.loops -= 1;
        outcome
    }

    fn is_true(&mut self, expression: &Word) -> Result<bool, Stop> {
        Ok(expand::number(self, expression)? != Some(0))
    }

    fn holds(&mut self, condition: &Condition) -> Result<bool, Stop> {
        Ok(match condition {
            Condition::And(left, right) => self.holds(left)? && self.holds(right)?,
            Condition::Or(left, right) => self.holds(left)? || self.holds(right)?,
            Condition::Not(inner) => !self.holds(inner)?,
            Condition::Unary(operator, word) => {
                let operand = expand::text(self, word)?;
                test::unary(self, operator, &operand)?
            }
            Condition::Binary(left, operator, right) if operator.ends_with('=') => {
                let subject = expand::text(self, left)?;
                expand::pattern(self, right)?.matches(&subject) == (operator == "==")
            }
            Condition::Binary(left, operator, right) => {
                let mut operand = |word| match test::compares_numbers(operator) {
                    true => Ok(expand::number(self, word)?.unwrap_or(0).to_string()),
                    false => expand::text(self, word),
                };
                let (left, right) = (operand(left)?, operand(right)?);
                test::binary(self, &left, operator, &right)?
            }
        })
    }
}
