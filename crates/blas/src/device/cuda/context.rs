//! Owns what one rank has on a card, and gives it back.

use std::ffi::{c_uint, c_void};
use std::ptr;

use cudarc::cublas::sys::cublasHandle_t;
use cudarc::driver::sys::CUstream_flags::CU_STREAM_NON_BLOCKING;
use cudarc::driver::sys::{CUcontext, CUdeviceptr, CUfunction, CUmodule, CUstream};

use super::api::{Driver, call};
use super::card::Card;
use super::toolkit::Toolkit;
use crate::device::Result;
use crate::device::gpu::{Kernel, Lane};

/// Ranks on one card share its primary context, and nothing in it. Null handles are not yet made.
pub struct Context {
    pub card: Card,
    pub toolkit: Toolkit,
    primary: CUcontext,
    module: CUmodule,
    streams: [CUstream; Lane::ALL.len()],
    pub functions: [CUfunction; Kernel::ALL.len()],
    /// It works in [`Lane::Work`].
    pub blas: cublasHandle_t,
    pub arrays: Vec<CUdeviceptr>,
    pub pinned: Vec<*mut c_void>,
}

impl Context {
    pub fn new(card: Card) -> Result<Self> {
        let toolkit = Toolkit::load(card.architecture, card.driver_version)?;
        let image = toolkit.compile(card.architecture)?;
        let mut primary = ptr::null_mut();
        // SAFETY: the pointer has room for the answer.
        unsafe {
            call!(
                card.driver,
                cuDevicePrimaryCtxRetain(&mut primary, card.handle)
            )
        }?;
        let mut context = Self {
            card,
            toolkit,
            primary,
            module: ptr::null_mut(),
            streams: [ptr::null_mut(); _],
            functions: [ptr::null_mut(); _],
            blas: ptr::null_mut(),
            arrays: Vec::new(),
            pinned: Vec::new(),
        };
        let driver = context.enter()?;
        // SAFETY: the context is current, the image is NVRTC's, and each handle is made before use.
        unsafe {
            call!(
                driver,
                cuModuleLoadData(&mut context.module, image.as_ptr().cast())
            )?;
            for (function, kernel) in context.functions.iter_mut().zip(Kernel::ALL) {
                call!(
                    driver,
                    cuModuleGetFunction(function, context.module, kernel.name().as_ptr())
                )?;
            }
            for stream in &mut context.streams {
                call!(
                    driver,
                    cuStreamCreate(stream, CU_STREAM_NON_BLOCKING as c_uint)
                )?;
            }
            let (cublas, work) = (&context.toolkit.cublas, context.stream(Lane::Work));
            call!(cublas, cublasCreate_v2(&mut context.blas))?;
            call!(cublas, cublasSetStream_v2(context.blas, work.cast()))?;
        }
        Ok(context)
    }

    /// Makes the context current, since the thread may have used another card since the last call.
    pub fn enter(&self) -> Result<&'static Driver> {
        // SAFETY: the context is retained.
        unsafe { call!(self.card.driver, cuCtxSetCurrent(self.primary)) }?;
        Ok(self.card.driver)
    }

    pub fn stream(&self, lane: Lane) -> CUstream {
        self.streams[lane as usize]
    }

    pub fn free_memory(&mut self) -> Result<()> {
        let driver = self.enter()?;
        // SAFETY: once the streams are idle nothing uses the memory, and each piece is freed once.
        unsafe {
            for &stream in self.streams.iter().filter(|stream| !stream.is_null()) {
                call!(driver, cuStreamSynchronize(stream))?;
            }
            while let Some(array) = self.arrays.pop() {
                call!(driver, cuMemFree_v2(array))?;
            }
            while let Some(pinned) = self.pinned.pop() {
                call!(driver, cuMemFreeHost(pinned))?;
            }
        }
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // After a fault every call fails, and releasing the context frees what is left.
        let _ = self.free_memory();
        let driver = self.card.driver;
        // SAFETY: each handle was made in this context, and is not used again.
        unsafe {
            if !self.blas.is_null() {
                (self.toolkit.cublas.cublasDestroy_v2)(self.blas);
            }
            for &stream in self.streams.iter().filter(|stream| !stream.is_null()) {
                (driver.cuStreamDestroy_v2)(stream);
            }
            if !self.module.is_null() {
                (driver.cuModuleUnload)(self.module);
            }
            (driver.cuCtxSetCurrent)(ptr::null_mut());
            (driver.cuDevicePrimaryCtxRelease_v2)(self.card.handle);
        }
    }
}
