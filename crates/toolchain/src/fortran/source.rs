//! Gathers a source and the files that it includes into one text that f2c can read.

use std::fs;
use std::path::{Path, PathBuf};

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

pub(super) struct Source<'a> {
    lines: Vec<Line>,
    /// Where INCLUDE looks, after the folder of the file that has it.
    folders: &'a [PathBuf],
    openmp: bool,
}

impl<'a> Source<'a> {
    /// Reads `text`, which is that of `path` or what the preprocessor made of it.
    pub(super) fn gather(
        path: &Path,
        text: &[u8],
        folders: &'a [PathBuf],
        openmp: bool,
    ) -> Result<Self, Error> {
        let lines = Vec::new();
        let mut source = Self {
            lines,
            folders,
            openmp,
        };
        source.add(path, text, 0)?;
        Ok(source)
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
            if self.openmp && is_conditional(&text) {
                text[..2].fill(b' ');
            }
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

impl Line {
    pub(super) fn place(&self) -> String {
        format!("{}:{}", self.file, self.number)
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
