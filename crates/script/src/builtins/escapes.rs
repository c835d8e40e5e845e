//! Backslash escapes, as in `printf`, `echo -e` and `$'…'`.

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// Octal is `\101`, and quotes can be escaped.
    C,
    /// Octal is `\0101`, and `\c` ends the output.
    Echo,
}

/// Gives the bytes, and whether `\c` ended them.
pub fn decode(text: &str, dialect: Dialect) -> (Vec<u8>, bool) {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.as_bytes());
        let digits = |skip: usize, base: u32, most: usize| {
            let count = after[skip..]
                .chars()
                .take(most)
                .take_while(|it| it.is_digit(base))
                .count();
            let value = u32::from_str_radix(&after[skip..skip + count], base).unwrap_or(0);
            (value as u8, skip + count)
        };
        let (byte, length) = match (after.as_bytes(), dialect) {
            ([b'c', ..], Dialect::Echo) => return (bytes, true),
            ([b'0', ..], Dialect::Echo) => digits(1, 8, 3),
            ([b'0'..=b'7', ..], Dialect::C) => digits(0, 8, 3),
            ([b'x', digit, ..], _) if digit.is_ascii_hexdigit() => digits(1, 16, 2),
            ([quote @ (b'\'' | b'"'), ..], Dialect::C) => (*quote, 1),
            _ => match b"abefnrtv\\"
                .iter()
                .position(|it| after.as_bytes().first() == Some(it))
            {
                Some(index) => (b"\x07\x08\x1b\x0c\n\r\t\x0b\\"[index], 1),
                None => (b'\\', 0),
            },
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes.extend(rest.as_bytes());
    (bytes, false)
}
