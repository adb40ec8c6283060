//! The standard types of each distribution, from `layouts.txt`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A release of ROS 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
#[expect(missing_docs, reason = "they are names")]
pub enum Distribution {
    Foxy,
    Galactic,
    Humble,
    Iron,
    Jazzy,
    Kilted,
    Lyrical,
}

const NAMES: [(&str, Distribution); 7] = [
    ("foxy", Distribution::Foxy),
    ("galactic", Distribution::Galactic),
    ("humble", Distribution::Humble),
    ("iron", Distribution::Iron),
    ("jazzy", Distribution::Jazzy),
    ("kilted", Distribution::Kilted),
    ("lyrical", Distribution::Lyrical),
];

impl Distribution {
    /// The one that `ROS_DISTRO` calls so.
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|known| known.0.eq_ignore_ascii_case(name.trim())).map(|known| known.1)
    }

    pub(super) fn nearest_first(self) -> [Self; NAMES.len()] {
        let mut all = NAMES.map(|known| known.1);
        all.sort_by_key(|&other| ((other as u8).abs_diff(self as u8), Reverse(other)));
        all
    }
}

/// By `package/Name`, each `.msg` text with the distribution that brought it, oldest first.
static TYPES: LazyLock<BTreeMap<String, Vec<(Distribution, String)>>> = LazyLock::new(|| {
    let (mut types, mut package) = (BTreeMap::<_, Vec<_>>::new(), "");
    for line in include_str!("layouts.txt").lines().filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            package = heading.trim_end_matches(']');
        } else if let Some((name, members)) = line.split_once(':') {
            let (name, since) = name.split_once(" since ").unwrap_or((name, ""));
            let since = Distribution::named(since).unwrap_or(Distribution::Foxy);
            let text = members.trim().replace(", ", "\n");
            types.entry(format!("{package}/{name}")).or_default().push((since, text));
        }
    }
    types
});

/// The texts that a type had during a distribution, the latest first.
pub(super) fn layouts(name: &str, distribution: Distribution) -> Vec<&'static str> {
    let all = TYPES.get(name).map_or(&[][..], Vec::as_slice);
    let since = all.iter().map(|layout| layout.0).filter(|&since| since <= distribution).max();
    let current = all.iter().rev().filter(|layout| Some(layout.0) == since);
    current.map(|layout| layout.1.as_str()).collect()
}

pub(super) fn layout(name: &str, distribution: Distribution) -> Option<&'static str> {
    layouts(name, distribution).first().copied()
}

#[cfg(test)]
pub(super) fn names() -> impl Iterator<Item = &'static String> {
    TYPES.keys()
}
