//! `cblas.h`, and the C library behind it, generated from the table.

use super::{MODULE, Parameter, Routine, flags, routines};

// Code that is built on the BLAS, such as LAPACK, expects these two of it.
const LSAME: &str = "\
int lsame_(const char *one, const char *other) {
    return capital(one) == capital(other);
}
";
const XERBLA: &str = r#"#include <stdio.h>
#include <stdlib.h>
void xerbla_(const char *routine, const int *position, int length) {
    fprintf(stderr, "argument %d of %.*s has an illegal value\n", *position, length, routine);
    exit(1);
}
"#;

/// The text of `cblas.h`, for C89 and later and for C++.
pub fn cblas_header() -> String {
    let declare = |routine| format!("{};\n", prototype(routine, "cblas_"));
    let functions: String = routines().iter().map(declare).collect();
    include_str!("cblas.h.in")
        .replace("@FLAGS@\n", &enumerations())
        .replace("@FUNCTIONS@\n", &functions)
}

/// The names and texts of the files that make the library of `cblas_` and Fortran names. They go in
/// one folder, and include `cblas.h`.
///
/// A program may define any of the names for itself. Each Fortran one has a file of its own, since the
/// linker cannot choose between two definitions whose types differ. They take no hidden lengths, and
/// give nothing or a value of their own precision.
pub fn blas_library() -> Vec<(String, String)> {
    let imports: String = routines().iter().map(import).collect();
    let host = include_str!("host.h.in").replace("@IMPORTS@\n", &imports);
    let others = [
        ("cblas", routines().iter().map(c_name).collect()),
        ("lsame", LSAME.to_owned()),
        ("xerbla", XERBLA.to_owned()),
    ];
    let fortran = routines().iter().map(|it| (&*it.name, fortran_name(it)));
    let sources = (fortran.chain(others))
        .map(|(name, text)| (format!("{name}.c"), format!("#include \"host.h\"\n{text}")));
    sources.chain([("host.h".to_owned(), host)]).collect()
}

fn enumerations() -> String {
    let flags: Vec<_> = flags().collect();
    let kinds = flags.chunk_by(|one, next| one.c_type == next.c_type);
    let declare = |kind: &[super::Flag]| {
        let values = kind.iter().map(|it| format!("{} = {}", it.name, it.value));
        let name = kind[0].c_type;
        format!("typedef enum {name} {{ {} }} {name};\n", list(values))
    };
    kinds.map(declare).collect()
}

fn prototype(routine: &Routine, prefix: &str) -> String {
    // Without names, which a program's macros might replace.
    let types = routine.params.iter().map(|param| param.c_type.clone());
    let Routine { name, result, .. } = routine;
    format!("{result} {prefix}{name}({})", list(types))
}

fn import(routine: &Routine) -> String {
    let (prototype, name) = (prototype(routine, "gangway_blas_"), &routine.name);
    format!("{prototype} IMPORT(\"{MODULE}\", \"{name}\");\n")
}

fn c_name(routine: &Routine) -> String {
    let declare = |param: &Parameter| format!("{} {}", param.c_type, param.name);
    let call = call(routine, |param| param.name.clone());
    let params = list(routine.params.iter().map(declare));
    definition(
        &routine.result,
        &format!("cblas_{}", routine.name),
        &params,
        &call,
    )
}

fn fortran_name(routine: &Routine) -> String {
    let declare = |param: &Parameter| match param.choices().next() {
        Some(flag) => flag.letter.map(|_| format!("const char *{}", param.name)),
        None if param.c_type.ends_with('*') => Some(format!("{}{}", param.c_type, param.name)),
        None => Some(format!("const {} *{}", param.c_type, param.name)),
    };
    let call = call(routine, |param| {
        let letters: String = param.choices().filter_map(|flag| flag.letter).collect();
        match param.choices().next() {
            Some(_) if letters.is_empty() => "CblasColMajor".to_owned(),
            Some(first) => format!("flag({}, \"{letters}\", {})", param.name, first.name),
            None if param.c_type.ends_with('*') => param.name.clone(),
            None => format!("*{}", param.name),
        }
    });
    let (result, value) = match routine.result.as_str() {
        // Fortran counts from 1, and gives 0 for an empty vector.
        "CBLAS_INDEX" => ("int", format!("*n < 1 || *incx < 1 ? 0 : 1 + (int){call}")),
        other => (other, call),
    };
    let params = list(routine.params.iter().filter_map(declare));
    definition(result, &format!("{}_", routine.name), &params, &value)
}

fn call(routine: &Routine, argument: impl Fn(&Parameter) -> String) -> String {
    let arguments = list(routine.params.iter().map(argument));
    format!("gangway_blas_{}({arguments})", routine.name)
}

fn definition(result: &str, name: &str, params: &str, value: &str) -> String {
    let verb = if result == "void" { "" } else { "return " };
    format!("__attribute__((weak)) {result} {name}({params}) {{\n    {verb}{value};\n}}\n")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
