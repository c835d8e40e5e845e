//! Reads the options of `qsub`, as PBS Professional and Torque have them.
//!
//! What has no flag of its own gives a setting whose name starts with `pbs-`.

use super::getopt::{self, Known, Takes};
use super::{NO_MEANING, NO_START_TIME, Notice, Origin, Pen, Reading, pbs_resources};

const WITH_VALUE: &str = "aAbcCdDeFjJklmMNopPqrRStTuvwW";
const WITHOUT_VALUE: &str = "fhInVxXz";

/// How the name of an output file may mention the job, and the pattern for that.
const PLACEHOLDERS: [(&str, &str); 5] = [
    ("PBS_JOBID", "%j"),
    ("PBS_JOBNAME", "%x"),
    ("PBS_ARRAYID", "%a"),
    ("PBS_ARRAY_INDEX", "%a"),
    ("PBS_O_WORKDIR", "."),
];

fn options() -> Vec<Known<()>> {
    let known = |long, short, takes| Known {
        long,
        short,
        takes,
        fate: (),
    };
    let letters = |all: &'static str, takes| all.chars().map(move |it| known("", Some(it), takes));
    (letters(WITH_VALUE, Takes::Value).chain(letters(WITHOUT_VALUE, Takes::Nothing)))
        .chain(["help", "version"].map(|long| known(long, None, Takes::Nothing)))
        .collect()
}

/// Also gives the script's name, if there is one. A command after `--` is the setting `wrap`.
pub fn command_line(mut words: &[String]) -> Result<(Reading, Option<String>), Notice> {
    let (origin, options) = (Origin::CommandLine, options());
    let (mut reading, mut script) = (Reading::default(), None);
    let mut pen = reading.at(&origin);
    loop {
        let (found, rest) = getopt::parse(&options, words).map_err(|it| origin.notice(it))?;
        for (known, value) in found {
            apply(known, &value.unwrap_or_default(), &mut pen).map_err(|it| origin.notice(it))?;
        }
        match rest {
            [] => break,
            [stray, ..] if script.is_some() => {
                return Err(origin.notice(format_args!(
                    "`{stray}` follows the script; pass arguments with -F \"ARGS\""
                )));
            }
            [dashes, command @ ..] if dashes == "--" => {
                let line = shlex::try_join(command.iter().map(String::as_str));
                pen.set("wrap", line.map_err(|cause| origin.notice(cause))?);
                break;
            }
            [name, rest @ ..] => (script, words) = (Some(name.clone()), rest),
        }
    }
    Ok((reading, script.filter(|name| name != "-")))
}

pub(super) fn directive(words: &[String], pen: &mut Pen) -> Result<(), String> {
    // A list may have a space after each comma.
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        match joined.last_mut() {
            Some(list) if list.ends_with(',') && !word.starts_with('-') => *list += word,
            _ => joined.push(word.clone()),
        }
    }
    for (known, value) in getopt::parse_all(&options(), &joined)? {
        if known.short.is_none() {
            return Err(format!("{} belongs on qsub's command line", known.name()));
        }
        apply(known, &value.unwrap_or_default(), pen)?;
    }
    Ok(())
}

fn apply(known: &Known<()>, value: &str, pen: &mut Pen) -> Result<(), String> {
    let name = known.name();
    let refuse = |cause: &str| Err(format!("{}: {cause}", format!("{name} {value}").trim_end()));
    let Some(letter) = known.short else {
        pen.put(known.long, None);
        return Ok(());
    };
    match (letter, value) {
        ('A', _) => pen.set("account", value),
        ('d' | 'w', _) => pen.set("chdir", value),
        ('e', _) => pen.set("pbs-error", pattern(value)),
        ('F', _) => pen.set("pbs-arguments", value),
        ('h', _) => pen.put("hold", None),
        ('j', "oe" | "eo" | "n") => pen.set("pbs-join", value),
        ('j', _) => return refuse("expected oe, eo or n"),
        ('J' | 't', _) => {
            pen.set("array", value);
            pen.set("pbs-index-mark", if letter == 'J' { '.' } else { '-' });
        }
        ('l', _) => pbs_resources::read(value, pen)?,
        ('m', _) => match mail_types(value) {
            Some(types) => pen.set("mail-type", types),
            None => return refuse("expected n, or some of a, b, e and j"),
        },
        ('M', _) => pen.set("mail-user", value),
        ('n', _) => pen.put("exclusive", None),
        ('N', _) => pen.set("job-name", value),
        ('o', _) => pen.set("pbs-output", pattern(value)),
        ('p', _) if value.parse().is_ok_and(|priority: i32| priority > 0) => {
            pen.ignore(name, "a job may lower its priority, but not raise it")
        }
        ('p', _) => pen.set("priority", value),
        ('q', _) => match value.split('@').next().unwrap_or_default() {
            "" => pen.ignore(name, "there is one server"),
            queue => pen.set("partition", queue),
        },
        ('r', "y") => pen.put("requeue", None),
        ('r', "n") => pen.put("no-requeue", None),
        ('r', _) => return refuse("expected y or n"),
        ('S', _) if matches!(value.rsplit('/').next(), Some("sh" | "bash")) => {}
        ('S', _) => return refuse("a script must be written for sh or bash"),
        ('v', _) => {
            let items: Vec<_> = value.split(',').map(str::trim_start).collect();
            pen.set("pbs-export", items.join(","));
        }
        ('V', _) => pen.set("pbs-export", "ALL"),
        ('W', _) => attributes(value, pen)?,
        ('z', _) => pen.put("quiet", None),
        ('a', _) => return refuse(NO_START_TIME),
        ('C', "#PBS") => {}
        ('C', _) => return refuse("directives start with #PBS"),
        ('D', _) => return refuse("a job sees only its own directory; choose that with -d"),
        ('I', _) => return refuse("for an interactive job, use salloc"),
        ('T', _) => return refuse("no prologue or epilogue is run; move it into the script"),
        _ => pen.ignore(name, NO_MEANING),
    }
    Ok(())
}

/// Turns `[HOST:]PATH` into a pattern of Slurm's kind.
fn pattern(path: &str) -> String {
    let local = path.split_once(':').filter(|(host, _)| !host.contains('/'));
    let path = local.map_or(path, |(_, path)| path);
    let mut pattern = path.replace('%', "%%").replace("^array_index^", "%a");
    for (name, mark) in PLACEHOLDERS {
        pattern =
            (pattern.replace(&format!("${{{name}}}"), mark)).replace(&format!("${name}"), mark);
    }
    pattern
}

fn mail_types(letters: &str) -> Option<String> {
    let types = letters.chars().map(|letter| match letter {
        'a' | 'f' => Some("FAIL"),
        'b' => Some("BEGIN"),
        'e' => Some("END"),
        'j' => Some("ARRAY_TASKS"),
        'n' | 'p' => Some("NONE"),
        _ => None,
    });
    Some(types.collect::<Option<Vec<_>>>()?.join(","))
}

/// Reads `-W NAME=VALUE,…`, in which a value may have commas too.
fn attributes(list: &str, pen: &mut Pen) -> Result<(), String> {
    let mut all: Vec<(&str, Vec<&str>)> = Vec::new();
    for item in list.split(',') {
        match (item.split_once('='), all.last_mut()) {
            (Some((name, value)), _) => all.push((name, vec![value])),
            (None, Some((_, values))) => values.push(item),
            (None, None) => return Err(format!("-W {item}: expected NAME=VALUE")),
        }
    }
    for (name, values) in all {
        match name {
            "depend" => {
                let all: Vec<_> = values.into_iter().map(dependency).collect();
                pen.set("dependency", all.join(","));
            }
            "block" if values.concat().eq_ignore_ascii_case("true") => pen.put("wait", None),
            "block" => {}
            "stagein" | "stageout" => {
                return Err(format!(
                    "-W {name}: the files that a script names are staged, and those that it writes come back; remove this"
                ));
            }
            _ => match getopt::nearest(name, ["depend", "block"].into_iter()) {
                Some(meant) => return Err(format!("unknown -W {name}; did you mean {meant}?")),
                None => pen.ignore(format_args!("-W {name}"), NO_MEANING),
            },
        }
    }
    Ok(())
}

/// `afterokarray:12[].head:13[4]` becomes `afterok:12:13_4`.
fn dependency(item: &str) -> String {
    let parts = item.split(':').map(|part| {
        let id = part.split(['.', '@']).next().unwrap_or_default();
        let id = id.trim_end_matches("array").trim_end_matches("[]");
        id.trim_end_matches(']').replace('[', "_")
    });
    parts.collect::<Vec<_>>().join(":")
}
