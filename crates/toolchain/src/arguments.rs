//! Reads a command line that was written for `mpicc` over gcc.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::{fs, io};

use crate::Error;

/// Options whose value is the next argument.
const TAKES_VALUE: &[&str] = &[
    "-o",
    "-x",
    "-D",
    "-U",
    "-I",
    "-L",
    "-MF",
    "-MT",
    "-MQ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-u",
    "-z",
    "-mllvm",
    "-Xclang",
    "-Xlinker",
    "-Xpreprocessor",
    "--param",
];

const STOPS_BEFORE_LINKING: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// Libraries whose functions every guest has already.
const BUILT_IN_LIBRARIES: &[&str] = &["c", "m", "mpi", "mpich", "pthread", "rt", "dl", "util"];

/// Options that mean nothing for one static module with one thread, and so need no note.
const NEEDLESS: &[&str] = &[
    "-pthread",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-pie",
    "-no-pie",
    "-static",
    "-rdynamic",
];
const NEEDLESS_FOR_LINKER: &[&str] = &[
    "--as-needed",
    "--no-as-needed",
    "--start-group",
    "--end-group",
    "--enable-new-dtags",
    "--disable-new-dtags",
    "-Bstatic",
    "-Bdynamic",
];

/// The beginnings of options for the host's processor.
const HOST_ONLY: &[&str] = &[
    "-march=",
    "-mtune=",
    "-mcpu=native",
    "-mcmodel=",
    "-mfpmath=",
    "-mprefer-vector-width=",
    "-m32",
    "-m64",
    "-mavx",
    "-msse",
    "-mssse",
    "-mfma",
    "-mbmi",
    "-mpopcnt",
    "-mno-avx",
    "-mno-sse",
    "-mno-fma",
    "-fcf-protection",
    "-fstack-clash-protection",
];

/// How deep `@file` arguments may nest, so that a file that names itself is an error.
const MAX_NESTING: usize = 16;

/// A command line, fit for clang.
#[derive(Debug, Default)]
pub(crate) struct Arguments {
    pub(crate) for_clang: Vec<OsString>,
    /// What was left out that the user should hear of.
    pub(crate) notes: Vec<String>,
    /// Print the command instead of running it.
    pub(crate) show: bool,
    has_input: bool,
    stops_before_linking: bool,
    /// A linker's `-rpath` was the last thing in its `-Wl,`, so its value comes in the next.
    awaits_rpath: bool,
}

impl Arguments {
    pub(crate) fn parse(given: Vec<OsString>) -> Result<Self, Error> {
        let mut parsed = Self::default();
        let mut given = expand_files(given, 0)?.into_iter();
        while let Some(argument) = given.next() {
            match argument.to_str() {
                Some("-l") => parsed.library(&given.next().unwrap_or_default()),
                Some(option) if TAKES_VALUE.contains(&option) => {
                    parsed.for_clang.push(argument);
                    parsed.for_clang.extend(given.next());
                }
                Some(option) if option.starts_with('-') && option != "-" => {
                    parsed.option(option)?
                }
                _ => {
                    parsed.has_input = true;
                    parsed.for_clang.push(argument);
                }
            }
        }
        Ok(parsed)
    }

    /// Whether the linker will run. With no input, `-show` stands for any command, as in mpicc.
    pub(crate) fn links(&self) -> bool {
        (self.has_input || self.show) && !self.stops_before_linking
    }

    /// False if the source comes from standard input, or the output goes to standard output.
    pub(crate) fn can_run_twice(&self) -> bool {
        !self.for_clang.iter().any(|argument| argument == "-")
    }

    fn option(&mut self, option: &str) -> Result<(), Error> {
        if let Some(name) = option.strip_prefix("-l") {
            self.library(name.as_ref());
        } else if let Some(options) = option.strip_prefix("-Wl,") {
            self.linker_options(options);
        } else if option == "-shared" {
            return Err(Error::SharedLibrary);
        } else if matches!(option, "-show" | "-showme" | "--showme") {
            self.show = true;
        } else if option == "-fopenmp" {
            self.notes
                .push("ignoring -fopenmp: a rank has one thread".to_owned());
        } else if HOST_ONLY.iter().any(|start| option.starts_with(start)) {
            self.notes.push(format!(
                "ignoring {option}: the target is WebAssembly, with SIMD on"
            ));
        } else if !NEEDLESS.contains(&option) {
            self.stops_before_linking |= STOPS_BEFORE_LINKING.contains(&option);
            self.for_clang.push(option.into());
        }
        Ok(())
    }

    fn library(&mut self, name: &OsStr) {
        if !BUILT_IN_LIBRARIES.iter().any(|built_in| name == *built_in) {
            self.has_input = true;
            self.for_clang.extend(["-l".into(), name.to_owned()]);
        }
    }

    fn linker_options(&mut self, options: &str) {
        for option in options.split(',') {
            let is_rpath = std::mem::replace(&mut self.awaits_rpath, option == "-rpath");
            if !is_rpath && !option.starts_with("-rpath") && !NEEDLESS_FOR_LINKER.contains(&option)
            {
                self.for_clang.push(format!("-Wl,{option}").into());
            }
        }
    }
}

/// Replaces each `@file` with the words in that file.
fn expand_files(arguments: Vec<OsString>, depth: usize) -> Result<Vec<OsString>, Error> {
    let mut expanded = Vec::new();
    for argument in arguments {
        let Some(path) = argument.as_bytes().strip_prefix(b"@") else {
            expanded.push(argument);
            continue;
        };
        let path = Path::new(OsStr::from_bytes(path));
        let words = read_words(path, depth).map_err(|cause| Error::ArgumentFile {
            path: path.to_owned(),
            cause,
        })?;
        expanded.extend(expand_files(words, depth + 1)?);
    }
    Ok(expanded)
}

fn read_words(path: &Path, depth: usize) -> io::Result<Vec<OsString>> {
    if depth == MAX_NESTING {
        return Err(io::Error::other(
            "it is nested too deeply; does it name itself?",
        ));
    }
    let words = shlex::bytes::split(&fs::read(path)?)
        .ok_or_else(|| io::Error::other("a quotation is not closed"))?;
    Ok(words.into_iter().map(OsString::from_vec).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, Error> {
        Arguments::parse(line.split(' ').map(OsString::from).collect())
    }

    fn passed_on(line: &str) -> OsString {
        parse(line).unwrap().for_clang.join(OsStr::new(" "))
    }

    #[test]
    fn links_only_with_an_input_and_no_earlier_stop() {
        for line in [
            "a.c",
            "a.o -o p",
            "-MMD a.c",
            "-x c -",
            "-lprogram",
            "a.c -o -c",
        ] {
            assert!(parse(line).unwrap().links(), "{line}");
        }
        for line in [
            "-c a.c",
            "a.c -E",
            "-MM a.c",
            "--version",
            "-v -I dir",
            "-lm",
        ] {
            assert!(!parse(line).unwrap().links(), "{line}");
        }
    }

    #[test]
    fn drops_what_a_guest_has_already() {
        assert_eq!(
            passed_on("a.o -lm -l mpi -pthread -lmine -fPIC"),
            "a.o -l mine"
        );
        let search_paths = "-Wl,-rpath -Wl,/a -Wl,-rpath,/b,--no-gc-sections -Wl,-rpath=/c";
        assert_eq!(passed_on(search_paths), "-Wl,--no-gc-sections");
    }

    #[test]
    fn notes_each_host_option_that_it_drops() {
        let parsed = parse("-march=native -O3 -mavx2").unwrap();
        assert_eq!(parsed.for_clang, ["-O3"]);
        assert!(parsed.notes[0].contains("-march=native") && parsed.notes[1].contains("-mavx2"));
    }

    #[test]
    fn reads_argument_files_but_not_for_ever() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let argument = format!("@{}", file.path().display());
        fs::write(&file, "-c 'a b.c'\n-lm").unwrap();
        assert_eq!(parse(&argument).unwrap().for_clang, ["-c", "a b.c"]);
        fs::write(&file, &argument).unwrap();
        assert!(matches!(parse(&argument), Err(Error::ArgumentFile { .. })));
    }
}
