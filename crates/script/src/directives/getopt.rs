//! Splits words into options and their values, as `getopt_long` does.

/// Longer than any option, so that no time goes into comparing what cannot be one.
const MAX_NAME_BYTES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    Nothing,
    Value,
    /// Only one that is joined to the option.
    MaybeValue,
}

pub(crate) struct Known<T> {
    /// Empty if it has only a letter.
    pub long: &'static str,
    pub short: Option<char>,
    pub takes: Takes,
    pub fate: T,
}

impl<T> Known<T> {
    pub fn name(&self) -> String {
        match self.short.filter(|_| self.long.is_empty()) {
            Some(letter) => format!("-{letter}"),
            None => format!("--{}", self.long),
        }
    }
}

pub(crate) type Found<'t, T> = Vec<(&'t Known<T>, Option<String>)>;

/// Reads up to the first word that is no option, or up to `--`. Also gives the words from there on.
pub(crate) fn parse<'t, 'w, T>(
    table: &'t [Known<T>],
    mut words: &'w [String],
) -> Result<(Found<'t, T>, &'w [String]), String> {
    let mut found = Vec::new();
    while let [word, rest @ ..] = words {
        if word.starts_with(['\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}']) {
            return Err(format!("{word} has a typographic dash; type - or --"));
        }
        if !word.starts_with('-') || word == "-" || word == "--" {
            break;
        }
        words = rest;
        let (known, joined) = match word.strip_prefix("--") {
            Some(long) => {
                let (name, value) = split_value(long);
                (by_name(table, name)?, value)
            }
            None => letters(table, &word[1..], &mut found)?,
        };
        let name = known.name();
        let value = match (known.takes, joined, words) {
            (Takes::Nothing, Some(_), _) => return Err(format!("{name} takes no value")),
            (Takes::Value, None, [next, ..]) if next.starts_with('=') => {
                return Err(format!("{word} {next}: remove the spaces around the ="));
            }
            (Takes::Value, None, [next, rest @ ..]) if !next.starts_with("--") => {
                words = rest;
                Some(next.as_str())
            }
            (Takes::Value, None, _) => return Err(format!("{name} needs a value")),
            _ => joined,
        };
        found.push((known, value.map(String::from)));
    }
    Ok((found, words))
}

/// For a directive, in which every word belongs to an option.
pub(crate) fn parse_all<'t, T>(
    table: &'t [Known<T>],
    words: &[String],
) -> Result<Found<'t, T>, String> {
    let (found, rest) = parse(table, words)?;
    let Some(stray) = rest.first() else {
        return Ok(found);
    };
    Err(match found.last() {
        Some((known, Some(value))) if value.is_empty() => {
            format!("{}= {stray}: remove the space after the =", known.name())
        }
        _ => format!(
            "`{stray}` is not an option; quote a value that has spaces, and start a comment with #"
        ),
    })
}

fn split_value(word: &str) -> (&str, Option<&str>) {
    (word.split_once('=')).map_or((word, None), |(name, value)| (name, Some(value)))
}

/// Any start of a name will do, if only one option has it.
fn by_name<'t, T>(table: &'t [Known<T>], name: &str) -> Result<&'t Known<T>, String> {
    let longs = || table.iter().filter(|known| !known.long.is_empty());
    if let Some(known) = longs().find(|known| known.long == name) {
        return Ok(known);
    }
    let fitting: Vec<_> = longs().filter(|it| it.long.starts_with(name)).collect();
    match fitting[..] {
        [known] => Ok(known),
        [] => Err(match nearest(name, longs().map(|known| known.long)) {
            Some(meant) => format!("unrecognized option --{name}; did you mean --{meant}?"),
            None => format!("unrecognized option --{name}"),
        }),
        _ => {
            let names: Vec<_> = fitting.iter().take(8).map(|known| known.name()).collect();
            Err(format!("--{name} is ambiguous: {}", names.join(", ")))
        }
    }
}

/// Reads `HWn4`. All but its last option go to `found`.
fn letters<'t, 'w, T>(
    table: &'t [Known<T>],
    word: &'w str,
    found: &mut Found<'t, T>,
) -> Result<(&'t Known<T>, Option<&'w str>), String> {
    let (name, _) = split_value(word);
    // Otherwise `-error=log` would name the file `rror=log`.
    if table.iter().any(|known| known.long == name) && !name.is_empty() {
        return Err(format!("-{name} needs two dashes, as --{name}"));
    }
    let mut rest = word.chars();
    loop {
        let letter = rest.next().unwrap_or('-');
        let known = (table.iter().find(|known| known.short == Some(letter)))
            .ok_or_else(|| format!("unrecognized option -{letter}"))?;
        let joined = Some(rest.as_str()).filter(|rest| !rest.is_empty());
        if known.takes != Takes::Nothing || joined.is_none() {
            return Ok((known, joined));
        }
        found.push((known, None));
    }
}

/// The one of `names` that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    if typed.len() > MAX_NAME_BYTES {
        return None;
    }
    let typed = typed.to_lowercase().replace('_', "-");
    let distances = names.map(|name| (strsim::damerau_levenshtein(&typed, name), name));
    let (distance, name) = distances.min()?;
    (distance <= (typed.len() / 4).clamp(1, 3)).then_some(name)
}
