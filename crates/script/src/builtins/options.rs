//! Reads a builtin's options, in GNU's manner.

use crate::expand::UNKNOWN;

#[derive(Default)]
pub struct Args {
    options: Vec<(char, String)>,
    pub operands: Vec<String>,
}

impl Args {
    pub fn operands(words: &[String]) -> Self {
        Self {
            options: Vec::new(),
            operands: words.to_vec(),
        }
    }

    /// Each word of `known` is a letter, then perhaps a mark and a long name. The mark is `=` if
    /// it needs a value, `?` if one may be attached, and `:` if it takes none.
    pub fn parse(known: &str, words: &[String]) -> Result<Self, String> {
        let find = |shown: &str, is_it: &dyn Fn(&str) -> bool| {
            let mut entry = known
                .split_whitespace()
                .find(|it| is_it(it))
                .unwrap_or("")
                .chars();
            let letter = entry.next().ok_or_else(|| unsupported(shown, known));
            letter.map(|letter| (letter, entry.next().unwrap_or(':')))
        };
        let mut args = Self::default();
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let mut add = |args: &mut Self, (letter, mark), attached: &str| {
                let value = match attached {
                    "" if mark == '=' => {
                        rest.next().ok_or_else(|| format!("{word} needs a value"))?
                    }
                    attached => attached,
                };
                args.options.push((letter, value.to_owned()));
                Ok::<_, String>(())
            };
            let body = word.strip_prefix('-').unwrap_or("");
            let is_number = body.starts_with(|it: char| it.is_ascii_digit() || it == UNKNOWN)
                && !known.starts_with('1');
            if is_number && known.contains("n=lines") {
                add(&mut args, ('n', '='), body)?;
            } else if body.is_empty() || is_number {
                args.operands.push(word.clone());
            } else if body == "-" {
                args.operands.extend(rest.by_ref().cloned());
            } else if let Some(long) = body.strip_prefix('-') {
                let (name, value) = long.split_once('=').unwrap_or((long, ""));
                add(
                    &mut args,
                    find(word, &|it| it.get(2..) == Some(name))?,
                    value,
                )?;
            } else {
                let mut letters = body.chars();
                while let Some(letter) = letters.next().filter(|it| *it != UNKNOWN) {
                    let option = find(&format!("-{letter}"), &|it| it.starts_with(letter))?;
                    if option.1 != ':' {
                        add(&mut args, option, letters.as_str())?;
                        break;
                    }
                    add(&mut args, option, "")?;
                }
            }
        }
        Ok(args)
    }

    /// Whether any of these was given.
    pub fn has(&self, letters: &str) -> bool {
        self.options.iter().any(|it| letters.contains(it.0))
    }

    pub fn value(&self, letter: char) -> Option<&str> {
        self.options
            .iter()
            .rfind(|it| it.0 == letter)
            .map(|it| it.1.as_str())
    }
}

fn unsupported(option: &str, known: &str) -> String {
    let letters: Vec<_> = known
        .split_whitespace()
        .map(|it| format!("-{it:.1}"))
        .collect();
    let letters = if letters.is_empty() {
        "none".to_owned()
    } else {
        letters.join(" ")
    };
    format!("option {option} is not supported; here it takes {letters}")
}
