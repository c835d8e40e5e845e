//! NVIDIA's cards, through CUDA 12 or 13.
//!
//! | Module | Holds |
//! |---|---|
//! | `api` | the functions of the driver, cuBLAS and NVRTC |
//! | `card` | the cards that the driver lists |
//! | `toolkit` | which release suits a card; compiling the kernels |
//! | `context` | what a rank owns on a card |

mod api;
mod card;
mod context;
#[cfg(test)]
mod tests;
mod toolkit;

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{self, NonNull};

use cudarc::cublas::sys::cublasDiagType_t::CUBLAS_DIAG_UNIT;
use cudarc::cublas::sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::cublasSideMode_t::CUBLAS_SIDE_RIGHT;
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DISABLE_TIMING;
use cudarc::driver::sys::{CUdeviceptr, CUevent, CUresult};
use gangway_wire::gpu::DeviceInfo;

use self::api::{Driver, Status, call};
use self::card::Card;
use self::context::Context;
use super::gpu::kernels::THREADS;
use super::gpu::{Backend, Lane, Launch};
use super::{DeviceError, Result, Tile};

/// cuBLAS loads its kernels, and takes its workspaces, only when it first needs them.
const HEADROOM: u64 = 768 << 20;

const OUT_OF_MEMORY: Status = CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status;
const NOT_READY: Status = CUresult::CUDA_ERROR_NOT_READY as Status;

pub fn discover() -> Vec<DeviceInfo> {
    Card::all().into_iter().map(|card| card.info).collect()
}

pub struct Cuda {
    context: Context,
    description: String,
    capacity: u64,
}

pub struct Event {
    driver: &'static Driver,
    handle: CUevent,
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: its context is alive. The driver keeps an event for as long as a stream needs it.
        unsafe { (self.driver.cuEventDestroy_v2)(self.handle) };
    }
}

impl Cuda {
    pub fn open(index: u32) -> Result<Self> {
        let context = Context::new(Card::find(index)?)?;
        let (driver, mut free, mut total) = (context.enter()?, 0, 0);
        // SAFETY: each pointer has room for its answer.
        unsafe { call!(driver, cuMemGetInfo_v2(&mut free, &mut total)) }?;
        let Card {
            info,
            driver_version,
            ..
        } = &context.card;
        let (major, minor) = (driver_version / 1000, driver_version % 1000 / 10);
        let libraries = context.toolkit.versions()?;
        Ok(Self {
            description: format!("{} (CUDA driver {major}.{minor}, {libraries})", info.name),
            capacity: (free as u64).saturating_sub(HEADROOM),
            context,
        })
    }

    fn address(&self, tile: Tile) -> CUdeviceptr {
        self.context.arrays[tile.array.index] + (tile.offset * size_of::<f64>()) as CUdeviceptr
    }

    /// The start and the leading dimension. cuBLAS stores by columns, so it sees the transpose.
    fn matrix(&self, tile: Tile) -> (*mut f64, c_int) {
        (self.address(tile) as *mut f64, dimension(tile.stride))
    }
}

fn dimension(len: usize) -> c_int {
    c_int::try_from(len).expect("no card holds a matrix with so long a side")
}

fn argument<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

impl Backend for Cuda {
    type Event = Event;

    fn description(&self) -> &str {
        &self.description
    }

    fn capacity(&self) -> u64 {
        self.capacity
    }

    fn allocate(&mut self, bytes: usize) -> Result<usize> {
        let (driver, mut array) = (self.context.enter()?, 0);
        // SAFETY: the pointer has room for the answer.
        let status = unsafe { (driver.cuMemAlloc_v2)(&mut array, bytes) };
        if status == OUT_OF_MEMORY {
            let place = self.context.card.info.id.to_string();
            return Err(DeviceError::NoMemory { place, bytes });
        }
        driver.check("cuMemAlloc_v2", status)?;
        self.context.arrays.push(array);
        Ok(self.context.arrays.len() - 1)
    }

    fn allocate_pinned(&mut self, bytes: usize) -> Result<NonNull<f64>> {
        let (driver, mut start) = (self.context.enter()?, ptr::null_mut());
        // SAFETY: the pointer has room for the answer.
        let status = unsafe { (driver.cuMemHostAlloc)(&mut start, bytes, 0) };
        if status == OUT_OF_MEMORY {
            let place = "the host, pinned".into();
            return Err(DeviceError::NoMemory { place, bytes });
        }
        driver.check("cuMemHostAlloc", status)?;
        self.context.pinned.push(start);
        Ok(NonNull::new(start.cast()).expect("an allocation is never null"))
    }

    fn clear(&mut self) -> Result<()> {
        self.context.free_memory()
    }

    fn record(&mut self, lane: Lane) -> Result<Event> {
        let (driver, mut handle) = (self.context.enter()?, ptr::null_mut());
        // SAFETY: the event and the stream are of the current context.
        unsafe {
            call!(
                driver,
                cuEventCreate(&mut handle, CU_EVENT_DISABLE_TIMING as c_uint)
            )?;
            let event = Event { driver, handle };
            call!(driver, cuEventRecord(handle, self.context.stream(lane)))?;
            Ok(event)
        }
    }

    fn follow(&mut self, lane: Lane, event: &Event) -> Result<()> {
        let driver = self.context.enter()?;
        // SAFETY: both handles are alive.
        unsafe {
            call!(
                driver,
                cuStreamWaitEvent(self.context.stream(lane), event.handle, 0)
            )
        }
    }

    fn is_done(&mut self, event: &Event) -> Result<bool> {
        let driver = self.context.enter()?;
        // SAFETY: the event is alive.
        match unsafe { (driver.cuEventQuery)(event.handle) } {
            NOT_READY => Ok(false),
            status => driver.check("cuEventQuery", status).map(|()| true),
        }
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        let driver = self.context.enter()?;
        // SAFETY: the event is alive.
        unsafe { call!(driver, cuEventSynchronize(event.handle)) }
    }

    unsafe fn upload(&mut self, from: *const f64, to: Tile) -> Result<()> {
        let (driver, stream) = (self.context.enter()?, self.context.stream(Lane::Upload));
        let bytes = to.columns * size_of::<f64>();
        // SAFETY: the caller's promise.
        unsafe {
            call!(
                driver,
                cuMemcpyHtoDAsync_v2(self.address(to), from.cast(), bytes, stream)
            )
        }
    }

    unsafe fn download(&mut self, from: Tile, to: *mut f64) -> Result<()> {
        let (driver, stream) = (self.context.enter()?, self.context.stream(Lane::Download));
        let bytes = from.columns * size_of::<f64>();
        // SAFETY: the caller's promise.
        unsafe {
            call!(
                driver,
                cuMemcpyDtoHAsync_v2(to.cast(), self.address(from), bytes, stream)
            )
        }
    }

    unsafe fn launch(&mut self, launch: &Launch) -> Result<()> {
        let (driver, stream) = (self.context.enter()?, self.context.stream(Lane::Work));
        let words: Vec<u64> = (launch.tiles.iter())
            .flat_map(|tile| {
                [
                    self.context.arrays[tile.array.index],
                    tile.offset as u64,
                    tile.stride as u64,
                ]
            })
            .chain([launch.shape.0 as u64, launch.shape.1 as u64])
            .collect();
        let pairs = launch.pairs.as_ref().map(argument);
        let mut arguments: Vec<_> = words.iter().map(argument).chain(pairs).collect();
        let function = self.context.functions[launch.kernel as usize];
        let (groups, threads) = (dimension(launch.groups()) as c_uint, THREADS as c_uint);
        let (arguments, no_extras) = (arguments.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller's promise. The driver copies the arguments before it returns.
        let status = unsafe {
            (driver.cuLaunchKernel)(
                function, groups, 1, 1, threads, 1, 1, 0, stream, arguments, no_extras,
            )
        };
        driver.check("cuLaunchKernel", status)
    }

    /// Bands whose numbers 32 bits can count, so that nothing rests on how cuBLAS indexes.
    fn largest_product(c: Tile) -> (usize, usize) {
        ((c_int::MAX as usize / c.stride).max(1), c.columns)
    }

    unsafe fn subtract_small_product(&mut self, c: Tile, a: Tile, b: Tile) -> Result<()> {
        self.context.enter()?;
        let Context { toolkit, blas, .. } = &self.context;
        let [m, n, k] = [c.columns, c.rows, a.rows].map(dimension);
        let [(c, ldc), (a, lda), (b, ldb)] = [c, a, b].map(|tile| self.matrix(tile));
        // SAFETY: the caller's promise. To cuBLAS this is `cᵀ -= bᵀ · (aᵀ)ᵀ`.
        let status = unsafe {
            let (plain, transposed) = (CUBLAS_OP_N, CUBLAS_OP_T);
            (toolkit.cublas.cublasDgemm_v2)(
                *blas, plain, transposed, m, n, k, &-1.0, b, ldb, a, lda, &1.0, c, ldc,
            )
        };
        toolkit.cublas.check("cublasDgemm_v2", status)
    }

    unsafe fn solve_unit_lower(&mut self, l_transposed: Tile, b: Tile) -> Result<()> {
        self.context.enter()?;
        let Context { toolkit, blas, .. } = &self.context;
        let [m, n] = [b.columns, b.rows].map(dimension);
        let [(l, ldl), (b, ldb)] = [l_transposed, b].map(|tile| self.matrix(tile));
        // SAFETY: the caller's promise. cuBLAS sees `l` and `bᵀ`, and solves `xᵀ · lᵀ = bᵀ`.
        let status = unsafe {
            let (side, half) = (CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER);
            let (transposed, unit) = (CUBLAS_OP_T, CUBLAS_DIAG_UNIT);
            (toolkit.cublas.cublasDtrsm_v2)(
                *blas, side, half, transposed, unit, m, n, &1.0, l, ldl, b, ldb,
            )
        };
        toolkit.cublas.check("cublasDtrsm_v2", status)
    }
}
