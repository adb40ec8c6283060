#![no_main]

const EXPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/export");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(ca3_damage::manifest(bytes, EXPORT.as_ref())));
