//! Finds the directives among a script's lines, and warns of those that a scheduler would pass over.

use std::sync::Arc;

use super::{Notice, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prefix {
    Slurm,
    Pbs,
    /// For Gangway's own flags, which other schedulers take for a comment.
    Gangway,
}

const PREFIXES: [(&str, Prefix); 3] = [
    ("SBATCH", Prefix::Slurm),
    ("PBS", Prefix::Pbs),
    ("GANGWAY", Prefix::Gangway),
];
const OTHER_SCHEDULERS: [(&str, &str); 2] = [("BSUB", "LSF"), ("$", "Grid Engine")];

pub(super) struct Directive<'a> {
    pub prefix: Prefix,
    pub origin: Origin,
    rest: &'a str,
}

impl Directive<'_> {
    /// Quotes work as in the shell, but nothing is expanded, and a comment may start inside a word.
    pub fn words(&self) -> Result<Vec<String>, String> {
        let (mut plain, mut quote, mut is_escaped) = (String::new(), None, false);
        for letter in self.rest.chars() {
            match (letter, quote) {
                _ if is_escaped => is_escaped = false,
                ('\\', None | Some('"')) => is_escaped = true,
                ('#', None) => break,
                ('"' | '\'', None) => quote = Some(letter),
                (_, Some(open)) if letter == open => quote = None,
                // Such as the no-break space that comes with text from a web page.
                (_, None) if letter.is_whitespace() => {
                    plain.push(' ');
                    continue;
                }
                ('\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}', None) => {
                    return Err(format!("{letter} is a typographic quote; type a plain one"));
                }
                _ => {}
            }
            plain.push(letter);
        }
        shlex::split(&plain).ok_or_else(|| match is_escaped {
            true => "a directive cannot go on in the next line; remove the backslash".into(),
            false => "a quote is not closed".into(),
        })
    }
}

#[derive(Default)]
pub(super) struct Scan<'a> {
    pub directives: Vec<Directive<'a>>,
    pub warnings: Vec<Notice>,
}

pub(super) fn scan<'a>(script: &str, text: &'a str) -> Scan<'a> {
    let (script, mut scan) = (Arc::<str>::from(script), Scan::default());
    let (mut first_command, mut has_foreign) = (None, false);
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let Some(comment) = text.trim_start().strip_prefix('#') else {
            first_command = first_command.or((!text.trim().is_empty()).then_some(line));
            continue;
        };
        let script = Arc::clone(&script);
        let origin = Origin::Line { script, line };
        let is_in_place = first_command.is_none() && text.starts_with('#');
        if let Some((prefix, rest)) = prefix_of(comment).filter(|_| is_in_place) {
            scan.directives.push(Directive {
                prefix,
                origin,
                rest,
            });
            continue;
        }
        let Some((word, rest)) = comment.trim_start().split_once(char::is_whitespace) else {
            continue;
        };
        if !rest.trim_start().starts_with('-') {
            continue;
        }
        let is_spaced = !comment.starts_with(word);
        let foreign = (OTHER_SCHEDULERS.iter()).find(|(name, _)| *name == word && !is_spaced);
        if let Some((_, scheduler)) = foreign.filter(|_| !has_foreign) {
            has_foreign = true;
            scan.warnings.push(origin.notice(format_args!(
                "ignoring {scheduler}'s directives; only #SBATCH and #PBS lines are read"
            )));
        } else if let Some(cause) = why_passed_over(word, is_spaced, first_command) {
            let message = format_args!("ignoring this directive: {cause}");
            scan.warnings.push(origin.notice(message));
        }
    }
    scan
}

fn prefix_of(comment: &str) -> Option<(Prefix, &str)> {
    PREFIXES.into_iter().find_map(|(name, prefix)| {
        let rest = comment.strip_prefix(name)?;
        // `#PBS_O_WORKDIR is …` is a comment.
        let is_longer_word = rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
        (!is_longer_word).then_some((prefix, rest))
    })
}

/// `word` follows the `#`, and an option follows it.
fn why_passed_over(word: &str, is_spaced: bool, first_command: Option<usize>) -> Option<String> {
    let names = || PREFIXES.into_iter().map(|(name, _)| name);
    if names().any(|name| name == word) {
        return Some(match first_command {
            _ if is_spaced => format!("there is a space between # and {word}"),
            Some(line) => format!("it comes after the first command; move it above line {line}"),
            None => "it is indented; start it in the first column".into(),
        });
    }
    // `# sbatch -n 4 job.sh` tells how to submit, and `##SBATCH` is how a directive is turned off.
    if is_spaced || word.starts_with('#') || word.len() > 10 {
        return None;
    }
    let capitals = word.to_uppercase();
    let meant = names().find(|name| strsim::damerau_levenshtein(name, &capitals) <= 1)?;
    Some(format!("it starts with #{word}; did you mean #{meant}?"))
}
