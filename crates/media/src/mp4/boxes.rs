//! Walking and nesting boxes.

use mp4_atom::Atom;

pub(super) type Kind = [u8; 4];

/// What is wrong with a file, for [`crate::Error::Damaged`].
pub(super) type Parsed<T> = Result<T, String>;

/// The start of a box.
pub(super) struct Header {
    pub kind: Kind,
    pub length: usize,
    /// With the header.
    pub size: u64,
}

impl Header {
    /// `room` is what a box that runs to the end of its parent would take.
    pub fn parse(bytes: &[u8], room: u64) -> Option<Self> {
        let (size, rest) = bytes.split_first_chunk()?;
        let (&kind, rest) = rest.split_first_chunk()?;
        let (length, size) = match u32::from_be_bytes(*size) {
            0 => (8, room),
            1 => (16, u64::from_be_bytes(*rest.first_chunk()?)),
            size => (8, size.into()),
        };
        (size >= length as u64).then_some(Self { kind, length, size })
    }
}

pub(super) struct Child<'a> {
    pub kind: Kind,
    pub whole: &'a [u8],
    pub body: &'a [u8],
}

/// The boxes in `body`, up to the first that does not fit.
pub(super) fn children(mut body: &[u8]) -> impl Iterator<Item = Child<'_>> {
    std::iter::from_fn(move || {
        let header = Header::parse(body, body.len() as u64)?;
        let (whole, rest) = body.split_at_checked(usize::try_from(header.size).ok()?)?;
        body = rest;
        Some(Child { kind: header.kind, whole, body: &whole[header.length..] })
    })
}

/// Whether the boxes in `body` fill it, but for the padding that QuickTime allows.
pub(super) fn is_whole(body: &[u8]) -> bool {
    let used: usize = children(body).map(|child| child.whole.len()).sum();
    body.len() - used < 8 || body[used..].iter().all(|&byte| byte == 0)
}

/// The bodies of the boxes of one kind.
pub(super) fn all<'a>(body: &'a [u8], kind: &Kind) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let kind = *kind;
    children(body).filter(move |child| child.kind == kind).map(|child| child.body)
}

pub(super) fn find<'a>(body: &'a [u8], kind: &Kind) -> Option<&'a [u8]> {
    all(body, kind).next()
}

/// The body of a container that must be there, and whole.
pub(super) fn container<'a>(body: &'a [u8], kind: &Kind) -> Parsed<&'a [u8]> {
    let found = find(body, kind).filter(|body| is_whole(body));
    found.ok_or_else(|| format!("its {} box is missing or broken", kind.escape_ascii()))
}

pub(super) fn decode<T: Atom>(mut body: &[u8]) -> Parsed<T> {
    T::decode_body(&mut body).map_err(|error| format!("its {} box is broken ({error})", T::KIND))
}

pub(super) fn optional<T: Atom>(parent: &[u8]) -> Parsed<Option<T>> {
    find(parent, T::KIND.as_ref()).map(decode).transpose()
}

pub(super) fn required<T: Atom>(parent: &[u8]) -> Parsed<T> {
    optional(parent)?.ok_or_else(|| format!("its {} box is missing", T::KIND))
}

/// A box around `body`.
pub(super) fn wrap(kind: &Kind, body: &[u8]) -> Vec<u8> {
    match u32::try_from(body.len() + 8) {
        Ok(size) => [&size.to_be_bytes(), kind, body].concat(),
        Err(_) => [&[0, 0, 0, 1], kind, &(body.len() as u64 + 16).to_be_bytes()[..], body].concat(),
    }
}
