//! A configure script runs the programs that it builds, and stops if it cannot.
//!
//! So each of its probes becomes a shell script that carries the module and runs it in the sandbox.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Error;
use crate::aliases::shell_word;
use crate::arguments::Arguments;

/// Autoconf names every probe `conftest`, and keeps `confdefs.h` only while it runs.
pub(crate) fn is_probe(arguments: &Arguments) -> bool {
    let is_conftest = |word| {
        Path::new(word)
            .file_stem()
            .is_some_and(|it| it == "conftest")
    };
    arguments.for_clang.iter().any(is_conftest) && Path::new("confdefs.h").is_file()
}

pub(crate) fn make_runnable(module: &Path) -> Result<(), Error> {
    let gangway = std::env::current_exe().map_err(Error::reading("gangway".as_ref()))?;
    // The module starts on line 6.
    let script = format!(
        "#!/bin/sh\n\
         module=$(mktemp) && tail -n +6 \"$0\" >\"$module\" &&\n\
         {} run --local \"$module\" \"$@\"\n\
         code=$?; rm -f \"$module\"\n\
         exit $code\n",
        shell_word(&gangway)?
    );
    let bytes = fs::read(module).map_err(Error::reading(module))?;
    fs::write(module, [script.as_bytes(), &bytes].concat())
        .and_then(|()| fs::set_permissions(module, Permissions::from_mode(0o755)))
        .map_err(Error::delivering(module))
}
