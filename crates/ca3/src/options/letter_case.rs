//! Fixed words are taken in any letter case. They get their one spelling here, before anything parses or stores them.

use ca3_format::Registry;
use ca3_plugin::{Direction, installed};
use serde_json::Value as Json;

use super::OptionValues;

/// The keys under which every text is a fixed word, or a number with one. `*` is any name, and lists are looked into.
const OF_WORDS: &[&[&str]] = &[
    &["align"],
    &["codec"],
    &["encoder"],
    &["episode", "min-length"],
    &["episode", "unfinished"],
    &["fail-on"],
    &["feature", "*", "fit"],
    &["feature", "*", "flip"],
    &["feature", "*", "from", "minus", "point"],
    &["feature", "*", "from", "point"],
    &["feature", "*", "from", "rotation"],
    &[super::recipe::FILLING, "*", "on-gap"],
    &["lerobot-version"],
    &["max-gap"],
    &["max-lag"],
    &["max-offset"],
    &["max-trimmed"],
    &["offset"],
    &["plugin-timeout"],
    &["preset"],
    &["resize"],
    &["span"],
    &["stream", "*", "on-gap"],
    &["stream.role"],
    &["time-unit"],
    &["time-wrap"],
    &["tolerance"],
    &["video"],
];

/// Gives every fixed word among the options its one spelling. The user's own names stay as they are.
pub(super) fn settle(options: &mut OptionValues, registry: &Registry) {
    lower_words(options);
    let settings = registry.target_settings().into_iter().map(|it| it.1);
    for setting in settings.chain(registry.source_settings()) {
        if setting.value_name.contains('|') {
            let words: Vec<_> = setting.value_name.split('|').collect();
            for text in texts(options.get_mut(setting.name)) {
                respell(text, &words);
            }
        }
    }
    for item in texts(options.get_mut("pixels")) {
        let after_camera = item.rfind('=').unwrap_or(item.len());
        item[after_camera..].make_ascii_lowercase();
    }
    for link in texts(options.get_mut("sync")) {
        respell(link, &[crate::sync::TIMECODE]);
    }
    for name in texts(options.get_mut("to")) {
        respell_format(name, &registry.targets(), &[Direction::To]);
    }
    for name in texts(options.get_mut("from")) {
        respell_format(name, &registry.source_formats(), &[Direction::From, Direction::To]);
    }
}

/// The part of [`settle`] that also applies to stored options, in which the first release kept some words as given.
pub(crate) fn lower_words(options: &mut OptionValues) {
    OF_WORDS.iter().for_each(|keys| lower_in(options, keys));
}

fn lower_in(table: &mut OptionValues, keys: &[&str]) {
    let (wanted, rest) = keys.split_first().unwrap_or((&"*", &[]));
    for (key, value) in table {
        if *wanted == "*" || ca3_recipe::spelt(key) == *wanted {
            lower(value, rest);
        }
    }
}

fn lower(value: &mut Json, keys: &[&str]) {
    match value {
        Json::String(text) if keys.is_empty() => text.make_ascii_lowercase(),
        Json::Array(items) => items.iter_mut().for_each(|item| lower(item, keys)),
        Json::Object(table) => lower_in(table, keys),
        _ => {}
    }
}

/// An option's text, or those of its list.
fn texts(value: Option<&mut Json>) -> impl Iterator<Item = &mut String> {
    let items = match value {
        Some(Json::Array(items)) => items,
        Some(one) => std::slice::from_mut(one),
        None => &mut [],
    };
    items.iter_mut().filter_map(|it| if let Json::String(text) = it { Some(text) } else { None })
}

/// False if the text is none of the words. One with its very spelling goes first.
fn respell(text: &mut String, words: &[&str]) -> bool {
    let alike = words.iter().filter(|word| word.eq_ignore_ascii_case(text));
    alike.min_by_key(|word| *word != text).map(|word| *text = (*word).to_owned()).is_some()
}

fn respell_format(name: &mut String, built_in: &[&str], directions: &[Direction]) {
    // Listing the plug-ins reads every folder on PATH.
    if !built_in.contains(&name.as_str()) {
        let plugins: Vec<_> = directions.iter().flat_map(|&it| installed(it)).collect();
        let all = built_in.iter().copied().chain(plugins.iter().map(String::as_str));
        if !respell(name, &Vec::from_iter(all)) {
            // It may be a plug-in of the Python package, and the error then says so.
            name.make_ascii_lowercase();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;
    use crate::Options;

    /// Every option that has fixed words, with each of those between two `~`. The capitals are the user's.
    const ALL: &str = r#"
        to = "~lerobot~"
        from = "~folder~"
        video = "~encode~"
        codec = "~hevc~"
        preset = "~fast~"
        encoder = "~libx265~"
        resize = "~64x48~"
        span = "~all~"
        on_gap = "~split~"
        lerobot-version = "~v2.1~"
        time-unit = "~ms~"
        time-wrap = "~2^32us~"
        pixels = ["Cam=~bayer_rggb~"]
        sync = ["~timecode~", "Imu=Cam"]
        fail-on = ["~black-camera~"]
        max-gap = "~2s~"
        max-lag = "~1ms~"
        max-offset = "~5ms~"
        max-trimmed = "~1min~"
        plugin-timeout = "~1h~"
        align = { Imu = "~mean~" }
        offset = { Imu = "~-12ms~" }
        time = { Imu = "Stamp" }
        task = "Hold"
        reference = "Front"
        [stream.Arm]
        align = "~linear~"
        tolerance = "~20ms~"
        on_gap = "~zero~"
        role = { Pose.Place = "~position~" }
        units = "mV"
        missing = "NA"
        [episode]
        unfinished = "~drop~"
        min_length = "~1s~"
        keep = { unfinished = "Yes" }
        start = { when = "Marker", is = "Start" }
        [feature.Image]
        from = "Cam"
        flip = "~vertical~"
        resize = [8, 8]
        fit = "~pad~"
        [[feature.State.from_]]
        select = "Tool"
        point = "~last~"
        rotation = "~euler-xyz~"
        unit = "Cel"
        minus = { select = "Base", point = "~first~" }
    "#;

    #[test]
    fn only_fixed_words_lose_their_capitals() {
        let [lower, upper] = [str::to_owned, str::to_uppercase].map(|case: fn(&str) -> String| {
            let cases = [str::to_owned, case].into_iter().cycle();
            let text: String = ALL.split('~').zip(cases).map(|(part, case)| case(part)).collect();
            toml::from_str::<Json>(&text).unwrap()
        });
        let names = |json: &Json| -> BTreeSet<String> {
            let text = json.to_string();
            text.split('"').filter(|it| it.contains(char::is_uppercase)).map(Into::into).collect()
        };
        let given = Options::from_json(upper).unwrap().given;
        assert_eq!(names(&json!(given)), names(&lower));
        assert_eq!(given, Options::from_json(lower).unwrap().given);
    }

    #[test]
    fn every_word_that_a_format_offers_is_settled() {
        let registry = crate::registry();
        let settings = registry.target_settings().into_iter().map(|it| it.1);
        let settings = settings.chain(registry.source_settings());
        let choices = settings.filter(|it| it.value_name.contains('|'));
        let mut words: Vec<_> = choices
            .flat_map(|it| it.value_name.split('|').map(move |word| (it.name, word)))
            .collect();
        words.extend(registry.targets().into_iter().map(|name| ("to", name)));
        words.extend(registry.source_formats().into_iter().map(|name| ("from", name)));
        for (key, word) in words {
            let options = Options::from_json(json!({ key: word.to_uppercase() })).unwrap();
            assert!(options.given[key] == word || word == "COUNT", "{key} = {word}");
        }
    }

    #[test]
    fn a_table_of_links_holds_only_names() {
        let options = Options::from_json(json!({ "sync": { "Imu": "Timecode" } })).unwrap();
        assert_eq!(options.sync.sync, ["Imu=Timecode"]);
    }
}
