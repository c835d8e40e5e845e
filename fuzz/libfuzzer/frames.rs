#![no_main]

use gangway_fuzz::{frames, plant};

libfuzzer_sys::fuzz_target!(init: plant(frames::seeds()), |input: &[u8]| {
    frames::check(input);
});
