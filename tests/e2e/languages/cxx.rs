//! `gangway c++`.

use super::{gangway, output_of, read};
use crate::harness::Workspace;

#[test]
fn has_exceptions_streams_and_files() {
    let workspace = Workspace::with(&[("p.cpp", include_str!("../guests/languages/library.cpp"))]);
    assert_eq!(
        output_of(&workspace, "c++ -O1 p.cpp", "-N 2 --mem 1G"),
        "20.50\n"
    );
    assert_eq!(read(&workspace, "rank1.txt"), "21\n");
    gangway(&workspace, "run a.out diverged")
        .exits(134)
        .says("std::runtime_error: diverged");
}
