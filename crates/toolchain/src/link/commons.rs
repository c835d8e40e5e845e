//! Gives each COMMON block the largest size that any object declares.
//!
//! An object only refers to its blocks, and lists their sizes in a data segment. The first link
//! gathers the lists, and a second adds the definitions. So a large block is in no object file.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::path::{Path, PathBuf};

use super::linked::Linked;
use crate::process::run_quietly;
use crate::{Error, Toolchain, zig};

const SEGMENT: &str = "gangway_commons";
/// A size of four bytes, then a name.
const RECORD: usize = 64;

/// C that lists the block `symbol`, which is declared before it.
pub(crate) fn record(symbol: &str) -> String {
    format!(
        "__attribute__((used, section(\"{SEGMENT}\")))\n\
         static const struct {{ unsigned size; char name[{RECORD} - 4]; }}\n\
         Size_of_{symbol} = {{ sizeof {symbol}, \"{symbol}\" }};\n"
    )
}

/// The size of each block.
pub(super) fn declared(linked: &Linked) -> BTreeMap<String, u32> {
    let lists = (linked.segment_names.iter())
        .filter(|(_, name)| *name == SEGMENT)
        .filter_map(|(index, _)| linked.segments.get(*index as usize));
    let mut sizes = BTreeMap::new();
    for [a, b, c, d, name @ ..] in lists.flat_map(|list| list.as_chunks::<RECORD>().0) {
        let name = CStr::from_bytes_until_nul(name).unwrap_or_default();
        let size = sizes
            .entry(name.to_string_lossy().into_owned())
            .or_insert(0);
        *size = u32::from_le_bytes([*a, *b, *c, *d]).max(*size);
    }
    sizes
}

/// Makes an object that defines the blocks: weakly, so that BLOCK DATA or C may do so instead.
pub(super) fn define(
    toolchain: &Toolchain,
    sizes: &BTreeMap<String, u32>,
    scratch: &Path,
) -> Result<PathBuf, Error> {
    if sizes.values().map(|&size| u64::from(size)).sum::<u64>() > u32::MAX.into() {
        return Err(Error::CommonsTooLarge);
    }
    let definitions: String = (sizes.iter())
        .map(|(name, size)| format!("__attribute__((weak, aligned(16))) char {name}[{size}u];\n"))
        .collect();
    let source = scratch.join("commons.c");
    std::fs::write(&source, definitions).map_err(Error::delivering(&source))?;
    run_quietly(
        zig::clang(toolchain)
            .args(["-c", "commons.c"])
            .current_dir(scratch),
        "defining the COMMON blocks",
        "it takes as much room in TMPDIR as they have",
    )?;
    Ok(source.with_extension("o"))
}
