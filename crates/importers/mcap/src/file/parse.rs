//! Parses one record, once its lengths are known to fit.

use ca3_ingest::bytes::take;
use mcap::records::{Record, op};

/// A piece of a record.
enum Piece {
    Fixed(usize),
    Text,
    /// Pairs of texts.
    Map,
}

/// `None` for a damaged record. The `mcap` crate allocates whatever length a text claims, and takes it
/// for granted that an attachment has room for its checksum.
pub(crate) fn parse_record(opcode: u8, body: &[u8]) -> Option<Record<'_>> {
    use Piece::{Fixed, Map, Text};
    let pieces: &[Piece] = match opcode {
        op::HEADER => &[Text, Text],
        op::SCHEMA => &[Fixed(2), Text, Text],
        op::CHANNEL => &[Fixed(4), Text, Text, Map],
        op::CHUNK => &[Fixed(28), Text],
        op::ATTACHMENT => &[Fixed(16), Text, Text, Fixed(12)],
        op::METADATA => &[Text, Map],
        _ => &[],
    };
    let mut rest = body;
    pieces.iter().try_for_each(|piece| skip(piece, &mut rest))?;
    mcap::parse_record(opcode, body).ok()
}

fn skip(piece: &Piece, rest: &mut &[u8]) -> Option<()> {
    let length = match piece {
        Piece::Fixed(length) => *length,
        Piece::Text | Piece::Map => u32::from_le_bytes(take(rest)?) as usize,
    };
    if let Piece::Map = piece {
        let after = rest.len().checked_sub(length)?;
        while rest.len() > after {
            skip(&Piece::Text, rest).and_then(|()| skip(&Piece::Text, rest))?;
        }
        return Some(());
    }
    rest.split_off(..length).map(drop)
}
