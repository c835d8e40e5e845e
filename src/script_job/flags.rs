//! Lets `submit`'s own parser read directives too.

use std::error::Error;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use gangway_script::directives::{Origin, Reading, Setting, Settings};

use super::Source;
use crate::batch::BatchArgs;

/// Flags, and which of them were given, so that those can be laid over a script's directives.
pub struct Recorded<T> {
    pub parsed: T,
    pub given: Reading,
}

impl<T: Args> Args for Recorded<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}

impl<T: Args> FromArgMatches for Recorded<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given = Reading::default();
        for arg in parser_of::<T>().get_arguments() {
            let id = arg.get_id().as_str();
            let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
            let Some(flag) = arg.get_long().filter(|_| is_given) else {
                continue;
            };
            let raw = matches.get_raw(id).into_iter().flatten();
            let raw: Vec<_> = raw.map(|it| it.to_string_lossy().into_owned()).collect();
            let values = match arg.get_value_delimiter() {
                _ if !arg.get_action().takes_values() => vec![None],
                Some(delimiter) => vec![Some(raw.join(&delimiter.to_string()))],
                None => raw.into_iter().map(Some).collect(),
            };
            given
                .settings
                .extend(values.into_iter().map(|value| Setting {
                    flag: flag.into(),
                    value,
                    origin: Origin::CommandLine,
                }));
        }
        let parsed = T::from_arg_matches(matches)?;
        Ok(Self { parsed, given })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

/// What `sbatch` or `qsub` prints instead of queueing a job, if its command line asks for that.
pub fn help_or_version(typed: &Reading, help: &str) -> Option<String> {
    let version = || format!("gangway {}\n", env!("CARGO_PKG_VERSION"));
    (typed.get("help").map(|_| help.into())).or_else(|| typed.get("version").map(|_| version()))
}

fn parser_of<T: Args>() -> Command {
    T::augment_args(Command::new("submit").no_binary_name(true))
}

/// A refusal is a [`gangway_script::directives::Notice`] about the setting that is wrong.
pub(super) fn parse(settings: &Settings, source: &Source) -> anyhow::Result<BatchArgs> {
    let mut parser = parser_of::<BatchArgs>();
    let command = ["--", &source.name].map(String::from);
    let words = settings
        .iter()
        .map(Setting::to_string)
        .chain(command.clone());
    let error = match parser.try_get_matches_from_mut(words.chain(source.args.clone())) {
        Ok(matches) => return Ok(BatchArgs::from_arg_matches(&matches)?),
        Err(error) => error,
    };
    for setting in settings.iter() {
        let alone = [setting.to_string()].into_iter().chain(command.clone());
        let cause = match parser.try_get_matches_from_mut(alone) {
            Ok(_) => continue,
            Err(error) => match error.source() {
                Some(cause) => cause.to_string(),
                None if setting.value.as_deref() == Some("") => "it needs a value".into(),
                None => continue,
            },
        };
        let refusal = setting.origin.notice(format_args!("{setting}: {cause}"));
        return Err(refusal.into());
    }
    let text = error.to_string();
    let summary = text.lines().next().unwrap_or_default();
    let summary = summary.trim_start_matches("error: ");
    Err(Origin::CommandLine.notice(summary).into())
}
