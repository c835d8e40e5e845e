//! Chooses the cuBLAS and NVRTC that suit a card and its driver, and compiles the kernels.

use std::ffi::{CString, c_int};
use std::ptr;

use cudarc::cublas::sys::libraryPropertyType::{MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL};
use cudarc::nvrtc::sys::nvrtcProgram;

use super::api::{Cublas, Nvrtc, call, text};
use crate::device::gpu::kernels;
use crate::device::{DeviceError, Result};

/// A major version of CUDA.
struct Release {
    major: c_int,
    oldest_architecture: c_int,
    wheels: &'static str,
}

/// The latest first.
const RELEASES: [Release; 2] = [
    Release {
        major: 13,
        oldest_architecture: 75,
        wheels: "nvidia-cublas and nvidia-cuda-nvrtc",
    },
    Release {
        major: 12,
        oldest_architecture: 50,
        wheels: "nvidia-cublas-cu12 and nvidia-cuda-nvrtc-cu12",
    },
];

pub struct Toolkit {
    pub cublas: Cublas,
    nvrtc: Nvrtc,
}

impl Toolkit {
    /// Loads the latest release that is installed, of those that the card and its driver can run.
    pub fn load(architecture: c_int, driver_version: c_int) -> Result<Self> {
        let suitable = RELEASES.iter().filter(|release| {
            release.major <= driver_version / 1000 && release.oldest_architecture <= architecture
        });
        let mut remedies = Vec::new();
        for Release { major, wheels, .. } in suitable {
            let loaded = Nvrtc::load(&format!("libnvrtc.so.{major}")).and_then(|nvrtc| {
                let cublas = Cublas::load(&format!("libcublas.so.{major}"))?;
                Ok(Self { cublas, nvrtc })
            });
            match loaded {
                Ok(toolkit) => return Ok(toolkit),
                Err(cause) => {
                    remedies.push(format!("CUDA {major} (with pip, {wheels}; now {cause})"))
                }
            }
        }
        Err(DeviceError::Unavailable(match remedies.is_empty() {
            true => format!(
                "CUDA needs compute capability 5.0 and a driver for CUDA 12, or later, but here \
                 they are {}.{} and {}; update the driver, or try OpenCL",
                architecture / 10,
                architecture % 10,
                driver_version / 1000
            ),
            false => format!(
                "this card needs cuBLAS and NVRTC on LD_LIBRARY_PATH; install {}",
                remedies.join(" or ")
            ),
        }))
    }

    pub fn versions(&self) -> Result<String> {
        let (mut cublas, mut major, mut minor) = ([0; 3], 0, 0);
        // SAFETY: each pointer has room for its answer.
        unsafe {
            for (part, number) in [MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL]
                .into_iter()
                .zip(&mut cublas)
            {
                call!(self.cublas, cublasGetProperty(part, number))?;
            }
            call!(self.nvrtc, nvrtcVersion(&mut major, &mut minor))?;
        }
        let cublas = cublas.map(|number| number.to_string()).join(".");
        Ok(format!("cuBLAS {cublas}, NVRTC {major}.{minor}"))
    }

    /// The kernels, as an image for the driver to load.
    ///
    /// That is machine code if possible, since a driver rejects the PTX of a later NVRTC. A card
    /// that NVRTC does not know has a later driver, which can compile the PTX of an earlier card.
    pub fn compile(&self, architecture: c_int) -> Result<Vec<u8>> {
        let known = self.architectures()?.into_iter();
        let target = known
            .filter(|&known| known <= architecture)
            .max()
            .ok_or_else(|| {
                DeviceError::Unavailable(format!(
                    "this NVRTC cannot compile for sm_{architecture}; install CUDA 12"
                ))
            })?;
        let source = CString::new(kernels::source()).expect("the source is text");
        let (name, mut program) = (c"kernels.cu".as_ptr(), ptr::null_mut());
        // SAFETY: the strings end in zeros, and the program lives until it is destroyed here.
        unsafe {
            let none = ptr::null();
            call!(
                self.nvrtc,
                nvrtcCreateProgram(&mut program, source.as_ptr(), name, 0, none, none)
            )?;
            let image = self.build(program, target, target == architecture);
            call!(self.nvrtc, nvrtcDestroyProgram(&mut program))?;
            image
        }
    }

    fn architectures(&self) -> Result<Vec<c_int>> {
        let mut count = 0;
        // SAFETY: the list is as long as NVRTC asks.
        unsafe {
            call!(self.nvrtc, nvrtcGetNumSupportedArchs(&mut count))?;
            let mut known = vec![0; count as usize];
            call!(self.nvrtc, nvrtcGetSupportedArchs(known.as_mut_ptr()))?;
            Ok(known)
        }
    }

    /// # Safety
    /// The program must be alive.
    unsafe fn build(
        &self,
        program: nvrtcProgram,
        target: c_int,
        machine_code: bool,
    ) -> Result<Vec<u8>> {
        let nvrtc = &self.nvrtc;
        let (kind, measure, read) = match machine_code {
            true => ("sm", nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN),
            false => ("compute", nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX),
        };
        let option = format!("--gpu-architecture={kind}_{target}\0");
        let mut len = 0;
        // SAFETY: the option ends in a zero, and each buffer is as long as NVRTC asks.
        unsafe {
            if let Err(error) = call!(
                nvrtc,
                nvrtcCompileProgram(program, 1, &option.as_ptr().cast())
            ) {
                call!(nvrtc, nvrtcGetProgramLogSize(program, &mut len))?;
                let mut log = vec![0u8; len];
                call!(nvrtc, nvrtcGetProgramLog(program, log.as_mut_ptr().cast()))?;
                let cause = format!("{error}: {}", text(&log).trim());
                return Err(DeviceError::Failed {
                    call: "compiling the kernels",
                    cause,
                });
            }
            nvrtc.check("measuring the compiled kernels", measure(program, &mut len))?;
            let mut image = vec![0u8; len];
            nvrtc.check(
                "reading the compiled kernels",
                read(program, image.as_mut_ptr().cast()),
            )?;
            Ok(image)
        }
    }
}
