//! `STREAM`, `STREAM.FIELD` and either with `[ELEMENTS]`, as every flag and key takes them.

/// A stream, or a part of one. Both names may hold dots, so only a recording can tell where one ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Selector<'a>(pub(crate) &'a str);

impl<'a> Selector<'a> {
    /// A selector as the user wrote it.
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// Puts together again the selectors of a list that was cut at every comma.
    pub fn split(pieces: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        let (mut all, mut open) = (Vec::<String>::new(), None);
        for piece in pieces.into_iter().map(Into::into) {
            let (opens, closes) = (piece.rfind('['), piece.rfind(']'));
            all.push(piece);
            match open.filter(|_| closes.is_some()) {
                Some(first) => {
                    let joined = all.split_off(first).join(",");
                    all.push(joined);
                    open = None;
                }
                None if opens > closes => open = Some(all.len() - 1),
                None => {}
            }
        }
        all
    }

    /// What stands before the brackets at its end, and the items in them.
    pub fn bracketed(self) -> Option<(Self, Vec<&'a str>)> {
        let inner = self.0.trim_end().strip_suffix(']')?;
        let mut depth = 1;
        let open = inner.rfind(|letter| {
            depth += i32::from(letter == ']') - i32::from(letter == '[');
            depth == 0
        })?;
        Some((
            Self(inner[..open].trim_end()),
            inner[open + 1..].split(',').map(str::trim).collect(),
        ))
    }

    /// The streams that it may speak of, by position, with the longest name first.
    pub fn streams<'s>(self, names: impl IntoIterator<Item = &'s str>) -> Vec<usize> {
        let base = self.bracketed().map(|(base, _)| base.0);
        let rest = |(at, name): (usize, &str)| {
            within(self.0, name).or_else(|| within(base?, name))?;
            Some((std::cmp::Reverse(name.len()), at))
        };
        let mut owners: Vec<_> = names.into_iter().enumerate().filter_map(rest).collect();
        owners.sort_unstable();
        owners.into_iter().map(|(_, at)| at).collect()
    }

    /// Whether it names a field, or the whole of its stream.
    pub fn names(self, stream: &str, field: &str) -> bool {
        within(self.0, stream).is_some_and(|part| part.is_empty() || part == field)
    }

    /// The same where it may also name a struct around the field, whose members are `outer.inner`.
    pub fn covers(self, stream: &str, field: &str) -> bool {
        within(self.0, stream).is_some_and(|part| part.is_empty() || within(field, part).is_some())
    }
}

/// What follows `outer.` in a dotted name; nothing if it is `outer` itself.
pub(crate) fn within<'a>(name: &'a str, outer: &str) -> Option<&'a str> {
    match name.strip_prefix(outer)? {
        "" => Some(""),
        rest => rest.strip_prefix('.').filter(|rest| !rest.is_empty()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_of_a_stream_comes_first() {
        let selector = Selector::new("arm.left.pose");
        assert_eq!(selector.streams(["arm", "arm.le", "arm.left", "leg"]), [2, 0]);
        assert!(selector.covers("arm.left", "pose") && selector.covers("arm", "left.pose.x"));
        assert!(selector.names("arm", "left.pose") && !selector.names("arm", "left.pose.x"));
        assert!(!selector.covers("arm.left", "poses") && !selector.covers("arm", "left"));
    }

    #[test]
    fn commas_in_brackets_do_not_end_a_selector() {
        let pieces = "a[x,y,z],b,c[0],odd[,d[1,2]".split(',');
        assert_eq!(Selector::split(pieces.clone().take(5)), ["a[x,y,z]", "b", "c[0]"]);
        assert_eq!(Selector::split(pieces.skip(5).take(1)), ["odd["]);
        let (base, items) = Selector::new("a[0].b[ x[1], 2:3 ]").bracketed().unwrap();
        assert_eq!((base.0, items), ("a[0].b", vec!["x[1]", "2:3"]));
    }
}
