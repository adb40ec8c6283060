//! Text files in the encodings and with the line ends that programs write.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use ca3_format::{AtPath, Error, Result};
use ca3_ingest::{first_bytes, limits};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const READ_BYTES: u64 = 256 << 10;

/// The encoding that the start of a file suggests, or `None` if it is not text.
pub fn likely_encoding(path: &Path) -> Option<&'static Encoding> {
    let start = first_bytes(path, 4096);
    let pairs = start.as_chunks::<2>().0;
    let mostly_zero = |side: usize| {
        let zeros = |side: usize| pairs.iter().filter(|pair| pair[side] == 0).count();
        zeros(side) * 4 > pairs.len() * 3 && zeros(1 - side) == 0
    };
    let encoding = match Encoding::for_bom(&start) {
        Some((encoding, _)) => encoding,
        None if mostly_zero(1) => UTF_16LE,
        None if mostly_zero(0) => UTF_16BE,
        None => UTF_8,
    };
    // Loggers pad their files with NULs, and some end their cells with one.
    let (text, _) = encoding.decode_with_bom_removal(&start);
    let text = text.trim_end_matches('\0');
    let first_line = text.split(['\n', '\r']).next().unwrap_or_default();
    let is_binary = |c: char| c < ' ' && !"\t\n\r\x0c\x1a\x1b\0".contains(c);
    (!text.contains(is_binary) && !text.contains("\0\0\0") && !first_line.contains('\0'))
        .then_some(encoding)
}

/// The encoding of a whole file: Windows-1252 where it turns out not to be UTF-8.
pub fn encoding(path: &Path) -> Result<&'static Encoding> {
    let likely = likely_encoding(path).ok_or_else(|| {
        Error::file(path, "this is not text. If it is a spreadsheet, save it as CSV")
    })?;
    if likely != UTF_8 {
        return Ok(likely);
    }
    let (mut reader, mut text) = (TextReader::open(path, UTF_8)?, String::new());
    loop {
        text.clear();
        match reader.decode(&mut text)? {
            Progress::More => {}
            Progress::Ended => return Ok(UTF_8),
            Progress::Malformed => return Ok(WINDOWS_1252),
        }
    }
}

/// A small file, whole.
pub fn read_whole(path: &Path) -> Result<String> {
    limits::check_size(
        path,
        path.metadata().at(path)?.len(),
        limits::DESCRIPTION_BYTES,
        "settings",
    )?;
    let (mut reader, mut text) = (TextReader::open(path, encoding(path)?)?, String::new());
    while reader.read_more(&mut text)? {}
    Ok(text)
}

enum Progress {
    More,
    Ended,
    Malformed,
}

/// Reads a file piece by piece as UTF-8 whose lines all end in `\n`.
pub struct TextReader {
    path: PathBuf,
    file: File,
    decoder: Decoder,
    bytes: Vec<u8>,
    after_return: bool,
    ended: bool,
}

impl TextReader {
    pub fn open(path: &Path, encoding: &'static Encoding) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            file: File::open(path).at(path)?,
            decoder: encoding.new_decoder_with_bom_removal(),
            bytes: Vec::new(),
            after_return: false,
            ended: false,
        })
    }

    /// Appends the next piece to `text`, and says whether there may be another.
    pub fn read_more(&mut self, text: &mut String) -> Result<bool> {
        let start = text.len();
        if let Progress::Malformed = self.decode(text)? {
            let encoding = self.decoder.encoding().name();
            let problem = format!("its {encoding} text is damaged or cut short. Save it again");
            return Err(Error::file(&self.path, problem));
        }
        if self.after_return || memchr::memchr(b'\r', &text.as_bytes()[start..]).is_some() {
            let piece = text.split_off(start);
            self.push_with_plain_line_ends(&piece, text);
        }
        Ok(!self.ended)
    }

    fn decode(&mut self, text: &mut String) -> Result<Progress> {
        if self.ended {
            return Ok(Progress::Ended);
        }
        self.bytes.clear();
        let count = (&self.file).take(READ_BYTES).read_to_end(&mut self.bytes).at(&self.path)?;
        self.ended = (count as u64) < READ_BYTES;
        let needed = self.decoder.max_utf8_buffer_length_without_replacement(count);
        text.reserve(needed.unwrap_or_default());
        Ok(match self.decoder.decode_to_string_without_replacement(&self.bytes, text, self.ended) {
            (DecoderResult::InputEmpty, _) if self.ended => Progress::Ended,
            (DecoderResult::InputEmpty, _) => Progress::More,
            _ => Progress::Malformed,
        })
    }

    fn push_with_plain_line_ends(&mut self, piece: &str, text: &mut String) {
        for (index, part) in piece.split('\r').enumerate() {
            if index > 0 {
                text.push('\n');
            }
            let follows_return = index > 0 || self.after_return;
            text.push_str(part.strip_prefix('\n').filter(|_| follows_return).unwrap_or(part));
        }
        self.after_return = piece.ends_with('\r');
    }
}
