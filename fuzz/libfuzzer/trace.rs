#![no_main]

use gangway_fuzz::{plant, trace};

libfuzzer_sys::fuzz_target!(init: plant(trace::seeds()), |input: &[u8]| {
    trace::check(input);
});
