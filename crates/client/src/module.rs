//! A program on the client's disk.

use std::io::Read;
use std::path::Path;

use gangway_abi::{MAX_MODULE_BYTES, ModuleError, Needs};
use gangway_wire::blob::BlobHash;
use gangway_wire::native::Kernel;
use gangway_wire::units::Size;

use crate::ClientError;

/// A WebAssembly module that Gangway can run.
pub struct Module {
    pub(crate) bytes: Vec<u8>,
    hash: BlobHash,
    needs: Needs,
}

impl Module {
    /// Reads the file, and refuses it if it could not run.
    pub fn load(path: &Path) -> Result<Self, ClientError> {
        let unreadable = |cause| ClientError::Unreadable {
            path: path.into(),
            cause,
        };
        let file = std::fs::File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        // A pipe or a device has no size to go by, and may have no end.
        let mut bytes = Vec::with_capacity(size.min(MAX_MODULE_BYTES) as usize);
        file.take(MAX_MODULE_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(unreadable)?;
        let needs =
            gangway_abi::check_module(&bytes).map_err(|cause| ClientError::NotRunnable {
                path: path.into(),
                cause: match cause {
                    ModuleError::TooLarge { bytes } => ModuleError::TooLarge {
                        bytes: bytes.max(size),
                    },
                    other => other,
                },
            })?;
        Ok(Self {
            hash: BlobHash::of(&bytes),
            bytes,
            needs,
        })
    }

    /// The memory that each rank needs to start.
    pub fn first_memory(&self) -> Size {
        Size(self.needs.first_memory)
    }

    /// The native code that it calls.
    pub fn kernel(&self) -> Option<Kernel> {
        self.needs.blas.then_some(Kernel::Blas)
    }

    pub fn hash(&self) -> BlobHash {
        self.hash
    }
}
