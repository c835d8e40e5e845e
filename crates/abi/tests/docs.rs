//! The manual against the table of functions.

use std::fs;

#[test]
fn the_page_of_functions_is_the_one_that_the_table_gives() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/mpi-functions.md");
    let page = gangway_abi::functions_page();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "the page is out of date; run this test with UPDATE_DOCS=1"
    );
    for function in gangway_abi::mpi_functions() {
        assert!(page.contains(&format!("`{}`", function.name)));
    }
}
