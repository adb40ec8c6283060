//! `STREAM` and `STREAM.FIELD`, as every flag and key takes them.

/// A stream, or a part of one. Both names may hold dots, so only a recording can tell where one ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Selector<'a>(&'a str);

impl<'a> Selector<'a> {
    /// A selector as the user wrote it.
    pub fn new(text: &'a str) -> Self {
        Self(text)
    }

    /// The streams that it may speak of, by position, with the longest name first.
    pub fn streams<'s>(self, names: impl IntoIterator<Item = &'s str>) -> Vec<usize> {
        let rest = |(at, name)| Some((within(self.0, name)?.len(), at));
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
fn within<'a>(name: &'a str, outer: &str) -> Option<&'a str> {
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
}
