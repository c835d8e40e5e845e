//! The builtins that change the shell itself.

use std::io::Read;

use super::Args;
use crate::expand::{self, MAX_BYTES, Stop, Values, arithmetic, too_large};
use crate::shell::files::describe;
use crate::shell::{Flags, Outcome, Shell};
use crate::syntax::is_name;

pub fn cd(shell: &mut Shell, args: &Args) -> Outcome {
    let root = shell.files.root.to_string_lossy();
    let name = match &args.operands[..] {
        [] => shell.variables.get("HOME").unwrap_or(&root),
        [name] if name == "-" => shell
            .variables
            .get("OLDPWD")
            .ok_or("OLDPWD not set".to_owned())?,
        [name] => name,
        _ => return Err("too many arguments".to_owned().into()),
    };
    // At its own site such a `cd` works, so what follows was never meant for the directory before.
    let is_fatal = !shell.is_tested && !shell.files.absolute(name).starts_with(shell.files.root);
    let stop = if is_fatal { Stop::Fatal } else { Stop::Error };
    let new = (shell.files.entered(name)).map_err(|error| stop(describe(name, &error)))?;
    let old = std::mem::replace(&mut shell.files.current, new.clone());
    shell.variables.set("OLDPWD", old.to_string_lossy())?;
    shell.variables.set("PWD", new.to_string_lossy())?;
    if args.operands == ["-"] {
        super::text::pwd(shell, args)
    } else {
        Ok(0)
    }
}

fn variable(name: &str) -> Result<&str, String> {
    Some(name)
        .filter(|it| is_name(it))
        .ok_or_else(|| format!("`{name}` cannot name a variable"))
}

/// Shared with the survey, which has variables and no shell.
pub fn export_to(variables: &mut expand::Variables, args: &Args) -> Result<(), String> {
    for operand in &args.operands {
        let (target, value) = operand
            .split_once('=')
            .map_or((&**operand, None), |it| (it.0, Some(it.1)));
        let name = variable(target.strip_suffix('+').unwrap_or(target))?;
        match value {
            Some(value) if name != target => variables.append(name, value.to_owned())?,
            Some(value) => variables.set(name, value)?,
            None => {}
        }
        variables.export(name, !args.has("n"))?;
    }
    Ok(())
}

pub fn export(shell: &mut Shell, args: &Args) -> Outcome {
    export_to(&mut shell.variables, args)?;
    if args.operands.is_empty() {
        super::text::printenv(shell, args)
    } else {
        Ok(0)
    }
}

pub fn unset(shell: &mut Shell, args: &Args) -> Outcome {
    for name in &args.operands {
        shell.variables.replace(variable(name)?, None);
    }
    Ok(0)
}

/// Gives the new positional parameters, if the words of `set` hold any.
pub fn apply_flags<'a>(
    flags: &mut Flags,
    words: &'a [String],
) -> Result<Option<&'a [String]>, String> {
    if words.is_empty() {
        return Err("listing variables is not supported; use env".to_owned());
    }
    let mut rest = words;
    while let Some(word) = rest.first().filter(|it| it.starts_with(['-', '+'])) {
        rest = &rest[1..];
        if word == "--" {
            return Ok(Some(rest));
        }
        for letter in word[1..].chars() {
            let name = if letter == 'o' {
                rest.split_off_first().cloned()
            } else {
                None
            };
            let name = name.unwrap_or(letter.into());
            if !flags.set(&name, word.starts_with('-')) {
                return Err(format!(
                    "option `{name}` is not supported; here it takes -e -f -u -x and -o pipefail"
                ));
            }
        }
    }
    Ok(Some(rest).filter(|it| !it.is_empty()))
}

pub fn set(shell: &mut Shell, args: &Args) -> Outcome {
    if let Some(words) = apply_flags(&mut shell.flags, &args.operands)? {
        shell.variables.positional = Values::new(words.to_vec());
    }
    Ok(0)
}

/// The operand of `shift`, `break` or `continue`.
pub fn count(args: &Args) -> Result<usize, String> {
    args.operands.first().map_or(Ok(1), |it| {
        it.parse().map_err(|_| format!("`{it}` is not a count"))
    })
}

pub fn shift(shell: &mut Shell, args: &Args) -> Outcome {
    let Some(rest) = shell.variables.positional.get(count(args)?..) else {
        return Ok(1);
    };
    shell.variables.positional = Values::new(rest.to_vec());
    Ok(0)
}

pub fn exit(shell: &mut Shell, args: &Args) -> Outcome {
    let code = args.operands.first().map_or(shell.status, |code| {
        code.trim()
            .parse()
            .map(|code: i64| code as u8)
            .unwrap_or_else(|_| {
                shell.complain(&format!("exit: `{code}` is not a number"));
                2
            })
    });
    Err(Stop::Exit(code))
}

fn leave(shell: &Shell, args: &Args, stop: fn(usize) -> Stop) -> Outcome {
    match count(args)?.min(shell.loops) {
        0 => Ok(0),
        loops => Err(stop(loops)),
    }
}

pub fn break_loop(shell: &mut Shell, args: &Args) -> Outcome {
    leave(shell, args, Stop::Break)
}

pub fn continue_loop(shell: &mut Shell, args: &Args) -> Outcome {
    leave(shell, args, Stop::Continue)
}

/// `let`
pub fn calculate(shell: &mut Shell, args: &Args) -> Outcome {
    (args.operands.iter()).try_fold(1, |_, it| {
        Ok(u8::from(arithmetic::evaluate(shell, it)? == Some(0)))
    })
}

/// Gives a line, and whether it had an end. It reads no further, since others share the stream.
fn read_line(mut input: impl Read, is_raw: bool) -> Result<(String, bool), Stop> {
    let (mut line, mut byte, mut is_escaped) = (Vec::new(), [0], false);
    let is_whole = loop {
        if input.read(&mut byte)? == 0 {
            break false;
        }
        match (byte, std::mem::take(&mut is_escaped)) {
            ([b'\n'], false) => break true,
            ([b'\\'], false) if !is_raw => is_escaped = true,
            ([b'\n' | 0], _) => {}
            _ if line.len() == MAX_BYTES => return Err(Stop::Fatal(too_large())),
            _ => line.extend(byte),
        }
    };
    Ok((String::from_utf8_lossy(&line).into_owned(), is_whole))
}

pub fn read(shell: &mut Shell, args: &Args) -> Outcome {
    if shell.loops > 0 {
        shell.loop_input = shell.streams[0].clone();
    }
    let (line, is_whole) = read_line(shell.streams[0].clone(), args.has("r"))?;
    let separators = expand::separators(&shell.variables);
    let separates = |it: char| separators.contains(it);
    let is_space = |it: char| it.is_ascii_whitespace() && separates(it);
    let Some((last, names)) = args.operands.split_last() else {
        shell.variables.set("REPLY", line)?;
        return Ok(u8::from(!is_whole));
    };
    let mut rest = line.trim_matches(is_space);
    for name in names {
        let (field, after) = rest.split_at(rest.find(separates).unwrap_or(rest.len()));
        shell.variables.set(variable(name)?, field)?;
        let after = after.trim_start_matches(is_space);
        rest = after
            .strip_prefix(separates)
            .unwrap_or(after)
            .trim_start_matches(is_space);
    }
    shell.variables.set(variable(last)?, rest)?;
    Ok(u8::from(!is_whole))
}
