//! Keeps from brush-parser the input on which it would overflow its stack, or backtrack for ever.

use brush_parser::Token;

use super::name_length;

pub const MAX_DEPTH: usize = 32;
/// Each open `(` or `case` can double the parser's work.
const MAX_DOUBLINGS: usize = 8;
/// The tokenizer recurses on each of these, and only it can tell which are nested.
const MAX_EXPANSIONS: usize = 8192;
/// Starts a word that the parser must not look into. No script holds one.
pub const MASK: char = '\0';

pub fn too_deep() -> String {
    "this is nested too deeply; flatten it, or use variables for its parts".to_owned()
}

pub fn check_text(text: &str) -> Result<(), String> {
    let expansions: usize = ["$(", "${", "$["]
        .map(|it| text.matches(it).count())
        .iter()
        .sum();
    if expansions > MAX_EXPANSIONS {
        return Err(format!(
            "a script may hold {MAX_EXPANSIONS} of $(…) and ${{…}}; use a loop"
        ));
    }
    Ok(())
}

/// Hides subscripts, which the parser backtracks in, and numbers too long for it.
pub fn mask(tokens: &mut [Token]) {
    for token in tokens {
        if let Token::Word(word, _) = token {
            let name = name_length(word);
            let is_long_number = word.len() > 9 && word.bytes().all(|it| it.is_ascii_digit());
            if is_long_number || name > 0 && word[name..].starts_with('[') {
                word.insert(0, MASK);
            }
        }
    }
}

/// The parser takes `for x in;` for `for x;`, so the empty list is given a word that vanishes.
pub fn fill_empty_lists(tokens: &mut Vec<Token>) {
    for end in (3..tokens.len()).rev() {
        if let [first, _, Token::Word(word, at), Token::Operator(..)] = &tokens[end - 3..=end]
            && (first.to_str(), word.as_str()) == ("for", "in")
        {
            tokens.insert(end, Token::Word("${PWD+}".to_owned(), at.clone()));
        }
    }
}

/// Where it is unsure, this errs towards too deep. An error comes with its line.
pub fn check_nesting(tokens: &[Token]) -> Result<(), (usize, String)> {
    let mut closers: Vec<&str> = Vec::new();
    let mut starts_command = true;
    let mut may_close = false;
    let mut negations = 0;
    for (index, token) in tokens.iter().enumerate() {
        let refuse = |message| Err((token.location().start.line, message));
        let text = token.to_str();
        let is_operator = matches!(token, Token::Operator(..));
        let next = tokens.get(index + 1).map(Token::to_str);
        let could_be_pattern = text == "esac" && matches!(next, Some(")" | "|"));
        let closes = closers.last() == Some(&text)
            && (is_operator || may_close || text == "]]")
            && !could_be_pattern;
        let mut is_keyword = starts_command;
        match text {
            _ if closes => drop(closers.pop()),
            "(" if is_operator => closers.push(")"),
            _ if !starts_command => {}
            "if" => closers.push("fi"),
            "case" => closers.push("esac"),
            "for" | "while" | "until" => closers.push("done"),
            "{" => closers.push("}"),
            "[[" => closers.push("]]"),
            "function" => return refuse(super::lower::NO_FUNCTIONS.to_owned()),
            "coproc" | "select" => return refuse(format!("`{text}` is not supported")),
            "then" | "else" | "elif" | "do" | "!" | "time" | "-p" => {}
            _ => is_keyword = false,
        }
        negations = if text == "!" { negations + 1 } else { 0 };
        let doublings = closers.iter().filter(|it| matches!(**it, ")" | "esac"));
        if closers.len().max(negations) > MAX_DEPTH || doublings.count() > MAX_DOUBLINGS {
            return refuse(too_deep());
        }
        let separates = is_operator && !text.contains(['<', '>']);
        // `for name do` needs no separator.
        starts_command = separates || is_keyword || text == "do";
        may_close = closes || separates && !matches!(text, "|" | "(");
    }
    Ok(())
}
