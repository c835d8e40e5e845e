//! `ls`

use std::io::{self, Write};

use cap_std::fs::{Metadata, MetadataExt};

use super::{Args, for_each};
use crate::shell::{Outcome, Shell};

pub fn ls(shell: &mut Shell, args: &Args) -> Outcome {
    let mut names = if args.operands.is_empty() {
        vec![".".to_owned()]
    } else {
        args.operands.clone()
    };
    names.sort();
    let (mut files, mut dirs) = (Vec::new(), Vec::new());
    let code = for_each(shell, "ls", &names, |name| {
        match shell.files.metadata(name)? {
            found if found.is_dir() && !args.has("d") => dirs.push(name.to_owned()),
            found => files.push((name.to_owned(), found)),
        }
        Ok(())
    })?;
    let mut gap = if files.is_empty() { "" } else { "\n" };
    show(shell, args, files)?;
    for dir in dirs {
        if names.len() > 1 {
            shell.print(format!("{}{dir}:\n", std::mem::replace(&mut gap, "\n")))?;
        }
        let dots = [".", ".."]
            .into_iter()
            .filter(|_| args.has("a"))
            .map(str::to_owned);
        let names = dots
            .chain(shell.files.list(&dir)?)
            .filter(|it| args.has("aA") || !it.starts_with('.'));
        let entries = names.filter_map(|name| {
            let found = shell.files.metadata(&format!("{dir}/{name}"));
            Some((name, found.or_else(|_| shell.files.metadata(&dir)).ok()?))
        });
        show(shell, args, entries.collect())?;
    }
    Ok(code * 2)
}

fn show(shell: &Shell, args: &Args, mut entries: Vec<(String, Metadata)>) -> io::Result<()> {
    if args.has("t") {
        entries.sort_by_key(|it| std::cmp::Reverse((it.1.mtime(), it.1.mtime_nsec())));
    }
    if args.has("r") {
        entries.reverse();
    }
    let mut output = io::BufWriter::new(shell.stdout());
    for (name, found) in entries {
        if args.has("l") {
            let bits = "rwxrwxrwx".char_indices();
            let mode: String = bits
                .map(|(at, it)| {
                    if found.mode() & (0o400 >> at) == 0 {
                        '-'
                    } else {
                        it
                    }
                })
                .collect();
            let kind = if found.is_dir() { 'd' } else { '-' };
            let changed = jiff::Timestamp::from_second(found.mtime()).unwrap_or_default();
            let size = if args.has("h") {
                rounded(found.len())
            } else {
                found.len().to_string()
            };
            let (links, user, group) = (found.nlink(), found.uid(), found.gid());
            write!(
                output,
                "{kind}{mode} {links} {user} {group} {size:>10} {} ",
                changed.strftime("%b %e %R")
            )?;
        }
        writeln!(output, "{name}")?;
    }
    output.flush()
}

fn rounded(bytes: u64) -> String {
    let mut units = [("T", 40), ("G", 30), ("M", 20), ("K", 10)].into_iter();
    match units.find(|(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) => format!("{:.1}{unit}", bytes as f64 / (1u64 << shift) as f64),
        None => bytes.to_string(),
    }
}
