//! The builtins that stream the contents of files.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};

use super::{Args, for_each};
use crate::expand::MAX_BYTES;
use crate::shell::streams::{CHUNK_BYTES, Stream};
use crate::shell::{Outcome, Shell};

type Input<'a> = BufReader<Stream<'a>>;

/// With no operand, or for `-`, the input is the standard one.
fn for_each_input(
    shell: &Shell,
    command: &str,
    args: &Args,
    mut act: impl FnMut(&str, Input) -> io::Result<()>,
) -> Outcome {
    let standard = ["-".to_owned()];
    let names = if args.operands.is_empty() {
        &standard
    } else {
        &args.operands[..]
    };
    for_each(shell, command, names, |name| {
        let stream = if name == "-" {
            shell.streams[0].clone()
        } else {
            shell.open(name)?
        };
        act(name, BufReader::with_capacity(CHUNK_BYTES, stream))
    })
}

pub fn for_each_chunk(
    input: impl Read,
    mut act: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(CHUNK_BYTES, input);
    while let chunk @ [_, ..] = input.fill_buf()? {
        act(chunk)?;
        let length = chunk.len();
        input.consume(length);
    }
    Ok(())
}

pub fn copy(input: impl Read, mut output: impl Write) -> io::Result<()> {
    for_each_chunk(input, |chunk| output.write_all(chunk))
}

pub fn cat(shell: &mut Shell, args: &Args) -> Outcome {
    for_each_input(shell, "cat", args, |name, input| {
        // `cat a >> a` would otherwise never end.
        let length = shell
            .files
            .metadata(name)
            .ok()
            .filter(|it| it.is_file() && name != "-");
        copy(
            input.take(length.map_or(u64::MAX, |it| it.len())),
            shell.stdout(),
        )
    })
}

pub fn tee(shell: &mut Shell, args: &Args) -> Outcome {
    let mut outputs = vec![shell.stdout()];
    let create = |name: &str| {
        shell
            .create(name, args.has("a"))
            .map(|file| outputs.push(file))
    };
    let code = if args.operands.is_empty() {
        0
    } else {
        for_each(shell, "tee", &args.operands, create)?
    };
    for_each_chunk(shell.streams[0].clone(), |chunk| {
        outputs.iter_mut().try_for_each(|it| it.write_all(chunk))
    })?;
    Ok(code)
}

/// A count for `head` or `tail`, and whether it counts from the other end than is usual.
pub fn count(text: &str, command: &str) -> Result<(u64, bool), String> {
    let digits = text.trim().trim_start_matches(['+', '-']);
    let mut units = [('k', 10), ('K', 10), ('M', 20), ('G', 30)].into_iter();
    let (digits, shift) = units
        .find_map(|it| Some((digits.strip_suffix(it.0)?, it.1)))
        .unwrap_or((digits, 0));
    let count: u64 = digits
        .parse()
        .map_err(|_| format!("`{text}` is not a count"))?;
    Ok((
        count.saturating_mul(1 << shift),
        text.starts_with(if command == "head" { '-' } else { '+' }),
    ))
}

/// Passes the first `count` lines or bytes on.
fn take_first(
    input: &mut Input,
    mut count: u64,
    is_lines: bool,
    output: &mut dyn Write,
) -> io::Result<()> {
    while count > 0
        && let chunk @ [_, ..] = input.fill_buf()?
    {
        let last = chunk.iter().position(|byte| {
            count -= u64::from(!is_lines || *byte == b'\n');
            count == 0
        });
        let length = last.map_or(chunk.len(), |last| last + 1);
        output.write_all(&chunk[..length])?;
        input.consume(length);
    }
    Ok(())
}

/// Gives the last `count` lines or bytes, having passed the others on.
fn keep_last(
    input: Input,
    count: u64,
    is_lines: bool,
    others: &mut dyn Write,
) -> io::Result<VecDeque<u8>> {
    let ends_unit = |byte: &u8| !is_lines || *byte == b'\n';
    let (mut kept, mut ends) = (VecDeque::new(), 0);
    for_each_chunk(input, |chunk| {
        kept.extend(chunk);
        ends += chunk.iter().filter(|it| ends_unit(it)).count() as u64;
        let unfinished = u64::from(!kept.back().is_none_or(ends_unit));
        let mut length = 0;
        while ends + unfinished > count && length < kept.len() {
            ends -= u64::from(ends_unit(&kept[length]));
            length += 1;
        }
        others.write_all(&kept.drain(..length).collect::<Vec<_>>())?;
        match kept.len() {
            ..=MAX_BYTES => Ok(()),
            _ => Err(io::Error::other(format!(
                "the end to keep is over {} MiB; count from the start",
                MAX_BYTES >> 20
            ))),
        }
    })?;
    Ok(kept)
}

fn excerpt(shell: &Shell, args: &Args, command: &str) -> Outcome {
    let (count, is_from_other_end) =
        count(args.value('c').or(args.value('n')).unwrap_or("10"), command)?;
    let is_lines = !args.has("c");
    let mut output = shell.stdout();
    let mut gap = "";
    for_each_input(shell, command, args, |name, mut input| {
        if args.operands.len() > 1 && !args.has("q") {
            writeln!(
                output,
                "{}==> {name} <==",
                std::mem::replace(&mut gap, "\n")
            )?;
        }
        match (command, is_from_other_end) {
            ("head", false) => take_first(&mut input, count, is_lines, &mut output),
            ("head", true) => keep_last(input, count, is_lines, &mut output).map(drop),
            (_, false) => copy(
                keep_last(input, count, is_lines, &mut io::sink())?,
                &mut output,
            ),
            (_, true) => {
                take_first(
                    &mut input,
                    count.saturating_sub(1),
                    is_lines,
                    &mut io::sink(),
                )?;
                copy(input, &mut output)
            }
        }
    })
}

pub fn head(shell: &mut Shell, args: &Args) -> Outcome {
    excerpt(shell, args, "head")
}

pub fn tail(shell: &mut Shell, args: &Args) -> Outcome {
    excerpt(shell, args, "tail")
}

/// Lines, words and bytes.
fn measure(input: Input) -> io::Result<[u64; 3]> {
    let (mut counts, mut is_in_word) = ([0; 3], false);
    for_each_chunk(input, |chunk| {
        for byte in chunk {
            let was_in_word =
                std::mem::replace(&mut is_in_word, !matches!(byte, b' ' | b'\t'..=b'\r'));
            counts[0] += u64::from(*byte == b'\n');
            counts[1] += u64::from(is_in_word && !was_in_word);
        }
        counts[2] += chunk.len() as u64;
        Ok(())
    })?;
    Ok(counts)
}

pub fn wc(shell: &mut Shell, args: &Args) -> Outcome {
    let is_shown = ["l", "w", "c"].map(|it| args.has(it) || !args.has("lwc"));
    let sizes = args
        .operands
        .iter()
        .filter_map(|it| shell.files.metadata(it).ok());
    // As in GNU's, columns are as wide as the files' total size.
    let width = match args.operands.len() {
        0 | 1 if is_shown.iter().filter(|it| **it).count() == 1 => 1,
        0 => 7,
        _ => sizes.map(|it| it.len()).sum::<u64>().to_string().len(),
    };
    let row = |counts: [u64; 3], name: &str| {
        let shown = counts.iter().zip(is_shown).filter(|it| it.1);
        let mut columns: Vec<_> = shown.map(|(count, _)| format!("{count:width$}")).collect();
        columns.extend((!args.operands.is_empty()).then(|| name.to_owned()));
        columns.join(" ") + "\n"
    };
    let mut total = [0; 3];
    let code = for_each_input(shell, "wc", args, |name, input| {
        let counts = measure(input)?;
        total = std::array::from_fn(|index| total[index] + counts[index]);
        shell.stdout().write_all(row(counts, name).as_bytes())
    })?;
    if args.operands.len() > 1 {
        shell.print(row(total, "total"))?;
    }
    Ok(code)
}
