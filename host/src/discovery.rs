//! Finds the machine's devices. Drivers start threads, and may hang or crash, so a child asks them.

use std::fs::File;
use std::io::{self, Write};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use gangway_wire::gpu::DeviceInfo;

use crate::child::{self, Role};

/// A driver that is not kept loaded takes seconds to wake each card.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Why it is not known which devices there are.
#[derive(Debug, thiserror::Error)]
pub enum DiscoveryError {
    #[error("cannot look for GPUs: {0}")]
    Io(#[from] io::Error),
    #[error("a GPU driver gave no answer in {} s; try nvidia-smi or clinfo", TIMEOUT.as_secs())]
    TimedOut,
    #[error("the search for GPUs ended with {status}; try nvidia-smi or clinfo\n{last_words}")]
    Crashed {
        status: ExitStatus,
        last_words: String,
    },
}

pub async fn discover() -> Result<Vec<DeviceInfo>, DiscoveryError> {
    let mut scout = Role::Scout.native_command();
    let output = tokio::time::timeout(TIMEOUT, scout.stdin(Stdio::null()).output()).await;
    let output = output.map_err(|_| DiscoveryError::TimedOut)??;
    if !output.status.success() {
        return Err(DiscoveryError::Crashed {
            status: output.status,
            last_words: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        });
    }
    Ok(postcard::from_bytes(&output.stdout).map_err(io::Error::other)?)
}

/// The scout: the list on stdout, or a complaint on stderr.
pub(crate) fn child_main() -> ! {
    match report() {
        Ok(()) => child::exit(0),
        Err(error) => {
            eprintln!("{error}");
            child::exit(1)
        }
    }
}

fn report() -> io::Result<()> {
    let mut parent = File::from(child::take_stdout()?);
    std::thread::Builder::new().spawn(|| child::exit_with_parent(io::stderr()))?;
    let devices = gangway_blas::device::discover();
    parent.write_all(&postcard::to_stdvec(&devices).map_err(io::Error::other)?)
}
