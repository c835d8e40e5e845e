//! The tree of a script. What it cannot hold is refused while it is built.

mod braces;
mod guard;
mod lower;
mod word;

use crate::{Invocation, MAX_SCRIPT_BYTES, Remark, paths};

pub type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`. The first has [`Gate::Always`].
pub type Chain = Vec<(Gate, Pipeline)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Gate {
    Always,
    OnSuccess,
    OnFailure,
}

pub struct Pipeline {
    pub timing: Option<Timing>,
    pub is_negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Clone, Copy)]
pub enum Timing {
    Bash,
    Posix,
}

pub struct Command {
    pub line: usize,
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

pub enum Kind {
    Simple(Vec<Assignment>, Vec<Word>),
    Group(List),
    Subshell(List),
    /// Each condition with its body, then the `else`.
    If(Vec<(List, List)>, List),
    For {
        name: String,
        words: Vec<Word>,
        body: List,
    },
    CountedFor {
        start: Word,
        condition: Word,
        next: Word,
        body: List,
    },
    While {
        condition: List,
        is_until: bool,
        body: List,
    },
    Case(Word, Vec<(Vec<Word>, List)>),
    Arithmetic(Word),
    Test(Condition),
}

/// The inside of `[[ ]]`. Operators are spelt as for `test`.
pub enum Condition {
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
    Not(Box<Self>),
    Unary(String, Word),
    Binary(Word, String, Word),
}

pub struct Assignment {
    pub name: String,
    pub appends: bool,
    pub value: Value,
}

pub enum Value {
    Scalar(Word),
    Array(Vec<Word>),
}

/// A script has the streams 0 to 9.
pub const STREAMS: usize = 10;

pub struct Redirect {
    pub stream: usize,
    pub target: Target,
}

pub enum Target {
    Read(Word),
    Write {
        name: Word,
        appends: bool,
    },
    Copy(usize),
    Close,
    /// A here-document or here-string.
    Text(Word),
}

pub type Word = Vec<Piece>;

pub struct Piece {
    pub is_quoted: bool,
    pub part: Part,
}

pub enum Part {
    Text(String),
    Parameter(Box<Parameter>),
    Command(List),
    Arithmetic(Word),
    /// Neither split nor globbed, like the `A=$b` of `export A=$b`.
    Whole(Word),
}

pub struct Parameter {
    pub name: String,
    pub elements: Elements,
    pub operation: Operation,
}

pub enum Elements {
    First,
    At(Word),
    /// `@`
    Each,
    /// `*`
    Joined,
}

pub enum Operation {
    Value,
    Length,
    /// `operator` is one of `-=?+`. A colon makes an empty value count as absent.
    IfAbsent {
        operator: char,
        has_colon: bool,
        word: Word,
    },
    Trim {
        is_suffix: bool,
        is_longest: bool,
        pattern: Word,
    },
    /// `mode` is one of `/#%`, or absent for the first match.
    Replace {
        mode: Option<char>,
        pattern: Word,
        with: Word,
    },
    Slice(Word, Option<Word>),
    Case {
        is_upper: bool,
        is_all: bool,
    },
}

impl Piece {
    fn text(text: impl Into<String>, is_quoted: bool) -> Self {
        Self {
            is_quoted,
            part: Part::Text(text.into()),
        }
    }
}

impl Command {
    /// The file of `$(< file)`.
    pub fn only_input(&self) -> Option<&Word> {
        let is_empty =
            matches!(&self.kind, Kind::Simple(set, words) if set.is_empty() && words.is_empty());
        match &self.redirects[..] {
            [
                Redirect {
                    stream: 0,
                    target: Target::Read(name),
                },
            ] if is_empty => Some(name),
            _ => None,
        }
    }
}

pub fn only_command(list: &List) -> Option<&Command> {
    let mut commands = list.iter().flatten().flat_map(|it| &it.1.commands);
    commands.next().filter(|_| commands.next().is_none())
}

/// The text of a word that has no expansion in it.
pub fn literal(word: &Word) -> Option<String> {
    let texts = word.iter().map(|piece| match &piece.part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// The length of the variable name that starts `text`.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|it: char| it.is_ascii_digit()) {
        return 0;
    }
    (text.find(|it: char| !it.is_ascii_alphanumeric() && it != '_')).unwrap_or(text.len())
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// Enough for brush-parser at the limits in [`guard`]. Little of it is ever touched.
const PARSER_STACK_BYTES: usize = 32 << 20;

pub fn parse(script: &Invocation) -> Result<List, Remark> {
    let refuse = |line, message: &str| Remark::new(&script.name, line, message);
    if script.text.len() > MAX_SCRIPT_BYTES {
        let most = MAX_SCRIPT_BYTES >> 10;
        return Err(refuse(
            1,
            &format!("a script may hold {most} KiB; move its data to files"),
        ));
    }
    let text = script
        .text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n");
    if let Some((before, _)) = text.split_once('\0') {
        let line = before.split('\n').count();
        return Err(refuse(
            line,
            "this holds a NUL byte; save the script as UTF-8 text",
        ));
    }
    check_interpreter(&text).map_err(|message| refuse(1, &message))?;
    let parsed = std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let parser = parser.spawn_scoped(scope, || {
            let mut lowering = lower::Lowering::new();
            (lowering.program(&text)).map_err(|message| refuse(lowering.line, &message))
        });
        parser.map(|parser| parser.join())
    });
    match parsed {
        Ok(Ok(list)) => list,
        Ok(Err(_)) => Err(refuse(
            1,
            "the script cannot be parsed; check its here-documents",
        )),
        Err(error) => Err(refuse(1, &format!("cannot start the parser: {error}"))),
    }
}

/// The words of the `#!` line, from the interpreter on.
fn shebang(text: &str) -> impl Iterator<Item = &str> {
    let line = text.trim_start_matches('\u{feff}').lines().next();
    let line = line.and_then(|line| line.strip_prefix("#!")).unwrap_or("");
    (line.split_whitespace()).skip_while(|word| matches!(paths::base_name(word), "env" | "-S"))
}

/// The letters of `set` that the `#!` line turns on, as in `#!/bin/bash -ex`.
pub fn shebang_flags(text: &str) -> impl Iterator<Item = char> {
    let options = shebang(text).filter(|word| word.starts_with('-') && !word.starts_with("--"));
    options.flat_map(str::chars)
}

fn check_interpreter(text: &str) -> Result<(), String> {
    match shebang(text).next().map(paths::base_name) {
        None | Some("sh" | "bash" | "dash" | "ksh" | "zsh") => Ok(()),
        Some(other) => Err(format!(
            "this is a script for {other}, which cannot run here; a job script is written for sh or bash"
        )),
    }
}
