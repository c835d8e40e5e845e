//! Makes f2c's output link as gfortran's would.

use std::collections::BTreeSet;

use super::source::Source;
use super::wide;
use crate::link::commons;

/// f2c declares each COMMON block with this macro. `link::commons` defines them.
const PROLOGUE: &str = "#define Extern extern __attribute__((weak))\n";

const MAIN: &str = "
void gangway_start_fortran(int, char **);
int main(int argc, char **argv) { gangway_start_fortran(argc, argv); MAIN__(); return 0; }
";

/// `translation` with what it needs before and after it.
pub(super) fn complete(translation: &[u8], source: &Source) -> Vec<u8> {
    let text = String::from_utf8_lossy(translation);
    let words: BTreeSet<_> = text
        .split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .collect();
    let renames: String = (words.into_iter())
        .filter(|word| symbol(word) != *word)
        .map(|word| format!("#define {word} {}\n", symbol(word)))
        .collect();
    let records: String = common_blocks(&text)
        .map(|name| commons::record(symbol(name)))
        .collect();
    let has_main = text
        .lines()
        .any(|line| line.starts_with("/* Main program */"));
    let epilogue = records + if has_main { MAIN } else { "" };
    [
        PROLOGUE.as_bytes(),
        renames.as_bytes(),
        &with_true_lines(&wide::with_wide_bit_operands(translation), source),
        epilogue.as_bytes(),
    ]
    .concat()
}

/// f2c numbers the lines of the gathered text. Backtraces need those of the user's files.
fn with_true_lines(translation: &[u8], source: &Source) -> Vec<u8> {
    let origin = |line: &[u8]| {
        let marker = str::from_utf8(line.strip_prefix(b"#line ")?).ok()?;
        source.line(marker.split_once(' ')?.0.parse().ok()?)
    };
    let lines = translation.split_inclusive(|&byte| byte == b'\n');
    let mapped = |line| origin(line).map_or_else(|| Vec::from(line), |it| it.directive().into());
    lines.flat_map(mapped).collect()
}

/// f2c gives a name that has an underscore two more, and gfortran one.
fn symbol(word: &str) -> &str {
    match word.strip_suffix("__") {
        Some("_BLNK") => "__BLNK__",
        Some(name)
            if name.contains('_') && name.starts_with(|it: char| it.is_ascii_lowercase()) =>
        {
            &word[..word.len() - 1]
        }
        _ => word,
    }
}

/// Each stands as `Extern struct {`, indented members, and `} name_;`.
fn common_blocks(text: &str) -> impl Iterator<Item = &str> {
    (text.split("\nExtern ").skip(1))
        .filter_map(|declaration| Some(declaration.split_once("\n} ")?.1.split_once(';')?.0))
}
