//! Reads the quotes and expansions inside a word, in one pass.
//!
//! brush-parser's own grammar for words takes exponential time on nested expansions.

use super::lower::Lowering;
use super::{Elements, Operation, Parameter, Part, Piece, Word, name_length};
use crate::builtins::escapes::{self, Dialect};

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Bare,
    Double,
    HereDocument,
}

/// The length of the quotation, expansion, escape or single character that starts `text`.
pub fn span(text: &str) -> Option<usize> {
    let mut closers = Vec::new();
    let mut rest = text.chars();
    loop {
        let character = rest.next()?;
        match (closers.last().copied(), character) {
            (Some(closer), _) if closer == character => drop(closers.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(rest.next()),
            (Some('`'), _) | (Some('"'), '\'') => {}
            (_, '\'' | '"' | '`') => closers.push(character),
            (_, '$') if rest.as_str().starts_with(['(', '{']) => {
                closers.push(if rest.next() == Some('(') { ')' } else { '}' });
            }
            (Some(')'), '(') => closers.push(')'),
            _ => {}
        }
        if closers.is_empty() {
            return Some(text.len() - rest.as_str().len());
        }
    }
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix)
        .map(|after| *rest = after)
        .is_some()
}

fn eat_any(rest: &mut &str, choices: &str) -> Option<char> {
    let first = rest.chars().next().filter(|it| choices.contains(*it))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take<'a>(rest: &mut &'a str, length: usize) -> &'a str {
    let (taken, after) = rest.split_at(length);
    *rest = after;
    taken
}

fn take_span<'a>(rest: &mut &'a str) -> Result<&'a str, String> {
    let length = span(rest).ok_or_else(|| format!("{rest:.20} is never closed"))?;
    Ok(take(rest, length))
}

fn push_character(word: &mut Word, character: char, is_quoted: bool) {
    match word.last_mut() {
        Some(Piece {
            is_quoted: was,
            part: Part::Text(text),
        }) if *was == is_quoted => text.push(character),
        _ => word.push(Piece::text(character, is_quoted)),
    }
}

fn plain(name: &str) -> Parameter {
    let elements = match name {
        "@" => Elements::Each,
        "*" => Elements::Joined,
        _ => Elements::First,
    };
    Parameter {
        name: name.to_owned(),
        elements,
        operation: Operation::Value,
    }
}

/// Outside braces, a positional parameter has one digit.
fn take_name<'a>(rest: &mut &'a str, most_digits: usize) -> Option<&'a str> {
    let digits = rest
        .bytes()
        .take(most_digits)
        .take_while(u8::is_ascii_digit)
        .count();
    let special = usize::from(rest.starts_with(['@', '*', '#', '?', '$', '-']));
    let length = name_length(rest).max(digits).max(special);
    (length > 0).then(|| take(rest, length))
}

impl Lowering {
    pub(super) fn word(&mut self, mut text: &str) -> Result<Word, String> {
        let mut word = Word::new();
        if text == "~" || text.starts_with("~/") {
            text = &text[1..];
            word.push(Piece {
                is_quoted: true,
                part: Part::Parameter(Box::new(plain("HOME"))),
            });
        }
        word.extend(self.pieces(&mut text, Quoting::Bare, "")?);
        Ok(word)
    }

    /// Reads up to, and not including, one of `stops`.
    pub(super) fn pieces(
        &mut self,
        rest: &mut &str,
        quoting: Quoting,
        stops: &str,
    ) -> Result<Word, String> {
        let is_quoted = quoting != Quoting::Bare;
        let mut word = Word::new();
        while let Some(character) = rest.chars().next().filter(|it| !stops.contains(*it)) {
            match character {
                '\\' => escape(rest, quoting, &mut word),
                '\'' if !is_quoted => {
                    let quoted = take_span(rest)?;
                    word.push(Piece::text(&quoted[1..quoted.len() - 1], true));
                }
                '"' if quoting != Quoting::HereDocument => {
                    take(rest, 1);
                    let inner = self.pieces(rest, Quoting::Double, "\"")?;
                    if !eat(rest, "\"") {
                        return Err("a \" is never closed".to_owned());
                    }
                    if inner.is_empty() {
                        word.push(Piece::text("", true));
                    }
                    word.extend(inner);
                }
                '$' if !is_quoted && rest.starts_with("$'") => word.push(c_string(rest)?),
                '$' | '`' => {
                    let part = self.nested(|this| this.expansion(rest, quoting))?;
                    word.push(Piece { is_quoted, part });
                }
                _ => {
                    take(rest, character.len_utf8());
                    push_character(&mut word, character, is_quoted);
                }
            }
        }
        Ok(word)
    }

    fn expansion(&mut self, rest: &mut &str, quoting: Quoting) -> Result<Part, String> {
        if rest.starts_with('`') {
            let quoted = take_span(rest)?;
            let parts = quoted[1..quoted.len() - 1].split("\\\\");
            let parts: Vec<_> = parts
                .map(|it| it.replace("\\`", "`").replace("\\$", "$"))
                .collect();
            return self.program(&parts.join("\\")).map(Part::Command);
        }
        if rest.starts_with("$(") {
            let whole = take_span(rest)?;
            let inner = &whole[2..whole.len() - 1];
            return match inner.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
                Some(expression) => self.arithmetic(expression).map(Part::Arithmetic),
                None => self.program(inner).map(Part::Command),
            };
        }
        let whole = *rest;
        if eat(rest, "${") {
            let parameter = self.braced(rest, quoting)?.filter(|_| eat(rest, "}"));
            let shown = || &whole[..span(whole).unwrap_or(whole.len())];
            let parameter =
                parameter.ok_or_else(|| format!("{:.60} is not a supported expansion", shown()))?;
            return Ok(Part::Parameter(Box::new(parameter)));
        }
        take(rest, 1);
        match take_name(rest, 1) {
            Some(name) => Ok(Part::Parameter(Box::new(plain(name)))),
            None if rest.starts_with('[') => Err("$[…] is not supported; write $((…))".to_owned()),
            None => Ok(Part::Text("$".to_owned())),
        }
    }

    pub(super) fn arithmetic(&mut self, text: &str) -> Result<Word, String> {
        self.pieces(
            &mut &*text.replace(super::guard::MASK, ""),
            Quoting::Double,
            "",
        )
    }

    /// The inside of `${…}`.
    fn braced(&mut self, rest: &mut &str, quoting: Quoting) -> Result<Option<Parameter>, String> {
        let is_length = !rest.starts_with("#}") && eat(rest, "#");
        let Some(mut parameter) = take_name(rest, 9).map(plain) else {
            return Ok(None);
        };
        if eat(rest, "[@]") {
            parameter.elements = Elements::Each;
        } else if eat(rest, "[*]") {
            parameter.elements = Elements::Joined;
        } else if eat(rest, "[") {
            parameter.elements = Elements::At(self.pieces(rest, Quoting::Double, "]")?);
            eat(rest, "]");
        }
        parameter.operation = if is_length {
            Operation::Length
        } else {
            self.operation(rest, quoting)?
        };
        Ok(Some(parameter))
    }

    fn operation(&mut self, rest: &mut &str, quoting: Quoting) -> Result<Operation, String> {
        let has_colon = eat(rest, ":");
        if let Some(operator) = eat_any(rest, "-=?+") {
            let word = self.pieces(rest, quoting, "}")?;
            return Ok(Operation::IfAbsent {
                operator,
                has_colon,
                word,
            });
        }
        if has_colon {
            let offset = self.pieces(rest, Quoting::Double, ":}")?;
            let length = eat(rest, ":").then(|| self.pieces(rest, Quoting::Double, "}"));
            return Ok(Operation::Slice(offset, length.transpose()?));
        }
        Ok(match eat_any(rest, "#%/^,") {
            Some(end @ ('#' | '%')) => Operation::Trim {
                is_suffix: end == '%',
                is_longest: eat(rest, &end.to_string()),
                pattern: self.pieces(rest, Quoting::Bare, "}")?,
            },
            Some('/') => {
                let mode = eat_any(rest, "/#%");
                let pattern = self.pieces(rest, Quoting::Bare, "/}")?;
                eat(rest, "/");
                Operation::Replace {
                    mode,
                    pattern,
                    with: self.pieces(rest, Quoting::Bare, "}")?,
                }
            }
            Some(case) => Operation::Case {
                is_upper: case == '^',
                is_all: eat(rest, &case.to_string()),
            },
            None => Operation::Value,
        })
    }
}

fn escape(rest: &mut &str, quoting: Quoting, word: &mut Word) {
    take(rest, 1);
    let next = rest.chars().next().filter(|next| match quoting {
        Quoting::Bare => true,
        Quoting::Double => "$`\\\n\"".contains(*next),
        Quoting::HereDocument => "$`\\\n".contains(*next),
    });
    take(rest, next.map_or(0, char::len_utf8));
    if next != Some('\n') {
        push_character(word, next.unwrap_or('\\'), true);
    }
}

/// `$'…'`
fn c_string(rest: &mut &str) -> Result<Piece, String> {
    take(rest, 2);
    let mut is_escaped = false;
    let end = rest.find(|character| {
        let ends = character == '\'' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        ends
    });
    let text = take(rest, end.ok_or("a $' is never closed")?);
    take(rest, 1);
    let (bytes, _) = escapes::decode(text, Dialect::C);
    Ok(Piece::text(
        String::from_utf8_lossy(&bytes).replace('\0', ""),
        true,
    ))
}
