//! The functions that we call in NVIDIA's libraries. All exist from CUDA 12.0 on.
//!
//! cudarc gives the types, and each signature is checked against its own. Its loader is not used:
//! that fixes the major version when it is built, and panics when something is missing.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use cudarc::cublas::sys::{
    self as cublas, cublasDiagType_t, cublasFillMode_t, cublasHandle_t, cublasOperation_t,
    cublasSideMode_t, cudaStream_t, libraryPropertyType,
};
use cudarc::driver::sys::{
    self as driver, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUmodule, CUstream,
};
use cudarc::nvrtc::sys::{self as nvrtc, nvrtcProgram};
use libloading::Library;

use crate::device::{DeviceError, Result};

/// Not one of cudarc's enums, since a newer library may return a value that they lack.
pub type Status = c_int;

type Explain = unsafe extern "C" fn(Status) -> *const c_char;
type ExplainInto = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;

/// Calls a function of a table, and makes a `Result` of its status.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let table = &$table;
        table.check(stringify!($name), (table.$name)($($argument),*))
    }};
}
pub(super) use call;

macro_rules! table {
    ($table:ident in $bindings:ident, $explain:ident: $explainer:ty {
        $($name:ident($($parameter:ty),*);)*
    }) => {
        #[allow(non_snake_case, reason = "the names are NVIDIA's")]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            $explain: $explainer,
        }

        impl $table {
            /// Resolves every function, or says what is missing.
            pub fn load(file: &str) -> std::result::Result<Self, String> {
                $(let _: unsafe fn($($parameter),*) -> _ = $bindings::$name;)*
                // SAFETY: the library is NVIDIA's, with these signatures, and is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(Library::new(file).map_err(cause)?));
                    Ok(Self {
                        $($name: *library.get(stringify!($name)).map_err(cause)?,)*
                        $explain: *library.get(stringify!($explain)).map_err(cause)?,
                    })
                }
            }

            pub fn check(&self, call: &'static str, status: Status) -> Result<()> {
                if status == 0 {
                    return Ok(());
                }
                let text = self.explain(status);
                let cause = match text.is_null() {
                    true => format!("error {status}"),
                    // SAFETY: the library's messages are static C strings.
                    false => format!("{} (error {status})", unsafe { CStr::from_ptr(text) }.to_string_lossy()),
                };
                Err(DeviceError::Failed { call, cause })
            }
        }
    };
}

table!(Driver in driver, cuGetErrorString: ExplainInto {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxSetCurrent(CUcontext);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuStreamSynchronize(CUstream);
    cuStreamDestroy_v2(CUstream);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
    cuEventDestroy_v2(CUevent);
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuModuleUnload(CUmodule);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
        *mut *mut c_void, *mut *mut c_void
    );
});

table!(Cublas in cublas, cublasGetStatusString: Explain {
    cublasGetProperty(libraryPropertyType, *mut c_int);
    cublasCreate_v2(*mut cublasHandle_t);
    cublasSetStream_v2(cublasHandle_t, cudaStream_t);
    cublasDestroy_v2(cublasHandle_t);
    cublasDgemm_v2(
        cublasHandle_t, cublasOperation_t, cublasOperation_t, c_int, c_int, c_int,
        *const f64, *const f64, c_int, *const f64, c_int, *const f64, *mut f64, c_int
    );
    cublasDtrsm_v2(
        cublasHandle_t, cublasSideMode_t, cublasFillMode_t, cublasOperation_t, cublasDiagType_t,
        c_int, c_int, *const f64, *const f64, c_int, *mut f64, c_int
    );
});

table!(Nvrtc in nvrtc, nvrtcGetErrorString: Explain {
    nvrtcVersion(*mut c_int, *mut c_int);
    nvrtcGetNumSupportedArchs(*mut c_int);
    nvrtcGetSupportedArchs(*mut c_int);
    nvrtcCreateProgram(
        *mut nvrtcProgram, *const c_char, *const c_char, c_int,
        *const *const c_char, *const *const c_char
    );
    nvrtcCompileProgram(nvrtcProgram, c_int, *const *const c_char);
    nvrtcGetProgramLogSize(nvrtcProgram, *mut usize);
    nvrtcGetProgramLog(nvrtcProgram, *mut c_char);
    nvrtcGetCUBINSize(nvrtcProgram, *mut usize);
    nvrtcGetCUBIN(nvrtcProgram, *mut c_char);
    nvrtcGetPTXSize(nvrtcProgram, *mut usize);
    nvrtcGetPTX(nvrtcProgram, *mut c_char);
    nvrtcDestroyProgram(*mut nvrtcProgram);
});

impl Driver {
    fn explain(&self, status: Status) -> *const c_char {
        let mut text = ptr::null();
        // SAFETY: it takes any status, and leaves null for one that it does not know.
        unsafe { (self.cuGetErrorString)(status, &mut text) };
        text
    }
}

impl Cublas {
    fn explain(&self, status: Status) -> *const c_char {
        // SAFETY: it takes any status.
        unsafe { (self.cublasGetStatusString)(status) }
    }
}

impl Nvrtc {
    fn explain(&self, status: Status) -> *const c_char {
        // SAFETY: it takes any status.
        unsafe { (self.nvrtcGetErrorString)(status) }
    }
}

/// The dynamic linker's own words, which name the file or the symbol.
fn cause(error: libloading::Error) -> String {
    error.source().unwrap_or(&error).to_string()
}

/// What a C string in a buffer says.
pub fn text(buffer: &[u8]) -> String {
    let text = CStr::from_bytes_until_nul(buffer).unwrap_or_default();
    text.to_string_lossy().into_owned()
}
