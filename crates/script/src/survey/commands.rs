//! What one command needs, and how it changes the world.

use std::path::{Path, PathBuf};

use super::scope::Visit;
use super::{Objection, is_known, is_wholly_unknown};
use crate::builtins::{self, Args, state, test};
use crate::expand::{self, UNKNOWN, Values, arithmetic};
use crate::launch::{Action, Call};
use crate::paths::{self, base_name};
use crate::syntax::{self, Assignment, Condition, Redirect, Target, Value, Word};

const UNSTAGED_INPUT: &str = "this input's name is known only at run time, so it is not staged; \
                              name it with #GANGWAY --input PATH";

pub type Looked = Result<(), Objection>;

impl Visit<'_, '_> {
    pub fn firm(&self, message: &str) -> Objection {
        Objection::Firm(self.surveyor.remark(message))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let (script, path) = (
            self.surveyor.script,
            paths::absolute(&self.world.current, name),
        );
        paths::unalias(path, script.other_name_of_dir(), &script.dir)
    }

    /// The path of something that the script is sure to use.
    pub fn reachable(&self, name: &str) -> Result<PathBuf, Objection> {
        let path = self.path(name);
        if self.surveyor.findings.is_outside(&path) {
            let (path, root) = (path.display(), self.surveyor.script.dir.display());
            let message = format!(
                "{path} is outside the job's directory, {root}, which is all that a job can reach; keep its files there"
            );
            return Err(Objection::Circumstantial(self.surveyor.remark(&message)));
        }
        Ok(path)
    }

    pub fn input(&mut self, name: &str) -> Looked {
        let path = self.reachable(name)?;
        if !is_wholly_unknown(name) && !matches!(name, "" | ".") {
            self.surveyor.findings.input(&path);
        }
        Ok(())
    }

    pub fn output(&mut self, name: &str, appends: bool) -> Looked {
        let path = self.reachable(name)?;
        self.surveyor.findings.dir(path.parent().unwrap_or(&path));
        if appends { self.input(name) } else { Ok(()) }
    }

    /// A word that may or may not be meant as a path.
    pub fn mention(&mut self, word: &str) {
        let path = self.path(word);
        if self.input(word).is_ok() {
            self.surveyor.findings.dir(path.parent().unwrap_or(&path));
        } else if word.contains('/')
            && word != "/"
            && path.exists()
            && !paths::is_modules_profile(word)
        {
            self.surveyor.warn(&format!(
                "{word} is outside the job's directory, so the job will not see it"
            ));
        }
    }

    /// For an expansion to give the same in the job, what it matches must be there.
    fn mention_globbed(&mut self) {
        for name in std::mem::take(&mut self.globbed) {
            self.mention(&name);
        }
    }

    pub fn redirects(&mut self, redirects: &[Redirect]) -> Looked {
        for redirect in redirects {
            let (Target::Read(word) | Target::Write { name: word, .. } | Target::Text(word)) =
                &redirect.target
            else {
                continue;
            };
            match (
                &redirect.target,
                self.expand(|scope| expand::text(scope, word))?,
            ) {
                (Target::Read(_), Some(name)) => {
                    if is_wholly_unknown(&name) {
                        self.surveyor.warn(UNSTAGED_INPUT);
                    }
                    self.input(&name.replace('*', &UNKNOWN.to_string()))?
                }
                (Target::Write { appends, .. }, Some(name)) => self.output(&name, *appends)?,
                _ => {}
            }
        }
        Ok(())
    }

    pub fn calculate(&mut self, expression: &Word) -> Looked {
        self.expand(|scope| expand::number(scope, expression))
            .map(drop)
    }

    pub fn loop_values(&mut self, words: &[Word]) -> Result<Vec<String>, Objection> {
        let values = self.expand(|scope| expand::fields(scope, words))?;
        self.mention_globbed();
        Ok(values.unwrap_or_default())
    }

    pub fn condition(&mut self, condition: &Condition) -> Looked {
        let mut text = |word| {
            self.expand(|scope| expand::text(scope, word))
                .map(Option::unwrap_or_default)
        };
        let words = match condition {
            Condition::And(left, right) | Condition::Or(left, right) => {
                return self.condition(left).and_then(|()| self.condition(right));
            }
            Condition::Not(inner) => return self.condition(inner),
            Condition::Unary(operator, word) => vec![operator.clone(), text(word)?],
            Condition::Binary(left, operator, right) => {
                vec![text(left)?, operator.clone(), text(right)?]
            }
        };
        self.test(&words);
        Ok(())
    }

    fn test(&mut self, words: &[String]) {
        let compares_files = |operator: &str| matches!(operator, "-nt" | "-ot" | "-ef");
        for pair in words.windows(2) {
            let name = if compares_files(&pair[1]) {
                &pair[0]
            } else {
                &pair[1]
            };
            let path = self.path(name);
            if test::names_file(&pair[0]) || pair.iter().any(|it| compares_files(it)) {
                if path.is_dir() && !self.surveyor.findings.is_outside(&path) {
                    self.surveyor.findings.dir(&path);
                } else {
                    self.mention(name);
                }
                self.surveyor.findings.tested.insert(path);
            }
        }
    }

    pub fn simple(&mut self, assignments: &[Assignment], words: &[Word]) -> Looked {
        // Even if the other words cannot be expanded, the command must exist.
        let fields = self.expand(|scope| expand::fields(scope, words))?;
        let name = words.first().and_then(syntax::literal);
        if fields.is_none()
            && let Some(name) = &name
            && builtins::find(name).is_none()
        {
            return self.perform(&[name.clone(), UNKNOWN.into()], true);
        }
        let saved: Vec<_> = (assignments.iter())
            .map(|it| (&it.name, self.world.variables.saved(&it.name)))
            .collect();
        for assignment in assignments {
            if self
                .expand(|scope| expand::assign(scope, assignment))?
                .is_none()
            {
                self.forget(&assignment.name)?;
            }
            // A program may find a file through its environment, and a script through any element.
            if !words.is_empty() || matches!(assignment.value, Value::Array(_)) {
                self.mention_variable(&assignment.name);
            }
        }
        let fields = fields.unwrap_or_default();
        if fields
            .first()
            .is_none_or(|it| builtins::without_bin(it) != "rm")
        {
            self.mention_globbed();
        }
        let looked = self.perform(&fields, name.is_some());
        for (name, variable) in saved.into_iter().filter(|_| !fields.is_empty()) {
            self.world.variables.replace(name, variable);
        }
        looked
    }

    /// Only files: a directory in a variable is as often a place for output, or a search path.
    fn mention_variable(&mut self, name: &str) {
        for value in self.world.variables.values(name).unwrap_or_default().iter() {
            let path = self.path(value);
            if path.is_dir() {
                self.surveyor.findings.dir(&path);
            } else if !self.surveyor.findings.is_outside(&path) {
                self.mention(value);
            }
        }
    }

    fn forget(&mut self, name: &str) -> Looked {
        self.world
            .variables
            .set(name, UNKNOWN)
            .map_err(|message| self.firm(&message))
    }

    fn perform(&mut self, words: &[String], is_literal: bool) -> Looked {
        let call = Call::new(words).map_err(|message| self.firm(&message))?;
        if call
            .words
            .first()
            .is_some_and(|it| !is_known(it) && !it.contains('/'))
        {
            self.surveyor.warn("this command is known only at run time, so it is not checked, and no program is staged for it");
            call.words.iter().for_each(|word| self.mention(word));
            return Ok(());
        }
        match call.action() {
            Ok(Action::Nothing) => Ok(()),
            Ok(Action::Builtin(builtin, args)) => self.builtin(builtin.name, &args),
            Ok(Action::Launch(launch)) => self.launch(&launch),
            // A variable that is empty here may be one that the script tests first.
            Err(message)
                if !is_literal
                    || message.ends_with("no program is named")
                    || message.ends_with("not ``") =>
            {
                Err(Objection::Circumstantial(self.surveyor.remark(&message)))
            }
            Err(message) => Err(self.firm(&message)),
        }
    }

    pub fn builtin(&mut self, name: &str, args: &Args) -> Looked {
        let operands = &args.operands;
        let variables = &mut self.world.variables;
        match name {
            "cat" | "head" | "tail" | "wc" | "ls" => {
                operands.iter().try_for_each(|it| self.input(it))?
            }
            "tee" | "touch" => operands
                .iter()
                .try_for_each(|it| self.output(it, name == "touch" || args.has("a")))?,
            "rm" => operands.iter().try_for_each(|it| {
                if args.has("f") {
                    self.reachable(it).map(drop)
                } else {
                    self.input(it)
                }
            })?,
            "cp" | "mv" => self.transfer(operands)?,
            "test" | "[" => self.test(operands),
            "cd" => self.change_dir(operands.first().map(String::as_str))?,
            "mkdir" => {
                for name in operands {
                    let path = self.reachable(name)?;
                    // Without -p, the job would fail on a directory that was staged for it.
                    self.surveyor
                        .findings
                        .dir(path.parent().filter(|_| !args.has("p")).unwrap_or(&path));
                    self.surveyor
                        .findings
                        .new_dirs
                        .extend(path.ancestors().map(Path::to_owned));
                }
            }
            "export" => {
                // A name that is unknown now is judged at run time.
                let _ = state::export_to(variables, args);
                operands
                    .iter()
                    .for_each(|it| self.mention_variable(it.split('=').next().unwrap_or(it)));
            }
            "unset" => operands.iter().for_each(|it| variables.replace(it, None)),
            "read" => operands
                .iter()
                .map(String::as_str)
                .chain(["REPLY"])
                .try_for_each(|it| self.forget(it))?,
            "let" => operands.iter().try_for_each(|it| {
                self.expand(|scope| arithmetic::evaluate(scope, it))
                    .map(drop)
            })?,
            "set" => {
                if let Ok(Some(words)) = state::apply_flags(&mut Default::default(), operands) {
                    variables.positional = Values::new(words.to_vec());
                }
            }
            "shift" => {
                let rest = state::count(args)
                    .ok()
                    .and_then(|count| variables.positional.get(count..));
                if let Some(rest) =
                    rest.filter(|_| variables.positional.iter().all(|it| is_known(it)))
                {
                    variables.positional = Values::new(rest.to_vec());
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn change_dir(&mut self, name: Option<&str>) -> Looked {
        let variables = &self.world.variables;
        let root = self.surveyor.script.dir.to_string_lossy();
        let name = match name {
            None => variables.get("HOME").unwrap_or(&root),
            Some("-") => variables.get("OLDPWD").unwrap_or("."),
            Some(name) => name,
        };
        let new = self.reachable(name)?;
        self.surveyor.findings.dir(&new);
        let old = std::mem::replace(&mut self.world.current, new.clone());
        for (name, path) in [("OLDPWD", old), ("PWD", new)] {
            self.world
                .variables
                .set(name, path.to_string_lossy())
                .map_err(|message| self.firm(&message))?;
        }
        Ok(())
    }

    fn transfer(&mut self, operands: &[String]) -> Looked {
        let Some((target, sources)) = operands.split_last() else {
            return Ok(());
        };
        let path = self.reachable(target)?;
        self.surveyor.findings.dir(&path);
        let is_into = path.is_dir()
            || target.ends_with('/')
            || self.surveyor.findings.new_dirs.contains(&path);
        for source in sources {
            self.input(source)?;
            let new = if is_into {
                paths::absolute(&path, base_name(source))
            } else {
                path.clone()
            };
            let source = self.path(source);
            self.surveyor
                .findings
                .copies
                .entry(new)
                .or_default()
                .insert(source);
        }
        Ok(())
    }
}
