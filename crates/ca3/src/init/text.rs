//! Writes TOML with comments. Whatever comes from a recording goes through [`quoted`] or [`one_line`].

use serde_json::Value as Json;

const WIDTH: usize = 110;

#[derive(Default)]
pub(super) struct Text(pub String);

impl Text {
    /// A paragraph of comment.
    pub fn say(&mut self, prose: &str) {
        let mut line = String::from("#");
        for word in one_line(prose).split(' ') {
            if line.len() > 1 && line.chars().count() + 1 + word.chars().count() > WIDTH {
                self.0 += &(std::mem::replace(&mut line, "#".into()) + "\n");
            }
            line = format!("{line} {word}");
        }
        self.0 += &(line + "\n");
    }

    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// A line of TOML that is commented out unless `is_on`, with a remark behind it.
    pub fn line(&mut self, is_on: bool, code: &str, remark: &str) {
        let code = format!("{}{code}", if is_on { "" } else { "# " });
        self.0 += &match remark {
            "" => format!("{code}\n"),
            _ => format!("{code:<38}  # {}\n", one_line(remark)),
        };
    }

    pub fn table(&mut self, is_on: bool, kind: &str, name: &str) {
        self.line(is_on, &format!("[{kind}.{}]", key(name)), "");
    }
}

/// Characters that end a line, or make an editor show it in another order.
fn is_unruly(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

pub(super) fn one_line(text: &str) -> String {
    let plain = |letter: char| match is_unruly(letter) {
        true => format!("\\u{:04X}", u32::from(letter)),
        false => letter.to_string(),
    };
    text.chars().map(plain).collect()
}

/// A string on one line, which is still that after a `#` before it has been removed.
pub(super) fn quoted(text: &str) -> String {
    format!("\"{}\"", one_line(&text.replace('\\', "\\\\").replace('"', "\\\"")))
}

pub(super) fn key(name: &str) -> String {
    let is_bare = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
    if !name.is_empty() && name.chars().all(is_bare) { name.to_owned() } else { quoted(name) }
}

pub(super) fn value(json: &Json) -> String {
    match json {
        Json::String(text) => quoted(text),
        Json::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(value)).join(", ")),
        Json::Object(table) => {
            let given = table.iter().filter(|(_, item)| !item.is_null());
            let pairs = given.map(|(name, item)| format!("{} = {}", key(name), value(item)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_stays_one_text() {
        for name in
            ["", "a\"b\\", "x\nto = \"csv\"", "\r\u{7f}\u{0}\u{85}\u{202e}", "'''", "眼 # [a]"]
        {
            let mut text = Text::default();
            text.say(name);
            text.table(true, "feature", name);
            text.line(true, &format!("from = {}", quoted(name)), name);
            text.line(false, &format!("crop = {}", quoted(name)), name);
            let read: Json = toml::from_str(&text.0).unwrap();
            assert_eq!(read, serde_json::json!({ "feature": { name: { "from": name } } }));
        }
    }
}
