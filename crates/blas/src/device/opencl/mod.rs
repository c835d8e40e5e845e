//! Any device with OpenCL 1.2 and double precision.
//!
//! | Module | Holds |
//! |---|---|
//! | `listing` | the devices, and what their ranks share |
//! | `clblast` | the matrix product |

mod clblast;
mod listing;

use std::fmt::Display;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use opencl3::command_queue::{CommandQueue, enqueue_read_buffer, enqueue_write_buffer};
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel as Function;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem,
};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_int, cl_mem, cl_mem_flags};

use self::clblast::{ClBlast, LARGEST_ARRAY_BYTES};
pub use self::listing::discover;
use self::listing::{Listed, Shared};
use super::gpu::kernels::THREADS;
use super::gpu::{Backend, Kernel, Lane, Launch};
use super::{DeviceError, Result, Tile};

/// CLBlast works on a copy of `c`, so products are cut to squares of this side.
const PRODUCT_SIDE: usize = 4096;
/// For that copy, and for whatever else is on the device: OpenCL cannot say how much is free.
const HEADROOM: u64 = 768 << 20;

pub struct OpenCl {
    listed: &'static Listed,
    clblast: &'static ClBlast,
    description: String,
    largest_array: u64,
    arrays: Vec<Buffer<u8>>,
    /// Buffers that only lend their host memory, and where that is mapped.
    pinned: Vec<(Buffer<u8>, NonNull<f64>)>,
    /// CLBlast's workspace, and its bytes.
    scratch: Option<(Buffer<u8>, usize)>,
    /// A rank has its own, since a kernel object holds its arguments.
    functions: Vec<Function>,
    queues: Vec<CommandQueue>,
    shared: Arc<Shared>,
}

fn failed<E: Display>(call: &'static str) -> impl Fn(E) -> DeviceError {
    move |error| DeviceError::Failed {
        call,
        cause: error.to_string(),
    }
}

fn new_buffer(
    shared: &Shared,
    flags: cl_mem_flags,
    bytes: usize,
    place: impl Display,
) -> Result<Buffer<u8>> {
    // SAFETY: no host memory is lent.
    let buffer = unsafe { Buffer::create(&shared.context, flags, bytes, ptr::null_mut()) };
    buffer.map_err(|error| match error.0 {
        CL_INVALID_BUFFER_SIZE
        | CL_MEM_OBJECT_ALLOCATION_FAILURE
        | CL_OUT_OF_HOST_MEMORY
        | CL_OUT_OF_RESOURCES => DeviceError::NoMemory {
            place: place.to_string(),
            bytes,
        },
        _ => failed("clCreateBuffer")(error),
    })
}

impl OpenCl {
    pub fn open(index: u32) -> Result<Self> {
        let (listed, clblast) = (Listed::find(index)?, ClBlast::get()?);
        let (device, shared) = (&listed.device, listed.shared()?);
        let unknown = failed("clGetDeviceInfo");
        let driver = device.driver_version().map_err(&unknown)?;
        let version = device.version().map_err(&unknown)?;
        // After "OpenCL" and the number comes whatever the vendor likes.
        let version = version.split(' ').take(2).collect::<Vec<_>>().join(" ");
        let largest_array = device.max_mem_alloc_size().map_err(&unknown)?;
        let queue = |_| {
            CommandQueue::create_default(&shared.context, 0).map_err(failed("clCreateCommandQueue"))
        };
        let function = |kernel: Kernel| {
            Function::create(&shared.program, &kernel.name().to_string_lossy())
                .map_err(failed("clCreateKernel"))
        };
        Ok(Self {
            listed,
            clblast,
            description: format!("{} ({version}, driver {driver}, CLBlast)", listed.info.name),
            largest_array: largest_array.min(LARGEST_ARRAY_BYTES),
            arrays: Vec::new(),
            pinned: Vec::new(),
            scratch: None,
            functions: Kernel::ALL
                .into_iter()
                .map(function)
                .collect::<Result<_>>()?,
            queues: Lane::ALL.into_iter().map(queue).collect::<Result<_>>()?,
            shared,
        })
    }

    fn queue(&self, lane: Lane) -> &CommandQueue {
        &self.queues[lane as usize]
    }

    fn buffer(&self, tile: Tile) -> cl_mem {
        self.arrays[tile.array.index].get()
    }

    /// A driver may hold commands back until it is told this.
    fn flush(&self, lane: Lane) -> Result<()> {
        self.queue(lane).flush().map_err(failed("clFlush"))
    }

    fn finish(&self) -> Result<()> {
        self.queues
            .iter()
            .try_for_each(CommandQueue::finish)
            .map_err(failed("clFinish"))
    }

    /// Takes what a raw call to queue a transfer returned.
    fn start_transfer(
        &self,
        lane: Lane,
        call: &'static str,
        queued: std::result::Result<cl_event, cl_int>,
    ) -> Result<()> {
        drop(
            queued
                .map(Event::new)
                .map_err(ClError)
                .map_err(failed(call))?,
        );
        self.flush(lane)
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        // A failed device has no transfers left to wait for.
        let _ = self.clear();
    }
}

impl Backend for OpenCl {
    type Event = Event;

    fn description(&self) -> &str {
        &self.description
    }

    fn capacity(&self) -> u64 {
        let memory = self.listed.info.memory.0;
        (memory - HEADROOM.min(memory / 2)).min(self.largest_array)
    }

    fn allocate(&mut self, bytes: usize) -> Result<usize> {
        let id = self.listed.info.id;
        if bytes as u64 > self.largest_array {
            let place = format!(
                "{id}, where an array holds {} MiB",
                self.largest_array >> 20
            );
            return Err(DeviceError::NoMemory { place, bytes });
        }
        self.arrays
            .push(new_buffer(&self.shared, CL_MEM_READ_WRITE, bytes, id)?);
        Ok(self.arrays.len() - 1)
    }

    fn allocate_pinned(&mut self, bytes: usize) -> Result<NonNull<f64>> {
        let flags = CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR;
        let buffer = new_buffer(&self.shared, flags, bytes, "the host, pinned")?;
        let (queue, access) = (self.queue(Lane::Upload), CL_MAP_READ | CL_MAP_WRITE);
        let mut start = ptr::null_mut();
        // SAFETY: the range is the whole buffer, which no command will use.
        unsafe {
            queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut start, &[])
        }
        .map_err(failed("clEnqueueMapBuffer"))?;
        let start = NonNull::new(start.cast()).expect("a mapping is never null");
        self.pinned.push((buffer, start));
        Ok(start)
    }

    fn clear(&mut self) -> Result<()> {
        self.finish()?;
        while let Some((buffer, start)) = self.pinned.pop() {
            let queue = self.queue(Lane::Upload);
            // SAFETY: the transfers are done, and the mirror is no longer valid.
            unsafe { queue.enqueue_unmap_mem_object(buffer.get(), start.as_ptr().cast(), &[]) }
                .and_then(|unmapped| unmapped.wait())
                .map_err(failed("clEnqueueUnmapMemObject"))?;
        }
        self.arrays.clear();
        self.scratch = None;
        Ok(())
    }

    fn record(&mut self, lane: Lane) -> Result<Event> {
        // SAFETY: the list is empty, which stands for every command so far.
        let event = unsafe { self.queue(lane).enqueue_marker_with_wait_list(&[]) }
            .map_err(failed("clEnqueueMarkerWithWaitList"))?;
        self.flush(lane)?;
        Ok(event)
    }

    fn follow(&mut self, lane: Lane, event: &Event) -> Result<()> {
        // SAFETY: the event is alive, and of this context.
        unsafe {
            self.queue(lane)
                .enqueue_barrier_with_wait_list(&[event.get()])
        }
        .map_err(failed("clEnqueueBarrierWithWaitList"))?;
        self.flush(lane)
    }

    fn is_done(&mut self, event: &Event) -> Result<bool> {
        match event
            .command_execution_status()
            .map_err(failed("clGetEventInfo"))?
            .0
        {
            error @ ..0 => Err(failed("a queued OpenCL command")(ClError(error))),
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn wait(&mut self, event: &Event) -> Result<()> {
        event.wait().map_err(failed("clWaitForEvents"))
    }

    unsafe fn upload(&mut self, from: *const f64, to: Tile) -> Result<()> {
        let (queue, buffer) = (self.queue(Lane::Upload).get(), self.buffer(to));
        let [offset, bytes] = [to.offset, to.columns].map(|len| len * size_of::<f64>());
        // SAFETY: the caller's promise.
        let queued = unsafe {
            enqueue_write_buffer(
                queue,
                buffer,
                CL_NON_BLOCKING,
                offset,
                bytes,
                from.cast(),
                0,
                ptr::null(),
            )
        };
        self.start_transfer(Lane::Upload, "clEnqueueWriteBuffer", queued)
    }

    unsafe fn download(&mut self, from: Tile, to: *mut f64) -> Result<()> {
        let (queue, buffer) = (self.queue(Lane::Download).get(), self.buffer(from));
        let [offset, bytes] = [from.offset, from.columns].map(|len| len * size_of::<f64>());
        // SAFETY: the caller's promise.
        let queued = unsafe {
            enqueue_read_buffer(
                queue,
                buffer,
                CL_NON_BLOCKING,
                offset,
                bytes,
                to.cast(),
                0,
                ptr::null(),
            )
        };
        self.start_transfer(Lane::Download, "clEnqueueReadBuffer", queued)
    }

    unsafe fn launch(&mut self, launch: &Launch) -> Result<()> {
        let function = &self.functions[launch.kernel as usize];
        let (refused, after_tiles) = (failed("clSetKernelArg"), 3 * launch.tiles.len() as u32);
        // SAFETY: the caller's promise, and the arguments have the kernel's order and types.
        unsafe {
            let set_len = |at, len: usize| function.set_arg(at, &(len as u64)).map_err(&refused);
            for (&tile, at) in launch.tiles.iter().zip((0..).step_by(3)) {
                function.set_arg(at, &self.buffer(tile)).map_err(&refused)?;
                set_len(at + 1, tile.offset)?;
                set_len(at + 2, tile.stride)?;
            }
            set_len(after_tiles, launch.shape.0)?;
            set_len(after_tiles + 1, launch.shape.1)?;
            if let Some(pairs) = &launch.pairs {
                function.set_arg(after_tiles + 2, pairs).map_err(&refused)?;
            }
            let threads = launch.groups() * THREADS;
            (self.queue(Lane::Work))
                .enqueue_nd_range_kernel(function.get(), 1, ptr::null(), &threads, &THREADS, &[])
                .map_err(failed("clEnqueueNDRangeKernel"))?;
        }
        self.flush(Lane::Work)
    }

    fn largest_product(_: Tile) -> (usize, usize) {
        (PRODUCT_SIDE, PRODUCT_SIDE)
    }

    unsafe fn subtract_small_product(&mut self, c: Tile, a: Tile, b: Tile) -> Result<()> {
        let queue = self.queue(Lane::Work).get();
        let operands = [c, a, b].map(|tile| (self.buffer(tile), tile));
        let scratch = |needed: usize| match &self.scratch {
            Some((buffer, bytes)) if *bytes >= needed => Ok(buffer.get()),
            _ => {
                // OpenCL keeps the old one until the products in the queue are done with it.
                let bytes = needed.next_power_of_two();
                let buffer =
                    new_buffer(&self.shared, CL_MEM_READ_WRITE, bytes, self.listed.info.id)?;
                Ok(self.scratch.insert((buffer, bytes)).0.get())
            }
        };
        // SAFETY: the caller's promise. The lane's products use the scratch one at a time.
        unsafe { self.clblast.subtract_product(queue, operands, scratch) }?;
        self.flush(Lane::Work)
    }
}
