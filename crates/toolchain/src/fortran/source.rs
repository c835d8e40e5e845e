//! Gathers a source and the files that it includes into one text that f2c can read.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Request, parameters};
use crate::Error;

/// How deep INCLUDE may nest, so that a file that names itself is an error.
const MAX_NESTING: usize = 16;

/// The MPI standard declares its wide integers with kinds, even for users of `mpif.h`.
const KINDS: [(&str, &str); 4] = [
    ("MPI_INTEGER_KIND", "INTEGER "),
    ("MPI_ADDRESS_KIND", "INTEGER "),
    ("MPI_OFFSET_KIND", "INTEGER*8 "),
    ("MPI_COUNT_KIND", "INTEGER*8 "),
];

/// How statements of Fortran 90 begin, once blanks are taken out.
const FORTRAN_90: &[&str] = &[
    "USE",
    "MODULE",
    "CONTAINS",
    "INTERFACE",
    "ALLOCATE(",
    "DEALLOCATE(",
    "SELECTCASE",
    "TYPE",
    "FORALL(",
    "WHERE(",
    "RECURSIVE",
    "CYCLE",
    "EXIT",
    "INTEGER(",
    "REAL(",
    "COMPLEX(",
    "LOGICAL(",
    "CHARACTER(",
];

/// One line of Fortran, and where it came from.
pub(super) struct Line {
    file: String,
    number: usize,
    text: Vec<u8>,
}

/// A statement with its continuations, and what is to change about it.
#[derive(Default)]
pub(super) struct Statement {
    /// In capitals and without blanks, but for its strings.
    pub(super) code: String,
    pub(super) before: Vec<String>,
    pub(super) instead: Option<String>,
    lines: Vec<Line>,
    /// What will end the string that is open.
    quote: Option<char>,
}

pub(super) struct Source<'a> {
    lines: Vec<Line>,
    /// Where INCLUDE looks, after the folder of the file that has it.
    folders: &'a [PathBuf],
    request: &'a Request,
}

impl<'a> Source<'a> {
    /// Reads `text`, which is that of `path` or what the preprocessor made of it.
    pub(super) fn gather(
        path: &Path,
        text: &[u8],
        folders: &'a [PathBuf],
        request: &'a Request,
    ) -> Result<Self, Error> {
        let lines = Vec::new();
        let mut source = Self {
            lines,
            folders,
            request,
        };
        source.add(path, text, 0)?;
        let mut statements = source.take_statements();
        (statements.split_inclusive_mut(|it| it.code == "END")).for_each(parameters::widen);
        source.lines = statements
            .into_iter()
            .flat_map(Statement::into_lines)
            .collect();
        Ok(source)
    }

    fn take_statements(&mut self) -> Vec<Statement> {
        let has_long_lines = self.request.for_f2c.contains(&"-f");
        let mut statements = Vec::new();
        let mut current = Statement::default();
        for line in std::mem::take(&mut self.lines) {
            if let Some((continues, code)) = code_of(&line.text, has_long_lines) {
                if !continues {
                    statements.push(std::mem::take(&mut current));
                }
                current.extend(code);
            }
            current.lines.push(line);
        }
        statements.push(current);
        statements
    }

    fn add(&mut self, path: &Path, text: &[u8], depth: usize) -> Result<(), Error> {
        let (mut file, mut number) = (path.display().to_string(), 0);
        for line in without_bom(text).split(|&byte| byte == b'\n') {
            number += 1;
            let mut text = line.trim_ascii_end().to_vec();
            if let Some((next, name)) = line_marker(&text) {
                (file, number) = (name, next.saturating_sub(1));
                continue;
            }
            if self.request.openmp && is_conditional(&text) {
                text[..2].fill(b' ');
            }
            if let (Some(first @ (b'D' | b'd')), Some(mark)) =
                (text.first_mut(), self.request.d_lines)
            {
                *first = mark;
            }
            mark_tab_continuation(&mut text);
            let Some(name) = included_name(&text) else {
                let (file, text) = (
                    file.clone(),
                    without_kind(plain_end(without_semicolon(text))),
                );
                self.lines.push(Line { file, number, text });
                continue;
            };
            let failure = |cause| Error::Include {
                place: format!("{file}:{number}"),
                name: name.clone(),
                cause,
            };
            if depth == MAX_NESTING {
                return Err(failure("it is nested too deeply; does it include itself?"));
            }
            let folders = path
                .parent()
                .into_iter()
                .chain(self.folders.iter().map(|it| &**it));
            let found = folders
                .map(|folder| folder.join(&name))
                .find(|it| it.is_file());
            let found =
                found.ok_or_else(|| failure("no such file; -I names a folder to search"))?;
            let included = fs::read(&found).map_err(Error::reading(&found))?;
            self.add(&found, &included, depth + 1)?;
        }
        Ok(())
    }

    pub(super) fn text(&self) -> Vec<u8> {
        let lines = self.lines.iter().map(|line| [&line.text, &b"\n"[..]]);
        lines.flatten().flatten().copied().collect()
    }

    /// Where this line of [`Self::text`] came from, counting from 1.
    pub(super) fn line(&self, number: usize) -> Option<&Line> {
        let line = self.lines.get(number.saturating_sub(1));
        line.or(self.lines.last())
    }
}

impl Statement {
    fn extend(&mut self, code: &[u8]) {
        for letter in String::from_utf8_lossy(code).chars() {
            match (self.quote, letter) {
                (None, '!') => break,
                (None, ' ' | '\t') => continue,
                (None, '\'' | '"') => self.quote = Some(letter),
                (Some(quote), _) if quote == letter => self.quote = None,
                _ => {}
            }
            self.code
                .push(self.quote.map_or(letter.to_ascii_uppercase(), |_| letter));
        }
    }

    fn into_lines(self) -> Vec<Line> {
        let Some(first) = self.lines.first() else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        for code in self.before.iter().chain(&self.instead) {
            // Full lines, so that none is padded inside a string.
            for (index, part) in code.as_bytes().chunks(72 - 6).enumerate() {
                let margin = if index == 0 { b"      " } else { b"     +" };
                let (file, number) = (first.file.clone(), first.number);
                lines.push(Line {
                    file,
                    number,
                    text: [margin, part].concat(),
                });
            }
        }
        if self.instead.is_none() {
            lines.extend(self.lines);
        }
        lines
    }
}

/// Whether the line continues another, and its columns of code. None for a comment.
fn code_of(line: &[u8], has_long_lines: bool) -> Option<(bool, &[u8])> {
    let (continues, code) = match (line, line.iter().take(6).position(|byte| *byte == b'\t')) {
        ([b'C' | b'c' | b'*' | b'!', ..], _) => return None,
        ([b'&', code @ ..], _) => (true, code),
        (_, Some(tab)) => (false, &line[tab + 1..]),
        _ if line.get(..5)?.contains(&b'!') => return None,
        _ => {
            let end = if has_long_lines {
                line.len()
            } else {
                line.len().min(72)
            };
            (!b" 0".contains(line.get(5)?), &line[6..end])
        }
    };
    let is_comment = matches!(code.trim_ascii_start(), [] | [b'!', ..]);
    (continues || !is_comment).then_some((continues, code))
}

impl Line {
    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file, self.number)
    }

    /// Whether the line has `code`, which is in capitals and without blanks.
    pub(super) fn has(&self, code: &str) -> bool {
        squeezed(&String::from_utf8_lossy(&self.text)).contains(code)
    }

    pub(super) fn directive(&self) -> String {
        line_directive(&self.file, self.number)
    }

    /// The line and its place, if it looks like Fortran 90. Only asked of a line with an error.
    pub(super) fn as_fortran_90(&self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.text);
        let code = squeezed(text.split(['!', '\'', '"']).next()?);
        let begins = FORTRAN_90.iter().any(|start| code.starts_with(start));
        let is_assignment = code.contains('=') && !code.contains("KIND=") && !code.contains("LEN=");
        let is_free_form =
            code.ends_with('&') || code.starts_with("PROGRAM") && statement(&self.text).is_none();
        (begins && !is_assignment || code.contains("::") || is_free_form)
            .then(|| format!("{}: `{}`", self.place(), text.trim()))
    }
}

/// Tells clang where the next line came from.
pub(super) fn line_directive(file: &str, number: usize) -> String {
    let name = file.replace(['"', '\\', '\n'], "?");
    format!("#line {number} \"{name}\"\n")
}

pub(super) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

fn squeezed(text: &str) -> String {
    text.replace([' ', '\t'], "").to_ascii_uppercase()
}

/// The preprocessor's `# 12 "file"`.
fn line_marker(line: &[u8]) -> Option<(usize, String)> {
    let line = String::from_utf8_lossy(line.strip_prefix(b"# ")?);
    let (number, rest) = line.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0.to_owned()))
}

/// A line such as `!$    N = OMP_GET_MAX_THREADS()`, which only OpenMP compiles.
fn is_conditional(line: &[u8]) -> bool {
    matches!(
        line,
        [
            b'!' | b'*' | b'C' | b'c',
            b'$',
            b' ' | b'\t' | b'0'..=b'9',
            ..
        ]
    )
}

/// A tab and a digit continue a line. f2c's sign for that, in a line without columns, is `&`.
fn mark_tab_continuation(line: &mut Vec<u8>) {
    let blanks = line
        .iter()
        .take(5)
        .take_while(|byte| **byte == b' ')
        .count();
    if let [b'\t', b'1'..=b'9', ..] = line[blanks..] {
        line.splice(..blanks + 2, *b"&");
    }
}

/// What follows the indentation, unless the line is a comment, has a label or continues another.
fn statement(line: &[u8]) -> Option<&[u8]> {
    let statement = line.trim_ascii_start();
    let indentation = &line[..line.len() - statement.len()];
    (indentation.len() > 5 || indentation.contains(&b'\t')).then_some(statement)
}

fn included_name(line: &[u8]) -> Option<String> {
    let (keyword, rest) = statement(line)?.split_at_checked("include".len())?;
    let (quote, rest) = rest.trim_ascii_start().split_first()?;
    let name = &rest[..rest.iter().position(|byte| byte == quote)?];
    (keyword.eq_ignore_ascii_case(b"include") && b"'\"".contains(quote))
        .then(|| String::from_utf8_lossy(name).into_owned())
}

/// Later compilers let a statement end with `;`, so it slips into Fortran 77 unnoticed.
fn without_semicolon(mut line: Vec<u8>) -> Vec<u8> {
    let has_no_string = |statement: &[u8]| !statement.iter().any(|byte| b"'\"".contains(byte));
    if statement(&line).is_some_and(has_no_string) {
        line.pop_if(|last| *last == b';');
    }
    line
}

/// Rewrites `END SUBROUTINE NAME` and its like as `END`.
fn plain_end(line: Vec<u8>) -> Vec<u8> {
    let code = squeezed(&String::from_utf8_lossy(
        statement(&line).unwrap_or_default(),
    ));
    let ends = ["ENDPROGRAM", "ENDSUBROUTINE", "ENDFUNCTION"];
    match ends.iter().any(|end| code.starts_with(end)) && !code.contains('=') {
        true => b"      END".to_vec(),
        false => line,
    }
}

/// Rewrites `INTEGER(KIND=MPI_OFFSET_KIND)` as `INTEGER*8`, leaving the rest in its columns.
fn without_kind(mut line: Vec<u8>) -> Vec<u8> {
    let Some(statement) = statement(&line) else {
        return line;
    };
    let start = line.len() - statement.len();
    let length = statement
        .iter()
        .position(|&byte| byte == b')')
        .map_or(0, |at| at + 1);
    let declared = squeezed(&String::from_utf8_lossy(&statement[..length])).replace("(KIND=", "(");
    if let Some((_, plain)) = KINDS
        .iter()
        .find(|(kind, _)| declared == format!("INTEGER({kind})"))
    {
        line.splice(start..start + length, format!("{plain:length$}").bytes());
    }
    line
}
