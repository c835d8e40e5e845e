//! `printf`

use std::io::{self, BufWriter, Write};

use super::escapes::{self, Dialect};
use super::{Args, missing_operand};
use crate::expand::{Stop, arithmetic};
use crate::shell::{Outcome, Shell};

const MAX_WIDTH: usize = 4096;

pub fn printf(shell: &mut Shell, args: &Args) -> Outcome {
    let words = args
        .operands
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(&args.operands);
    let (format, values) = words.split_first().ok_or_else(missing_operand)?;
    let mut output = BufWriter::new(shell.stdout());
    let mistake = render(format, values, &mut output)?;
    output.flush()?;
    mistake.map_or(Ok(0), |value| {
        Err(format!("`{value}` is not a number").into())
    })
}

pub fn check_format(format: &str) -> Result<(), String> {
    match render(format, &[], &mut io::sink()) {
        Err(Stop::Error(reason)) => Err(reason),
        _ if format == "-v" => Err("option -v is not supported; write name=$(printf …)".to_owned()),
        _ => Ok(()),
    }
}

/// Repeats the format until the values are used. Gives the last that should have been a number.
pub fn render(
    format: &str,
    values: &[String],
    output: &mut dyn Write,
) -> Result<Option<String>, Stop> {
    let mut values = Values {
        rest: values,
        mistake: None,
    };
    loop {
        let before = values.rest.len();
        let mut rest = format;
        while let Some((text, after)) = rest.split_once('%') {
            output.write_all(&escapes::decode(text, Dialect::C).0)?;
            rest = after;
            output.write_all(&Conversion::read(&mut rest, &mut values)?.apply(&mut values)?)?;
        }
        output.write_all(&escapes::decode(rest, Dialect::C).0)?;
        if values.rest.is_empty() || values.rest.len() == before {
            return Ok(values.mistake);
        }
    }
}

struct Values<'a> {
    rest: &'a [String],
    mistake: Option<String>,
}

impl<'a> Values<'a> {
    fn text(&mut self) -> &'a str {
        self.rest.split_off_first().map_or("", String::as_str)
    }

    fn number<T: Default>(&mut self, parse: impl Fn(&str) -> Option<T>) -> T {
        let text = self.text().trim();
        let number = parse(text);
        if number.is_none() && !text.is_empty() {
            self.mistake = Some(text.to_owned());
        }
        number.unwrap_or_default()
    }

    fn integer(&mut self) -> i64 {
        self.number(|text| match text.strip_prefix('-') {
            Some(digits) => arithmetic::integer(digits).map(i64::wrapping_neg),
            None => arithmetic::integer(text.trim_start_matches('+')),
        })
    }
}

struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

fn take_while<'a>(rest: &mut &'a str, allowed: &str) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|it| !allowed.contains(it)).unwrap_or(rest.len()));
    taken
}

impl Conversion {
    fn read(rest: &mut &str, values: &mut Values) -> Result<Self, String> {
        let mut flags = take_while(rest, "-+ 0'").to_owned();
        let mut size = |rest: &mut &str| {
            let size = match take_while(rest, "*0123456789") {
                "*" => values.integer(),
                "" => 0,
                digits => digits.parse().unwrap_or(i64::MAX),
            };
            flags.extend((size < 0).then_some('-'));
            let size = usize::try_from(size.unsigned_abs())
                .ok()
                .filter(|it| *it <= MAX_WIDTH);
            size.ok_or_else(|| format!("a width may be {MAX_WIDTH} at most"))
        };
        let width = size(rest)?;
        let precision = (!take_while(rest, ".").is_empty())
            .then(|| size(rest))
            .transpose()?;
        take_while(rest, "hlL");
        let letter = rest
            .chars()
            .next()
            .ok_or("the format ends in %; write %% for a percent sign")?;
        *rest = &rest[letter.len_utf8()..];
        Ok(Self {
            flags,
            width,
            precision,
            letter,
        })
    }

    fn apply(&self, values: &mut Values) -> Result<Vec<u8>, String> {
        let (is_negative, digits) = match self.letter {
            '%' => return Ok(b"%".to_vec()),
            's' => return Ok(self.text(values.text().into(), self.precision)),
            'c' => return Ok(self.text(values.text().into(), Some(1))),
            'b' => {
                return Ok(self.text(
                    escapes::decode(values.text(), Dialect::Echo).0,
                    self.precision,
                ));
            }
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' => {
                let (value, least) = (values.integer(), self.precision.unwrap_or(0));
                match self.letter {
                    'u' => (false, format!("{:0least$}", value.cast_unsigned())),
                    'o' => (false, format!("{value:0least$o}")),
                    'x' | 'X' => (false, format!("{value:0least$x}")),
                    _ => (value < 0, format!("{:0least$}", value.unsigned_abs())),
                }
            }
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' => {
                let value: f64 = values.number(|it| it.parse().ok());
                (value < 0.0, self.real(value.abs()))
            }
            other => return Err(format!("%{other} is not supported")),
        };
        let mut signs = ["+", " "].into_iter().filter(|it| self.flags.contains(it));
        let sign = if is_negative {
            "-"
        } else {
            signs.next().unwrap_or("")
        };
        let has_zeros = self.flags.contains('0') && !self.flags.contains('-');
        let least = if has_zeros {
            self.width.saturating_sub(sign.len())
        } else {
            0
        };
        let number = format!("{sign}{digits:0>least$}");
        Ok(self.text(
            if self.letter.is_uppercase() {
                number.to_uppercase()
            } else {
                number
            }
            .into(),
            None,
        ))
    }

    fn real(&self, value: f64) -> String {
        let precision = self.precision.unwrap_or(6);
        let scientific = |places: usize| {
            let text = format!("{value:.places$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (digits.to_owned(), exponent.parse::<isize>().unwrap_or(0))
        };
        let trimmed = |digits: &str| match digits.contains('.') {
            true => digits
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned(),
            false => digits.to_owned(),
        };
        match self.letter.to_ascii_lowercase() {
            _ if !value.is_finite() => value.to_string().to_lowercase(),
            'f' => format!("{value:.precision$}"),
            'e' => {
                let (digits, exponent) = scientific(precision);
                format!("{digits}e{exponent:+03}")
            }
            _ => {
                let places = precision.saturating_sub(1);
                let (digits, exponent) = scientific(places);
                match places
                    .checked_add_signed(-exponent)
                    .filter(|_| exponent >= -4)
                {
                    Some(places) => trimmed(&format!("{value:.places$}")),
                    None => format!("{}e{exponent:+03}", trimmed(&digits)),
                }
            }
        }
    }

    fn text(&self, mut bytes: Vec<u8>, most: Option<usize>) -> Vec<u8> {
        bytes.truncate(most.unwrap_or(usize::MAX));
        let padding = vec![b' '; self.width.saturating_sub(bytes.len())];
        if self.flags.contains('-') {
            [bytes, padding]
        } else {
            [padding, bytes]
        }
        .concat()
    }
}
