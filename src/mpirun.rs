//! Turns a command line meant for Open MPI's or MPICH's `mpirun` into one for `gangway run`.

use std::ffi::OsString;

use anyhow::Context;
use clap::Args;
use gangway_script::{MpirunOption, check_one_program};

use crate::commands::run;
use crate::terminal;

/// The words that follow `gangway`. Options that `mpirun` lacks are left for `run` to judge.
pub fn translate(given: Vec<OsString>) -> anyhow::Result<Vec<OsString>> {
    let mut given = given.into_iter().peekable();
    let mut words = vec![OsString::from("run")];
    while let Some(word) = given.next_if(|word| word.to_string_lossy().starts_with('-')) {
        let option = word.to_string_lossy();
        let mut value = || (given.next()).with_context(|| format!("{option} needs a value"));
        match MpirunOption::named(&option) {
            Some(MpirunOption::Ranks) => words.extend(["--ntasks".into(), value()?]),
            Some(MpirunOption::RanksPerNode) => {
                words.extend(["--ntasks-per-node".into(), value()?])
            }
            Some(MpirunOption::Export) => words.extend(["--export".into(), value()?]),
            Some(MpirunOption::MapBy) => {
                if let Some(count) = MpirunOption::ranks_per_node(&value()?.to_string_lossy()) {
                    words.extend(["--ntasks-per-node".into(), count.into()]);
                }
            }
            Some(MpirunOption::Variable) => {
                words.extend(["--export".into(), [value()?, value()?].join("=".as_ref())]);
            }
            Some(MpirunOption::ExportAll) => words.push("--export=ALL".into()),
            Some(MpirunOption::Needless(values)) => {
                (0..values).try_for_each(|_| value().map(drop))?
            }
            Some(MpirunOption::Hosts) => {
                value()?;
                terminal::say(format_args!(
                    "ignoring {option}: Gangway chooses the nodes; ask for a number with --nodes"
                ));
            }
            Some(MpirunOption::Directory) => {
                // A job works in the directory that it is started from.
                let folder = value()?;
                std::env::set_current_dir(&folder).with_context(|| {
                    format!("cannot enter {}, which {option} names", folder.display())
                })?;
            }
            Some(MpirunOption::Tags) => words.push("--label".into()),
            None if matches!(&*option, "--version" | "-V") => return Ok(vec![word]),
            None if takes_value(&option) => words.extend([word.clone(), value()?]),
            None => words.push(word),
        }
    }
    words.extend(given);
    check_one_program(&words).map_err(anyhow::Error::msg)?;
    Ok(words)
}

/// Whether `run` reads the next word as the value of `option`.
fn takes_value(option: &str) -> bool {
    let run = run::Args::augment_args(clap::Command::new("run"));
    run.get_arguments().any(|it| {
        let is_named = it
            .get_long()
            .is_some_and(|long| option == format!("--{long}"))
            || it
                .get_short()
                .is_some_and(|short| option == format!("-{short}"));
        is_named && it.get_action().takes_values()
    })
}
