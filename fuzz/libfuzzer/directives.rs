#![no_main]

use gangway_fuzz::{directives, plant};

libfuzzer_sys::fuzz_target!(init: plant(directives::seeds()), |input: &[u8]| {
    directives::check(input);
});
