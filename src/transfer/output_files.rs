//! The files that `-o` and `-e` name.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use gangway_client::Client;
use gangway_wire::gang::Stream;
use gangway_wire::job::JobId;
use gangway_wire::pattern::{self, Subject};
use gangway_wire::protocol::Output;
use gangway_wire::spec::{Files, JobSpec, Place};

use crate::{terminal, views};

/// Each file that takes a job's output, with the streams that go to it.
pub fn routes(
    files: &Files,
    subject: Subject,
    node: Option<&str>,
) -> Vec<(PathBuf, &'static [Stream])> {
    let expand = |pattern: &Option<String>| -> Option<PathBuf> {
        let path = pattern::expand_on(node, pattern.as_ref()?, subject);
        Some(
            Path::new(&path)
                .strip_prefix(".")
                .unwrap_or(path.as_ref())
                .into(),
        )
    };
    match (expand(&files.stdout), expand(&files.stderr)) {
        (Some(out), Some(error)) if out != error => {
            vec![(out, &[Stream::Stdout]), (error, &[Stream::Stderr])]
        }
        (Some(both), _) => vec![(both, &[Stream::Stdout, Stream::Stderr])],
        (None, Some(error)) => vec![(error, &[Stream::Stderr])],
        (None, None) => Vec::new(),
    }
}

/// Says when a batch job's files will appear, if that is later than one would think.
pub fn announce_output_files(id: JobId, files: &Files, is_waiting: bool) {
    let patterns: Vec<_> = files.stdout.iter().chain(&files.stderr).collect();
    if patterns.is_empty() || files.place == Place::Shared {
        return;
    }
    let when = match is_waiting {
        true => "when the job ends".into(),
        false => format!("by `gangway fetch {id}`, once the job has ended"),
    };
    terminal::say(format_args!(
        "{} will be written {when}; until then, see `gangway logs -f {id}`",
        views::brief_list(&patterns, " and ")
    ));
}

/// Where a foreground job's output goes as it comes. A stream with no file goes to the terminal.
pub struct OutputFiles(Vec<(PathBuf, &'static [Stream], File)>);

impl OutputFiles {
    pub async fn create(client: &Client, id: JobId, spec: &JobSpec) -> anyhow::Result<Self> {
        let mut open = Vec::new();
        if spec.files.stdout.is_some() || spec.files.stderr.is_some() {
            let owner = client.who_am_i().await?.name;
            let subject = Subject {
                job: id,
                name: &spec.name,
                owner: &owner,
                task: None,
            };
            for (path, streams) in routes(&spec.files, subject, None) {
                let made = path.parent().map_or(Ok(()), fs::create_dir_all);
                let file = made.and_then(|()| File::create(&path));
                let file =
                    file.with_context(|| format!("cannot write its output to {}", path.display()))?;
                open.push((path, streams, file));
            }
        }
        Ok(Self(open))
    }

    pub fn deliver(&mut self, output: &Output) -> io::Result<()> {
        match self
            .0
            .iter_mut()
            .find(|(_, streams, _)| streams.contains(&output.stream))
        {
            Some((path, _, file)) => (file.write_all(&output.bytes)).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            }),
            None => terminal::relay(output),
        }
    }
}
