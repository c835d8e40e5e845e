//! Shell patterns, matched without backtracking, and their use on file names.

use super::{MAX_BYTES, UNKNOWN, too_large, weight};

enum Token {
    Literal(char),
    Any,
    Star,
    Set {
        ranges: Vec<(char, char)>,
        is_negated: bool,
    },
}

pub struct Pattern(Vec<Token>);

/// Makes text match only itself.
pub fn escape(text: &str, into: &mut String) {
    for character in text.chars() {
        if "*?[]\\".contains(character) {
            into.push('\\');
        }
        into.push(character);
    }
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut tokens = Vec::new();
        let mut rest = text.chars();
        let mut may_close = true;
        while let Some(character) = rest.next() {
            tokens.push(match character {
                '*' | UNKNOWN if matches!(tokens.last(), Some(Token::Star)) => continue,
                '*' | UNKNOWN => Token::Star,
                '?' => Token::Any,
                '\\' => Token::Literal(rest.next().unwrap_or('\\')),
                '[' if may_close => match set(rest.as_str()) {
                    Some((set, after)) => {
                        rest = after.chars();
                        set
                    }
                    None => {
                        may_close = false;
                        Token::Literal('[')
                    }
                },
                _ => Token::Literal(character),
            });
        }
        Self(tokens)
    }

    fn as_literal(&self) -> Option<String> {
        let characters = self.0.iter().map(|token| match token {
            Token::Literal(character) => Some(*character),
            _ => None,
        });
        characters.collect()
    }

    pub fn is_literal(&self) -> bool {
        self.as_literal().is_some()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.prefix(text, true) == Some(text.len())
    }

    /// The bytes in the shortest or longest start of `text` that matches.
    pub fn prefix(&self, text: &str, is_longest: bool) -> Option<usize> {
        self.scan(|at| self.0.get(at), text.chars(), is_longest)
    }

    pub fn suffix(&self, text: &str, is_longest: bool) -> Option<usize> {
        self.scan(
            |at| self.0.iter().nth_back(at),
            text.chars().rev(),
            is_longest,
        )
    }

    fn scan<'a>(
        &self,
        token: impl Fn(usize) -> Option<&'a Token>,
        mut text: impl Iterator<Item = char>,
        is_longest: bool,
    ) -> Option<usize> {
        // The places in the pattern that the text so far can lead to, in order.
        let reach = |places: &mut Vec<usize>, at| {
            let skips = usize::from(matches!(token(at), Some(Token::Star)));
            for place in at..=at + skips {
                if places.last().is_none_or(|last| *last < place) {
                    places.push(place);
                }
            }
        };
        let (mut places, mut found, mut length) = (Vec::new(), None, 0);
        reach(&mut places, 0);
        while !places.is_empty() {
            if places.last() == Some(&self.0.len()) {
                found = Some(length);
            }
            let Some(character) = text.next().filter(|_| is_longest || found.is_none()) else {
                break;
            };
            length += character.len_utf8();
            for at in std::mem::take(&mut places) {
                match token(at) {
                    Some(Token::Star) => reach(&mut places, at),
                    Some(token) if token.accepts(character) => reach(&mut places, at + 1),
                    _ => {}
                }
            }
        }
        found
    }
}

impl Token {
    fn accepts(&self, character: char) -> bool {
        match self {
            Self::Literal(literal) => *literal == character,
            Self::Any | Self::Star => true,
            Self::Set { ranges, is_negated } => {
                ranges
                    .iter()
                    .any(|(low, high)| (low..=high).contains(&&character))
                    != *is_negated
            }
        }
    }
}

const CLASSES: [(&str, &[(char, char)]); 7] = [
    ("[:digit:]", &[('0', '9')]),
    ("[:lower:]", &[('a', 'z')]),
    ("[:upper:]", &[('A', 'Z')]),
    ("[:alpha:]", &[('a', 'z'), ('A', 'Z')]),
    ("[:alnum:]", &[('a', 'z'), ('A', 'Z'), ('0', '9')]),
    ("[:space:]", &[(' ', ' '), ('\t', '\r')]),
    ("[:blank:]", &[(' ', ' '), ('\t', '\t')]),
];

/// Reads from just after a `[` to just after its `]`.
fn set(text: &str) -> Option<(Token, &str)> {
    let negated = text.strip_prefix(['!', '^']);
    let mut rest = negated.unwrap_or(text).chars();
    let mut ranges = Vec::new();
    loop {
        if let Some((name, class)) = CLASSES.iter().find(|it| rest.as_str().starts_with(it.0)) {
            ranges.extend(*class);
            rest = rest.as_str()[name.len()..].chars();
            continue;
        }
        let low = match rest.next()? {
            ']' if !ranges.is_empty() => {
                return Some((
                    Token::Set {
                        ranges,
                        is_negated: negated.is_some(),
                    },
                    rest.as_str(),
                ));
            }
            '\\' => rest.next()?,
            other => other,
        };
        let is_range = rest.as_str().starts_with('-') && !rest.as_str().starts_with("-]");
        ranges.push((low, if is_range { rest.nth(1)? } else { low }));
    }
}

/// Files as a script names them: absolutely, or from its current directory.
pub trait Tree {
    fn names_in(&self, dir: &str) -> Vec<String>;
    fn has(&self, name: &str) -> bool;
}

/// The names that match, in order.
pub fn glob(tree: &dyn Tree, pattern: &str) -> Result<Vec<String>, String> {
    let mut found = vec![String::new()];
    let mut bytes = 0;
    for (index, component) in pattern.split('/').enumerate() {
        let pattern = Pattern::new(component);
        let literal = pattern.as_literal();
        for mut dir in std::mem::take(&mut found) {
            if index > 0 {
                dir.push('/');
            }
            let names = match &literal {
                Some(name) => vec![name.clone()],
                None => tree.names_in(if dir.is_empty() { "." } else { &dir }),
            };
            for name in names {
                let is_hidden = name.starts_with('.') && !component.starts_with('.');
                if literal.is_some() || !is_hidden && pattern.matches(&name) {
                    bytes += weight(&dir) + name.len();
                    found.push(format!("{dir}{name}"));
                }
            }
            if bytes > MAX_BYTES {
                return Err(too_large());
            }
        }
    }
    found.retain(|name| tree.has(name));
    found.sort();
    Ok(found)
}
