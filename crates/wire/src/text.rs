//! Keeps what users and guests wrote from being taken for anything but text.

/// Control characters, and those that reorder or hide the text around them.
pub fn is_dangerous(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}'
                | '\u{200b}'
                | '\u{200e}'
                | '\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
                | '\u{fff9}'..='\u{fffb}'
                | '\u{e0000}'..='\u{e007f}'
        )
}

/// Makes `text` one harmless line.
pub fn escape(text: &str) -> String {
    escape_but(text, &[])
}

/// Makes `text` harmless, and keeps its lines and tabs.
pub fn escape_lines(text: &str) -> String {
    escape_but(text, &['\n', '\t'])
}

fn escape_but(text: &str, kept: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_dangerous(character) && !kept.contains(&character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_drives_a_terminal_is_spelt_out_and_any_language_is_kept() {
        let hostile = "a\u{1b}[2J\r\n\t\u{9b}\u{202e}\u{200f}\u{e0041}";
        let tail = r"\u{9b}\u{202e}\u{200f}\u{e0041}";
        assert_eq!(escape(hostile), format!(r"a\u{{1b}}[2J\r\n\t{tail}"));
        assert_eq!(escape_lines(hostile), format!("a\\u{{1b}}[2J\\r\n\t{tail}"));
        let honest = "größe 計算 שלום می\u{200c}خواهم";
        assert_eq!(escape(honest), honest);
    }
}
