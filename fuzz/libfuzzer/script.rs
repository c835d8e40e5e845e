#![no_main]

use gangway_fuzz::{plant, script};

libfuzzer_sys::fuzz_target!(init: plant(script::seeds()), |input: &[u8]| {
    script::check(input);
});
