//! The builtins that make, move and remove files.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::{Args, contents, for_each, missing_operand};
use crate::paths::base_name;
use crate::shell::{Outcome, Shell};

fn report(shell: &Shell, args: &Args, line: String) -> io::Result<()> {
    if args.has("v") {
        shell.stdout().write_all((line + "\n").as_bytes())
    } else {
        Ok(())
    }
}

fn create_dir(shell: &Shell, name: &str) -> io::Result<()> {
    shell.files.site.create_dir(&shell.files.locate(name)?.1)
}

pub fn mkdir(shell: &mut Shell, args: &Args) -> Outcome {
    for_each(shell, "mkdir", &args.operands, |name| {
        shell.files.locate(name)?;
        let parents = name.match_indices('/').map(|(at, _)| &name[..at]);
        let parents = parents.filter(|it| args.has("p") && shell.files.locate(it).is_ok());
        for dir in parents.chain([name]) {
            if !(args.has("p") && shell.files.is_dir(dir)) {
                create_dir(shell, dir)?;
                report(shell, args, format!("mkdir: created directory '{dir}'"))?;
            }
        }
        Ok(())
    })
}

pub fn touch(shell: &mut Shell, args: &Args) -> Outcome {
    for_each(shell, "touch", &args.operands, |name| {
        if shell.files.metadata(name).is_err() {
            return shell.create(name, true).map(drop);
        }
        let (dir, path) = shell.files.locate(name)?;
        dir.open(path)?
            .into_std()
            .set_modified(std::time::SystemTime::now())
    })
}

pub fn rm(shell: &mut Shell, args: &Args) -> Outcome {
    if args.has("f") && args.operands.is_empty() {
        return Ok(0);
    }
    for_each(shell, "rm", &args.operands, |name| {
        match shell.files.own_metadata(name) {
            Err(error)
                if args.has("f") && (name.is_empty() || error.kind() == ErrorKind::NotFound) =>
            {
                Ok(())
            }
            Err(error) => Err(error),
            Ok(found) if found.is_dir() && !args.has("rR") => Err(ErrorKind::IsADirectory.into()),
            Ok(_)
                if matches!(base_name(name), "." | "..")
                    || shell.files.absolute(name) == shell.files.root =>
            {
                Err(io::Error::other(
                    "refusing to remove `.`, `..` or the job's directory",
                ))
            }
            Ok(_) => remove(shell, args, name),
        }
    })
}

/// One file at a time, since each is charged for.
fn remove(shell: &Shell, args: &Args, name: &str) -> io::Result<()> {
    let mut pending = vec![(name.trim_end_matches('/').to_owned(), false)];
    while let Some((name, is_emptied)) = pending.pop() {
        let (dir, path) = shell.files.locate(&name)?;
        if is_emptied {
            shell
                .files
                .site
                .unname(&path, &mut || dir.remove_dir(&path))?;
            report(shell, args, format!("removed directory '{name}'"))?;
        } else if dir.symlink_metadata(&path)?.is_dir() {
            let children = shell.files.list(&name)?.into_iter().rev();
            pending.push((name.clone(), true));
            pending.extend(children.map(|child| (format!("{name}/{child}"), false)));
        } else {
            shell
                .files
                .site
                .unname(&path, &mut || dir.remove_file(&path))?;
            report(shell, args, format!("removed '{name}'"))?;
        }
    }
    Ok(())
}

/// Gives `act` each source of `cp` or `mv`, with its new name.
fn transfer(
    shell: &Shell,
    command: &str,
    args: &Args,
    act: impl Fn(&str, &str) -> io::Result<()>,
) -> Outcome {
    let (target, sources) = args.operands.split_last().ok_or_else(missing_operand)?;
    let is_into = shell.files.is_dir(target);
    for_each(shell, command, sources, |source| {
        let new = match is_into {
            true => Path::new(target)
                .join(base_name(source))
                .to_string_lossy()
                .into_owned(),
            false
                if sources.len() == 1 && (!target.ends_with('/') || shell.files.is_dir(source)) =>
            {
                target.clone()
            }
            false => return Err(io::Error::other(format!("{target} is not a directory"))),
        };
        if shell
            .files
            .absolute(&new)
            .starts_with(shell.files.absolute(source))
        {
            return Err(io::Error::other(format!(
                "{new} is the same file, or lies inside it"
            )));
        }
        act(source, &new)
    })
}

fn refuse_if_one(shell: &Shell, source: &str, new: &str) -> io::Result<()> {
    match shell.files.are_one(source, new) {
        true => Err(io::Error::other(format!("{new} is the same file"))),
        false => Ok(()),
    }
}

pub fn cp(shell: &mut Shell, args: &Args) -> Outcome {
    transfer(shell, "cp", args, |source, new| {
        let mut pending = vec![(source.to_owned(), new.to_owned())];
        while let Some((source, new)) = pending.pop() {
            if !shell.files.is_dir(&source) {
                if args.has("n") && shell.files.metadata(&new).is_ok() {
                    continue;
                }
                refuse_if_one(shell, &source, &new)?;
                let input = shell.open(&source)?;
                let output = shell.create(&new, false);
                contents::copy(
                    input,
                    output.map_err(|error| io::Error::other(format!("to {new}: {error}")))?,
                )?;
            } else if args.has("rRa") {
                let children = shell.files.list(&source)?.into_iter().rev();
                pending.extend(
                    children.map(|child| (format!("{source}/{child}"), format!("{new}/{child}"))),
                );
                if !shell.files.is_dir(&new) {
                    create_dir(shell, &new)?;
                }
            } else {
                return Err(io::Error::other("it is a directory; add -r"));
            }
            report(shell, args, format!("'{source}' -> '{new}'"))?;
        }
        Ok(())
    })
}

pub fn mv(shell: &mut Shell, args: &Args) -> Outcome {
    transfer(shell, "mv", args, |source, new| {
        if args.has("n") && shell.files.metadata(new).is_ok() {
            return Ok(());
        }
        refuse_if_one(shell, source, new)?;
        let ((dir, from), (_, to)) = (shell.files.locate(source)?, shell.files.locate(new)?);
        shell
            .files
            .site
            .unname(&to, &mut || dir.rename(&from, dir, &to))?;
        report(shell, args, format!("renamed '{source}' -> '{new}'"))
    })
}
