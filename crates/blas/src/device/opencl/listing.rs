//! The OpenCL devices that have double precision.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use gangway_wire::gpu::{Api, DeviceId, DeviceInfo};
use gangway_wire::units::Size;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device};
use opencl3::platform::get_platforms;
use opencl3::program::Program;

use super::failed;
use crate::device::gpu::kernels;
use crate::device::{DeviceError, Result};

/// Listed once, since drivers start up on the first call, and not all can do that on two threads.
static DEVICES: LazyLock<Vec<Listed>> = LazyLock::new(|| {
    let mut platforms = get_platforms().unwrap_or_default();
    // The loader's own order can be that of a directory.
    platforms.sort_by_cached_key(|platform| (platform.name().ok(), platform.version().ok()));
    (platforms.iter())
        .flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default())
        .map(Device::new)
        .filter(|device| {
            device
                .double_fp_config()
                .is_ok_and(|abilities| abilities != 0)
        })
        .zip(0..)
        .map(|(device, index)| Listed::new(device, index))
        .collect()
});

pub struct Listed {
    pub device: Device,
    pub info: DeviceInfo,
    shared: Mutex<Option<Arc<Shared>>>,
}

/// What the ranks on one device share. CLBlast builds its kernels for each context that it sees,
/// and never lets go of one, so there is one for the life of the process.
pub struct Shared {
    pub program: Program,
    pub context: Context,
}

/// The slowest device would set a grid's pace, so `--gpu` takes only the best kind that there is:
/// CUDA's cards, else those with memory of their own, else any.
pub fn discover(cuda_has_cards: bool) -> Vec<DeviceInfo> {
    let is_discrete = |listed: &Listed| {
        listed.info.is_gpu && listed.device.host_unified_memory().is_ok_and(|it| !it)
    };
    let any_discrete = DEVICES.iter().any(is_discrete);
    let describe = |listed: &Listed| DeviceInfo {
        is_gpu: listed.info.is_gpu && !cuda_has_cards && is_discrete(listed) == any_discrete,
        ..listed.info.clone()
    };
    DEVICES.iter().map(describe).collect()
}

impl Listed {
    fn new(device: Device, index: u32) -> Self {
        // AMD's plain name is only that of the chip, such as gfx90a.
        let board = device.board_name_amd().ok().filter(|name| !name.is_empty());
        let name = board.or_else(|| device.name().ok()).unwrap_or_default();
        let info = DeviceInfo {
            id: DeviceId {
                api: Api::OpenCl,
                index,
            },
            name: name.trim().into(),
            memory: Size(device.global_mem_size().unwrap_or(0)),
            is_gpu: device
                .dev_type()
                .is_ok_and(|kind| kind & CL_DEVICE_TYPE_CPU == 0),
        };
        Self {
            device,
            info,
            shared: Mutex::new(None),
        }
    }

    pub fn find(index: u32) -> Result<&'static Self> {
        DEVICES.get(index as usize).ok_or_else(|| {
            DeviceError::Unavailable(match DEVICES.len() {
                0 => format!(
                    "there is no opencl:{index}: no OpenCL driver offers double precision; install \
                     the loader (ocl-icd-libopencl1) and the card's driver, and check clinfo"
                ),
                count => format!(
                    "there is no opencl:{index}: the last with double precision is opencl:{}",
                    count - 1
                ),
            })
        })
    }

    pub fn shared(&self) -> Result<Arc<Shared>> {
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = &*shared {
            return Ok(shared.clone());
        }
        let context = Context::from_device(&self.device).map_err(failed("clCreateContext"))?;
        let program = Program::create_and_build_from_source(&context, &kernels::source(), "")
            .map_err(failed("clBuildProgram"))?;
        Ok(shared.insert(Arc::new(Shared { program, context })).clone())
    }
}
