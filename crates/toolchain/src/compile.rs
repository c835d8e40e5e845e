//! `gangway cc`, `c++` and `f77`: compile and link like `mpicc`, `mpicxx` and `mpif77`.
//!
//! As with gcc, each takes sources and objects of all three languages.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, ExitCode, Stdio};

use crate::arguments::{Arguments, Step};
use crate::fortran::{self, Translator, f2c};
use crate::process::{REINSTALL, output_of};
use crate::runtime::Runtime;
use crate::{Error, Toolchain, autoconf, explain, implicit, libc, libcxx, link, tune, zig};

/// Old C that gcc 12 warns of and clang refuses, and gcc's options that clang grumbles at.
const AS_TOLERANT_AS_GCC: &[&str] = &[
    "-Wimplicit-function-declaration",
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-error=incompatible-function-pointer-types",
    "-Wno-error=return-mismatch",
    "-Wno-deprecated-ofast",
    "-Wno-ignored-optimization-argument",
    "-Wno-unknown-warning-option",
    "-Wno-unused-command-line-argument",
];

const LINK_FLAGS: &[&str] = &[
    "-nostdlib",
    // Otherwise the output would depend on whether binaryen happens to be installed.
    "--no-wasm-opt",
    // At the bottom of memory, a stack that overflows traps instead of overwriting data.
    "-Wl,--stack-first,-z,stack-size=8388608",
    // MPI_COMM_DUP_FN is the function pointer 1, so no real function may have it.
    "-Wl,--table-base=2",
    // So that every missing MPI function gets named.
    "-Wl,--error-limit=0",
];

/// Which of the compilers was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::C => "C",
            Self::Cxx => "C++",
            Self::Fortran => "Fortran",
        })
    }
}

/// Runs the compiler on `mpicc`'s arguments, and gives its exit code.
///
/// The compiler shares this process's standard streams. Gangway's own remarks go to `say`.
pub fn compile(
    toolchain: &Toolchain,
    language: Language,
    arguments: Vec<OsString>,
    mut say: impl FnMut(&str),
) -> Result<ExitCode, Error> {
    let mut arguments = Arguments::parse(arguments)?;
    arguments.has_cxx |= language == Language::Cxx;
    check_installed(toolchain, &arguments)?;
    let build = Build {
        toolchain,
        runtime: Runtime::prepare(toolchain)?,
        language,
        scratch: tempfile::tempdir().map_err(Error::delivering(&std::env::temp_dir()))?,
        arguments,
        extra: Vec::new(),
    };
    build.arguments.notes.iter().for_each(|note| say(note));
    // Here and below, a reader that has gone away is no failure of ours.
    if let Some(line) = build.shown() {
        let _ = writeln!(io::stdout(), "{line}");
        return Ok(ExitCode::SUCCESS);
    }
    let outcome = build.carry_out(&mut say)?;
    let _ = io::stderr().write_all(outcome.messages.as_bytes());
    explain::remarks(&outcome.messages)
        .iter()
        .for_each(|remark| say(remark));
    Ok(if outcome.succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn check_installed(toolchain: &Toolchain, arguments: &Arguments) -> Result<(), Error> {
    let language = if !zig::folder(toolchain).exists() || !libc::folder(toolchain).exists() {
        Language::C
    } else if arguments.has_cxx && !libcxx::folder(toolchain).exists() {
        Language::Cxx
    } else if !arguments.fortran.sources.is_empty() && !f2c::is_installed(toolchain) {
        Language::Fortran
    } else {
        return Ok(());
    };
    let root = toolchain.root().to_owned();
    Err(Error::NotInstalled { language, root })
}

/// How a run of a compiler went.
pub(crate) struct Outcome {
    pub(crate) succeeded: bool,
    pub(crate) messages: String,
}

impl Outcome {
    pub(crate) fn of(command: &mut Command) -> Result<Self, Error> {
        let output = output_of(command.stderr(Stdio::piped()), REINSTALL)?;
        Ok(Self {
            succeeded: output.status.success(),
            messages: String::from_utf8_lossy(&output.stderr).into_owned(),
        })
    }
}

/// One command line being carried out.
pub(crate) struct Build<'a> {
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) runtime: Runtime,
    language: Language,
    pub(crate) arguments: Arguments,
    pub(crate) scratch: tempfile::TempDir,
    /// What an earlier run of clang showed the need for.
    pub(crate) extra: Vec<OsString>,
}

impl Build<'_> {
    /// What to print instead of compiling, if that was asked for.
    fn shown(&self) -> Option<String> {
        match self.arguments.show_flags {
            Some(Step::Compile) => Some(shell_line(self.runtime.flags().iter().map(|it| &**it))),
            // MPI's functions are imports, so there is no library to name.
            Some(Step::Link) => Some(String::new()),
            None if self.arguments.show => {
                let command = self.command();
                Some(shell_line(
                    [command.get_program()]
                        .into_iter()
                        .chain(command.get_args()),
                ))
            }
            None => None,
        }
    }

    fn carry_out(mut self, mut say: impl FnMut(&str)) -> Result<Outcome, Error> {
        let translator = Translator {
            toolchain: self.toolchain,
            runtime: &self.runtime,
            scratch: self.scratch.path(),
        };
        let fortran = match translator.compile_sources(&mut self.arguments)? {
            fortran::Progress::Finished(outcome) => return Ok(outcome),
            fortran::Progress::ClangIsNext { messages } => messages,
        };
        let mut outcome = self.run()?;
        let undeclared = implicit::undeclared(&outcome.messages);
        if outcome.succeeded && !undeclared.is_empty() && self.arguments.can_run_twice() {
            for function in undeclared {
                say(&format!(
                    "declaring {function}, which is called without its header"
                ));
                (self.extra).extend(["-include".into(), self.runtime.prototype(function).into()]);
            }
            outcome = self.run()?;
        }
        if self.arguments.links() && !self.arguments.for_clang.iter().any(|word| word == "-###") {
            outcome = link::finish(&mut self, outcome)?;
            let module = self.arguments.module();
            if outcome.succeeded && module.is_file() {
                tune::tune(&module)?;
                if autoconf::is_probe(&self.arguments) {
                    autoconf::make_runnable(&module)?;
                }
            }
        }
        outcome.messages.insert_str(0, &fortran);
        Ok(outcome)
    }

    pub(crate) fn run(&self) -> Result<Outcome, Error> {
        Outcome::of(
            self.command()
                .stdin(Stdio::inherit())
                .stdout(Stdio::inherit()),
        )
    }

    pub(crate) fn command(&self) -> Command {
        let Self {
            toolchain,
            runtime,
            arguments,
            ..
        } = self;
        let mut command = zig::clang(toolchain);
        if self.language == Language::Cxx {
            command.arg("--driver-mode=g++");
        }
        if arguments.has_cxx {
            command.args(libcxx::flags(toolchain));
        }
        command.args(runtime.flags()).args(AS_TOLERANT_AS_GCC);
        command.args(zig::UNROLLING).arg(zig::SOURCE_LINES);
        // Wasm checks the type of every call, so `void main` would trap at the start.
        command.arg("-Werror=main-return-type");
        if io::stderr().is_terminal() && !arguments.show {
            // Its messages pass through a pipe, so it cannot tell.
            command.arg("-fcolor-diagnostics");
        }
        if arguments.links() {
            let mut use_linker = OsString::from("-fuse-ld=");
            use_linker.push(runtime.linker());
            command.arg(use_linker).args(LINK_FLAGS);
        }
        command.args(&self.extra).args(&arguments.for_clang);
        if arguments.links() {
            for argument in self.libraries() {
                command.arg("-Xlinker").arg(argument);
            }
        }
        command
    }

    /// Every language's, since objects do not say which they were written in.
    fn libraries(&self) -> Vec<OsString> {
        let [start, libc @ ..] = libc::files(self.toolchain).map(OsString::from);
        let mut libraries = [vec![start], self.runtime.linker_arguments()].concat();
        let others = [
            f2c::library(self.toolchain),
            libcxx::library(self.toolchain),
        ];
        libraries.extend(
            others
                .into_iter()
                .filter(|file| file.exists())
                .map(OsString::from),
        );
        if self.arguments.has_cxx {
            libraries.push(libcxx::SURROUND_MAIN.into());
        }
        libraries.extend(libc);
        libraries
    }
}

fn shell_line<'a>(words: impl Iterator<Item = &'a OsStr>) -> String {
    let quoted: Vec<String> = words
        .map(|word| word.to_string_lossy())
        // Build tools split this line at spaces, so quote no more than a shell needs.
        .map(|word| match shlex::try_quote(&word) {
            Ok(quoted) if !word.chars().all(is_plain) => quoted.into_owned(),
            _ => word.into_owned(),
        })
        .collect();
    quoted.join(" ")
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "-_=+,./".contains(letter)
}
