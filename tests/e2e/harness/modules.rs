//! Builds guests from text, once each.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use gangway_wire::blob::BlobHash;

use super::{GANGWAY, kept_dir};

/// The path of the module that `key` describes, which `build` makes if no test has yet.
fn cached_module(key: &[u8], build: impl FnOnce(&Path)) -> String {
    let module = kept_dir("guests").join(format!("{}.wasm", BlobHash::of(key)));
    let lock = File::create(module.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !module.exists() {
        let partial = module.with_extension("partial.wasm");
        build(&partial);
        fs::rename(partial, &module).unwrap();
    }
    module.to_str().unwrap().to_owned()
}

/// Assembles WebAssembly text, and gives the module's path.
pub fn wat_module(text: &str) -> String {
    let bytes = wat::parse_str(text).unwrap();
    cached_module(&bytes, |module| fs::write(module, &bytes).unwrap())
}

/// Compiles C source text with `gangway cc -O2`, and gives the module's path.
pub fn c_module(source: &str) -> String {
    // A new binary may carry a new mpi.h or runtime.
    let built = fs::metadata(GANGWAY).unwrap().modified().unwrap();
    cached_module(format!("{built:?} {source}").as_bytes(), |module| {
        let file = module.with_extension("c");
        fs::write(&file, source).unwrap();
        let mut cc = Command::new(GANGWAY);
        cc.args(["cc", "-O2", "-o"])
            .arg(module)
            .arg(file)
            .arg("-lm");
        let output = cc.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    })
}
