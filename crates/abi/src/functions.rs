//! The table of MPI functions, read from `functions.txt`.

use std::sync::LazyLock;

/// The C prototype of one MPI function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Such as `MPI_Send`.
    pub name: String,
    /// The C type of the result.
    pub result: String,
    /// The C type of each parameter; `...` for a variable list.
    pub params: Vec<String>,
    /// The heading that it stands under.
    pub chapter: &'static str,
    pub support: Support,
}

/// Every function links. This is what a call to it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Full,
    Partial,
    /// It gives an MPI error.
    LeftOut,
}

/// Every C function of MPI 3.1, and those of MPI-1 that it removed.
pub fn mpi_functions() -> &'static [Function] {
    static TABLE: LazyLock<Vec<Function>> = LazyLock::new(|| {
        let chapters = include_str!("functions.txt").split("\n\n# ").skip(1);
        let rows = chapters.flat_map(|chapter| {
            let mut lines = chapter.lines();
            let heading = lines.next().unwrap_or_default();
            lines.map(move |row| (heading, row))
        });
        rows.map(|(heading, row)| {
            parse(heading, row).unwrap_or_else(|| panic!("bad row in functions.txt: {row}"))
        })
        .collect()
    });
    &TABLE
}

fn parse(chapter: &'static str, row: &str) -> Option<Function> {
    let (mark, prototype) = row.split_once(' ')?;
    let (result, rest) = prototype.split_once(' ')?;
    let (name, params) = rest.strip_suffix(')')?.split_once('(')?;
    Some(Function {
        name: format!("MPI_{name}"),
        result: with_prefix(result),
        params: params
            .split(", ")
            .filter(|param| *param != "void")
            .map(with_prefix)
            .collect(),
        chapter,
        support: match mark {
            "+" => Support::Full,
            "~" => Support::Partial,
            "-" => Support::LeftOut,
            _ => return None,
        },
    })
}

/// In the table, MPI's types are the words that begin with a capital.
fn with_prefix(c_type: &str) -> String {
    match c_type.find(|letter: char| letter.is_ascii_uppercase()) {
        Some(start) => format!("{}MPI_{}", &c_type[..start], &c_type[start..]),
        None => c_type.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn a_row_becomes_a_c_prototype() {
        let function = parse("", "- Aint Example(const Status*, int[][3], Comm)").unwrap();
        assert_eq!(function.name, "MPI_Example");
        assert_eq!(function.result, "MPI_Aint");
        assert_eq!(
            function.params,
            ["const MPI_Status*", "int[][3]", "MPI_Comm"]
        );
        assert_eq!(function.support, Support::LeftOut);
    }

    #[test]
    fn no_function_is_listed_twice() {
        let names: HashSet<_> = mpi_functions().iter().map(|f| &f.name).collect();
        assert_eq!(names.len(), mpi_functions().len());
    }
}
