//! Reads a command line that was written for `mpicc` over gcc, or `mpif77` over gfortran.

mod tables;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use self::tables::*;
use crate::{Error, fortran};

const CXX_EXTENSIONS: &[&str] = &["C", "cc", "cp", "cpp", "CPP", "cxx", "c++", "ii"];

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
    /// Print only the flags for this step, as Open MPI's `--showme:compile` does.
    pub(crate) show_flags: Option<Step>,
    pub(crate) has_cxx: bool,
    pub(crate) fortran: fortran::Request,
    pub(crate) output: Option<PathBuf>,
    /// How many files and libraries are named.
    pub(crate) inputs: usize,
    /// The option, such as `-c`, that stops the work before the linker.
    pub(crate) stop: Option<&'static str>,
    library_folders: Vec<PathBuf>,
    /// A linker's option whose value is still to come, perhaps in the next `-Wl,`.
    awaiting: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Compile,
    Link,
}

impl Arguments {
    pub(crate) fn parse(given: Vec<OsString>) -> Result<Self, Error> {
        let given = expand_files(given, 0)?;
        let mut parsed = Self {
            library_folders: library_folders(&given),
            ..Self::default()
        };
        let mut given = given.into_iter();
        while let Some(argument) = given.next() {
            match argument.to_str() {
                Some("-l") => parsed.library(&given.next().unwrap_or_default()),
                Some("-z") => {
                    let keyword = given.next().unwrap_or_default();
                    parsed.linker_options(&format!("-z,{}", keyword.display()));
                }
                // The folder for Fortran 90's modules.
                Some("-J") => drop(given.next()),
                Some(option) if TAKES_VALUE.contains(&option) => {
                    let value = given.next();
                    parsed.remember(option, value.as_deref().unwrap_or_default());
                    parsed.for_clang.push(argument);
                    parsed.for_clang.extend(value);
                }
                Some(option) if option.starts_with('-') && option != "-" => {
                    parsed.option(option)?
                }
                _ => parsed.input(argument)?,
            }
        }
        Ok(parsed)
    }

    /// Whether the linker will run. With no input, `-show` stands for any command, as in mpicc.
    pub(crate) fn links(&self) -> bool {
        (self.inputs > 0 || self.show) && self.stop.is_none()
    }

    /// Where the linker writes.
    pub(crate) fn module(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| "a.out".into())
    }

    /// False if the source comes from standard input, or the output goes to standard output.
    pub(crate) fn can_run_twice(&self) -> bool {
        !self.for_clang.iter().any(|argument| argument == "-")
    }

    fn input(&mut self, file: OsString) -> Result<(), Error> {
        let path = Path::new(&file);
        if fortran::is_source(path)? {
            self.fortran.sources.push(self.for_clang.len());
        }
        let extension = path.extension().unwrap_or_default();
        self.has_cxx |= CXX_EXTENSIONS.iter().any(|cxx| extension == *cxx);
        self.inputs += 1;
        self.for_clang.push(file);
        Ok(())
    }

    /// Keeps the values that matter to more than clang.
    fn remember(&mut self, option: &str, value: &OsStr) {
        match option {
            "-o" => self.output = Some(value.into()),
            "-x" => self.has_cxx |= value.as_bytes().starts_with(b"c++"),
            "-I" => self.fortran.include_folders.push(value.into()),
            "-D" | "-U" => self.fortran.macros.extend([option.into(), value.into()]),
            _ => {}
        }
    }

    /// Whether `option` is for Fortran alone.
    fn fortran_option(&mut self, option: &str) -> Result<bool, Error> {
        let fortran = &mut self.fortran;
        match option {
            "-ffree-form" => return Err(Error::Fortran90(format!("free form ({option})"))),
            "-fdefault-integer-8" | "-i8" => return Err(Error::WideIntegers(option.to_owned())),
            "-cpp" | "-nocpp" => fortran.preprocess = Some(option == "-cpp"),
            "-fbackslash" => fortran.has_escapes = true,
            "-fd-lines-as-comments" => fortran.d_lines = Some(b'C'),
            "-fd-lines-as-code" => fortran.d_lines = Some(b' '),
            _ if ZEROING.contains(&option) => self.notes.push(format!(
                "ignoring {option}: local variables are static, and zero only at the first call"
            )),
            _ => match FOR_F2C.iter().find(|(gfortran, _)| *gfortran == option) {
                Some((_, f2c)) => fortran.for_f2c.push(f2c),
                None if begins_with_any(option, NEEDLESS_FOR_F2C) => {}
                None if option.starts_with("-ffixed-line-length-") => fortran.for_f2c.push("-f"),
                None => return refuse_if_impossible(option).map(|()| false),
            },
        }
        Ok(true)
    }

    fn option(&mut self, option: &str) -> Result<(), Error> {
        if self.fortran_option(option)? {
            return Ok(());
        }
        if matches!(option, "-link_info" | "-link-info") {
            self.show = true;
        } else if let Some(name) = option.strip_prefix("-l") {
            self.library(name.as_ref());
        } else if let Some(options) = option.strip_prefix("-Wl,") {
            self.linker_options(options);
        } else if option == "-shared" {
            return Err(Error::SharedLibrary);
        } else if matches!(option, "-show" | "-showme" | "--showme") {
            self.show = true;
        } else if matches!(option, "-compile_info" | "-compile-info") {
            (self.show, self.stop) = (true, Some("-c"));
        } else if matches!(option, "-showme:compile" | "--showme:compile") {
            self.show_flags = Some(Step::Compile);
        } else if matches!(option, "-showme:link" | "--showme:link") {
            self.show_flags = Some(Step::Link);
        } else if begins_with_any(option, OTHER_COMPILER) {
            self.notes
                .push(format!("ignoring {option}: Gangway has its own compiler"));
        } else if option == "-s" {
            self.linker_options(option);
        } else if OPENMP.contains(&option) || option.starts_with("-fopenmp=") {
            self.openmp();
        } else if option == "-flto" || option.starts_with("-flto=") {
            self.notes.push(format!(
                "ignoring {option}: each file is optimised by itself"
            ));
        } else if option == "-fcommon" {
            let note =
                "ignoring -fcommon: define each variable in one file, and elsewhere as extern";
            self.notes.push(note.to_owned());
        } else if begins_with_any(option, HOST_ONLY) {
            self.notes.push(format!(
                "ignoring {option}: the target is WebAssembly, with SIMD on"
            ));
        } else if !NEEDLESS.contains(&option) && !is_for_gcc_alone(option) {
            let stop = STOPS_BEFORE_LINKING.iter().find(|stop| **stop == option);
            // Any other stop comes before -c's.
            if stop.is_some() && matches!(self.stop, None | Some("-c")) {
                self.stop = stop.copied();
            }
            if let Some((letter, value)) = option.split_at_checked(2) {
                self.remember(letter, value.as_ref());
            }
            self.for_clang.push(option.into());
        }
        Ok(())
    }

    fn openmp(&mut self) {
        if std::mem::replace(&mut self.fortran.openmp, true) {
            return;
        }
        let note =
            "OpenMP runs with one thread, and its directives are ignored, `private` included";
        self.notes.push(note.to_owned());
        let version = "-D_OPENMP=201511";
        self.fortran.macros.push(version.into());
        (self.for_clang).extend([version, "-Wno-source-uses-openmp"].map(OsString::from));
    }

    fn library(&mut self, name: &OsStr) {
        // A project may build a libblas.a or libutil.a of its own.
        let file = format!("lib{}.a", name.display());
        let is_own = || (self.library_folders.iter()).any(|folder| holds_wasm(&folder.join(&file)));
        if !BUILT_IN_LIBRARIES.iter().any(|built_in| name == *built_in) || is_own() {
            self.inputs += 1;
            self.for_clang.extend(["-l".into(), name.to_owned()]);
        }
    }

    fn linker_options(&mut self, options: &str) {
        for option in options.split(',') {
            if let Some(awaiting) = self.awaiting.take() {
                if awaiting == "-z" && !NEEDLESS_KEYWORDS.contains(&option) {
                    self.for_clang.push(format!("-Wl,-z,{option}").into());
                }
            } else if matches!(option, "-rpath" | "--rpath" | "-rpath-link" | "-R" | "-z") {
                self.awaiting = Some(option.to_owned());
            } else if matches!(option, "-s" | "--strip-all") {
                // Backtraces and the finishing of a link both need the names.
                self.for_clang.push("-Wl,--strip-debug".into());
            } else if !begins_with_any(option, &["-rpath", "--rpath", "-R", "--hash-style="])
                && !NEEDLESS_FOR_LINKER.contains(&option)
            {
                self.for_clang.push(format!("-Wl,{option}").into());
            }
        }
    }
}

fn refuse_if_impossible(option: &str) -> Result<(), Error> {
    let mut groups = IMPOSSIBLE_FOR_F2C.iter();
    match groups.find(|(beginnings, _)| begins_with_any(option, beginnings)) {
        Some((_, reason)) => Err(Error::FortranOption {
            option: option.to_owned(),
            reason,
        }),
        None => Ok(()),
    }
}

/// Clang has the switches for vectorising under gcc's names.
fn is_for_gcc_alone(option: &str) -> bool {
    let is_shared = option.ends_with("tree-vectorize") || option.ends_with("tree-slp-vectorize");
    begins_with_any(option, GCC_PASSES) && !is_shared
}

/// The values of `-L`, which count wherever they stand.
fn library_folders(given: &[OsString]) -> Vec<PathBuf> {
    let folder = |(index, word): (usize, &OsString)| match word.as_bytes().strip_prefix(b"-L")? {
        b"" => given.get(index + 1).map(PathBuf::from),
        attached => Some(OsStr::from_bytes(attached).into()),
    };
    given.iter().enumerate().filter_map(folder).collect()
}

fn holds_wasm(archive: &Path) -> bool {
    // A member follows the two bytes that end its header.
    let start = b"`\n\0asm";
    fs::read(archive).is_ok_and(|bytes| bytes.windows(start.len()).any(|it| it == start))
}

fn begins_with_any(option: &str, beginnings: &[&str]) -> bool {
    beginnings.iter().any(|start| option.starts_with(start))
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
    fn notes_the_options_that_wasm_cannot_honour() {
        let parsed = parse("-fcommon -flto=auto a.c").unwrap();
        assert_eq!(parsed.for_clang, ["a.c"]);
        assert!(parsed.notes[0].contains("-fcommon") && parsed.notes[1].contains("-flto"));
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
