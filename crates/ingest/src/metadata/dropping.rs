//! Leaves out what patterns match, and then every other mention of the personal details in that.

use std::collections::{BTreeMap, BTreeSet};

use ca3_core::{Recording, Result};

use super::details;
use super::pattern::Pattern;
use super::places::Headers;

const REMOVED: &str = "removed";
/// A shorter name is only looked for as a whole word.
const UNMISTAKABLE: usize = 7;

/// The personal details that were dropped, in lower case.
#[derive(Default)]
pub(crate) struct Secrets(BTreeSet<String>);

/// What dropping leaves of a recording's headers.
pub(crate) struct Dropped {
    pub headers: Headers,
    pub secrets: Secrets,
    pub warnings: Vec<String>,
}

pub(crate) fn drop_matching(recording: &dyn Recording, patterns: &[String]) -> Result<Dropped> {
    let patterns: Vec<_> = patterns.iter().map(|it| Pattern::new(it)).collect();
    let (mut headers, mut secrets) = (Headers::of(recording)?, Secrets::default());
    let (mut used, mut are_values) = (BTreeSet::new(), BTreeSet::new());
    let mut any = |matches: &dyn Fn(&Pattern) -> bool| {
        let matching = patterns.iter().filter(|it| matches(it));
        matching.map(|it| used.insert(it.given.clone())).count() > 0
    };
    headers.edit(&mut |keys, value| {
        let by_value = patterns.iter().filter(|it| !keys.is_empty() && it.matches_value(value));
        are_values.extend(by_value.map(|it| &it.given));
        any(&|it| it.matches_keys(keys) || it.matches_value(value)).then(|| {
            secrets.extend(details::in_value(keys, value).into_iter().map(|it| it.text));
            String::new()
        })
    });
    let mut is_kept = |name: &String| !any(&|it| it.matches_keys(std::slice::from_ref(name)));
    headers.each_pairs(&mut |pairs| pairs.retain(|(key, _)| is_kept(key)));
    headers.each_field(&mut |field| field.attributes.retain(|it| is_kept(&it.name)));
    let attached =
        std::mem::take(&mut headers.catalog.attachments).into_iter().zip(headers.attachments);
    let kept = attached.filter(|(it, attached)| {
        let is_named = any(&|pattern| pattern.matches_value(&it.name));
        let mut note = |keys: &[String], value: &str| {
            secrets.extend(details::in_value(keys, value).into_iter().map(|it| it.text));
            None
        };
        let text = attached.text.as_ref().filter(|_| is_named);
        text.and_then(|text| super::leaves::edited(text, &[], &mut note));
        !is_named
    });
    (headers.catalog.attachments, headers.attachments) = kept.unzip();

    // A plain word that is a value, or no key, is itself the detail.
    for pattern in patterns.iter().filter(|it| it.is_plain() && it.given.len() > 2) {
        let word = Secrets([pattern.given.to_ascii_lowercase()].into());
        let is_value = are_values.contains(&pattern.given);
        if is_value || (!used.contains(&pattern.given) && word.erase(&mut headers)) {
            used.insert(pattern.given.clone());
            secrets.0.extend(word.0);
        }
    }
    secrets.erase(&mut headers);

    let unused = patterns.iter().filter(|it| !used.contains(&it.given)).map(|it| {
        format!(
            "--drop-metadata {:?} matches nothing in this recording. It is compared with keys, values and \
             the names of attachments, and * stands for any text",
            it.given
        )
    });
    let warnings = unused.chain(secrets.remaining(&headers, recording)?).collect();
    Ok(Dropped { headers, secrets, warnings })
}

impl Secrets {
    fn extend(&mut self, texts: impl Iterator<Item = String>) {
        self.0.extend(texts.map(|it| it.to_ascii_lowercase()));
    }

    /// The text without them, if it holds any.
    pub fn erased(&self, text: &str) -> Option<String> {
        let folded = text.to_ascii_lowercase();
        let is_apart = |it: Option<char>| it.is_none_or(|it| !it.is_alphanumeric());
        let mut places: Vec<_> = (self.0.iter().flat_map(|it| folded.match_indices(it.as_str())))
            .map(|(at, it)| (at, at + it.len()))
            .filter(|&(start, end)| {
                end - start >= UNMISTAKABLE
                    || is_apart(text[..start].chars().next_back())
                        && is_apart(text[end..].chars().next())
            })
            .collect();
        places.sort_unstable();
        let (mut erased, mut copied) = (String::new(), 0);
        for (start, end) in places {
            erased.extend(
                text.get(copied..start).map(|before| [before, REMOVED]).into_iter().flatten(),
            );
            copied = copied.max(end);
        }
        (copied > 0).then(|| erased + &text[copied..])
    }

    /// Says whether there was anything to erase.
    fn erase(&self, headers: &mut Headers) -> bool {
        let mut found = false;
        let mut erased = |text: &str| self.erased(text).inspect(|_| found = true);
        let names: BTreeSet<_> = headers.catalog.streams.iter().map(|it| it.name.clone()).collect();
        // Escapes hide a value until it is taken apart, and keys are only seen in the whole text.
        headers.edit(&mut |_, value| erased(value).filter(|_| !names.contains(value)));
        let mut erase = |text: &mut String| *text = erased(text).unwrap_or(std::mem::take(text));
        headers.each_pairs(&mut |pairs| {
            for (key, value) in pairs.iter_mut().filter(|(_, value)| !names.contains(value)) {
                erase(key);
                erase(value);
            }
        });
        for attached in &mut headers.attachments {
            attached.replace(attached.text.as_deref().and_then(&mut erased));
        }
        let mut rename = |name: &mut String, taken: &mut BTreeSet<String>| {
            let new = erased(name)?;
            let mut numbered =
                (1..).map(|it| if it == 1 { new.clone() } else { format!("{new}#{it}") });
            let new = numbered.find(|it| taken.insert(it.clone()))?;
            Some((std::mem::replace(name, new.clone()), new))
        };
        let catalog = &mut headers.catalog;
        let mut taken = catalog.attachments.iter().map(|it| it.name.clone()).collect();
        catalog.attachments.iter_mut().for_each(|it| drop(rename(&mut it.name, &mut taken)));
        let mut taken = catalog.clocks.iter().map(|it| it.name.clone()).collect();
        let clocks: BTreeMap<_, _> =
            catalog.clocks.iter_mut().filter_map(|it| rename(&mut it.name, &mut taken)).collect();
        let of_streams = catalog.streams.iter_mut().flat_map(|stream| {
            stream.times.iter_mut().filter_map(|it| it.clock.as_mut()).chain([&mut stream.clock])
        });
        for name in catalog.clocks.iter_mut().filter_map(|it| it.against.as_mut()).chain(of_streams)
        {
            *name = clocks.get(name).unwrap_or(name).clone();
        }
        found
    }

    /// Names the places that cannot be edited, without repeating what they hold.
    fn remaining(&self, headers: &Headers, recording: &dyn Recording) -> Result<Option<String>> {
        let holds = |text: &String| self.erased(text).is_some();
        let mut places = Vec::new();
        for stream in &headers.catalog.streams {
            let fields = stream.all_fields();
            let mut inner = fields
                .iter()
                .flat_map(|it| it.element_names.iter().chain([&it.name]).chain(&it.frame));
            if let Some(name) = self.erased(&stream.name) {
                places.push(format!("the name of the stream {name:?}"));
            } else if inner.any(holds) {
                places.push(format!("a name within the stream {:?}", stream.name));
            }
        }
        let attached = headers.attachments.iter().zip(&headers.catalog.attachments);
        for (attached, described) in attached.filter(|it| it.0.text.is_none() && !self.0.is_empty())
        {
            // Without its zeros, UTF-16 reads as other text does.
            if holds(
                &String::from_utf8_lossy(&recording.attachment(attached.origin)?).replace('\0', ""),
            ) {
                places.push(format!("the attachment {:?}", described.name));
            }
        }
        Ok((!places.is_empty()).then(|| {
            format!(
                "a detail that --drop-metadata removed is still in {}. Leave a stream out with --exclude, and \
                 an attachment by giving its name to --drop-metadata",
                crate::first_few(places)
            )
        }))
    }
}
