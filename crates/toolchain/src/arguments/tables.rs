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
    "gcc",
    "gcc_s",
    "gcc_eh",
    "nsl",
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
    "--no-undefined",
    "--sort-common",
    "--warn-common",
];

/// The values of the linker's `-z` that are about dynamic loading and native pages.
pub(super) const NEEDLESS_KEYWORDS: &[&str] = &[
    "relro",
    "norelro",
    "now",
    "lazy",
    "defs",
    "execstack",
    "noexecstack",
];

/// The beginnings of options that steer gcc's own optimiser, or ask for its reports.
pub(super) const GCC_PASSES: &[&str] =
    &["-fopt-info", "-ftree-", "-fno-tree-", "-fipa-", "-fno-ipa-"];

/// MPICH's options for another compiler under the wrapper.
pub(super) const OTHER_COMPILER: &[&str] = &["-cc=", "-cxx=", "-f77=", "-fc="];

/// The beginnings of options for the host's processor.
pub(super) const HOST_ONLY: &[&str] = &[
    "-march=",
    "-mtune=",
    "-mcpu=",
    "-mf16c",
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
    ("-r8", "-r8"),
    ("-fimplicit-none", "-u"),
    ("-frecursive", "-a"),
];

/// The beginnings of gfortran's options that ask for what f2c does anyway, or only for diagnostics.
pub(super) const NEEDLESS_FOR_F2C: &[&str] = &[
    "-fallow-",
    "-fbacktrace",
    "-fcheck=",
    "-fconvert=little-endian",
    "-fconvert=native",
    "-fdefault-double-8",
    "-ffixed-form",
    "-ffixed-line-length-72",
    "-ffpe-",
    "-ffree-line-length-",
    "-fmax-stack-var-size=",
    "-fno-automatic",
    "-fno-backslash",
    "-fno-f2c",
    "-fno-range-check",
    "-fno-second-underscore",
    "-fno-stack-arrays",
    "-frecord-marker=4",
    "-fstack-arrays",
    "-funderscoring",
    "-std=legacy",
    "-std=f",
    "-J",
];

/// Static variables come close to these.
pub(super) const ZEROING: &[&str] = &["-finit-local-zero", "-finit-real=zero", "-finit-integer=0"];

/// The beginnings of gfortran's options that change what a program means, and why f2c cannot.
pub(super) const IMPOSSIBLE_FOR_F2C: &[(&[&str], &str)] = &[
    (
        &["-freal-", "-finteger-4-", "-fdefault-real-1"],
        "only -fdefault-real-8 changes the size of a type",
    ),
    (
        &["-fsecond-underscore", "-fno-underscoring", "-ff2c"],
        "names end in one underscore, and calls follow gfortran's default convention",
    ),
    (
        &["-frecord-marker=", "-fconvert="],
        "unformatted files are little-endian, with record markers of 4 bytes",
    ),
    (
        &["-finit-"],
        "local variables are static, and start as zero",
    ),
];
