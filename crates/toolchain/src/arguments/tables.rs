//! The options of gcc and gfortran that do not simply go to clang.

/// Options whose value is the next argument.
pub(super) const TAKES_VALUE: &[&str] = &[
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

pub(super) const STOPS_BEFORE_LINKING: &[&str] = &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// Libraries whose functions every guest has already.
pub(super) const BUILT_IN_LIBRARIES: &[&str] = &[
    "c",
    "m",
    "pthread",
    "rt",
    "dl",
    "util",
    "mpi",
    "mpich",
    "mpi_cxx",
    "mpicxx",
    "mpichcxx",
    "mpi_mpifh",
    "mpifort",
    "mpichfort",
    "fmpich",
    "blas",
    "cblas",
    "openblas",
    "stdc++",
    "stdc++fs",
    "c++",
    "c++abi",
    "atomic",
    "gfortran",
    "quadmath",
    "f2c",
    "g2c",
    "gomp",
    "omp",
];

/// Options that mean nothing for one static module with one thread, and so need no note.
pub(super) const NEEDLESS: &[&str] = &[
    "-pthread",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-pie",
    "-no-pie",
    "-static",
    "-rdynamic",
    "-static-libgcc",
    "-static-libstdc++",
    "-static-libgfortran",
];
pub(super) const NEEDLESS_FOR_LINKER: &[&str] = &[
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
pub(super) const HOST_ONLY: &[&str] = &[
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

pub(super) const OPENMP: &[&str] = &["-fopenmp", "-qopenmp", "-openmp"];

/// gfortran's options, and what f2c has for each.
pub(super) const FOR_F2C: &[(&str, &str)] = &[
    ("-fbounds-check", "-C"),
    ("-fcheck=bounds", "-C"),
    ("-fcheck=all", "-C"),
    ("-fdefault-real-8", "-r8"),
    ("-fimplicit-none", "-u"),
    ("-frecursive", "-a"),
];

/// The beginnings of gfortran's options that ask for what f2c does anyway, or only for diagnostics.
pub(super) const NEEDLESS_FOR_F2C: &[&str] = &[
    "-fallow-",
    "-fbacktrace",
    "-fcheck=",
    "-fdefault-double-8",
    "-ffixed-form",
    "-ffixed-line-length-72",
    "-ffpe-",
    "-ffree-line-length-",
    "-fmax-stack-var-size=",
    "-fno-automatic",
    "-fno-backslash",
    "-fno-range-check",
    "-fno-second-underscore",
    "-funderscoring",
    "-std=legacy",
    "-std=f",
    "-J",
];
