//! Finds a step's program and inputs.

use std::path::Path;

use super::commands::Looked;
use super::scope::Visit;
use super::{Objection, is_wholly_unknown};
use crate::expand::UNKNOWN;
use crate::launch::{Launch, is_hpl};
use crate::{Runs, SurveyedModule, SurveyedStep, builtins, paths};

impl Visit<'_, '_> {
    pub fn launch(&mut self, launch: &Launch) -> Looked {
        self.surveyor.launches += 1;
        for warning in launch.warnings.iter().chain(&launch.step_warnings) {
            self.surveyor.warn(warning);
        }
        let name = |pattern| Launch::file_name(pattern, &|_| Some(UNKNOWN.into()));
        if let Some(input) = &launch.input {
            self.input(&name(input))?;
        }
        for output in launch.output.iter().chain(&launch.error) {
            self.output(&name(output), launch.appends)?;
        }
        let before = self.world.clone();
        let entered = launch
            .chdir
            .as_ref()
            .map_or(Ok(()), |dir| self.change_dir(Some(dir)));
        let programs = entered.and_then(|()| self.programs(&launch.command));
        *self.world = before;
        for runs in programs? {
            let (line, shape) = (self.surveyor.line, launch.step_shape());
            self.surveyor.findings.step(SurveyedStep {
                line,
                shape,
                is_exact: !launch.is_inexact,
                is_conditional: self.surveyor.is_conditional,
                runs,
            });
        }
        Ok(())
    }

    fn programs(&mut self, command: &[String]) -> Result<Vec<Runs<SurveyedModule>>, Objection> {
        let Some((program, args)) = command.split_first() else {
            return Ok(Vec::new());
        };
        let path = self.path(program);
        let is_vague = is_wholly_unknown(program.trim_start_matches("./"));
        let mut modules = if is_vague {
            Vec::new()
        } else {
            self.surveyor.findings.programs(&path)
        };
        let is_here = !modules.is_empty() && !self.surveyor.findings.is_outside(&path);
        if let Some(builtin) =
            builtins::find(program).filter(|_| builtins::is_builtin(program) && !is_here)
        {
            let args = builtin.parse(args).map_err(|message| self.firm(&message))?;
            return self
                .builtin(builtin.name, &args)
                .map(|()| vec![Runs::Builtin]);
        }
        for word in args {
            self.mention(word);
            if let Some((_, value)) = word.split_once('=') {
                self.mention(value);
            }
        }
        if is_hpl(program) {
            self.mention("HPL.dat");
            return Ok(vec![Runs::Hpl]);
        }
        if is_vague {
            self.surveyor
                .warn("this step's program is known only at run time, so none is staged for it");
            return Ok(Vec::new());
        }
        if modules.is_empty() && !program.contains('/') {
            modules.extend(self.search_path(program));
        }
        if modules.is_empty() && !self.surveyor.findings.tested.contains(&path) {
            let place = if program.contains('/') {
                path.display().to_string()
            } else {
                format!("`{program}` here or in PATH")
            };
            let message = format!(
                "there is no program {place}; build it as a Wasm module first, as with `gangway cc`"
            );
            let remark = self.surveyor.remark(&message);
            return Err(Objection::Circumstantial(remark));
        }
        for module in &modules {
            self.surveyor.findings.input(&module.path);
        }
        Ok(modules.into_iter().map(Runs::Module).collect())
    }

    fn search_path(&self, program: &str) -> Option<SurveyedModule> {
        let dirs = self.world.variables.get("PATH")?.split(':');
        let mut paths = dirs.map(|dir| paths::absolute(&self.path(dir), program));
        Some(SurveyedModule {
            name: Path::new(program).to_owned(),
            path: paths.find(|it| it.is_file())?,
        })
    }
}
