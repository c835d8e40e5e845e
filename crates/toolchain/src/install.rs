//! `gangway toolchain install`.

use crate::fortran::f2c;
use crate::runtime::Runtime;
use crate::rust_target::{self, State};
use crate::{Error, Toolchain, libc, libcxx, zig};

/// Installs whatever is missing for C, C++, Rust and Fortran guests, and tells `say` the plan before it starts.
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
    if !libcxx::folder(toolchain).exists() {
        say("will build the C++ library, which takes about a minute");
    }
    let has_fortran = f2c::is_obtainable(toolchain);
    if has_fortran && !f2c::is_installed(toolchain) {
        say("will download f2c and the source of libf2c, and build that library");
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
    libcxx::build(toolchain)?;
    say(&format!("C and C++ are ready, in {root}"));

    // Neither Fortran's failure nor Rust's keeps the other from being installed.
    let fortran = has_fortran.then(|| f2c::install(toolchain));
    match fortran {
        Some(Ok(())) => say("Fortran 77 is ready"),
        Some(Err(_)) => {}
        None => say(&format!("found no apt-get; {}", f2c::BY_HAND)),
    }

    if rust == State::Missing {
        rust_target::install()?;
    }
    say(match rust {
        State::NoRust => "found no rustc; for Rust guests, install Rust and run this again",
        State::Missing | State::Installed => "Rust is ready, with --target wasm32-wasip1",
    });
    fortran.unwrap_or(Ok(()))
}
