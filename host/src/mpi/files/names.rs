//! From the name that a guest gives a file to its full path, which is the same on every node.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use gangway_abi::constants::*;

use crate::mpi::call::{Call, Pointer};
use crate::mpi::fault::{Fault, Result};

const MAX_PATH: usize = 4095;
/// Other MPIs take these before a name, to pick a file system's driver.
const DRIVERS: [&[u8]; 4] = [b"ufs:", b"nfs:", b"lustre:", b"gpfs:"];

impl Call<'_> {
    pub(super) fn read_path(&mut self, at: Pointer) -> Result<PathBuf> {
        let name = self
            .read_text(at, MAX_PATH)?
            .filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| {
            Fault::new(
                MPI_ERR_BAD_FILE,
                format_args!("a file's name has 1 to {MAX_PATH} bytes"),
            )
        })?;
        let bare = DRIVERS.iter().find_map(|driver| name.strip_prefix(*driver));
        let whole = self
            .working_directory()?
            .join(OsStr::from_bytes(bare.unwrap_or(&name)));
        let mut path = PathBuf::from("/");
        for component in whole.components() {
            match component {
                Component::Normal(name) => path.push(name),
                Component::ParentDir => drop(path.pop()),
                _ => {}
            }
        }
        Ok(path)
    }

    /// A guest that cannot say has not left `/`, where its working directory appears too.
    fn working_directory(&mut self) -> Result<PathBuf> {
        let at = match self.call_guest("gangway_working_directory", ()) {
            Ok(0) | Err(Fault::Mpi { .. }) => return Ok("/".into()),
            called => called?,
        };
        let directory = self.read_start_of_text(at, MAX_PATH)?;
        self.free(at)?;
        Ok(OsStr::from_bytes(&directory).into())
    }

    /// Errors on files are returned by default, and programs seldom look, so the job's owner is told.
    pub(super) fn unopened(&self, path: &Path, fault: Fault) -> Fault {
        if let Fault::Mpi { cause, .. } = &fault {
            self.caller.data().wasi.note_unopened(path, cause);
        }
        naming(path, fault)
    }
}

pub(super) fn naming(path: &Path, fault: Fault) -> Fault {
    match fault {
        Fault::Mpi { class, cause } => Fault::new(class, format_args!("{path:?}: {cause}")),
        end => end,
    }
}
