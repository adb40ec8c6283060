//! Text files in the encodings and with the line ends that programs write.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result};
use ca3_ingest::limits;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// How much of a file tells whether it is text.
pub const START_BYTES: u64 = 4096;
const PIECE_BYTES: u64 = 256 << 10;

/// The encoding that the start of a file suggests, or `None` if it is not text.
///
/// The choice is part of the content hash, so it is a fixed rule. A statistical detector takes a table
/// whose only special sign is that of `µV` for Big5.
pub fn likely_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let pairs = start.as_chunks::<2>().0;
    let mostly_zero = |side: usize| {
        let zeros = |side: usize| pairs.iter().filter(|pair| pair[side] == 0).count();
        zeros(side) * 4 > pairs.len() * 3 && zeros(1 - side) == 0
    };
    let encoding = match Encoding::for_bom(start) {
        Some((encoding, _)) => encoding,
        None if mostly_zero(1) => UTF_16LE,
        None if mostly_zero(0) => UTF_16BE,
        None => UTF_8,
    };
    // Loggers pad their files with NULs, and some end their cells with one.
    let (text, _) = encoding.decode_with_bom_removal(start);
    let text = text.trim_end_matches('\0');
    let first_line = text.split(['\n', '\r']).next().unwrap_or_default();
    let is_binary = |c: char| c < ' ' && !"\t\n\r\x0c\x1a\x1b\0".contains(c);
    (!text.contains(is_binary) && !text.contains("\0\0\0") && !first_line.contains('\0'))
        .then_some(encoding)
}

/// The encoding of a whole file: Windows-1252 where it turns out not to be UTF-8.
pub fn encoding(path: &Path) -> Result<&'static Encoding> {
    let likely = likely_encoding(&limits::read_start(path, START_BYTES)?).ok_or_else(|| {
        Error::file(path, "this is not text. If it is a spreadsheet, save it as CSV")
    })?;
    let mut reader = TextReader::open(path, likely)?;
    while likely == UTF_8 && reader.next_piece()? {
        if str::from_utf8(&reader.piece).is_err() {
            return Ok(WINDOWS_1252);
        }
    }
    Ok(likely)
}

/// A small file, whole.
pub fn read_whole(path: &Path) -> Result<String> {
    let size = path.metadata().at(path)?.len();
    limits::check_size(path, size, limits::DESCRIPTION_BYTES, "settings")?;
    let (mut reader, mut text) = (TextReader::open(path, encoding(path)?)?, String::new());
    while reader.read_more(&mut text)? {}
    Ok(text)
}

/// Reads a file piece by piece as UTF-8 whose lines all end in `\n`.
pub struct TextReader {
    path: PathBuf,
    decoded: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    piece: Vec<u8>,
}

impl TextReader {
    pub fn open(path: &Path, encoding: &'static Encoding) -> Result<Self> {
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|&encoding| encoding != UTF_8))
            .utf8_passthru(true)
            .strip_bom(encoding == UTF_8)
            .build(File::open(path).at(path)?);
        Ok(Self { path: path.to_owned(), decoded: BufReader::new(decoded), piece: Vec::new() })
    }

    /// Appends the next piece to `text`, and says whether there is another.
    pub fn read_more(&mut self, text: &mut String) -> Result<bool> {
        self.next_piece()?;
        let piece = str::from_utf8(&self.piece).at(&self.path)?;
        match piece.contains('\r') {
            true => text.push_str(&piece.replace("\r\n", "\n").replace('\r', "\n")),
            false => text.push_str(piece),
        }
        let has_more = !self.decoded.fill_buf().at(&self.path)?.is_empty();
        match has_more || !piece.ends_with(char::REPLACEMENT_CHARACTER) {
            true => Ok(has_more),
            false => Err(Error::file(&self.path, "its text is cut short. Save it again")),
        }
    }

    /// False at the end of the file. A piece ends neither inside a character nor inside `\r\n`.
    fn next_piece(&mut self) -> Result<bool> {
        let Self { path, decoded, piece } = self;
        piece.clear();
        decoded.take(PIECE_BYTES).read_to_end(piece).at(&path)?;
        while let Some(&next @ (0x80..0xc0 | b'\n')) = decoded.fill_buf().at(&path)?.first()
            && (piece.len() as u64) < PIECE_BYTES + 4
            && (next != b'\n' || piece.ends_with(b"\r"))
        {
            piece.push(next);
            decoded.consume(1);
        }
        Ok(!piece.is_empty())
    }
}
