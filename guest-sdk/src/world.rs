//! A rank's start and end, and what it can ask about its job.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, ptr};

use gangway_abi::constants::{MPI_COMM_WORLD, MPI_MAX_PROCESSOR_NAME};

use crate::error::check;
use crate::{Communicator, Error, Result, sys};

/// The communicator of all the job's ranks. Dropping it finalises the rank.
///
/// `std::process::exit` drops nothing, and a rank that leaves without finalising fails the job.
#[derive(Debug)]
pub struct World {
    all: Communicator<'static>,
}

/// Joins the gang, and enters the job's working directory. Call it once, at the top of `main`.
pub fn init() -> Result<World> {
    static CALLED: AtomicBool = AtomicBool::new(false);
    if CALLED.swap(true, Ordering::Relaxed) {
        return Err(Error::AlreadyInitialised);
    }
    if let Some(directory) = env::var_os("PWD") {
        // WASI has no working directory. If the job was granted none, opening a file says so.
        let _ = env::set_current_dir(directory);
    }
    // SAFETY: MPI_Init accepts null for both.
    check(unsafe { sys::MPI_Init(ptr::null_mut(), ptr::null_mut()) })?;
    Ok(World {
        all: Communicator::adopt(MPI_COMM_WORLD)?,
    })
}

impl World {
    /// Ends every rank of the job at once, with this exit code.
    pub fn abort(&self, code: i32) -> ! {
        // SAFETY: takes no pointers.
        unsafe { sys::MPI_Abort(MPI_COMM_WORLD, code) };
        unreachable!("MPI_Abort returned")
    }
}

impl Deref for World {
    type Target = Communicator<'static>;

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // SAFETY: takes no pointers. Communicators and requests borrow the world, so none is left.
        unsafe { sys::MPI_Finalize() };
    }
}

/// How long until the job's walltime, when it will be killed.
pub fn time_left() -> Duration {
    // SAFETY: takes no pointers.
    let seconds = unsafe { sys::time_left() };
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

/// The name of the node that this rank runs on.
pub fn node_name() -> String {
    let mut name = [0; MPI_MAX_PROCESSOR_NAME as usize];
    let mut length = 0;
    // SAFETY: `name` has the size that the function may fill.
    unsafe { sys::MPI_Get_processor_name(name.as_mut_ptr(), &mut length) };
    String::from_utf8_lossy(&name[..length as usize]).into_owned()
}
