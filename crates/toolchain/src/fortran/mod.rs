//! Compiles Fortran 77, by having f2c translate it to C.
//!
//! - `f2c`: installs the translator and its library.
//! - `source`: what goes into f2c; `emitted`: what comes out.
//! - `parameters` and `wide`: what f2c gets wrong about `INTEGER*8`.

mod emitted;
pub(crate) mod f2c;
mod parameters;
mod source;
mod wide;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::source::{Line, Source, line_directive, without_bom};
use crate::arguments::Arguments;
use crate::compile::Outcome;
use crate::runtime::Runtime;
use crate::{Error, Toolchain, zig};

const F2C_FLAGS: &[&str] = &[
    // No prototypes, since a program passes buffers of every type to one routine.
    "-K", // A REAL function gives a float, as under gfortran.
    "-R", // COMMON blocks are declared, not defined.
    "-E",
    // The sizes of its tables: names, labels, externals, equivalences, nesting and continuations.
    "-Nn20011", "-Ns10000", "-Nx10000", "-Nq5000", "-Nc200", "-NC1000",
];

/// EQUIVALENCE becomes casts, and old generators of random numbers let integers overflow.
const C_FLAGS: &[&str] = &["-std=c89", "-w", "-fno-strict-aliasing", "-fwrapv"];

/// Clang's warning, which `-w` lets through, for a routine that gets a string in only some calls.
const VARIED_CALLS: &str = "prototype-less function used with conflicting signatures";

/// What a command line asks of Fortran.
#[derive(Debug, Default)]
pub(crate) struct Request {
    /// The position of each source among clang's arguments.
    pub(crate) sources: Vec<usize>,
    pub(crate) include_folders: Vec<PathBuf>,
    pub(crate) macros: Vec<OsString>,
    pub(crate) for_f2c: Vec<&'static str>,
    /// By default, only a file with an extension in capitals is preprocessed.
    pub(crate) preprocess: Option<bool>,
    /// Whether a backslash in a string is special.
    pub(crate) has_escapes: bool,
    pub(crate) openmp: bool,
    /// What takes the place of a `D` in column 1.
    pub(crate) d_lines: Option<u8>,
}

/// Whether `path` is named as Fortran 77. A later Fortran is an error.
pub(crate) fn is_source(path: &Path) -> Result<bool, Error> {
    match &*extension(path).to_ascii_lowercase() {
        "f" | "for" | "ftn" | "f77" | "fpp" => Ok(true),
        "f90" | "f95" | "f03" | "f08" | "f18" => Err(Error::Fortran90(path.display().to_string())),
        _ => Ok(false),
    }
}

fn extension(path: &Path) -> &str {
    path.extension()
        .and_then(|it| it.to_str())
        .unwrap_or_default()
}

pub(crate) enum Progress {
    Finished(Outcome),
    ClangIsNext { messages: String },
}

pub(crate) struct Translator<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) runtime: &'a Runtime,
    pub(crate) scratch: &'a Path,
}

impl Translator<'_> {
    /// Compiles the Fortran sources, and leaves in `arguments` what remains for clang.
    pub(crate) fn compile_sources(&self, arguments: &mut Arguments) -> Result<Progress, Error> {
        let positions = arguments.fortran.sources.clone();
        let (is_linking, inputs) = (arguments.links(), arguments.inputs);
        if !positions.is_empty() && !is_linking && inputs > 1 && arguments.output.is_some() {
            return Err(Error::SeveralOutputs);
        }
        let mut messages = String::new();
        for &position in &positions {
            let path = PathBuf::from(&arguments.for_clang[position]);
            let own = Path::new(path.file_name().unwrap_or_default());
            let output = match (arguments.stop, &arguments.output) {
                (None, _) => self.scratch.join(format!("{position}-{}.o", own.display())),
                (_, Some(output)) => output.clone(),
                (Some("-c"), None) => own.with_extension("o"),
                (Some("-S"), None) => own.with_extension("s"),
                (Some(_), None) => PathBuf::from("-"),
            };
            let outcome = self.compile(&path, &output, arguments)?;
            messages += &outcome.messages;
            if !outcome.succeeded {
                return Ok(Progress::Finished(Outcome {
                    messages,
                    ..outcome
                }));
            }
            arguments.for_clang[position] = output.into();
        }
        if !is_linking {
            if !positions.is_empty() && positions.len() == inputs {
                return Ok(Progress::Finished(Outcome {
                    succeeded: true,
                    messages,
                }));
            }
            for &position in positions.iter().rev() {
                arguments.for_clang.remove(position);
            }
        }
        Ok(Progress::ClangIsNext { messages })
    }

    fn compile(&self, path: &Path, output: &Path, arguments: &Arguments) -> Result<Outcome, Error> {
        let request = &arguments.fortran;
        let folders = [
            &self.runtime.header_folders()[..],
            &request.include_folders,
            &[".".into()],
        ]
        .concat();
        if let Some(stop @ ("-E" | "-M" | "-MM")) = arguments.stop {
            let mut preprocessor = self.preprocessor(path, output, &folders, request);
            return Outcome::of(preprocessor.arg(stop).stdout(io::stdout()));
        }
        let mut text = fs::read(path).map_err(Error::reading(path))?;
        let has_directives = extension(path).starts_with('F') || extension(path) == "fpp";
        if request.preprocess.unwrap_or(has_directives) {
            // From a copy, since clang would indent the first line by the width of a BOM.
            let [copy, expanded] = ["copy.F", "expanded.f"].map(|name| self.scratch.join(name));
            let origin = line_directive(&path.display().to_string(), 1);
            fs::write(&copy, [origin.as_bytes(), without_bom(&text)].concat())
                .map_err(Error::delivering(&copy))?;
            let mut preprocessor = self.preprocessor(&copy, &expanded, &folders, request);
            let beside = path.with_file_name(".");
            let outcome = Outcome::of(preprocessor.arg("-iquote").arg(beside))?;
            if !outcome.succeeded {
                return Ok(outcome);
            }
            text = fs::read(&expanded).map_err(Error::reading(&expanded))?;
        }
        let source = Source::gather(path, &text, &folders, request)?;
        let translated = self.scratch.join("translated.c");
        let translation = self.translate(&source, &translated, arguments)?;
        if !translation.succeeded {
            return Ok(translation);
        }

        let mut clang = zig::clang(self.toolchain);
        clang
            .args(C_FLAGS)
            .arg(zig::SOURCE_LINES)
            .args(zig::UNROLLING)
            .arg(f2c::CONFIGURATION);
        clang.arg("-iquote").arg(f2c::headers(self.toolchain));
        let shapes_code =
            |word: &&OsString| matches!(word.as_bytes(), [b'-', b'O' | b'g' | b'f', ..]);
        clang.args(arguments.for_clang.iter().filter(shapes_code));
        clang
            .arg(arguments.stop.unwrap_or("-c"))
            .arg("-o")
            .arg(output);
        let compiled = Outcome::of(clang.arg(&translated).stdout(io::stdout()))?;
        let lines = compiled.messages.split_inclusive('\n');
        let said: String = lines.filter(|line| !line.contains(VARIED_CALLS)).collect();
        Ok(Outcome {
            succeeded: compiled.succeeded,
            messages: translation.messages + &said,
        })
    }

    fn preprocessor(
        &self,
        path: &Path,
        output: &Path,
        folders: &[PathBuf],
        request: &Request,
    ) -> Command {
        let mut clang = zig::clang(self.toolchain);
        clang.args([
            "-E",
            "-w",
            "-traditional-cpp",
            "-D_LANGUAGE_FORTRAN",
            "-x",
            "c",
        ]);
        for folder in folders {
            clang.arg("-I").arg(folder);
        }
        clang.args(&request.macros).arg("-o").arg(output).arg(path);
        clang
    }

    /// Writes `source` as C to the file `to`.
    fn translate(
        &self,
        source: &Source,
        to: &Path,
        arguments: &Arguments,
    ) -> Result<Outcome, Error> {
        let warns = arguments.for_clang.iter().any(|word| word == "-Wall");
        let input = self.scratch.join("gathered.f");
        fs::write(&input, source.text()).map_err(Error::delivering(&input))?;
        let mut f2c = Command::new(f2c::program(self.toolchain));
        f2c.args(F2C_FLAGS).args(&arguments.fortran.for_f2c);
        f2c.args((!arguments.fortran.has_escapes).then_some("-!bs"));
        // It then marks the C with the Fortran's lines, for backtraces and clang's errors.
        f2c.args(["-g", "-T."]).current_dir(self.scratch);
        f2c.stdin(File::open(&input).map_err(Error::reading(&input))?);
        f2c.stdout(File::create(to).map_err(Error::delivering(to))?);
        let Outcome {
            mut succeeded,
            messages: said,
        } = Outcome::of(&mut f2c)?;
        let translation = fs::read(to).map_err(Error::reading(to))?;
        let c = String::from_utf8_lossy(&translation);

        let mut messages = String::new();
        let diagnostics = said.lines().filter_map(|it| Diagnostic::parse(it, source));
        for Diagnostic {
            is_error,
            line,
            text,
        } in diagnostics
        {
            if is_error && let Some(statement) = line.as_fortran_90() {
                return Err(Error::Fortran90(statement));
            } else if is_error {
                messages += &format!("{}: error: {text}\n", line.place());
            } else if let Some(fault) = wide::narrowed_intrinsic(text, &c) {
                succeeded = false;
                messages += &format!("{}: error: {fault}\n", line.place());
            } else if warns && !text.contains("mpi_") && !text.contains("omp_") {
                messages += &format!("{}: warning: {text}\n", line.place());
            }
        }
        for line in wide::narrowed_powers(&c, source) {
            succeeded = false;
            messages += &format!("{}: error: {}\n", line.place(), wide::NARROWED_POWER);
        }
        if succeeded {
            fs::write(to, emitted::complete(&translation, source))
                .map_err(Error::delivering(to))?;
        } else if !messages.contains(": error: ") {
            messages += &format!("f2c failed:\n{said}");
        }
        Ok(Outcome {
            succeeded,
            messages,
        })
    }
}

/// f2c's `Error on line 3: syntax error`.
struct Diagnostic<'a> {
    is_error: bool,
    line: &'a Line,
    text: &'a str,
}

impl<'a> Diagnostic<'a> {
    fn parse(said: &'a str, source: &'a Source) -> Option<Self> {
        let (kind, rest) = said.split_once(" line ")?;
        let (number, text) = rest.split_once(": ")?;
        Some(Self {
            is_error: !kind.starts_with("Warning"),
            line: source.line(number.parse().ok()?)?,
            text: text.trim_end_matches([',', ':']),
        })
    }
}
