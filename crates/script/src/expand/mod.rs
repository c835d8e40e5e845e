//! Word expansion, shared by the evaluator and the survey.

pub mod arithmetic;
mod parameter;
pub mod pattern;
mod variables;

use self::pattern::Pattern;
pub use self::variables::{Values, Variables};
use crate::syntax::{Assignment, List, Part, Value, Word};

/// In the survey, stands for text that is known only at run time. No real value holds it.
pub const UNKNOWN: char = '\0';

/// The most that one command's words may hold, and that all variables may.
pub const MAX_BYTES: usize = 16 << 20;

/// What a string counts for against [`MAX_BYTES`].
pub fn weight(text: &str) -> usize {
    text.len() + size_of::<String>()
}

pub fn too_large() -> String {
    format!(
        "this expands to more than {} MiB; keep large data in files",
        MAX_BYTES >> 20
    )
}

/// Why a command did not simply give an exit code.
pub enum Stop {
    /// The command fails with this message.
    Error(String),
    /// The shell exits with this message.
    Fatal(String),
    Exit(u8),
    /// Leaves this many loops.
    Break(usize),
    Continue(usize),
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Error(message)
    }
}

/// What words are expanded against.
pub trait Scope {
    fn variables(&mut self) -> &mut Variables;
    /// A parameter that is not among the variables, such as `?` or `RANDOM`.
    fn special(&mut self, name: &str) -> Option<Values>;
    /// Whether `set -u` is in force.
    fn refuses_unset(&self) -> bool;
    fn output_of(&mut self, commands: &List) -> Result<String, Stop>;
    /// With no names, the word stays as it is.
    fn glob(&mut self, pattern: &str) -> Result<Vec<String>, String>;
}

pub fn one(value: impl ToString) -> Option<Values> {
    Some(Values::new(vec![value.to_string()]))
}

fn lookup(scope: &mut dyn Scope, name: &str) -> Option<Values> {
    let variables = scope.variables();
    let positional = &variables.positional;
    let is_unknown = positional.first().is_some_and(|it| it.contains(UNKNOWN));
    match (name, name.parse::<usize>()) {
        ("@" | "*", _) => Some(Values::clone(positional)),
        ("#", _) | (_, Ok(1..)) if is_unknown => one(UNKNOWN),
        ("#", _) => one(positional.len()),
        (_, Ok(index @ 1..)) => one(positional.get(index - 1)?),
        _ => variables.values(name).or_else(|| scope.special(name)),
    }
}

#[derive(Default)]
struct Field {
    text: String,
    /// The text, with what was quoted escaped.
    pattern: String,
}

/// Collects the pieces of words into fields.
#[derive(Default)]
struct Fields {
    /// Absent where nothing is split, and all goes into one field.
    separators: Option<String>,
    done: Vec<Field>,
    current: Option<Field>,
    /// Whether white space ended the last field, so that a `,` of `IFS` after it ends no other.
    follows_space: bool,
    bytes: usize,
}

impl Fields {
    fn push(&mut self, text: &str, is_quoted: bool) -> Result<(), Stop> {
        self.bytes += text.len();
        if self.bytes + self.done.len() * weight("") > MAX_BYTES {
            return Err(Stop::Fatal(too_large()));
        }
        let field = self.current.get_or_insert_default();
        field.text.push_str(text);
        match is_quoted {
            true => pattern::escape(text, &mut field.pattern),
            false => field.pattern.push_str(text),
        }
        self.follows_space = false;
        Ok(())
    }

    /// Adds the result of an expansion, which is split unless it is quoted.
    fn push_result(&mut self, text: &str, is_quoted: bool) -> Result<(), Stop> {
        let Some(separators) = self.separators.clone().filter(|_| !is_quoted) else {
            return self.push(text, is_quoted);
        };
        for character in text.chars() {
            if !separators.contains(character) {
                self.push(character.encode_utf8(&mut [0; 4]), false)?;
            } else if character.is_ascii_whitespace() {
                self.follows_space |= self.current.is_some();
                self.end();
            } else if !std::mem::take(&mut self.follows_space) {
                self.push("", false)?;
                self.end();
            }
        }
        Ok(())
    }

    fn end(&mut self) {
        self.done.extend(self.current.take());
    }

    /// The bare text of an operand, as in `${a:-b c}`, is split like any result.
    fn add(&mut self, scope: &mut dyn Scope, word: &Word, is_operand: bool) -> Result<(), Stop> {
        for piece in word {
            let result = match &piece.part {
                Part::Text(text) if is_operand => text.clone(),
                Part::Text(text) => {
                    self.push(text, piece.is_quoted)?;
                    continue;
                }
                Part::Parameter(it) => {
                    parameter::expand(scope, it, piece.is_quoted, self)?;
                    continue;
                }
                Part::Command(commands) => {
                    let mut output = scope.output_of(commands)?;
                    output.truncate(output.trim_end_matches('\n').len());
                    output
                }
                Part::Arithmetic(word) => {
                    number(scope, word)?.map_or(UNKNOWN.into(), |it| it.to_string())
                }
                Part::Whole(word) => text(scope, word)?,
            };
            self.push_result(&result, piece.is_quoted)?;
        }
        Ok(())
    }
}

/// Expands, splits and globs.
pub fn fields(scope: &mut dyn Scope, words: &[Word]) -> Result<Vec<String>, Stop> {
    let mut fields = Fields {
        separators: Some(separators(scope.variables())),
        ..Fields::default()
    };
    let mut all = Vec::new();
    for word in words {
        fields.add(scope, word, false)?;
        fields.end();
        for Field { text, pattern } in std::mem::take(&mut fields.done) {
            let is_glob = pattern.contains(['*', '?', '['])
                && !Pattern::new(&pattern.replace(UNKNOWN, "")).is_literal();
            let names = if is_glob {
                scope.glob(&pattern)?
            } else {
                Vec::new()
            };
            fields.bytes += weight("") + names.iter().map(|it| weight(it)).sum::<usize>();
            if fields.bytes > MAX_BYTES {
                return Err(Stop::Fatal(too_large()));
            }
            all.extend(if names.is_empty() { vec![text] } else { names });
        }
    }
    Ok(all)
}

pub fn separators(variables: &Variables) -> String {
    let given = variables.get("IFS").filter(|it| !it.contains(UNKNOWN));
    given.unwrap_or(" \t\n").chars().take(256).collect()
}

fn whole(scope: &mut dyn Scope, word: &Word) -> Result<Field, Stop> {
    let mut fields = Fields::default();
    fields.add(scope, word, false)?;
    Ok(fields.current.unwrap_or_default())
}

/// Expands without splitting or globbing.
pub fn text(scope: &mut dyn Scope, word: &Word) -> Result<String, Stop> {
    Ok(whole(scope, word)?.text)
}

pub fn pattern(scope: &mut dyn Scope, word: &Word) -> Result<Pattern, Stop> {
    Ok(Pattern::new(&whole(scope, word)?.pattern))
}

/// Gives nothing if the value is [`UNKNOWN`].
pub fn number(scope: &mut dyn Scope, word: &Word) -> Result<Option<i64>, Stop> {
    let expression = text(scope, word)?;
    arithmetic::evaluate(scope, &expression)
}

/// The one name that a redirection's word must give.
pub fn file_name(scope: &mut dyn Scope, word: &Word) -> Result<String, Stop> {
    let names = <[String; 1]>::try_from(fields(scope, std::slice::from_ref(word))?);
    let [name] = names.map_err(|names| {
        format!("a redirection needs one file name, and this gives {}; is its variable set, and quoted?", names.len())
    })?;
    Ok(name)
}

pub fn assign(scope: &mut dyn Scope, assignment: &Assignment) -> Result<(), Stop> {
    let Assignment {
        name,
        appends,
        value,
    } = assignment;
    let stored = match value {
        Value::Scalar(word) => {
            let value = text(scope, word)?;
            let variables = scope.variables();
            if *appends {
                variables.append(name, value)
            } else {
                variables.set(name, value)
            }
        }
        Value::Array(words) => {
            let values = fields(scope, words)?;
            let variables = scope.variables();
            if *appends {
                variables.extend(name, values)
            } else {
                variables.set_all(name, values)
            }
        }
    };
    stored.map_err(Stop::Fatal)
}
