//! Turns `#SBATCH` and `#PBS` lines, and the command lines of `sbatch` and `qsub`, into [`Setting`]s
//! of `gangway submit`'s flags. Their values are left for that command's own parser.
//!
//! | Module | Holds |
//! |---|---|
//! | `lines` | which lines are directives, and which only look like them |
//! | `getopt` | options and their values, in every spelling |
//! | `slurm`, `slurm_options` | `sbatch`'s options and variables; what becomes of each |
//! | `pbs`, `pbs_resources` | `qsub`'s options; what `-l` asks for |
//! | `settings` | which of two settings wins |

pub(crate) mod getopt;
mod lines;
pub mod pbs;
mod pbs_resources;
mod settings;
pub mod slurm;
pub(crate) mod slurm_options;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};
use std::sync::Arc;

use self::lines::Prefix;
pub use self::settings::Settings;

/// The scheduler whose habits a job has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Slurm,
    Pbs,
}

/// Where something was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Line { script: Arc<str>, line: usize },
    Variable(&'static str),
    CommandLine,
}

impl Origin {
    pub fn notice(&self, message: impl Display) -> Notice {
        Notice {
            origin: self.clone(),
            message: message.to_string(),
        }
    }
}

/// A warning about an option, or why it was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub origin: Origin,
    pub message: String,
}

impl Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::Line { script, line } => write!(f, "{script}:{line}: ")?,
            Origin::Variable(name) => write!(f, "{name}: ")?,
            Origin::CommandLine => {}
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Notice {}

/// One flag, by its long name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    pub flag: String,
    pub value: Option<String>,
    pub origin: Origin,
}

impl Setting {
    /// The value, or else nothing.
    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

/// As one word of a command line.
impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => write!(f, "--{}={value}", self.flag),
            None => write!(f, "--{}", self.flag),
        }
    }
}

/// What was read, in order.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub settings: Vec<Setting>,
    pub warnings: Vec<Notice>,
}

impl Reading {
    pub fn get(&self, flag: &str) -> Option<&Setting> {
        self.settings.iter().rfind(|setting| setting.flag == flag)
    }

    /// Removes every setting of `flag`, and gives the last.
    pub fn take(&mut self, flag: &str) -> Option<Setting> {
        (self.settings.extract_if(.., |setting| setting.flag == flag)).last()
    }

    /// Adds what outranks all that was read so far.
    pub fn extend(&mut self, later: Self) {
        self.settings.extend(later.settings);
        self.warnings.extend(later.warnings);
    }

    fn at<'a>(&'a mut self, origin: &'a Origin) -> Pen<'a> {
        Pen {
            reading: self,
            origin,
        }
    }
}

/// Adds to a reading what one line, variable or command line says.
struct Pen<'a> {
    reading: &'a mut Reading,
    origin: &'a Origin,
}

impl Pen<'_> {
    fn put(&mut self, flag: &str, value: Option<String>) {
        self.reading.settings.push(Setting {
            flag: flag.into(),
            value,
            origin: self.origin.clone(),
        });
    }

    fn set(&mut self, flag: &str, value: impl Display) {
        self.put(flag, Some(value.to_string()));
    }

    fn warn(&mut self, message: impl Display) {
        self.reading.warnings.push(self.origin.notice(message));
    }

    fn ignore(&mut self, what: impl Display, why: &str) {
        self.warn(format_args!("ignoring {what}: {why}"));
    }
}

/// Why an option of a site's own is ignored.
const NO_MEANING: &str = "it means nothing here";
const NO_START_TIME: &str = "a job cannot wait for a time; hold it, and use `gangway release` then";
const NO_NAMED_NODES: &str = "a job cannot name its nodes; choose them by partition or by feature";

/// Whether any line before the first command is a directive.
pub fn has_directives(text: &str) -> bool {
    !lines::scan("", text).directives.is_empty()
}

/// Reads a script's directives. Those of its dialect win, which is `chosen`, or else that of its lines.
///
/// As `qsub` does, PBS's dialect leaves out `#SBATCH` lines, unless there are no others.
pub fn read(
    script: &str,
    text: &str,
    chosen: Option<Dialect>,
    ignore_pbs: bool,
) -> Result<(Reading, Dialect), Notice> {
    let lines::Scan {
        directives,
        warnings,
    } = lines::scan(script, text);
    let of = |prefix| directives.iter().filter(move |it| it.prefix == prefix);
    let (has_slurm, has_pbs) = (of(Prefix::Slurm).count() > 0, of(Prefix::Pbs).count() > 0);
    let dialect = chosen.unwrap_or(match has_pbs && !has_slurm {
        true => Dialect::Pbs,
        false => Dialect::Slurm,
    });
    let read_all = |prefix, read: fn(&[String], &mut Pen) -> Result<(), String>| {
        let mut reading = Reading::default();
        for directive in of(prefix) {
            (directive.words())
                .and_then(|words| read(&words, &mut reading.at(&directive.origin)))
                .map_err(|cause| directive.origin.notice(cause))?;
        }
        Ok::<_, Notice>(reading)
    };
    let for_slurm = match dialect == Dialect::Pbs && has_pbs {
        true => Reading::default(),
        false => read_all(Prefix::Slurm, slurm::directive)?,
    };
    let mut reading = match ignore_pbs || for_slurm.get("ignore-pbs").is_some() {
        true => Reading::default(),
        false => read_all(Prefix::Pbs, pbs::directive)?,
    };
    reading.extend(for_slurm);
    reading.extend(read_all(Prefix::Gangway, slurm::own_directive)?);
    reading.warnings.extend(warnings);
    Ok((reading, dialect))
}
