//! What the machine's processor can do, and which of its cores this process may use.

use std::collections::HashMap;

use rustix::thread::{CpuSet, sched_getaffinity};

/// Those that a job might be constrained to, in lower case.
pub fn processor_features() -> Vec<String> {
    macro_rules! detected {
        ($detect:ident: $($name:tt),*) => {
            vec![$(($name, std::arch::$detect!($name))),*]
        };
    }
    let features: Vec<(&str, bool)> = cfg_select! {
        target_arch = "x86_64" => {
            detected!(is_x86_feature_detected: "avx", "avx2", "fma", "avx512f", "avx512bf16")
        }
        target_arch = "aarch64" => { detected!(is_aarch64_feature_detected: "neon", "sve", "sve2") }
        _ => { Vec::new() }
    };
    let present = features.into_iter().filter(|(_, present)| *present);
    present.map(|(name, _)| name.to_owned()).collect()
}

/// This process's affinity, with one hardware thread of each physical core before any second one.
pub fn usable_cores() -> Vec<usize> {
    let Ok(allowed) = sched_getaffinity(None) else {
        return Vec::new();
    };
    let siblings = |core| {
        let path = format!("/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list");
        std::fs::read_to_string(&path).unwrap_or(path)
    };
    let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    spread(cores.collect(), siblings)
}

fn spread(mut cores: Vec<usize>, physical_core: impl Fn(usize) -> String) -> Vec<usize> {
    let mut seen = HashMap::<String, usize>::new();
    cores.sort_by_cached_key(|&core| {
        let earlier = seen.entry(physical_core(core)).or_default();
        *earlier += 1;
        *earlier
    });
    cores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_physical_core_comes_before_any_second_thread() {
        let cores = spread(vec![0, 1, 3, 4, 5], |core| (core / 2).to_string());
        assert_eq!(cores, [0, 3, 4, 1, 5]);
    }
}
