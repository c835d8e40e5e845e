//! `gangway check-gpu`.

use std::process::ExitCode;

use gangway_host::discovery;
use gangway_hpl::dat::Destination;
use gangway_wire::gpu::{Api, DeviceId, DeviceInfo};
use gangway_wire::hpl::{HplSpec, Tests};
use gangway_wire::job::exit;
use gangway_wire::native::Gpus;

use crate::hpl_job::{self, HplJob};
use crate::resource_flags::ResourceFlags;
use crate::{terminal, views};

#[derive(clap::Args)]
pub struct Args {
    /// The device to check, as cuda:0 or opencl:0 [default: the first GPU]
    #[arg(long, value_name = "ID", value_parser = hpl_job::device_id)]
    device: Option<DeviceId>,
    /// The order N of the timed run [default: the largest that the device holds]
    #[arg(long, value_name = "N")]
    size: Option<u32>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let devices = discovery::discover().await?;
    let id = choose(args.device, &devices).inspect_err(|_| {
        // Discovery says nothing of a driver that is there and does not work.
        let first = DeviceId {
            api: Api::Cuda,
            index: 0,
        };
        if let Err(cause) = gangway_hpl::check_device(args.device.unwrap_or(first), &mut |_| ()) {
            terminal::say(cause);
        }
    })?;
    for device in &devices {
        terminal::print(&format!("Found {}\n", views::device(device)))?;
    }

    terminal::print(&format!("Checking that {id} computes correctly\n"))?;
    // If stdout is gone, the report of the timed run says so.
    let mut say = |line: &str| _ = terminal::print(&format!("{}\n", line.trim_end()));
    match gangway_hpl::check_device(id, &mut say) {
        Ok(()) => {}
        Err(error) if error.is_refusal() => return Err(error.into()),
        Err(error) => {
            terminal::say(format_args!("{id} failed its check: {error}"));
            return Ok(exit::CHECK_FAILED.into());
        }
    }

    terminal::print(&format!("Timing HPL on {id}\n"))?;
    let job = HplJob {
        spec: HplSpec {
            tests: Tests::Chosen { size: args.size },
            blas: None,
            json: false,
        },
        flags: ResourceFlags::default(),
        gpus: Gpus::Named([id].into_iter().collect()),
        destination: Destination::Stdout,
    };
    job.run_here(devices).await
}

fn choose(named: Option<DeviceId>, devices: &[DeviceInfo]) -> anyhow::Result<DeviceId> {
    let suits = |device: &&DeviceInfo| named.map_or(device.is_gpu, |id| id == device.id);
    match (devices.iter().find(suits), named) {
        (Some(device), _) => Ok(device.id),
        (None, Some(id)) => Err(hpl_job::no_such_device([id].into_iter().collect(), devices)),
        (None, None) => Err(hpl_job::no_gpu(devices)),
    }
}
