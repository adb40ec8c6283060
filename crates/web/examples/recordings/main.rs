//! Writes the recordings that the browser's tests open, and prints what `ca3-core` reads from a file.

mod described;
mod large;
mod values;

use ca3_core::{Ca3Writer, WriterOptions, copy, testing::random_recording, zstd_codec};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["values", file] => values::print(file),
        ["described", description, out] => described::write(description, out),
        ["random", seed, out] => random(seed.parse()?, out),
        ["gigabyte", jpeg, out] => large::gigabyte(&std::fs::read(jpeg)?, out),
        ["sparse", out] => large::sparse(out),
        _ => Err("usage: values FILE | described JSON OUT | random SEED OUT | gigabyte JPEG OUT | sparse OUT".into()),
    }
}

fn random(seed: u64, out: &str) -> Result {
    let mut options = WriterOptions::default();
    (options.chunk_samples, options.codec) = (7, Some(zstd_codec()));
    let mut writer = Ca3Writer::create(out, options)?;
    copy(&random_recording(seed)?, &mut writer)?;
    Ok(writer.seal().map(drop)?)
}
