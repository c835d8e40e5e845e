//! `gangway cc`: compiles and links like `mpicc`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use crate::arguments::Arguments;
use crate::process::REINSTALL;
use crate::runtime::Runtime;
use crate::{Error, Toolchain, libc, zig};

/// Old C that gcc 12 warns of and clang refuses, and gcc's options that clang grumbles at.
const AS_TOLERANT_AS_GCC: &[&str] = &[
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
    let mut command = command(toolchain, &arguments)?;
    arguments.notes.iter().for_each(|note| say(note));
    if arguments.show {
        // A reader that has gone away is no failure of ours.
        let _ = writeln!(io::stdout(), "{}", shell_line(&command));
        return Ok(ExitCode::SUCCESS);
    }
    let status = if arguments.links() {
        link(&mut command, say)
    } else {
        command.status()
    };
    let status = status.map_err(|cause| Error::Start {
        program: zig::program(toolchain).display().to_string(),
        cause,
        advice: REINSTALL,
    })?;
    Ok(if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn command(toolchain: &Toolchain, arguments: &Arguments) -> Result<Command, Error> {
    if !zig::folder(toolchain).exists() || !libc::folder(toolchain).exists() {
        return Err(Error::NotInstalled(toolchain.root().to_owned()));
    }
    let runtime = Runtime::prepare(toolchain)?;
    let mut command = zig::clang(toolchain);
    // First, so that our mpi.h wins over one in a folder that a makefile names.
    command
        .arg("-I")
        .arg(runtime.headers())
        .args(AS_TOLERANT_AS_GCC);
    if arguments.links() {
        let mut use_linker = OsString::from("-fuse-ld=");
        use_linker.push(runtime.linker());
        command.arg(use_linker).args(LINK_FLAGS);
    }
    command.args(&arguments.for_clang);
    if arguments.links() {
        for file in runtime.objects().chain(libc::files(toolchain)) {
            command.arg("-Xlinker").arg(file);
        }
    }
    Ok(command)
}

/// Passes the linker's messages on, and then explains those that are about Gangway.
fn link(command: &mut Command, mut say: impl FnMut(&str)) -> io::Result<ExitStatus> {
    let output = command
        .stdin(Stdio::inherit())
        .stdout(Stdio::inherit())
        .stderr(Stdio::piped())
        .output()?;
    let _ = io::stderr().write_all(&output.stderr);
    let missing = missing_mpi_functions(&String::from_utf8_lossy(&output.stderr));
    if !missing.is_empty() {
        say(&format!(
            "this program calls {}, which Gangway does not offer; docs/c.md lists what it does",
            missing.join(", ")
        ));
    }
    Ok(output.status)
}

fn missing_mpi_functions(messages: &str) -> Vec<String> {
    let is_offered = |name: &str| {
        let functions = gangway_abi::mpi_functions();
        functions
            .iter()
            .any(|function| function.offered && function.name == name)
    };
    let names: BTreeSet<&str> = messages
        .lines()
        .filter_map(|line| Some(line.split_once("undefined symbol: ")?.1.trim()))
        .filter(|name| {
            ["MPI_", "PMPI_", "MPIX_"]
                .iter()
                .any(|start| name.starts_with(start))
        })
        .filter(|name| !is_offered(name))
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
