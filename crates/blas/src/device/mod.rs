//! Whatever holds a matrix and works on it: the processor itself, or a GPU.
//!
//! A [`Device`] does [`Work`] in the order given, perhaps long after it was given. Transfers run
//! beside that work. Nothing on a device is freed until [`Device::clear`].
//!
//! | Module | Holds |
//! |---|---|
//! | `work` | what a device can be asked to do |
//! | `cpu` | the processor |
//! | `gpu` | what all GPUs share: the order of work and transfers, and the kernels |
//! | `cuda`, `opencl` | the two ways to drive a GPU |
//! | `self_test` | checks a device against plain loops |

mod cpu;
mod cuda;
mod gpu;
mod opencl;
mod self_test;
mod work;

use std::ops::Range;
use std::ptr::NonNull;

use gangway_wire::gpu::{Api, DeviceId, DeviceInfo};

pub use self::cpu::Cpu;
use self::cuda::Cuda;
use self::gpu::Gpu;
use self::opencl::OpenCl;
pub use self::self_test::self_test;
pub use self::work::{Tile, Work};

pub type Result<T> = std::result::Result<T, DeviceError>;

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("cannot allocate {} MiB on {place}", .bytes.div_ceil(1 << 20))]
    NoMemory { place: String, bytes: usize },
    /// There is no such device, or a library that it needs is missing.
    #[error("{0}")]
    Unavailable(String),
    #[error("{call} failed: {cause}")]
    Failed { call: &'static str, cause: String },
}

/// Names `len` numbers on the device that allocated them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Array {
    index: usize,
    len: usize,
}

/// An array with a twin in the host's memory, which is pinned. On the processor they are one.
#[derive(Clone, Copy, Debug)]
pub struct Mirror {
    pub array: Array,
    /// Valid until [`Device::clear`], or until the device is dropped.
    pub host: NonNull<[f64]>,
}

/// A moment in a device's work, which [`Device::wait`] can wait for until [`Device::clear`].
#[derive(Clone, Copy, Debug)]
pub struct Ticket(u64);

pub trait Device {
    /// What it is, and which libraries drive it.
    fn description(&self) -> &str;

    /// Whether it works while the caller does something else.
    fn is_asynchronous(&self) -> bool;

    /// The most bytes that can be allocated on it, if its memory is not the host's.
    fn capacity(&self) -> Option<u64>;

    /// `len` may be zero. The contents are arbitrary.
    fn allocate(&mut self, len: usize) -> Result<Array>;

    fn allocate_mirror(&mut self, len: usize) -> Result<Mirror>;

    /// Waits for everything, and frees every array.
    fn clear(&mut self) -> Result<()>;

    /// Tiles may be empty.
    ///
    /// # Safety
    /// The arrays must be this device's, and not freed. Until the work is done, nothing else may
    /// write what it reads or touch what it writes: no transfer, and on a mirror not the host either.
    unsafe fn submit(&mut self, work: Work) -> Result<()>;

    /// Starts to copy a mirror's `range` to the device at once. Later work waits for the copy.
    ///
    /// # Safety
    /// As for [`Self::submit`], on both twins.
    unsafe fn upload(&mut self, mirror: Mirror, range: Range<usize>) -> Result<()>;

    /// Copies a mirror's `range` to the host once the work so far is done. Later work does not wait.
    /// The ticket also covers that work, and every earlier download. `range` may be empty.
    ///
    /// # Safety
    /// As for [`Self::submit`], on both twins.
    unsafe fn download(&mut self, mirror: Mirror, range: Range<usize>) -> Result<Ticket>;

    /// The moment at which the work and the uploads so far are done.
    fn fence(&mut self) -> Result<Ticket>;

    fn wait(&mut self, ticket: Ticket) -> Result<()>;
}

/// CUDA's devices, and then OpenCL's that have double precision. A missing driver has none.
pub fn discover() -> Vec<DeviceInfo> {
    let mut devices = cuda::discover();
    devices.extend(opencl::discover(!devices.is_empty()));
    devices
}

/// Opens a device for the calling thread. Any number of threads may each open the same one, but
/// each then sees the whole of its [`Device::capacity`].
pub fn open(id: DeviceId) -> Result<Box<dyn Device>> {
    Ok(match id.api {
        Api::Cuda => Box::new(Gpu::new(Cuda::open(id.index)?)),
        Api::OpenCl => Box::new(Gpu::new(OpenCl::open(id.index)?)),
    })
}
