//! `cblas.h`, and the C library behind it, generated from the table.

use super::{MODULE, Parameter, Routine, flags, routines};

/// The text of `cblas.h`, for C89 and later and for C++.
pub fn cblas_header() -> String {
    let declare = |routine| format!("{};\n", prototype(routine, "cblas_"));
    let functions: String = routines().iter().map(declare).collect();
    include_str!("cblas.h.in")
        .replace("@FLAGS@\n", &enumerations())
        .replace("@FUNCTIONS@\n", &functions)
}

/// The C source of every `cblas_` and Fortran name. It includes `cblas.h`.
///
/// Each is weak and calls the host directly, so a program may define any of them for itself. The
/// Fortran names take no hidden lengths, and give nothing or a value of their own precision.
pub fn blas_library() -> String {
    let define = |routine| [import(routine), c_name(routine), fortran_name(routine)].concat();
    let functions: String = routines().iter().map(define).collect();
    include_str!("library.c.in").replace("@FUNCTIONS@\n", &functions)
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
    format!("WEAK {result} {name}({params}) {{\n    {verb}{value};\n}}\n")
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
