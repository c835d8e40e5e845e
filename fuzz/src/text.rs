//! Oracles for any text.

use std::fmt::{Debug, Display};
use std::str::FromStr;

/// As an editor on Windows would save a plain file. Nothing if the file is not plain.
pub fn as_on_windows(file: &[u8]) -> Option<Vec<u8>> {
    let text = str::from_utf8(file).ok()?;
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    (!text.contains('\r')).then(|| windows.into())
}

/// No fewer than any reader finds.
pub fn lines_in(file: &[u8]) -> usize {
    1 + file.iter().filter(|byte| b"\r\n".contains(byte)).count()
}

/// Parses `text`, and requires that the value reads back from how it is shown.
pub fn round_trip<T: FromStr + Display + PartialEq + Debug>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    let shown = value.to_string();
    assert_eq!(shown.parse().ok().as_ref(), Some(&value), "from {shown}");
    Some(value)
}

pub fn assert_harmless(shown: &str) {
    let is_control = |character: char| character.is_control() && character != '\n';
    assert!(!shown.contains(is_control), "{shown:?} drives the terminal");
}
