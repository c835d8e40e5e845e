//! The cards that NVIDIA's driver lists.

use std::ffi::c_int;
use std::sync::LazyLock;

use cudarc::driver::sys::CUdevice;
use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
};
use gangway_wire::gpu::{Api, DeviceId, DeviceInfo};
use gangway_wire::units::Size;

use super::api::{Driver, call, text};
use crate::device::{DeviceError, Result};

pub const DRIVER_FILE: &str = "libcuda.so.1";

static DRIVER: LazyLock<std::result::Result<Driver, String>> = LazyLock::new(|| {
    let driver = Driver::load(DRIVER_FILE)?;
    // SAFETY: it takes no pointer.
    unsafe { call!(driver, cuInit(0)) }.map_err(|error| error.to_string())?;
    Ok(driver)
});

pub struct Card {
    pub driver: &'static Driver,
    pub handle: CUdevice,
    pub info: DeviceInfo,
    /// The compute capability, as 61 for 6.1.
    pub architecture: c_int,
    /// The latest CUDA that the driver runs, as 12040 for 12.4.
    pub driver_version: c_int,
}

impl Card {
    /// Creates no context, so it takes no memory on any card.
    pub fn all() -> Vec<Self> {
        let count = driver().and_then(count).unwrap_or(0);
        (0..count)
            .filter_map(|index| Self::find(index).ok())
            .collect()
    }

    pub fn find(index: u32) -> Result<Self> {
        let (driver, id) = (
            driver()?,
            DeviceId {
                api: Api::Cuda,
                index,
            },
        );
        let count = count(driver)?;
        if index >= count {
            return Err(DeviceError::Unavailable(format!(
                "there is no {id}: NVIDIA's driver lists {count}, numbered from 0; \
                 check nvidia-smi and CUDA_VISIBLE_DEVICES"
            )));
        }
        let (mut handle, mut major, mut minor, mut memory, mut driver_version) = (0, 0, 0, 0, 0);
        let mut name = [0u8; 256];
        // SAFETY: each pointer has room for its answer.
        unsafe {
            call!(driver, cuDeviceGet(&mut handle, index as c_int))?;
            call!(
                driver,
                cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, handle)
            )?;
            call!(driver, cuDeviceGetAttribute(&mut major, MAJOR, handle))?;
            call!(driver, cuDeviceGetAttribute(&mut minor, MINOR, handle))?;
            call!(driver, cuDeviceTotalMem_v2(&mut memory, handle))?;
            call!(driver, cuDriverGetVersion(&mut driver_version))?;
        }
        Ok(Self {
            driver,
            handle,
            info: DeviceInfo {
                id,
                name: text(&name),
                memory: Size(memory as u64),
                is_gpu: true,
            },
            architecture: 10 * major + minor,
            driver_version,
        })
    }
}

fn driver() -> Result<&'static Driver> {
    DRIVER.as_ref().map_err(|cause| {
        DeviceError::Unavailable(format!(
            "CUDA cannot start: {cause}; install NVIDIA's driver, version 525 or later, \
             and check that nvidia-smi lists the card"
        ))
    })
}

fn count(driver: &Driver) -> Result<u32> {
    let mut count = 0;
    // SAFETY: the pointer has room for the answer.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    Ok(count as u32)
}
