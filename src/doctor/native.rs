//! The BLAS and the GPUs. Ordinary jobs need neither, so nothing here is worse than a warning.

use std::path::Path;

use gangway_host::discovery;
use gangway_host::trials::Trial;
use gangway_wire::gpu::{Api, DeviceInfo};

use super::{Finding, Status, tools};
use crate::views;

/// NVIDIA's kernel module makes this, whether or not its libraries work.
const NVIDIA_CONTROL: &str = "/dev/nvidiactl";

pub async fn blas() -> Finding {
    match Trial::Blas.run().await {
        Ok(passed) => {
            let status = if passed.fell_back {
                Status::Warning
            } else {
                Status::Ok
            };
            let mut finding = status.of(
                "blas",
                format!("{} gives right results", passed.description),
            );
            finding.fix = Some(passed.advice.join("; ")).filter(|advice| !advice.is_empty());
            finding
        }
        Err(cause) => Status::Warning
            .of(
                "blas",
                format!("jobs that call the BLAS would fail: {cause}"),
            )
            .with_fix(
                "put a sound library on LD_LIBRARY_PATH, or set GANGWAY_BLAS to one that is \
                 installed; faer is built in",
            ),
    }
}

pub async fn gpus() -> Vec<Finding> {
    let devices = match discovery::discover().await {
        Ok(devices) => devices,
        Err(cause) => {
            return vec![
                (Status::Warning.of("gpu", cause)).with_fix("repair or remove that driver"),
            ];
        }
    };
    let mut findings = Vec::new();
    for device in devices.iter().filter(|device| device.is_gpu) {
        findings.push(solve_on(device).await);
    }
    let has_cuda = devices.iter().any(|device| device.id.api == Api::Cuda);
    if !has_cuda && Path::new(NVIDIA_CONTROL).exists() {
        findings.push(
            Status::Warning
                .of("gpu", "NVIDIA's driver is loaded, but CUDA lists no card")
                .with_fix("`gangway check-gpu --device cuda:0` gives the cause"),
        );
    }
    if findings.is_empty() {
        let others = devices
            .iter()
            .map(|it| format!("; there is {}", views::device(it)));
        let detail = format!(
            "found no GPU with double precision{}",
            String::from_iter(others)
        );
        findings.push(Status::Skipped.of("gpu", detail));
    }
    findings
}

/// As a real job, since a driver may work until it is confined.
async fn solve_on(device: &DeviceInfo) -> Finding {
    let (id, name) = (device.id.to_string(), views::device(device));
    let mut hpl = tools::gangway(&["hpl", "--local", "--size=512", "--device", &id]);
    // Or it would remark on an HPL.dat that happens to be here.
    match tools::finish(hpl.current_dir("/")).await {
        Ok(_) => Status::Ok.of("gpu", format!("{name} passed a small HPL")),
        Err(cause) => Status::Warning
            .of("gpu", cause.context(format!("HPL fails on {name}")))
            .with_fix(format!("`gangway check-gpu --device {id}` tries each step")),
    }
}
