#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(shaderd_hostile::Target::Maxwell.check(input)));
