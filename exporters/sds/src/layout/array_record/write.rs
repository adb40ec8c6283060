//! Writing a file, chunk by chunk.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use ca3_format::{AtPath, Result};

use super::{
    BLOCK, BLOCK_HEADER, CHUNK_HEADER, Chunk, MAGIC, VERSION, advance, hash, header, left_in_block,
    wire,
};

pub(crate) struct Writer {
    file: BufWriter<File>,
    path: PathBuf,
    position: u64,
    /// The footer's entry for each chunk.
    index: Vec<Vec<u8>>,
    records: u64,
}

impl Writer {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = BufWriter::with_capacity(1 << 18, File::create(&path).at(&path)?);
        let mut writer = Self { file, path, position: 0, index: Vec::new(), records: 0 };
        writer.write(&Chunk::without_records(b's', 0))?;
        Ok(writer)
    }

    pub fn push(&mut self, chunk: &Chunk) -> Result<()> {
        self.index.push(wire::message(&[self.position, chunk.decoded_size, chunk.count]));
        self.records += chunk.count;
        self.write(chunk)
    }

    /// Writes the index, and gives the size of the file.
    pub fn finish(mut self) -> Result<u64> {
        let totals = wire::wrap(&wire::message(&[VERSION, self.index.len() as u64, self.records]));
        let footer: Vec<_> = [&totals].into_iter().chain(&self.index).map(Vec::as_slice).collect();
        let postscript = wire::message(&[self.position, MAGIC]);
        for chunk in [Chunk::uncompressed(&footer), Chunk::uncompressed(&[&postscript[..]; 3])] {
            self.write(&chunk)?;
            self.pad_to_block()?;
        }
        self.file.flush().at(&self.path)?;
        Ok(self.position)
    }

    fn pad_to_block(&mut self) -> Result<()> {
        let length = match left_in_block(self.position) {
            0 => return Ok(()),
            short @ ..CHUNK_HEADER => short + BLOCK - BLOCK_HEADER,
            enough => enough,
        };
        self.write(&Chunk::without_records(b'p', length - CHUNK_HEADER))
    }

    fn write(&mut self, chunk: &Chunk) -> Result<()> {
        let Chunk { kind, count, decoded_size, data } = chunk;
        let size = data.len() as u64;
        let (start, end) = (self.position, advance(self.position, CHUNK_HEADER + size));
        let head = header(&[size, hash(data), count << 8 | u64::from(*kind), *decoded_size]);
        for mut bytes in [&head[..], data] {
            while !bytes.is_empty() {
                if left_in_block(self.position) == 0 {
                    self.put(&header(&[self.position - start, end - self.position]))?;
                }
                let (now, later) =
                    bytes.split_at(bytes.len().min(left_in_block(self.position) as usize));
                self.put(now)?;
                bytes = later;
            }
        }
        Ok(())
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        self.file.write_all(bytes).at(&self.path)
    }
}
