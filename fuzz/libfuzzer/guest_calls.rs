#![no_main]

use gangway_fuzz::{Dice, guest_calls, plant};

libfuzzer_sys::fuzz_target!(init: plant(guest_calls::seeds()), |input: &[u8]| {
    guest_calls::check(input);
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], len: usize, most: usize, seed: u32| {
    let mut dice = Dice(seed.into());
    if dice.roll(5) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, len, most);
    }
    let mut input = data[..len].to_vec();
    for _ in 0..=dice.roll(3) {
        guest_calls::mutate(&mut input, &mut dice);
    }
    input.truncate(most);
    data[..input.len()].copy_from_slice(&input);
    input.len()
});
