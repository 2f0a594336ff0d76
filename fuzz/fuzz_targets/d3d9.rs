#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(shaderd_hostile::Target::D3d9.check(input)));
