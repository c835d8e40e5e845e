//! Follows lists, branches and loops.

use super::scope::Visit;
use super::{Objection, Surveyor, World};
use crate::Remark;
use crate::expand::{self, UNKNOWN};
use crate::syntax::{self, Chain, Command, Gate, Kind, List, Pipeline, Word};

/// More than this many are merged into one, in which what they differ in is unknown.
const MAX_WORLDS: usize = 64;

type Walked = Result<Vec<World>, Remark>;

fn merged(mut worlds: Vec<World>) -> Vec<World> {
    for other in worlds.split_off(worlds.len().min(1)) {
        let first = &mut worlds[0];
        first.variables.merge(&other.variables);
        if first.current != other.current {
            let shared = first
                .current
                .ancestors()
                .find(|it| other.current.starts_with(it));
            first.current = shared.unwrap_or(&first.current).join(UNKNOWN.to_string());
        }
    }
    worlds
}

/// Whether it is there to be asked, rather than being expected to succeed.
fn is_question(pipeline: &Pipeline) -> bool {
    pipeline.is_negated
        || pipeline.commands.iter().any(|command| match &command.kind {
            Kind::Simple(_, words) => {
                let name = words.first().and_then(syntax::literal).unwrap_or_default();
                matches!(crate::builtins::without_bin(&name), "test" | "[" | "false")
            }
            _ => true,
        })
}

impl Surveyor<'_> {
    pub(super) fn list(&mut self, list: &List, worlds: Vec<World>) -> Walked {
        list.iter()
            .try_fold(worlds, |worlds, chain| self.chain(chain, worlds))
    }

    fn union(&self, mut worlds: Vec<World>, more: Vec<World>) -> Vec<World> {
        for world in more {
            if !worlds.contains(&world) {
                worlds.push(world);
            }
        }
        if worlds.len() > MAX_WORLDS || self.detail_left == 0 {
            merged(worlds)
        } else {
            worlds
        }
    }

    fn conditionally(&mut self, walk: impl FnOnce(&mut Self) -> Walked) -> Walked {
        let was_conditional = std::mem::replace(&mut self.is_conditional, true);
        let walked = walk(self);
        self.is_conditional = was_conditional;
        walked
    }

    fn chain(&mut self, chain: &Chain, mut worlds: Vec<World>) -> Walked {
        let mut skipped = Vec::new();
        let mut is_in_doubt = false;
        for (gate, pipeline) in chain {
            is_in_doubt |= *gate == Gate::OnFailure;
            if is_in_doubt {
                skipped = self.union(skipped, worlds.clone());
                worlds = self.conditionally(|this| this.pipeline(pipeline, worlds))?;
            } else {
                worlds = self.pipeline(pipeline, worlds)?;
            }
            is_in_doubt |= is_question(pipeline);
        }
        Ok(self.union(worlds, skipped))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, worlds: Vec<World>) -> Walked {
        if let [command] = pipeline.commands.as_slice() {
            return self.command(command, worlds);
        }
        let mut has_step = false;
        for command in &pipeline.commands {
            let before = self.launches;
            self.command(command, worlds.clone())?;
            if self.launches > before && std::mem::replace(&mut has_step, true) {
                return Err(self.remark("a job runs one step at a time, so a pipeline may hold only one; go through a file"));
            }
        }
        Ok(worlds)
    }

    /// Looks at one command in each world. A missing path is refused only if it is sure to matter.
    fn visit(
        &mut self,
        command: &Command,
        worlds: &mut [World],
        mut look: impl FnMut(&mut Visit) -> Result<(), Objection>,
    ) -> Result<(), Remark> {
        let mut objections = Vec::new();
        for world in &mut *worlds {
            self.line = command.line;
            self.detail_left = self.detail_left.saturating_sub(1);
            match look(&mut Visit {
                surveyor: self,
                world,
                refusal: None,
                globbed: Vec::new(),
            }) {
                Ok(()) => {}
                Err(Objection::Firm(refusal)) => return Err(refusal),
                Err(Objection::Circumstantial(objection)) => objections.push(objection),
            }
        }
        let is_sure = objections.len() == worlds.len() && !self.is_conditional;
        for objection in objections {
            if is_sure {
                return Err(objection);
            }
            self.findings.warn(objection);
        }
        Ok(())
    }

    fn command(&mut self, command: &Command, mut worlds: Vec<World>) -> Walked {
        let mut lists = Vec::new();
        self.visit(command, &mut worlds, |visit| {
            let redirected = visit.redirects(&command.redirects);
            let looked = match &command.kind {
                Kind::Simple(assignments, words) => visit.simple(assignments, words),
                Kind::Test(condition) => visit.condition(condition),
                Kind::Arithmetic(word) | Kind::CountedFor { start: word, .. } => {
                    visit.calculate(word)
                }
                Kind::Case(subject, arms) => {
                    let mut words = arms.iter().flat_map(|it| &it.0).chain([subject]);
                    words.try_for_each(|word| {
                        visit.expand(|scope| expand::text(scope, word)).map(drop)
                    })
                }
                Kind::For { words, .. } => {
                    visit.loop_values(words).map(|values| lists.push(values))
                }
                _ => Ok(()),
            };
            match looked {
                Err(firm @ Objection::Firm(_)) => Err(firm),
                looked => redirected.and(looked),
            }
        })?;
        match &command.kind {
            Kind::Simple(..) | Kind::Test(_) | Kind::Arithmetic(_) => Ok(worlds),
            Kind::Group(list) => self.list(list, worlds),
            Kind::Subshell(list) => self.list(list, worlds.clone()).map(|_| worlds),
            Kind::If(branches, otherwise) => self.conditionally(|this| {
                let mut ends = Vec::new();
                for (condition, body) in branches {
                    worlds = this.list(condition, worlds)?;
                    let end = this.list(body, worlds.clone())?;
                    ends = this.union(ends, end);
                }
                this.list(otherwise, worlds)
                    .map(|end| this.union(ends, end))
            }),
            Kind::Case(_, arms) => self.conditionally(|this| {
                let is_complete = arms
                    .iter()
                    .flat_map(|it| &it.0)
                    .any(|it| syntax::literal(it).as_deref() == Some("*"));
                let unmatched = if is_complete {
                    Vec::new()
                } else {
                    worlds.clone()
                };
                (arms.iter()).try_fold(unmatched, |ends, (_, body)| {
                    this.list(body, worlds.clone())
                        .map(|end| this.union(ends, end))
                })
            }),
            Kind::For { name, body, .. } => {
                let mut ends = Vec::new();
                for (world, values) in worlds.into_iter().zip(lists) {
                    let end = self.each_value(name, &values, body, vec![world])?;
                    ends = self.union(ends, end);
                }
                Ok(ends)
            }
            Kind::CountedFor {
                condition,
                next,
                body,
                ..
            } => self.repeat(worlds, |this, worlds| {
                let worlds = this.calculate(command, condition, worlds)?;
                let worlds = this.list(body, worlds)?;
                this.calculate(command, next, worlds)
            }),
            Kind::While {
                condition, body, ..
            } => self.repeat(worlds, |this, worlds| {
                let worlds = this.list(condition, worlds)?;
                this.list(body, worlds)
            }),
        }
    }

    fn calculate(
        &mut self,
        command: &Command,
        expression: &Word,
        mut worlds: Vec<World>,
    ) -> Walked {
        self.visit(command, &mut worlds, |visit| visit.calculate(expression))?;
        Ok(worlds)
    }

    fn each_value(
        &mut self,
        name: &str,
        values: &[String],
        body: &List,
        mut worlds: Vec<World>,
    ) -> Walked {
        let turn = |this: &mut Self, mut worlds: Vec<World>, value: &str| {
            for world in &mut worlds {
                world
                    .variables
                    .set(name, value)
                    .map_err(|message| this.remark(&message))?;
            }
            this.list(body, worlds)
        };
        let mut is_whole = !values.is_empty();
        for value in values {
            if self.detail_left == 0 {
                is_whole = false;
                break;
            }
            worlds = turn(self, worlds, value)?;
        }
        if is_whole {
            Ok(worlds)
        } else {
            self.repeat(worlds, |this, worlds| {
                turn(this, worlds, &UNKNOWN.to_string())
            })
        }
    }

    /// Follows the first turn of a loop as it is, and the others with what changes unknown.
    fn repeat(
        &mut self,
        mut worlds: Vec<World>,
        mut turn: impl FnMut(&mut Self, Vec<World>) -> Walked,
    ) -> Walked {
        self.conditionally(|this| {
            loop {
                let after = turn(this, worlds.clone())?;
                let widened = merged([worlds.clone(), after].concat());
                if widened == worlds || this.detail_left == 0 {
                    return Ok(widened);
                }
                worlds = widened;
            }
        })
    }
}
