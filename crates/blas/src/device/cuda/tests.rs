//! What can be checked without a card. `scripts/check-cuda-libraries.sh` supplies the libraries.

use std::env;
use std::ffi::c_int;

use super::api::{Driver, text};
use super::card::DRIVER_FILE;
use super::toolkit::Toolkit;
use crate::device::gpu::Kernel;

const PASCAL: c_int = 61;
const HOPPER: c_int = 90;

/// The major version of the cuBLAS and NVRTC under test.
fn installed_major() -> Option<c_int> {
    let major = env::var("GANGWAY_TEST_CUDA").ok();
    if major.is_none() {
        eprintln!("skipped: run scripts/check-cuda-libraries.sh");
    }
    major.map(|major| major.parse().unwrap())
}

fn refusal(architecture: c_int, driver_version: c_int) -> String {
    let toolkit = Toolkit::load(architecture, driver_version);
    toolkit.err().expect("a refusal").to_string()
}

#[test]
fn the_kernels_compile_for_old_and_new_cards() {
    let Some(major) = installed_major() else {
        return;
    };
    let toolkit = Toolkit::load(HOPPER, major * 1000).unwrap();
    let versions = toolkit.versions().unwrap();
    eprintln!("{versions}");
    assert!(versions.starts_with(&format!("cuBLAS {major}.")));
    assert!(versions.contains(&format!("NVRTC {major}.")));
    let old: &[c_int] = if major == 12 {
        &[50, 60, PASCAL, 70]
    } else {
        &[]
    };
    for &architecture in old.iter().chain(&[75, 80, 89, HOPPER, 100, 120]) {
        let image = toolkit.compile(architecture).unwrap();
        assert!(image.starts_with(b"\x7fELF"), "sm_{architecture}");
        for name in Kernel::ALL.map(|kernel| kernel.name().to_bytes_with_nul()) {
            assert!(image.windows(name.len()).any(|window| window == name));
        }
    }
}

#[test]
fn a_card_later_than_nvrtc_gets_ptx() {
    let Some(major) = installed_major() else {
        return;
    };
    let ptx = text(
        &Toolkit::load(990, major * 1000)
            .unwrap()
            .compile(990)
            .unwrap(),
    );
    assert_eq!(ptx.matches(".entry ").count(), Kernel::ALL.len());
    assert!(
        !ptx.contains(".local"),
        "each thread copies the list of rows"
    );
}

#[test]
fn an_old_card_or_driver_needs_cuda_12() {
    let Some(major) = installed_major() else {
        return;
    };
    for (architecture, driver_version) in [(PASCAL, 13_000), (HOPPER, 12_040)] {
        match Toolkit::load(architecture, driver_version) {
            Ok(toolkit) => assert!(toolkit.versions().unwrap().starts_with("cuBLAS 12.")),
            Err(refusal) => assert!(
                major != 12 && refusal.to_string().contains("install CUDA 12 (with pip"),
                "{refusal}"
            ),
        }
    }
}

#[test]
fn what_is_too_old_for_cuda_12_is_refused() {
    assert!(refusal(37, 12_000).contains("they are 3.7 and 12"));
    assert!(refusal(HOPPER, 11_080).contains("they are 9.0 and 11"));
}

#[test]
fn the_driver_has_every_function() {
    match Driver::load(DRIVER_FILE) {
        Err(cause)
            if cause.contains("No such file") && env::var("GANGWAY_TEST_CUDA_STUB").is_err() =>
        {
            eprintln!("skipped: {cause}");
        }
        loaded => assert_eq!(loaded.err(), None),
    }
}
