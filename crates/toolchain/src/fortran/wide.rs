//! Finds or mends where f2c would compute an `INTEGER*8` in a narrower type, and so give a wrong number.

use std::collections::BTreeSet;

use super::source::{Line, Source};

/// f2c's name for the type.
const WIDE: &str = "longint";

pub(super) const NARROWED_POWER: &str = "an INTEGER*8 exponent needs a base that is an INTEGER*8 \
                                         variable; or write **INT(K) for a result of 4 bytes";

/// What to tell the user, if this warning of f2c's means a wrong number in the translation `c`.
pub(super) fn narrowed_intrinsic(warning: &str, c: &str) -> Option<String> {
    let name = warning.strip_prefix("bad argument type to intrinsic ")?;
    let instead = match name {
        "abs" | "iabs" => "MAX(K, -K)",
        "mod" => "K - K/L*L",
        "dim" | "idim" => "MAX(K - L, 0)",
        "sign" | "isign" => "MAX(K, -K), and negate it if L < 0",
        _ => return None,
    };
    let name = name.to_uppercase();
    (c.contains(WIDE))
        .then(|| format!("{name} cannot take INTEGER*8 or mixed types; write {instead}"))
}

/// The lines with `I**K`, for which f2c writes `i__1 = (integer) k;` and `pow_ii(&i, &i__1)`.
pub(super) fn narrowed_powers<'a>(c: &str, source: &'a Source) -> Vec<&'a Line> {
    let wide = wide_names(c);
    let mut found = Vec::new();
    for (number, code) in statements(c) {
        let dense: String = code.split_whitespace().collect();
        let is_narrowed = |assignment: &str| {
            assignment
                .rsplit_once("=(integer)")
                .is_some_and(|(before, value)| {
                    let exponent = format!(",&{})", words(before).last().unwrap_or_default());
                    let mut calls = dense.split("pow_ii(").skip(1);
                    words(value).any(|word| wide.contains(word))
                        && calls.any(|call| {
                            call.split(';')
                                .next()
                                .is_some_and(|it| it.contains(&exponent))
                        })
                })
        };
        if dense.split(';').any(is_narrowed) {
            found.extend(source.line(number).filter(|line| !line.has("**INT(")));
        }
    }
    found
}

/// The C of each line of Fortran, with that line's number.
fn statements(c: &str) -> Vec<(usize, String)> {
    let mut statements: Vec<(usize, String)> = Vec::new();
    for piece in c.split("\n#line ").skip(1) {
        let (marker, code) = piece.split_once('\n').unwrap_or((piece, ""));
        let number = words(marker).next().and_then(|it| it.parse().ok());
        match (statements.last_mut(), number) {
            (Some((last, text)), Some(number)) if *last == number => text.push_str(code),
            (_, Some(number)) => statements.push((number, code.to_owned())),
            (_, None) => {}
        }
    }
    statements
}

/// Every word that follows the type in a declaration, and the macros for EQUIVALENCE.
fn wide_names(c: &str) -> BTreeSet<&str> {
    let declared = (c.split("longint ").skip(1))
        .filter(|rest| !rest.starts_with("*)"))
        .flat_map(|rest| words(rest.split([';', '=']).next().unwrap_or_default()));
    let macros = (c.lines().filter(|line| line.contains(WIDE)))
        .filter_map(|line| words(line.strip_prefix("#define ")?).next());
    let names = declared.chain(macros);
    names
        .filter(|word| word.starts_with(char::is_alphabetic))
        .collect()
}

fn words(c: &str) -> impl Iterator<Item = &str> {
    c.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// f2c casts the `K + 1` of `ISHFT(K + 1, I)` to the type of a length. This makes it a wide cast.
pub(super) fn with_wide_bit_operands(c: &[u8]) -> Vec<u8> {
    let calls = [
        "qbit_shift((ftnlen",
        "qbit_cshift((ftnlen",
        "qbit_bits((ftnlen",
    ];
    let mut mended = Vec::with_capacity(c.len());
    for piece in c.split_inclusive(|byte| *byte == b')') {
        // f2c may break the line anywhere.
        let dense: String = String::from_utf8_lossy(piece).split_whitespace().collect();
        let is_operand = || {
            calls
                .iter()
                .any(|call| dense.trim_end_matches(')').ends_with(call))
        };
        match piece.windows(6).rposition(|word| word == b"ftnlen") {
            Some(at) if is_operand() => mended.extend([&piece[..at], b"longint)"].concat()),
            _ => mended.extend(piece),
        }
    }
    mended
}
