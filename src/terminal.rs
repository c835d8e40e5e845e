//! Writes to the user. Text that came from a job cannot drive the terminal, and nothing panics.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use gangway_wire::gang::Stream;
use gangway_wire::protocol::Output;
pub use gangway_wire::text::escape;
use gangway_wire::text::{escape_lines, is_dangerous};

/// Whether a job has left a line without its end where Gangway's next words would join it.
static LINE_OPEN: AtomicBool = AtomicBool::new(false);

/// Gangway's own words, on standard error.
pub fn say(message: impl Display) {
    say_as("gangway", message);
}

/// The words of one of the commands that Gangway stands in for.
pub fn say_as(command: &str, message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(escape).collect();
    let start = if LINE_OPEN.swap(false, Ordering::Relaxed) {
        "\n"
    } else {
        ""
    };
    let _ = io::stderr().write_all(format!("{start}{command}: {}\n", lines.join("\n")).as_bytes());
}

/// For a command that outlasts any outage, as [`gangway_client::Client::persist`] wants.
pub fn say_outage(loss: &gangway_client::ClientError) {
    say(format_args!("{loss}; trying to reconnect"));
}

/// A command's result, on standard output.
pub fn print(text: &str) -> anyhow::Result<()> {
    write_now(io::stdout(), text.as_bytes()).or_else(unless_reader_left)
}

pub fn print_json(value: &serde_json::Value) -> anyhow::Result<()> {
    // JSON itself escapes only the ASCII controls.
    let mut text = String::new();
    for character in format!("{value:#}\n").chars() {
        if character != '\n' && is_dangerous(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                text += &format!("\\u{unit:04x}");
            }
        } else {
            text.push(character);
        }
    }
    print(&text)
}

/// A job's output, byte for byte.
pub fn relay(output: &Output) -> io::Result<()> {
    let is_open = !output.bytes.ends_with(b"\n");
    if is_open != LINE_OPEN.load(Ordering::Relaxed)
        && (output.stream == Stream::Stderr || io::stdout().is_terminal())
    {
        LINE_OPEN.store(is_open, Ordering::Relaxed);
    }
    match output.stream {
        Stream::Stdout => write_now(io::stdout(), &output.bytes),
        Stream::Stderr => write_now(io::stderr(), &output.bytes),
    }
}

/// The output of someone else's job, which must not drive this user's terminal.
pub fn relay_as_text(output: &Output) -> io::Result<()> {
    let is_terminal = match output.stream {
        Stream::Stdout => io::stdout().is_terminal(),
        Stream::Stderr => io::stderr().is_terminal(),
    };
    if !is_terminal {
        return relay(output);
    }
    relay(&Output {
        stream: output.stream,
        bytes: escape_lines(&String::from_utf8_lossy(&output.bytes)).into(),
    })
}

/// A reader that has seen enough, such as `head`, is no failure.
pub fn unless_reader_left(error: io::Error) -> anyhow::Result<()> {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error).context("cannot write the output"),
    }
}

fn write_now(mut to: impl Write, bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes)?;
    to.flush()
}

/// Lines up the rows in columns as wide as their widest cell, so that nothing is cut off.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows
        .into_iter()
        .map(|row| row.map(|cell| escape(&cell)))
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(widths);
        let padded =
            cells.map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()));
        text += padded.collect::<String>().trim_end();
        text.push('\n');
    }
    text
}
