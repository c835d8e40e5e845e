//! `gangway man`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::{Cli, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The directory, such as ~/.local/share/man/man1, which is made if need be
    dir: PathBuf,
}

pub fn run(Args { dir }: Args) -> anyhow::Result<ExitCode> {
    fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
    let mut top = Cli::command().disable_help_subcommand(true);
    top.build();
    let pages = write_pages(&top, None, &dir)?;
    terminal::say(format_args!("wrote {pages} pages in {}", dir.display()));
    Ok(ExitCode::SUCCESS)
}

/// Writes the page of `command` and those of the commands beneath it, and counts them.
fn write_pages(command: &Command, parent: Option<&str>, dir: &Path) -> anyhow::Result<usize> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    let file = dir.join(format!("{name}.1"));
    fs::write(&file, page(command, name, parent)?)
        .with_context(|| format!("cannot write {}", file.display()))?;
    let mut pages = 1;
    for inner in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        pages += write_pages(inner, Some(name), dir)?;
    }
    Ok(pages)
}

fn page(command: &Command, name: &str, parent: Option<&str>) -> anyhow::Result<String> {
    // The generator's own synopsis lists every option, and none with its value.
    let usage = command.clone().render_usage().to_string();
    let usage = usage.trim_start_matches("Usage:").trim().to_owned();
    let mut page = Vec::new();
    Man::new(command.clone().override_usage(usage))
        .title(name.to_uppercase())
        // An empty date would shift the fields that follow it.
        .date(" ")
        .source(concat!("Gangway ", env!("CARGO_PKG_VERSION")))
        .manual("Gangway Manual")
        .render(&mut page)?;
    if let Some(parent) = parent {
        let mut see_also = Roff::new();
        see_also.control("SH", ["SEE ALSO"]);
        see_also.text([bold(parent), roman("(1)")]);
        see_also.to_writer(&mut page)?;
    }
    Ok(String::from_utf8(page)?.replace("\n.SH EXTRA\n", "\n.SH NOTES\n"))
}
