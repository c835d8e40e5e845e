//! Reads `sbatch`'s options: from its command line, from `SBATCH_*` variables and from directives.

use super::getopt::{self, Known, Takes};
use super::slurm_options::{Fate, OPTIONS, OWN_OPTIONS, VARIABLES};
use super::{Notice, Origin, Pen, Reading};

/// What `--nice` means without a value.
const USUAL_NICE: u32 = 100;

/// Also gives the script's name and its arguments.
pub fn command_line(words: &[String]) -> Result<(Reading, &[String]), Notice> {
    let (origin, mut reading) = (Origin::CommandLine, Reading::default());
    let (found, rest) = getopt::parse(OPTIONS, words).map_err(|cause| origin.notice(cause))?;
    for (known, value) in found {
        apply(known, value, &mut reading.at(&origin)).map_err(|cause| origin.notice(cause))?;
    }
    match rest {
        [first, ..] if first == ":" => Err(origin.notice(HETEROGENEOUS)),
        [first, rest @ ..] if first == "--" => Ok((reading, rest)),
        _ => Ok((reading, rest)),
    }
}

pub fn variables(value_of: impl Fn(&str) -> Option<String>) -> Result<Reading, Notice> {
    let mut reading = Reading::default();
    for (name, long) in VARIABLES {
        let known = OPTIONS.iter().find(|known| known.long == long);
        let Some((known, value)) = known.zip(value_of(name)) else {
            continue;
        };
        let value = match known.takes {
            Takes::Value if value.is_empty() => continue,
            Takes::Value => Some(value),
            _ if matches!(value.to_lowercase().as_str(), "0" | "no") => continue,
            _ => None,
        };
        let origin = Origin::Variable(name);
        apply(known, value, &mut reading.at(&origin)).map_err(|cause| origin.notice(cause))?;
    }
    Ok(reading)
}

const HETEROGENEOUS: &str =
    "a job has one shape, so there are no heterogeneous jobs; submit the parts apart";

pub(super) fn directive(words: &[String], pen: &mut Pen) -> Result<(), String> {
    if (words.first()).is_some_and(|word| matches!(word.as_str(), "hetjob" | "packjob")) {
        return Err(HETEROGENEOUS.into());
    }
    for (known, value) in getopt::parse_all(OPTIONS, words)? {
        let name = known.name();
        if matches!(known.long, "help" | "usage" | "version" | "wrap") {
            return Err(format!("{name} belongs on sbatch's command line"));
        }
        let is_text = matches!(known.long, "chdir" | "error" | "job-name" | "output");
        if is_text && value.as_ref().is_some_and(|value| value.contains('$')) {
            pen.warn(format_args!(
                "the $ in {name} stays as it is, since a directive expands no variables"
            ));
        }
        apply(known, value, pen)?;
    }
    Ok(())
}

pub(super) fn own_directive(words: &[String], pen: &mut Pen) -> Result<(), String> {
    let found = getopt::parse_all(OWN_OPTIONS, words)?;
    (found.into_iter()).for_each(|(known, value)| pen.put(known.long, value));
    Ok(())
}

fn apply(known: &Known<Fate>, value: Option<String>, pen: &mut Pen) -> Result<(), String> {
    let lowered = value.as_deref().map(str::to_lowercase);
    match (known.long, lowered.as_deref(), known.fate) {
        ("begin", Some("now"), _)
        | ("input", Some("/dev/null" | "none"), _)
        | ("kill-on-invalid-dep", Some("yes"), _)
        | (.., Fate::Needless) => {}
        ("exclusive", None | Some("exclusive" | "user" | "mcs" | "topo"), _) => {
            pen.put("exclusive", None)
        }
        ("open-mode", Some(mode @ ("append" | "truncate")), _) => pen.set("open-mode", mode),
        ("open-mode", ..) => return Err("--open-mode: expected append or truncate".into()),
        ("nice", None, _) => pen.set("nice", USUAL_NICE),
        ("output" | "error", Some("none"), _) => pen.set(known.long, "/dev/null"),
        ("export", ..) => {
            let items = value.iter().flat_map(|list| list.split(','));
            let items = items.map(|item| match item.to_uppercase().as_str() {
                "ALL" => "ALL",
                "NONE" | "NIL" => "NONE",
                _ => item,
            });
            pen.set("export", items.collect::<Vec<_>>().join(","));
        }
        (.., Fate::Kept) => pen.put(known.long, value),
        (.., Fate::Renamed(flag)) => pen.put(flag, value),
        (.., Fate::Ignored(why)) => pen.ignore(known.name(), why),
        (.., Fate::Refused(why)) => return Err(format!("{}: {why}", known.name())),
    }
    Ok(())
}
