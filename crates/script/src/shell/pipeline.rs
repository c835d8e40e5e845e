//! Pipelines, whose commands are threads, and `time`.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::streams::Stream;
use super::{Outcome, Shell};
use crate::syntax::{Command, Pipeline, Timing};

/// The most commands of pipelines that run at once.
const MAX_THREADS: usize = 32;

impl Shell<'_> {
    pub(super) fn pipeline(&mut self, pipeline: &Pipeline) -> Outcome {
        self.timed(pipeline.timing, |shell| {
            match pipeline.commands.as_slice() {
                [] => Ok(0),
                [command] => shell.command(command),
                commands => {
                    shell.line = commands[0].line;
                    let threads = &shell.shared.threads;
                    let codes = match threads.fetch_add(commands.len(), Relaxed) + commands.len() {
                        ..=MAX_THREADS => shell.run_together(commands),
                        _ => Err(format!(
                            "pipelines may run {MAX_THREADS} commands at once; go through a file"
                        )),
                    };
                    threads.fetch_sub(commands.len(), Relaxed);
                    let codes = codes
                        .inspect_err(|message| shell.complain(message))
                        .unwrap_or(vec![1]);
                    let deciding = codes
                        .into_iter()
                        .rfind(|code| *code != 0 || !shell.flags.fails_with_pipe);
                    shell.judge(deciding.unwrap_or(0))
                }
            }
        })
    }

    fn run_together(&self, commands: &[Command]) -> Result<Vec<u8>, String> {
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            let mut input = self.streams[0].clone();
            for (index, command) in commands.iter().enumerate() {
                let mut subshell = self.clone();
                let (reader, writer) = Stream::pipe();
                subshell.streams[0] = std::mem::replace(&mut input, reader);
                if index + 1 < commands.len() {
                    subshell.streams[1] = writer;
                }
                let run = move || subshell.finish(|shell| shell.command(command));
                let thread = std::thread::Builder::new().spawn_scoped(scope, run);
                threads.push(thread.map_err(|error| format!("cannot start a pipeline: {error}"))?);
            }
            Ok(threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or(1))
                .collect())
        })
    }

    /// Only real time is shown: ranks spend their CPU time in other processes, on other nodes.
    pub(super) fn timed(
        &mut self,
        timing: Option<Timing>,
        run: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let Some(timing) = timing else {
            return run(self);
        };
        let started = Instant::now();
        let outcome = run(self);
        let millis = started.elapsed().as_millis();
        let (seconds, fraction) = (millis / 1000, millis % 1000);
        self.say(&match timing {
            Timing::Bash => format!("\nreal\t{}m{}.{fraction:03}s\n", seconds / 60, seconds % 60),
            Timing::Posix => format!("real {seconds}.{:02}\n", fraction / 10),
        });
        outcome
    }
}
