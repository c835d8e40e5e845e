//! Hands a step to the [`crate::Site`].

use std::io::Read;
use std::sync::atomic::Ordering::SeqCst;

use super::files::describe;
use super::streams::Stream;
use super::{Outcome, Shell};
use crate::launch::{Launch, is_hpl};
use crate::{Runs, Step, Streams, is_builtin};

impl Shell<'_> {
    pub(super) fn launch(&self, launch: &Launch) -> Outcome {
        let mut files = self.files.clone();
        if let Some(dir) = &launch.chdir {
            files.current = files.entered(dir).map_err(|error| describe(dir, &error))?;
        }
        let program = launch.command.first().map_or("", String::as_str);
        let is_here = files.metadata(program).is_ok_and(|it| it.is_file());
        let runs = match program {
            _ if is_hpl(program) => Runs::Hpl,
            _ if is_builtin(program) && !is_here => Runs::Builtin,
            _ if is_here || program.contains('/') => Runs::Module(files.absolute(program)),
            _ => Runs::Module(program.into()),
        };
        let step = Step {
            shape: launch.step_shape(),
            runs,
            args: launch.command.clone(),
            env: launch.environment(&self.variables.exported()),
            subdirectory: files
                .current
                .strip_prefix(files.root)
                .map(Into::into)
                .unwrap_or_default(),
            label: launch.label,
            name: launch.name.clone(),
            time: launch.time.clone(),
        };
        let streams = self.streams_of(launch)?;
        if self.shared.is_in_step.swap(true, SeqCst) {
            return Err(
                "a job runs one step at a time; pass data between two through a file"
                    .to_owned()
                    .into(),
            );
        }
        let code = self.files.site.run_step(step, streams);
        (self.shared.steps_run).fetch_add(code.is_ok().into(), SeqCst);
        self.shared.is_in_step.store(false, SeqCst);
        Ok(code?)
    }

    fn streams_of(&self, launch: &Launch) -> Result<Streams<'_>, String> {
        let name = |pattern: &Option<String>| {
            Some(Launch::file_name(pattern.as_ref()?, &|it| match it {
                "SLURM_STEP_ID" => Some(self.shared.steps_run.load(SeqCst).to_string()),
                _ => self.variables.get(it).map(str::to_owned),
            }))
        };
        let create = |name: &String| {
            self.create(name, launch.appends)
                .map_err(|error| describe(name, &error))
        };
        let (output, error) = (name(&launch.output), name(&launch.error));
        let stdin = match name(&launch.input) {
            Some(name) => self.open(&name).map_err(|error| describe(&name, &error))?,
            None if self.loops > 0 && self.streams[0].is_same_input(&self.loop_input) => {
                Stream::Null
            }
            None => self.streams[0].clone(),
        };
        let stdout = output.as_ref().map_or(Ok(self.stdout()), create)?;
        let stderr = match &error {
            Some(name) if error != output => create(name)?,
            _ if output.is_some() => stdout.clone(),
            _ => self.streams[2].clone(),
        };
        Ok(Streams {
            stdin: matches!(stdin, Stream::Input(_))
                .then(|| Box::new(stdin) as Box<dyn Read + Send>),
            stdout: Box::new(stdout),
            stderr: Box::new(stderr),
        })
    }
}
