//! Brace expansion: `a{b,c}` and `{1..10}`.

use super::guard::{MAX_DEPTH, too_deep};
use super::lower::Lowering;
use super::word::span;

impl Lowering {
    pub(super) fn expand_braces(
        &mut self,
        word: &str,
        depth: usize,
    ) -> Result<Vec<String>, String> {
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let mut heads = vec![String::new()];
        let (mut done, mut at) = (0, 0);
        while at < word.len() {
            let rest = &word[at..];
            let found = if rest.starts_with('{') {
                self.alternatives(rest, depth)?
            } else {
                None
            };
            let Some((length, alternatives)) = found else {
                at += span(rest).unwrap_or(rest.len());
                continue;
            };
            let mut longer = Vec::new();
            for head in &heads {
                for alternative in &alternatives {
                    longer.push(self.counted([head, &word[done..at], alternative].concat())?);
                }
            }
            heads = longer;
            at += length;
            done = at;
        }
        (heads.into_iter())
            .map(|head| self.counted(head + &word[done..]))
            .collect()
    }

    fn counted(&mut self, word: String) -> Result<String, String> {
        self.spend(word.len() + 4).map(|()| word)
    }

    /// What the braces that start `text` stand for, and how long they are.
    fn alternatives(
        &mut self,
        text: &str,
        depth: usize,
    ) -> Result<Option<(usize, Vec<String>)>, String> {
        let mut members = Vec::new();
        let (mut start, mut at, mut open) = (1, 1, 1);
        while open > 0 {
            let Some(length) = span(&text[at..]) else {
                return Ok(None);
            };
            self.spend(length)?;
            match &text[at..at + length] {
                "{" => open += 1,
                "}" => open -= 1,
                "," if open == 1 => {
                    members.push(&text[start..at]);
                    start = at + 1;
                }
                _ => {}
            }
            at += length;
        }
        let last = &text[start..at - 1];
        let mut words = Vec::new();
        if members.is_empty() {
            let Some(items) = sequence(last) else {
                return Ok(None);
            };
            for item in items {
                words.push(self.counted(item)?);
            }
        } else {
            for member in members.into_iter().chain([last]) {
                words.extend(self.expand_braces(member, depth + 1)?);
            }
        }
        Ok(Some((at, words)))
    }
}

fn sequence(text: &str) -> Option<impl Iterator<Item = String>> {
    let (first, rest) = text.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let letter = |end: &str| match end.as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(i64::from(*letter)),
        _ => None,
    };
    let letters = letter(first).zip(letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    let is_padded = |end: &str| end.len() > 1 && end.trim_start_matches('-').starts_with('0');
    let width = if is_padded(first) || is_padded(last) {
        first.len().max(last.len()).min(64)
    } else {
        0
    };
    Some((0..=from.abs_diff(to) / step).map(move |index| {
        let value = i128::from(from) + i128::from(index * step) * if from <= to { 1 } else { -1 };
        match letters {
            Some(_) => format!("'{}'", char::from(value as u8)),
            None => format!("{value:0width$}"),
        }
    }))
}
