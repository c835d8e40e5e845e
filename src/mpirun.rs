//! Turns a command line meant for Open MPI's or MPICH's `mpirun` into one for `gangway run`.

use std::ffi::OsString;

use anyhow::{Context, bail};

use crate::terminal;

/// What to do with one of `mpirun`'s options.
enum Meaning {
    /// It is this option of `run`, with the same value.
    Renamed(&'static str),
    /// It takes a variable's name, then its value.
    Variable,
    ExportAll,
    /// It tunes what Gangway decides itself, and has this many values.
    Needless(usize),
    Hosts,
    Directory,
    Tags,
}

/// Both `-name` and `--name` are in use for each.
fn meaning(option: &str) -> Option<Meaning> {
    Some(match option.trim_start_matches('-') {
        "np" | "n" => Meaning::Renamed("--ntasks"),
        "ppn" | "npernode" => Meaning::Renamed("--ntasks-per-node"),
        "x" | "genvlist" | "envlist" => Meaning::Renamed("--export"),
        "genv" | "env" => Meaning::Variable,
        "genvall" | "envall" => Meaning::ExportAll,
        "oversubscribe" | "allow-run-as-root" | "use-hwthread-cpus" | "report-bindings" => {
            Meaning::Needless(0)
        }
        "bind-to" | "map-by" | "rank-by" => Meaning::Needless(1),
        "mca" => Meaning::Needless(2),
        "host" | "hosts" | "H" | "hostfile" | "machinefile" | "f" => Meaning::Hosts,
        "wdir" | "wd" => Meaning::Directory,
        "tag-output" | "prepend-rank" => Meaning::Tags,
        _ => return None,
    })
}

/// The words that follow `gangway`. Options that `mpirun` lacks are left for `run` to judge.
pub fn translate(given: Vec<OsString>, gangway: &clap::Command) -> anyhow::Result<Vec<OsString>> {
    let mut given = given.into_iter().peekable();
    let mut words = vec![OsString::from("run")];
    while let Some(word) = given.next_if(|word| word.to_string_lossy().starts_with('-')) {
        let option = word.to_string_lossy();
        let mut value = || (given.next()).with_context(|| format!("{option} needs a value"));
        match meaning(&option) {
            Some(Meaning::Renamed(name)) => words.extend([name.into(), value()?]),
            Some(Meaning::Variable) => {
                words.extend(["--export".into(), [value()?, value()?].join("=".as_ref())]);
            }
            Some(Meaning::ExportAll) => words.push("--export=ALL".into()),
            Some(Meaning::Needless(values)) => (0..values).try_for_each(|_| value().map(drop))?,
            Some(Meaning::Hosts) => {
                value()?;
                terminal::say(format_args!(
                    "ignoring {option}: Gangway chooses the nodes; ask for a number with --nodes"
                ));
            }
            Some(Meaning::Directory) => {
                // A job works in the directory that it is started from.
                let folder = value()?;
                std::env::set_current_dir(&folder).with_context(|| {
                    format!("cannot enter {}, which {option} names", folder.display())
                })?;
            }
            Some(Meaning::Tags) => terminal::say(format_args!(
                "ignoring {option}: Gangway does not mark lines with their ranks"
            )),
            None if matches!(&*option, "--version" | "-V") => return Ok(vec![word]),
            None if takes_value(gangway, &option) => words.extend([word.clone(), value()?]),
            None => words.push(word),
        }
    }
    words.extend(given);
    let starts_another = |pair: &[OsString]| {
        pair[0] == ":" && matches!(pair[1].to_str(), Some("-n" | "-np" | "--np"))
    };
    if words.windows(2).any(starts_another) {
        bail!("a job runs one program, so `:` cannot add another; choose by rank inside one");
    }
    Ok(words)
}

/// Whether `run` reads the next word as the value of `option`.
fn takes_value(gangway: &clap::Command, option: &str) -> bool {
    let run = gangway.find_subcommand("run");
    let mut options = run.into_iter().flat_map(clap::Command::get_arguments);
    options.any(|it| {
        let is_named = it
            .get_long()
            .is_some_and(|long| option == format!("--{long}"))
            || it
                .get_short()
                .is_some_and(|short| option == format!("-{short}"));
        is_named && it.get_action().takes_values()
    })
}
