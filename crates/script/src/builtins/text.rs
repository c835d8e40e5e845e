//! The builtins that only print.

use std::io::{BufWriter, Write};

use super::escapes::{self, Dialect};
use super::{Args, missing_operand, printf};
use crate::paths::base_name;
use crate::shell::{Outcome, Shell};

pub fn echo(shell: &mut Shell, args: &Args) -> Outcome {
    let is_option = |word: &&String| {
        word.strip_prefix('-')
            .is_some_and(|it| !it.is_empty() && it.chars().all(|it| "neE".contains(it)))
    };
    let (options, words) = args
        .operands
        .split_at(args.operands.iter().take_while(is_option).count());
    let (options, text) = (options.concat(), words.join(" "));
    let (mut bytes, is_cut) = match options.rfind('e') > options.rfind('E') {
        true => escapes::decode(&text, Dialect::Echo),
        false => (text.into_bytes(), false),
    };
    if !is_cut && !options.contains('n') {
        bytes.push(b'\n');
    }
    shell.print(bytes)
}

pub fn pwd(shell: &mut Shell, _: &Args) -> Outcome {
    shell.print(format!("{}\n", shell.files.current.display()))
}

pub fn hostname(shell: &mut Shell, args: &Args) -> Outcome {
    let name = shell.files.site.hostname();
    let short = name.split('.').next().filter(|_| args.has("s"));
    shell.print(format!("{}\n", short.unwrap_or(name)))
}

/// The job's CPUs on this node.
pub fn nproc(shell: &mut Shell, _: &Args) -> Outcome {
    let cpus = shell.variables.get("SLURM_CPUS_ON_NODE");
    shell.print(format!("{}\n", cpus.unwrap_or("1")))
}

pub fn printenv(shell: &mut Shell, args: &Args) -> Outcome {
    let all = shell.variables.exported();
    if args.operands.is_empty() {
        return all.iter().try_fold(0, |_, (name, value)| {
            shell.print(format!("{name}={value}\n"))
        });
    }
    args.operands
        .iter()
        .try_fold(0, |code, name| match all.iter().find(|it| it.0 == *name) {
            Some((_, value)) => shell.print(format!("{value}\n")).map(|_| code),
            None => Ok(1),
        })
}

pub fn basename(shell: &mut Shell, args: &Args) -> Outcome {
    let path = args.operands.first().ok_or_else(missing_operand)?;
    let name = match base_name(path) {
        "" if !path.is_empty() => "/",
        name => name,
    };
    let stem = args
        .operands
        .get(1)
        .and_then(|suffix| name.strip_suffix(suffix));
    shell.print(format!(
        "{}\n",
        stem.filter(|it| !it.is_empty()).unwrap_or(name)
    ))
}

pub fn dirname(shell: &mut Shell, args: &Args) -> Outcome {
    super::for_each(shell, "dirname", &args.operands, |path| {
        let parent = path
            .trim_end_matches('/')
            .rsplit_once('/')
            .map(|it| it.0.trim_end_matches('/'));
        let top = if path.starts_with('/') { "/" } else { "." };
        writeln!(
            shell.stdout(),
            "{}",
            parent.filter(|it| !it.is_empty()).unwrap_or(top)
        )
    })
}

/// A decimal number as its digits, and how many of them follow the point.
fn decimal(text: &str) -> Result<(i64, u32), String> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    let digits = [whole, fraction]
        .concat()
        .parse()
        .ok()
        .filter(|_| fraction.len() < 19);
    Ok((
        digits.ok_or_else(|| format!("`{text}` is not a decimal number"))?,
        fraction.len() as u32,
    ))
}

pub fn seq(shell: &mut Shell, args: &Args) -> Outcome {
    let given: [&str; 3] = match &args.operands[..] {
        [last] => ["1", "1", last],
        [first, last] => [first, "1", last],
        [first, step, last] => [first, step, last],
        _ => return Err("it takes one to three numbers".to_owned().into()),
    };
    let numbers = [decimal(given[0])?, decimal(given[1])?, decimal(given[2])?];
    let places = numbers[0].1.max(numbers[1].1);
    let finest = places.max(numbers[2].1);
    let [first, step, last] =
        numbers.map(|(digits, own)| i128::from(digits) * 10i128.pow(finest - own));
    if step == 0 {
        return Err("the step is 0".to_owned().into());
    }
    let show = |value: i128, width: usize| {
        let (digits, unit) = (
            value.abs() / 10i128.pow(finest - places),
            10i128.pow(places),
        );
        let fraction = if places == 0 {
            String::new()
        } else {
            format!(".{:01$}", digits % unit, places as usize)
        };
        let sign = if value < 0 { "-" } else { "" };
        format!(
            "{sign}{:01$}{fraction}",
            digits / unit,
            width.saturating_sub(sign.len() + fraction.len())
        )
    };
    let widest = [
        show(first, 0).len(),
        show(last, 0).len(),
        given[0].len().min(64),
    ];
    let width = widest
        .into_iter()
        .max()
        .filter(|_| args.has("w"))
        .unwrap_or(0);
    let mut output = BufWriter::new(shell.stdout());
    let mut value = first;
    while (last - value).signum() != -step.signum() {
        if value != first {
            output.write_all(args.value('s').unwrap_or("\n").as_bytes())?;
        }
        match args.value('f') {
            Some(format) => drop(printf::render(format, &[show(value, 0)], &mut output)?),
            None => output.write_all(show(value, width).as_bytes())?,
        }
        value += step;
    }
    if value != first {
        output.write_all(b"\n")?;
    }
    output.flush()?;
    Ok(0)
}
