#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(ca3_damage::mcap_export(bytes)));
