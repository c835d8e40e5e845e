#![no_main]

use gangway_fuzz::{guest_calls, plant};

libfuzzer_sys::fuzz_target!(init: plant(guest_calls::seeds()), |input: &[u8]| {
    guest_calls::check(input);
});
