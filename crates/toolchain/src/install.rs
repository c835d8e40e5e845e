//! `gangway toolchain install`.

use crate::runtime::Runtime;
use crate::rust_target::{self, State};
use crate::{Error, Toolchain, libc, zig};

/// Installs whatever is missing for C and Rust guests, and tells `say` the plan before it starts.
///
/// It is safe to repeat, to interrupt, and to run from several processes at once.
pub fn install(toolchain: &Toolchain, mut say: impl FnMut(&str)) -> Result<(), Error> {
    let root = toolchain.root().display();
    let rust = rust_target::state();
    if !zig::folder(toolchain).exists() {
        let version = zig::VERSION;
        say(&format!(
            "will fetch zig {version} (100 MB) with pip, into {root}"
        ));
    }
    if !libc::folder(toolchain).exists() {
        say("will build the C library for WebAssembly, which takes about a minute");
    }
    if rust == State::Missing {
        say(
            "will add Rust's wasm32-wasip1 target with rustup; failing that, will fetch \
             rust-src and wasi-libc and build it, which takes a few minutes",
        );
    }

    zig::fetch(toolchain)?;
    libc::build(toolchain)?;
    Runtime::prepare(toolchain)?;
    say(&format!("C is ready, in {root}"));

    if rust == State::Missing {
        rust_target::install()?;
    }
    say(match rust {
        State::NoRust => "found no rustc; for Rust guests, install Rust and run this again",
        State::Missing | State::Installed => "Rust is ready, with --target wasm32-wasip1",
    });
    Ok(())
}
