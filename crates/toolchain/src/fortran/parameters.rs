//! Keeps the width of `INTEGER*8` parameters.
//!
//! f2c writes a small one as a plain `int`, so `MEGA*I` would wrap at 32 bits. Each becomes a
//! variable with that value, and declarations get the constant under another name.

use std::collections::BTreeSet;

use super::source::Statement;

const WIDE: &str = "INTEGER*8";
const SUFFIX: &str = "_AS_CONSTANT";

const TYPES: &[&str] = &[
    "INTEGER",
    "REAL",
    "DOUBLEPRECISION",
    "DOUBLECOMPLEX",
    "COMPLEX",
    "LOGICAL",
    "CHARACTER",
];
const OTHER_DECLARATIONS: &[&str] = &["PARAMETER(", "DIMENSION", "COMMON", "EQUIVALENCE", "DATA"];

/// Rewrites the statements of one routine, the last of which is its `END`.
pub(super) fn widen(routine: &mut [Statement]) {
    let mut declared = BTreeSet::new();
    let mut otherwise_typed = BTreeSet::new();
    let mut constants = BTreeSet::new();
    for Statement { code, .. } in routine.iter().filter(|it| is_declaration(&it.code)) {
        if let Some(list) = code.strip_prefix(WIDE) {
            declared.extend(outer_words(list).map(str::to_owned));
        } else if code.starts_with("PARAMETER(") {
            let names = code.split(['(', ',']).filter_map(|it| it.split_once('='));
            constants.extend(names.map(|(name, _)| name.to_owned()));
        } else if let Some(list) = TYPES.iter().find_map(|name| code.strip_prefix(name)) {
            // The digits are those of a size, as in `REAL*8X`.
            let names = outer_words(list).map(|it| it.trim_start_matches(char::is_numeric));
            otherwise_typed.extend(names.map(str::to_owned));
        }
    }
    let letters: Vec<_> = routine
        .iter()
        .flat_map(|it| wide_letters(&it.code))
        .collect();
    let is_wide = |name: &String| {
        declared.contains(name) || name.starts_with(&letters[..]) && !otherwise_typed.contains(name)
    };
    // That of mpif.h is in every routine, and is only ever passed on.
    constants.retain(|name| is_wide(name) && !name.starts_with("MPI_"));
    let Some((end, body)) = routine.split_last_mut().filter(|_| !constants.is_empty()) else {
        return;
    };
    for statement in body.iter_mut().filter(|it| is_declaration(&it.code)) {
        let list = statement.code.strip_prefix(WIDE).unwrap_or_default();
        let own = outer_words(list).filter(|name| constants.contains(*name));
        statement.before = own.map(|name| format!("{WIDE} {name}{SUFFIX}")).collect();
        let rename = |(word, is_outer): (&str, bool)| match !is_outer && constants.contains(word) {
            true => format!("{word}{SUFFIX}"),
            false => word.to_owned(),
        };
        let renamed: String = pieces(&statement.code).map(rename).collect();
        statement.instead = (renamed != statement.code).then_some(renamed);
    }
    end.before = (constants
        .iter()
        .map(|name| format!("DATA {name}/{name}{SUFFIX}/")))
    .collect();
}

/// The letters of `IMPLICIT INTEGER*8 (I-N, Z)`.
fn wide_letters(code: &str) -> impl Iterator<Item = char> {
    let lists = code
        .strip_prefix("IMPLICIT")
        .unwrap_or_default()
        .split("INTEGER*8(")
        .skip(1);
    let ranges = lists
        .filter_map(|it| it.split_once(')'))
        .flat_map(|(list, _)| list.split(','));
    ranges
        .filter_map(|it| Some(it.chars().next()?..=it.chars().last()?))
        .flatten()
}

fn is_declaration(code: &str) -> bool {
    TYPES
        .iter()
        .chain(OTHER_DECLARATIONS)
        .any(|start| code.starts_with(start))
        && !outer_words(code).any(|word| word == "=")
}

fn outer_words(code: &str) -> impl Iterator<Item = &str> {
    pieces(code).filter_map(|(piece, is_outer)| is_outer.then_some(piece))
}

/// Each word, string or sign, and whether it is outside both parentheses and slashes.
fn pieces(mut code: &str) -> impl Iterator<Item = (&str, bool)> {
    let (mut depth, mut in_slashes) = (0, false);
    std::iter::from_fn(move || {
        let first = code.chars().next()?;
        let ends_word = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        let length = match first {
            '\'' | '"' => code[1..].find(first).map(|at| at + 2),
            _ if ends_word(first) => Some(first.len_utf8()),
            _ => code.find(ends_word),
        };
        let piece;
        (piece, code) = code.split_at(length.unwrap_or(code.len()));
        depth += i32::from(first == '(') - i32::from(first == ')');
        in_slashes ^= first == '/' && depth == 0;
        Some((piece, depth == 0 && !in_slashes))
    })
}
