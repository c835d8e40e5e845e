//! CLBlast's matrix product. No other routine is used, since each is slow to compile.

use std::error::Error;
use std::ffi::c_int;
use std::ptr;
use std::sync::{LazyLock, Mutex, PoisonError};

use libloading::Library;
use opencl3::error_codes::ClError;
use opencl3::types::{cl_command_queue, cl_event, cl_mem};

use crate::device::{DeviceError, Result, Tile};

/// CLBlast's kernels index with `int`.
pub const LARGEST_ARRAY_BYTES: u64 = c_int::MAX as u64 * size_of::<f64>() as u64;

const BY_COLUMNS: c_int = 102;
const PLAIN: c_int = 111;
const TRANSPOSED: c_int = 112;

#[rustfmt::skip]
type Product = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize,
    f64, cl_mem, usize, usize, cl_mem, usize, usize,
    f64, cl_mem, usize, usize,
    *mut cl_command_queue, *mut cl_event, cl_mem,
) -> c_int;

#[rustfmt::skip]
type ScratchBytes = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize,
    usize, usize, usize, usize, usize, usize,
    *mut cl_command_queue, *mut usize,
) -> c_int;

pub struct ClBlast {
    product: Product,
    scratch_bytes: ScratchBytes,
    /// Before 1.6.1, two threads that miss in its caches both store, and one fails. A call only
    /// queues its work, so taking turns costs little.
    turn: Mutex<()>,
    _library: Library,
}

impl ClBlast {
    pub fn get() -> Result<&'static Self> {
        static LOADED: LazyLock<std::result::Result<ClBlast, libloading::Error>> =
            LazyLock::new(ClBlast::load);
        LOADED.as_ref().map_err(|error| {
            DeviceError::Unavailable(format!(
                "OpenCL needs CLBlast: {}; install it (on Debian, libclblast1)",
                error.source().unwrap_or(error)
            ))
        })
    }

    fn load() -> std::result::Result<Self, libloading::Error> {
        // SAFETY: the signatures are those of `clblast_c.h`, and the library stays loaded.
        unsafe {
            let library = Library::new("libclblast.so.1")?;
            Ok(Self {
                product: *library.get("CLBlastDgemmWithTempBuffer")?,
                scratch_bytes: *library.get("CLBlastDGemmTempBufferSize")?,
                turn: Mutex::new(()),
                _library: library,
            })
        }
    }

    /// `c -= aᵀ · b`, which by columns is `cᵀ -= bᵀ · (aᵀ)ᵀ`. `scratch` gives a buffer of at least
    /// so many bytes; left to itself, CLBlast would allocate one for every product in the queue.
    ///
    /// # Safety
    /// The queue and the buffers must be of one context, and the buffers those of the tiles.
    pub unsafe fn subtract_product(
        &self,
        mut queue: cl_command_queue,
        [(c_buffer, c), (a_buffer, a), (b_buffer, b)]: [(cl_mem, Tile); 3],
        scratch: impl FnOnce(usize) -> Result<cl_mem>,
    ) -> Result<()> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let (m, n, k, mut bytes) = (c.columns, c.rows, a.rows, 0);
        #[rustfmt::skip]
        // SAFETY: the caller's promise.
        let status = unsafe {
            (self.scratch_bytes)(
                BY_COLUMNS, PLAIN, TRANSPOSED, m, n, k,
                b.offset, b.stride, a.offset, a.stride, c.offset, c.stride,
                &mut queue, &mut bytes,
            )
        };
        check("CLBlastDGemmTempBufferSize", status)?;
        let scratch = if bytes == 0 {
            ptr::null_mut()
        } else {
            scratch(bytes)?
        };
        #[rustfmt::skip]
        // SAFETY: the caller's promise, and the scratch is as large as CLBlast asked.
        let status = unsafe {
            (self.product)(
                BY_COLUMNS, PLAIN, TRANSPOSED, m, n, k,
                -1.0, b_buffer, b.offset, b.stride, a_buffer, a.offset, a.stride,
                1.0, c_buffer, c.offset, c.stride,
                &mut queue, ptr::null_mut(), scratch,
            )
        };
        check("CLBlastDgemmWithTempBuffer", status)
    }
}

fn check(call: &'static str, status: c_int) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        // It passes OpenCL's own errors on.
        -99..0 => ClError(status).to_string(),
        _ => format!("status {status}, which clblast_c.h explains"),
    };
    Err(DeviceError::Failed { call, cause })
}
