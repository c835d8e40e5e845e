#![no_main]

use gangway_fuzz::{hpl_dat, plant};

libfuzzer_sys::fuzz_target!(init: plant(hpl_dat::seeds()), |input: &[u8]| {
    hpl_dat::check(input);
});
