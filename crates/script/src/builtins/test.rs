//! `test`, `[`, and the operators that `[[` shares with them.

use cap_std::fs::{MetadataExt, PermissionsExt};

use super::Args;
use crate::paths::is_device;
use crate::shell::{Outcome, Shell};

/// Bounds the recursion of `!` and `(`.
const MAX_WORDS: usize = 256;
const UNARY: [&str; 14] = [
    "-n", "-z", "-v", "-t", "-a", "-e", "-f", "-d", "-s", "-r", "-w", "-x", "-L", "-h",
];

pub fn check_operator(operator: &str) -> Result<(), String> {
    if UNARY.contains(&operator) {
        Ok(())
    } else {
        Err(format!("the test `{operator}` is not supported"))
    }
}

pub fn names_file(operator: &str) -> bool {
    UNARY[4..].contains(&operator)
}

pub fn compares_numbers(operator: &str) -> bool {
    matches!(operator, "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge")
}

fn is_binary(operator: &str) -> bool {
    compares_numbers(operator)
        || matches!(
            operator,
            "=" | "==" | "!=" | "<" | ">" | "-nt" | "-ot" | "-ef"
        )
}

pub fn unary(shell: &Shell, operator: &str, operand: &str) -> Result<bool, String> {
    check_operator(operator)?;
    Ok(match operator {
        "-n" => !operand.is_empty(),
        "-z" => operand.is_empty(),
        "-v" => shell.variables.get(operand).is_some(),
        // A job has no terminal.
        "-t" => false,
        "-L" | "-h" => (shell.files.own_metadata(operand)).is_ok_and(|it| it.is_symlink()),
        _ if is_device(operand) => matches!(operator, "-a" | "-e" | "-r" | "-w"),
        _ if shell.files.virtual_file(operand).is_some() => {
            matches!(operator, "-a" | "-e" | "-f" | "-r" | "-s")
        }
        _ => shell
            .files
            .metadata(operand)
            .is_ok_and(|found| match operator {
                "-f" => found.is_file(),
                "-d" => found.is_dir(),
                "-s" => found.len() > 0,
                "-w" => !found.permissions().readonly(),
                "-x" => found.permissions().mode() & 0o100 != 0 || is_module(shell, operand),
                _ => true,
            }),
    })
}

/// A module runs whatever its mode.
fn is_module(shell: &Shell, name: &str) -> bool {
    shell.open(name).is_ok_and(starts_as_module)
}

pub fn starts_as_module(mut file: impl std::io::Read) -> bool {
    let mut magic = [0; 4];
    file.read_exact(&mut magic).is_ok() && magic == *b"\0asm"
}

pub fn binary(shell: &Shell, left: &str, operator: &str, right: &str) -> Result<bool, String> {
    let number = |text: &str| {
        text.trim()
            .parse::<i64>()
            .map_err(|_| format!("`{text}` is not an integer"))
    };
    let changed = |name| {
        shell
            .files
            .metadata(name)
            .ok()
            .map(|it| (it.mtime(), it.mtime_nsec()))
    };
    let order = match operator {
        "-ef" => {
            return Ok(changed(left).is_some()
                && shell.files.absolute(left) == shell.files.absolute(right));
        }
        "-nt" | "-ot" => changed(left).cmp(&changed(right)),
        _ if compares_numbers(operator) => number(left)?.cmp(&number(right)?),
        _ => left.cmp(right),
    };
    Ok(match operator {
        "-ne" | "!=" => order.is_ne(),
        "-lt" | "-ot" | "<" => order.is_lt(),
        "-gt" | "-nt" | ">" => order.is_gt(),
        "-le" => order.is_le(),
        "-ge" => order.is_ge(),
        _ => order.is_eq(),
    })
}

pub fn test(shell: &mut Shell, args: &Args) -> Outcome {
    decide(shell, Some(&args.operands))
}

pub fn bracket(shell: &mut Shell, args: &Args) -> Outcome {
    decide(shell, args.operands.strip_suffix(&["]".to_owned()]))
}

fn decide(shell: &Shell, words: Option<&[String]>) -> Outcome {
    let words = words.map(|words| words.iter().map(String::as_str).collect::<Vec<_>>());
    let holds = match words.as_deref() {
        None => Err("missing `]`".to_owned()),
        Some([]) => Ok(false),
        Some(mut rest) => match (rest.len() <= MAX_WORDS).then(|| any(shell, &mut rest)) {
            Some(holds) if rest.is_empty() || holds.is_err() => holds,
            _ => Err("too many arguments; is a variable unquoted?".to_owned()),
        },
    };
    let holds = holds.inspect_err(|reason| shell.complain(&format!("test: {reason}")));
    Ok(holds.map_or(2, |holds| u8::from(!holds)))
}

fn any(shell: &Shell, rest: &mut &[&str]) -> Result<bool, String> {
    let (mut earlier, mut holds) = (false, term(shell, rest)?);
    while let [joint @ ("-a" | "-o"), after @ ..] = *rest {
        *rest = after;
        let next = term(shell, rest)?;
        (earlier, holds) = if *joint == "-a" {
            (earlier, holds && next)
        } else {
            (earlier || holds, next)
        };
    }
    Ok(earlier || holds)
}

fn term(shell: &Shell, rest: &mut &[&str]) -> Result<bool, String> {
    let (holds, length) = match **rest {
        [] => return Err("an operand is missing".to_owned()),
        [left, operator, right, ..] if is_binary(operator) => {
            (binary(shell, left, operator, right)?, 3)
        }
        ["!", _, ..] => {
            *rest = &rest[1..];
            return Ok(!term(shell, rest)?);
        }
        ["(", _, ..] => {
            *rest = &rest[1..];
            let holds = any(shell, rest)?;
            return rest
                .split_off_first()
                .filter(|it| **it == ")")
                .map(|_| holds)
                .ok_or("missing `)`".to_owned());
        }
        [operator, operand, ..] if operator.len() == 2 && operator.starts_with('-') => {
            (unary(shell, operator, operand)?, 2)
        }
        [word, ..] => (!word.is_empty(), 1),
    };
    *rest = &rest[length..];
    Ok(holds)
}
