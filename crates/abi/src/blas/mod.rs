//! The table of BLAS routines, read from `routines.txt`, and the flags that they take.

mod sources;

use std::sync::LazyLock;

pub use self::sources::{blas_library, cblas_header};

/// The module that guests import the routines from, each under its [`Routine::name`].
pub const MODULE: &str = "blas";

pub const ROW_MAJOR: i32 = 101;
pub const COLUMN_MAJOR: i32 = 102;
pub const NO_TRANSPOSE: i32 = 111;
pub const TRANSPOSE: i32 = 112;
pub const CONJUGATE_TRANSPOSE: i32 = 113;
pub const UPPER: i32 = 121;
pub const LOWER: i32 = 122;
pub const NON_UNIT: i32 = 131;
pub const UNIT: i32 = 132;
pub const LEFT: i32 = 141;
pub const RIGHT: i32 = 142;

/// The CBLAS prototype of one routine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Routine {
    /// Such as `dgemm`.
    pub name: String,
    /// The C type of the result.
    pub result: String,
    pub params: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub c_type: String,
    pub name: String,
}

/// One value of one of CBLAS's enumerations.
#[derive(Clone, Copy, Debug)]
pub struct Flag {
    pub c_type: &'static str,
    pub name: &'static str,
    pub value: i32,
    /// How Fortran spells it. A letter that spells nothing reaches the host as its negative.
    pub letter: Option<char>,
}

const FLAGS: [(&str, &str, i32, Option<char>); 11] = [
    ("CBLAS_LAYOUT", "CblasRowMajor", ROW_MAJOR, None),
    ("CBLAS_LAYOUT", "CblasColMajor", COLUMN_MAJOR, None),
    ("CBLAS_TRANSPOSE", "CblasNoTrans", NO_TRANSPOSE, Some('N')),
    ("CBLAS_TRANSPOSE", "CblasTrans", TRANSPOSE, Some('T')),
    (
        "CBLAS_TRANSPOSE",
        "CblasConjTrans",
        CONJUGATE_TRANSPOSE,
        Some('C'),
    ),
    ("CBLAS_UPLO", "CblasUpper", UPPER, Some('U')),
    ("CBLAS_UPLO", "CblasLower", LOWER, Some('L')),
    ("CBLAS_DIAG", "CblasNonUnit", NON_UNIT, Some('N')),
    ("CBLAS_DIAG", "CblasUnit", UNIT, Some('U')),
    ("CBLAS_SIDE", "CblasLeft", LEFT, Some('L')),
    ("CBLAS_SIDE", "CblasRight", RIGHT, Some('R')),
];

fn flags() -> impl Iterator<Item = Flag> {
    FLAGS.into_iter().map(|(c_type, name, value, letter)| Flag {
        c_type,
        name,
        value,
        letter,
    })
}

impl Parameter {
    /// The values that it may have, if it is a flag.
    pub fn choices(&self) -> impl Iterator<Item = Flag> {
        flags().filter(|flag| flag.c_type == self.c_type)
    }
}

/// Every single and double precision real routine of levels 1, 2 and 3.
pub fn routines() -> &'static [Routine] {
    static TABLE: LazyLock<Vec<Routine>> = LazyLock::new(|| {
        let lines = include_str!("routines.txt").lines();
        let rows = lines.skip_while(|line| !line.is_empty()).skip(1);
        let both = rows.flat_map(|row| {
            let precisions = [("s", "float"), ("d", "double")].into_iter();
            precisions
                .take(if row.contains('?') { 2 } else { 1 })
                .map(move |(letter, real)| {
                    parse(&row.replace('?', letter), real)
                        .unwrap_or_else(|| panic!("bad row in routines.txt: {row}"))
                })
        });
        both.collect()
    });
    &TABLE
}

fn parse(row: &str, real: &str) -> Option<Routine> {
    let c_type = |text: &str| match text.trim() {
        word @ ("LAYOUT" | "TRANSPOSE" | "UPLO" | "DIAG" | "SIDE" | "INDEX") => {
            format!("CBLAS_{word}")
        }
        other => other.replace('T', real),
    };
    let parameter = |text: &str| {
        let (kind, name) = text.split_at(text.rfind([' ', '*'])? + 1);
        Some(Parameter {
            c_type: c_type(kind),
            name: name.to_owned(),
        })
    };
    let (result, rest) = row.split_once(' ')?;
    let (name, params) = rest.strip_suffix(')')?.split_once('(')?;
    Some(Routine {
        name: name.to_owned(),
        result: c_type(result),
        params: params.split(", ").map(parameter).collect::<Option<_>>()?,
    })
}
