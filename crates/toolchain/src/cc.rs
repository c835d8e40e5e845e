//! `gangway cc`: compiles and links like `mpicc`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::{Command, ExitCode, Stdio};

use crate::arguments::Arguments;
use crate::process::REINSTALL;
use crate::runtime::Runtime;
use crate::{Error, Toolchain, implicit, libc, zig};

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

/// Runs the compiler on `mpicc`'s arguments, and gives its exit code.
///
/// The compiler shares this process's standard streams. Gangway's own remarks go to `say`.
pub fn cc(
    toolchain: &Toolchain,
    arguments: Vec<OsString>,
    mut say: impl FnMut(&str),
) -> Result<ExitCode, Error> {
    let arguments = Arguments::parse(arguments)?;
    if !zig::folder(toolchain).exists() || !libc::folder(toolchain).exists() {
        return Err(Error::NotInstalled(toolchain.root().to_owned()));
    }
    let runtime = Runtime::prepare(toolchain)?;
    let mut command = command(toolchain, &runtime, &arguments);
    arguments.notes.iter().for_each(|note| say(note));
    // Here and below, a reader that has gone away is no failure of ours.
    if arguments.show {
        let _ = writeln!(io::stdout(), "{}", shell_line(&command));
        return Ok(ExitCode::SUCCESS);
    }

    let (mut succeeded, mut messages) = run(&mut command)?;
    let undeclared = implicit::undeclared(&messages);
    if succeeded && !undeclared.is_empty() && arguments.can_run_twice() {
        for function in undeclared {
            say(&format!(
                "declaring {function}, which is called without its header"
            ));
            command.arg("-include").arg(runtime.prototype(function));
        }
        (succeeded, messages) = run(&mut command)?;
    }
    let _ = io::stderr().write_all(messages.as_bytes());
    explain(&messages, say);
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn command(toolchain: &Toolchain, runtime: &Runtime, arguments: &Arguments) -> Command {
    let mut command = zig::clang(toolchain);
    // First, so that our mpi.h wins over one in a folder that a makefile names.
    command
        .arg("-I")
        .arg(runtime.headers())
        .args(AS_TOLERANT_AS_GCC);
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
    command.args(&arguments.for_clang);
    if arguments.links() {
        let [start, libraries @ ..] = libc::files(toolchain).map(OsString::from);
        for argument in [&[start], &runtime.linker_arguments()[..], &libraries].concat() {
            command.arg("-Xlinker").arg(argument);
        }
    }
    command
}

/// Whether the compiler succeeded, and its messages.
fn run(command: &mut Command) -> Result<(bool, String), Error> {
    command
        .stdin(Stdio::inherit())
        .stdout(Stdio::inherit())
        .stderr(Stdio::piped());
    let output = command.output().map_err(|cause| Error::Start {
        program: command.get_program().display().to_string(),
        cause,
        advice: REINSTALL,
    })?;
    Ok((
        output.status.success(),
        String::from_utf8_lossy(&output.stderr).into_owned(),
    ))
}

/// Adds to the linker's messages where their cause is Gangway or Wasm.
fn explain(messages: &str, mut say: impl FnMut(&str)) {
    let missing = missing_mpi_functions(messages);
    if !missing.is_empty() {
        say(&format!(
            "this program calls {}, which Gangway does not offer; docs/c.md lists what it does",
            missing.join(", ")
        ));
    }
    if messages.contains("function signature mismatch") {
        say("a call with the wrong signature traps; declare the function where it is called");
    }
}

fn missing_mpi_functions(messages: &str) -> Vec<String> {
    let names: BTreeSet<&str> = messages
        .lines()
        .filter_map(|line| Some(line.split_once("undefined symbol: ")?.1.trim()))
        .filter(|name| {
            ["MPI_", "PMPI_", "MPIX_"]
                .iter()
                .any(|start| name.starts_with(start))
        })
        .collect();
    names.into_iter().map(str::to_owned).collect()
}

fn shell_line(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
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
