//! Reads a script, and tells it from a module.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use gangway_script::MAX_SCRIPT_BYTES;
use gangway_script::directives::{self, Origin};

const EXTENSIONS: [&str; 8] = ["sh", "bash", "slurm", "sbatch", "pbs", "qsub", "job", "sub"];

pub struct Source {
    /// What messages call it, and its `$0`.
    pub name: String,
    pub text: String,
    pub args: Vec<String>,
}

impl Source {
    /// `command` is a file and its arguments. Anything but a script is left for the module's checks.
    pub fn if_script(command: &[String]) -> anyhow::Result<Option<Self>> {
        // What is read from a pipe could not be read again as a module.
        let is_file = |name: &String| Path::new(name).is_file();
        let Some((name, args)) = command.split_first().filter(|(name, _)| is_file(name)) else {
            return Ok(None);
        };
        let Ok(bytes) = File::open(name).and_then(start_of) else {
            return Ok(None);
        };
        let text = String::from_utf8_lossy(&bytes);
        let extension = Path::new(name).extension().unwrap_or_default();
        let is_named_so = (EXTENSIONS.iter()).any(|it| extension.eq_ignore_ascii_case(it));
        let is_script = is_utf16(&bytes)
            || has_interpreter_line(&text)
            || !bytes.contains(&0) && (is_named_so || directives::has_directives(&text));
        (is_script.then(|| Self::decode(name, &bytes, args))).transpose()
    }

    pub fn open(name: &str, args: &[String]) -> anyhow::Result<Self> {
        let bytes = File::open(name).and_then(start_of);
        let bytes = bytes.with_context(|| format!("Unable to open file {name}"))?;
        Self::decode(name, &bytes, args)
    }

    pub fn from_stdin(name: &str) -> anyhow::Result<Self> {
        let bytes = start_of(std::io::stdin()).context("cannot read the script")?;
        Self::decode(name, &bytes, &[])
    }

    pub fn of_command(name: &str, command: &str) -> anyhow::Result<Self> {
        Self::decode(name, command.as_bytes(), &[])
    }

    fn decode(name: &str, bytes: &[u8], args: &[String]) -> anyhow::Result<Self> {
        ensure!(!is_utf16(bytes), "{name} is UTF-16 text; save it as UTF-8");
        ensure!(
            !bytes.contains(&0) || bytes.starts_with(b"#!"),
            "This does not look like a batch script: {name} is not text. \
             Queue a module with `gangway submit {name}`"
        );
        ensure!(
            bytes.len() <= MAX_SCRIPT_BYTES,
            "{name} is longer than the {} KiB that a script may have; move its data to a file",
            MAX_SCRIPT_BYTES >> 10
        );
        for (number, line) in (1..).zip(bytes.split(|&byte| byte == b'\n')) {
            let line = line.trim_ascii();
            if line.contains(&0) {
                bail!("{name}:{number}: there is a NUL byte in this line; remove it");
            }
            if line.contains(&b'\r') {
                bail!("{name}:{number}: a carriage return stands alone; save it with LF line ends");
            }
            // Old scripts have names in Latin-1 in their comments, where nothing is lost by them.
            let is_comment = line.starts_with(b"# ") || line.starts_with(b"##");
            if !is_comment && std::str::from_utf8(line).is_err() {
                bail!("{name}:{number}: this is not UTF-8 text; save the script as UTF-8");
            }
        }
        let text = String::from_utf8_lossy(bytes).into_owned();
        ensure!(
            !without_leading_blanks(&text).is_empty(),
            "{name}: Batch script is empty!"
        );
        Ok(Self {
            name: name.into(),
            text,
            args: args.into(),
        })
    }

    pub fn has_interpreter_line(&self) -> bool {
        has_interpreter_line(&self.text)
    }

    pub(super) fn job_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn line(&self, line: usize) -> Origin {
        let script = self.name.as_str().into();
        Origin::Line { script, line }
    }
}

/// Enough to tell whether it is too long for a script.
fn start_of(file: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    (file.take(MAX_SCRIPT_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

fn without_leading_blanks(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_start()
}

fn has_interpreter_line(text: &str) -> bool {
    without_leading_blanks(text).starts_with("#!")
}
