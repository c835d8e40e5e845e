//! The headers and the C runtime: carried in the binary, and written out and compiled on first use.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use gangway_abi::{Import, ValueType};

use crate::implicit::PROTOTYPES;
use crate::process::{REINSTALL, run_quietly};
use crate::toolchain::write_file;
use crate::{Error, Toolchain, library, zig};

macro_rules! carried {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../../guest-sdk/c/", $name)))),*]
    };
}

const CARRIED: &[(&str, &str)] = carried![
    "arguments.c",
    "bytes.c",
    "callback.h",
    "environment.c",
    "exp.c",
    "hostname.c",
    "hypot.c",
    "malloc.c",
    "openmp.c",
    "random.c",
    "signals.c",
    "start.c",
    "tags.s",
    "temporary.c",
    "thread_local.c",
    "unavailable.c",
    "usage.c",
    "fortran/bits.c",
    "fortran/extensions.c",
    "fortran/program.c",
    "fortran/rand.c",
    "fortran/second.c",
    "fortran/time.c",
    "fortran/unix.c",
    "include/__struct_rusage.h",
    "include/execinfo.h",
    "include/features.h",
    "include/fenv.h",
    "include/malloc.h",
    "include/omp.h",
    "include/omp_lib.h",
    "include/sched.h",
    "include/setjmp.h",
    "include/signal.h",
    "include/stdio.h",
    "include/stdlib.h",
    "include/time.h",
    "include/unistd.h",
    "include/sys/cdefs.h",
    "include/sys/resource.h",
    "include/sys/socket.h",
    "include/sys/stat.h",
    "include/sys/time.h",
];

/// These are in every program. The other sources make a library, and are linked as needed.
const ALWAYS: [&str; 2] = ["start.c", "malloc.c"];

/// Linked only on request, since it would otherwise stand between every program and the host.
const FORWARDERS: &str = "forwarders.c";

/// What clang's lowering of setjmp calls, among zig's sources.
const SETJMP: &str = "libc/wasi/libc-top-half/musl/src/setjmp/wasm32/rt.c";

/// A built runtime.
pub(crate) struct Runtime {
    folder: PathBuf,
}

impl Runtime {
    /// Builds the runtime of this version of Gangway, unless that is done.
    pub(crate) fn prepare(toolchain: &Toolchain) -> Result<Self, Error> {
        let generated = generated();
        let generated = generated.iter().map(|(name, text)| (&**name, &**text));
        let files: Vec<_> = CARRIED.iter().copied().chain(generated).collect();
        let inputs: Vec<_> = files
            .iter()
            .flat_map(|&(name, text)| [name, text])
            .collect();
        let folder = toolchain.part("runtime", &[&inputs, zig::TARGET_FLAGS].concat());
        toolchain.build_once(&folder, |folder| {
            let folder = folder.to_owned();
            Self { folder }.build(toolchain, &files)
        })?;
        Ok(Self { folder })
    }

    fn build(&self, toolchain: &Toolchain, files: &[(&str, &str)]) -> Result<(), Error> {
        let apart = [&ALWAYS[..], &[FORWARDERS]].concat();
        let mut members = vec![zig::lib(toolchain).join(SETJMP)];
        for (name, text) in files {
            write_file(&self.folder.join(name), text)?;
            if (name.ends_with(".c") || name.ends_with(".s")) && !apart.contains(name) {
                members.push(self.folder.join(name));
            }
        }
        fs::set_permissions(self.linker(), Permissions::from_mode(0o755))
            .map_err(Error::writing(&self.linker()))?;
        let clang = || {
            let mut clang = zig::clang(toolchain);
            clang.args(self.flags()).current_dir(&self.folder);
            clang
        };
        let task = "compiling the C runtime";
        // Clang must not reason about malloc while it compiles malloc.
        let flags = ["-O2", "-fno-builtin", "-fno-strict-aliasing", "-c"];
        run_quietly(clang().args(flags).args(apart), task, REINSTALL)?;
        library::build(toolchain, &self.library(), &members, |_| clang(), task)
    }

    /// The folders of `mpi.h` and `mpif.h`, and of the other headers.
    pub(crate) fn header_folders(&self) -> [PathBuf; 2] {
        ["mpi", "include"].map(|name| self.folder.join(name))
    }

    /// They go first, so that our `mpi.h` wins over one in a folder that a makefile names.
    pub(crate) fn flags(&self) -> [OsString; 4] {
        let [mpi, others] = self.header_folders();
        ["-I".into(), mpi.into(), "-isystem".into(), others.into()]
    }

    /// A header that declares only `function`.
    pub(crate) fn prototype(&self, function: &str) -> PathBuf {
        self.folder.join(format!("prototypes/{function}.h"))
    }

    pub(crate) fn linker(&self) -> PathBuf {
        self.folder.join("wasm-ld")
    }

    /// An object that defines MPI's functions, for code that calls one without `mpi.h`.
    pub(crate) fn forwarders(&self) -> PathBuf {
        self.object(FORWARDERS)
    }

    fn object(&self, source: &str) -> PathBuf {
        self.folder.join(source).with_extension("o")
    }

    fn library(&self) -> PathBuf {
        self.folder.join("libgangway.a")
    }

    pub(crate) fn linker_arguments(&self) -> Vec<OsString> {
        let objects = ALWAYS.map(|name| self.object(name));
        let files = objects.into_iter().chain([self.library()]);
        files.map(OsString::from).collect()
    }
}

/// The names and texts of the files that come from tables.
fn generated() -> Vec<(String, String)> {
    // Clang needs the linker as a program of its own; zig has it as a subcommand.
    let linker = format!(
        "#!/bin/sh\nexec \"${{0%/*}}/../zig-{}/ziglang/zig\" wasm-ld \"$@\"\n",
        zig::VERSION
    );
    let files = [
        ("wasm-ld", linker),
        ("mpi/mpi.h", gangway_abi::header()),
        ("mpi/mpif.h", gangway_abi::fortran_header()),
        ("bindings.c", gangway_abi::fortran_bindings()),
        ("include/cblas.h", gangway_abi::cblas_header()),
        (FORWARDERS, forwarders()),
    ];
    let prototypes = (PROTOTYPES.iter())
        .map(|(function, text)| (format!("prototypes/{function}.h"), format!("{text}\n")));
    let files = files
        .into_iter()
        .map(|(name, text)| (name.to_owned(), text));
    let blas = gangway_abi::blas_library().into_iter();
    let blas = blas.map(|(name, text)| (format!("blas/{name}"), text));
    files.chain(prototypes).chain(blas).collect()
}

/// Only `mpi.h` says that MPI's functions are imports, and autoconf's checks do without it.
fn forwarders() -> String {
    let c_type = |of_type: &ValueType| match of_type {
        ValueType::I32 => "int",
        ValueType::I64 => "long long",
        _ => "double",
    };
    let define = |Import {
                      module,
                      name,
                      params,
                      results,
                  }| {
        let result = results.first().map_or("void", c_type);
        let names: Vec<_> = (0..params.len()).map(|index| format!("a{index}")).collect();
        let params: Vec<_> = (params.iter().zip(&names))
            .map(|(of_type, name)| format!("{} {name}", c_type(of_type)))
            .collect();
        let (names, params) = (names.join(", "), params.join(", "));
        let params = if params.is_empty() { "void" } else { &params };
        format!(
            "__attribute__((import_module(\"{module}\"), import_name(\"{name}\")))\n\
             {result} host_{name}({params});\n\
             __attribute__((weak)) {result} {name}({params}) {{ return host_{name}({names}); }}\n\
             __attribute__((weak)) {result} P{name}({params}) {{ return host_{name}({names}); }}\n"
        )
    };
    gangway_abi::mpi_imports().into_iter().map(define).collect()
}
