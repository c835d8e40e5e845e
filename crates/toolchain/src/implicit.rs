//! Old C calls `time` or `srand` without including their headers, and natively that works.
//!
//! C then assumes `int f()`, but Wasm checks the type of every call, so this one would trap. When
//! clang warns of such a call, `cc` compiles again with the true prototype. To declare them all
//! from the start would break a program that has, say, a variable named `time`.

/// The functions of libc whose Wasm type is not the one that C assumes, and that clang does not
/// know as built-ins.
pub(crate) const PROTOTYPES: &[(&str, &str)] = &[
    ("clock", "long long clock(void);"),
    ("fcntl", "int fcntl(int, int, ...);"),
    ("lseek", "long long lseek(int, long long, int);"),
    ("open", "int open(const char *, int, ...);"),
    ("perror", "void perror(const char *);"),
    (
        "qsort",
        "void qsort(void *, unsigned long, unsigned long, int (*)(const void *, const void *));",
    ),
    ("srand", "void srand(unsigned);"),
    ("srand48", "void srand48(long);"),
    ("srandom", "void srandom(unsigned);"),
    ("time", "long long time(long long *);"),
];

/// Those that clang's `messages` say were called without a declaration.
pub(crate) fn undeclared(messages: &str) -> Vec<&'static str> {
    let warnings: Vec<&str> = messages
        .lines()
        .filter(|line| line.contains("[-Wimplicit-function-declaration]"))
        .collect();
    let is_named = |name: &&str| {
        let mention = format!("function '{name}'");
        warnings.iter().any(|warning| warning.contains(&mention))
    };
    PROTOTYPES
        .iter()
        .map(|&(name, _)| name)
        .filter(is_named)
        .collect()
}
