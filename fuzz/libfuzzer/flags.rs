#![no_main]

use gangway_fuzz::{flags, plant};

libfuzzer_sys::fuzz_target!(init: plant(flags::seeds()), |input: &[u8]| {
    flags::check(input);
});
