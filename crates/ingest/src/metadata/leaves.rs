//! Edits the values inside a text that is XML, JSON, or lines of settings such as YAML and INI.
//!
//! Parsers will not do: headers are often malformed, and every byte that is not edited must stay.

use std::ops::Range;

/// Is given a value and the keys that lead to it, and returns what takes its place.
pub(super) type Edit<'a> = dyn FnMut(&[String], &str) -> Option<String> + 'a;

/// How often a value is itself taken apart.
const DEEPEST: usize = 6;
const LONGEST_KEY: usize = 64;

/// The edited text, if anything changed.
pub(super) fn edited(text: &str, keys: &[String], edit: &mut Edit<'_>) -> Option<String> {
    Walk { keys: keys.to_vec(), edit, depth: 0 }.value(text)
}

struct Walk<'a, 'b> {
    keys: Vec<String>,
    edit: &'a mut Edit<'b>,
    depth: usize,
}

/// Replacements, in the order of their places.
type Changes = Vec<(Range<usize>, String)>;

impl Walk<'_, '_> {
    fn value(&mut self, text: &str) -> Option<String> {
        let core = text.trim_matches(|it: char| it.is_whitespace() || "\u{feff}\0".contains(it));
        let scan = match (core.chars().next()?, core.chars().next_back()?) {
            _ if self.depth == DEEPEST => return (self.edit)(&self.keys, core),
            ('<', '>') => Self::xml,
            ('{', '}') | ('[', ']') => Self::json,
            _ if core.contains('\n') || setting(core).is_some() => Self::lines,
            _ => return (self.edit)(&self.keys, core),
        };
        let (outer, mut changes) = (self.keys.len(), Changes::new());
        self.depth += 1;
        scan(self, text, &mut changes);
        self.depth -= 1;
        self.keys.truncate(outer);
        let (mut edited, mut copied) = (String::new(), 0);
        for (place, new) in &changes {
            edited.extend([&text[copied..place.start], new]);
            copied = place.end;
        }
        (!changes.is_empty()).then(|| edited + &text[copied..])
    }

    fn visit(&mut self, text: &str, place: Range<usize>, changes: &mut Changes) {
        changes.extend(self.value(&text[place.clone()]).map(|new| (place, new)));
    }

    fn xml(&mut self, text: &str, changes: &mut Changes) {
        let (outer, mut at) = (self.keys.len(), 0);
        while let Some(open) = text[at..].find('<').map(|open| at + open) {
            self.visit(text, at..open, changes);
            let wrappers = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<", ">")];
            let Some((begin, end)) = wrappers.into_iter().find(|it| text[open..].starts_with(it.0))
            else {
                return;
            };
            let start = open + begin.len();
            let Some(close) = text[start..].find(end).map(|close| start + close) else { return };
            let tag = &text[start..close];
            if end != ">" {
                self.visit(text, start..close, changes);
            } else if let Some(name) = tag.strip_prefix('/') {
                let opened =
                    self.keys[outer..].iter().rev().take(32).position(|it| it == name.trim());
                self.keys.truncate(self.keys.len() - opened.map_or(0, |inside| inside + 1));
            } else {
                let name = tag.split([' ', '\t', '\r', '\n', '/']).next().unwrap_or_default();
                self.keys.push(name.to_owned());
                self.attributes(text, start + name.len()..close, changes);
                self.keys.pop_if(|_| tag.ends_with('/') || tag.starts_with(['?', '!']));
            }
            at = close + end.len();
        }
    }

    fn attributes(
        &mut self,
        text: &str,
        Range { mut start, end }: Range<usize>,
        changes: &mut Changes,
    ) {
        while let Some(open) = text[start..end].find(['"', '\'']).map(|open| start + open) {
            let Some(length) = text[open + 1..end].find(&text[open..=open]) else { return };
            self.keys.push(text[start..open].trim().trim_end_matches('=').trim().to_owned());
            self.visit(text, open + 1..open + 1 + length, changes);
            self.keys.pop();
            start = open + length + 2;
        }
    }

    /// Also as Python prints it, and as YAML writes it on one line.
    fn json(&mut self, text: &str, changes: &mut Changes) {
        // The number of keys outside each open bracket.
        let (outer, mut open, mut at) = (self.keys.len(), Vec::new(), 0);
        while let Some(first) = text[at..].chars().next() {
            let rest = &text[at..];
            let length = match first {
                '"' | '\'' => quoted_length(rest),
                _ if first.is_whitespace() || "{[]},:".contains(first) => first.len_utf8(),
                _ => bare_length(rest),
            };
            let (token, place) = (&rest[..length], at..at + length);
            at += length;
            match first {
                '{' | '[' => open.push(self.keys.len()),
                ',' => self.keys.truncate(open.last().copied().unwrap_or(outer)),
                '}' | ']' => self.keys.truncate(open.pop().unwrap_or(outer)),
                _ if first.is_whitespace() || first == ':' => {}
                _ if text[at..].trim_start().starts_with(':') => {
                    let key = unquoted(token);
                    // A key can be a path. It stays, but what it gives away is noted.
                    (self.edit)(&[], &key);
                    self.keys.push(key);
                }
                _ => changes.extend(self.scalar(token).map(|new| (place, new))),
            }
        }
    }

    /// A value that may be in quotes.
    fn scalar(&mut self, token: &str) -> Option<String> {
        let is_quoted = token.starts_with(['"', '\'']);
        let new = self.value(&unquoted(token))?;
        Some(if is_quoted || new.is_empty() {
            serde_json::Value::from(new).to_string()
        } else {
            new
        })
    }

    fn lines(&mut self, text: &str, changes: &mut Changes) {
        // The indentation of each key that is open. A section's is less than any.
        let (mut open, mut end) = (Vec::<isize>::new(), 0);
        for line in text.split_inclusive('\n') {
            let item = line.trim_start_matches([' ', '\t', '\u{feff}']);
            let content = item.strip_prefix("- ").unwrap_or(item);
            let start = end + line.len() - content.len();
            let content = content.trim_end();
            end += line.len();
            let section = content.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            let section = section.filter(|name| is_key(name) && item.len() == line.len());
            let indent = if section.is_some() { -1 } else { (start + line.len() - end) as isize };
            while !content.is_empty() && open.pop_if(|it| *it >= indent).is_some() {
                self.keys.pop();
            }
            let pairs = content.split_inclusive([' ', ';', ',']);
            if pairs.clone().count() > 1
                && pairs.clone().all(|it| it == " " || setting(it).is_some())
            {
                pairs.fold(start, |at, pair| {
                    self.visit(
                        text,
                        at..at + pair.trim_end_matches([' ', ';', ',']).len(),
                        changes,
                    );
                    at + pair.len()
                });
            } else if let Some((key, value)) = section.map(|name| (name, "")).or(setting(content)) {
                open.push(indent);
                self.keys.push(key.to_owned());
                let place = start + content.len() - value.len()..start + content.len();
                if !["|", "|-", ">", ">-"].contains(&value) {
                    changes.extend(self.scalar(value).map(|new| (place, new)));
                }
            } else {
                self.visit(text, start..start + content.len(), changes);
            }
        }
    }
}

fn is_key(text: &str) -> bool {
    (1..=LONGEST_KEY).contains(&text.len())
        && text.chars().all(|it| it.is_alphanumeric() || "_-. ".contains(it))
}

/// The key and the value of `key: value` or `key = value`.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_at(line.find([':', '='])?);
    // Neither `C:\data` nor `12:30` is one.
    let is_setting =
        rest.starts_with('=') || rest[1..].chars().next().is_none_or(char::is_whitespace);
    let key = key.trim().trim_start_matches(['#', ' ']).trim_matches('"');
    (is_setting && is_key(key)).then(|| (key, rest[1..].trim_start()))
}

fn quoted_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while at < bytes.len() && bytes[at] != bytes[0] {
        at += 1 + usize::from(bytes[at] == b'\\');
    }
    (at + 1).min(bytes.len())
}

fn bare_length(text: &str) -> usize {
    let is_end = |&(at, it): &(usize, char)| {
        ",]}\n".contains(it) || (it == ':' && text[at + 1..].starts_with(char::is_whitespace))
    };
    text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)
}

fn unquoted(token: &str) -> String {
    let inner = ['"', '\''].into_iter().find_map(|it| token.strip_prefix(it)?.strip_suffix(it));
    let plain =
        |inner: &str| serde_json::from_str(token).unwrap_or_else(|_| inner.replace(r"\\", r"\"));
    inner.map_or(token.to_owned(), plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_host(text: &str) -> String {
        let mut edit = |keys: &[String], _: &str| keys.contains(&"host".into()).then(String::new);
        edited(text, &[], &mut edit).unwrap_or(text.to_owned())
    }

    #[test]
    fn only_the_value_changes_in_each_notation() {
        for (before, after) in [
            (
                "<a host='x' b=\"y\"><host>x</host><c/>z</a>",
                "<a host='' b=\"y\"><host></host><c/>z</a>",
            ),
            (r#"{"host": ["x", {"b": 1}], "c": "x"}"#, r#"{"host": ["", {"b": ""}], "c": "x"}"#),
            (r#"{"a": "{\"host\": \"x\"}"}"#, r#"{"a": "{\"host\": \"\"}"}"#),
            ("{'host': 'x', 'b': 2}", "{'host': \"\", 'b': 2}"),
            ("a:\r\n  host:\r\n    - x\r\n  b: x\r\n", "a:\r\n  host:\r\n    - \r\n  b: x\r\n"),
            ("[host]\na=x\n[b]\na=x", "[host]\na=\"\"\n[b]\na=x"),
            ("a=x host=x b=x", "a=x host=\"\" b=x"),
        ] {
            assert_eq!(without_host(before), after);
        }
    }

    #[test]
    fn no_mixture_of_signs_makes_it_panic() {
        let signs: Vec<_> = "< > </ /> <!-- --> { } [ ] \" ' \\ : = , ; - é host \n \u{feff}"
            .split(' ')
            .chain([" "])
            .collect();
        let mut state = 1_u64;
        let mut sign = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            signs[(state >> 33) as usize % signs.len()]
        };
        for round in 0..20_000 {
            let (open, close) = [("<", ">"), ("{", "}"), ("", "")][round % 3];
            let text = format!("{open}{}{close}", (0..14).map(|_| sign()).collect::<String>());
            assert_eq!(edited(&text, &[], &mut |_, _| None), None);
            edited(&text, &[], &mut |_, _| Some(String::new()));
        }
    }
}
