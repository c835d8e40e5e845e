//! Takes HPL's report to where HPL.dat says. To the job, it is always standard output.

use std::fs::File;
use std::io::{self, Write};

use gangway_hpl::dat::Destination;
use gangway_wire::gang::Stream;
use gangway_wire::protocol::Output;

use crate::terminal;

pub struct Report {
    destination: Destination,
    /// Made when the report begins, so that a refused run leaves the last one's alone.
    file: Option<File>,
}

impl Report {
    pub fn to(destination: Destination) -> Self {
        Self {
            destination,
            file: None,
        }
    }

    pub fn deliver(&mut self, output: &Output) -> io::Result<()> {
        match (output.stream, &self.destination) {
            (Stream::Stderr, _) | (_, Destination::Stdout) => terminal::relay(output),
            (_, Destination::Stderr) => terminal::relay(&Output {
                stream: Stream::Stderr,
                bytes: output.bytes.clone(),
            }),
            (_, Destination::File(path)) => {
                let named = |error: io::Error| io::Error::other(format!("{path}: {error}"));
                let file = match &mut self.file {
                    Some(file) => file,
                    None => {
                        let file = File::create(path).map_err(named)?;
                        terminal::say(format_args!("writing the report to {path}"));
                        self.file.insert(file)
                    }
                };
                file.write_all(&output.bytes).map_err(named)
            }
        }
    }
}
