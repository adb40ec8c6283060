//! The `.msg` language of ROS 1 and ROS 2, with the nested types appended.

use std::collections::HashSet;

use ca3_core::Scalar;

use super::ros::{Declared, Definitions, FILLER, WIDE_STRING, canonical, sized_scalar, time};
use super::{Shape, short};

pub(super) fn parse(root: &str, text: &str, is_ros1: bool) -> Result<Definitions, String> {
    let mut definitions = Definitions::new();
    let (mut name, mut members) = (root.to_owned(), Vec::new());
    for line in text.lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        if let Some(next) = line.strip_prefix("MSG:") {
            let finished = std::mem::replace(&mut name, canonical(next.trim()));
            definitions.entry(finished).or_insert(std::mem::take(&mut members));
        } else if !line.chars().all(|letter| letter == '=') {
            let package = short(&name)?.split('/').next().unwrap_or_default();
            members.extend(member(line, package, is_ros1)?);
        }
    }
    definitions.entry(name).or_insert(members);
    Ok(definitions)
}

/// In ROS 2, `Header` is a name like any other. Writers still use it for the standard one, as ROS 1 did.
pub(super) fn prefer_own_headers(definitions: &mut Definitions) {
    let headers: HashSet<_> =
        definitions.keys().filter(|it| it.ends_with("/Header")).cloned().collect();
    for (name, members) in definitions.iter_mut().filter(|(name, _)| !headers.contains(*name)) {
        let own = format!("{}/Header", name.split('/').next().unwrap_or_default());
        for (_, declared) in members.iter_mut().filter(|_| headers.contains(&own)) {
            let item = match declared {
                Declared::Array(_, item) | Declared::List(item) => &mut **item,
                other => other,
            };
            if let Declared::BareHeader = item {
                *item = Declared::Named(own.clone());
            }
        }
    }
}

/// The member that a line declares; `None` for a constant or the filler.
fn member(line: &str, package: &str, is_ros1: bool) -> Result<Option<(String, Declared)>, String> {
    let unreadable = || format!("its schema has the line {line:?}, which declares nothing");
    let (written, rest) = line.split_once(char::is_whitespace).ok_or_else(unreadable)?;
    let rest = rest.trim_start();
    let end = rest.find(|letter: char| letter == '=' || letter.is_whitespace());
    let (name, after) = rest.split_at(end.unwrap_or(rest.len()));
    if after.trim_start().starts_with('=') || (name == FILLER && !is_ros1) {
        return Ok(None);
    }
    let declared = match written.split_once('[') {
        None => item(written, package, is_ros1)?,
        Some((written, length)) => {
            let item = Box::new(item(written, package, is_ros1)?);
            match length.strip_suffix(']').ok_or_else(unreadable)? {
                bound if bound.is_empty() || bound.starts_with("<=") => Declared::List(item),
                length => Declared::Array(length.parse().map_err(|_| unreadable())?, item),
            }
        }
    };
    Ok(Some((name.to_owned(), declared)))
}

fn item(written: &str, package: &str, is_ros1: bool) -> Result<Declared, String> {
    let name = written.split("<=").next().unwrap_or_default();
    Ok(Declared::Plain(match name {
        "bool" => Shape::Scalar(Scalar::Bool),
        "byte" => Shape::Scalar(if is_ros1 { Scalar::I8 } else { Scalar::U8 }),
        "float32" => Shape::Scalar(Scalar::F32),
        "float64" => Shape::Scalar(Scalar::F64),
        "string" => Shape::Text,
        "wstring" => return Err(WIDE_STRING.into()),
        "time" if is_ros1 => Shape::Message(time(Scalar::U32, Scalar::U32)),
        "duration" if is_ros1 => Shape::Message(time(Scalar::I32, Scalar::I32)),
        "time" | "duration" => Shape::Message(time(Scalar::I32, Scalar::U32)),
        _ => match sized_scalar(name) {
            Some(scalar) => Shape::Scalar(scalar),
            None if name.contains('/') => return Ok(Declared::Named(canonical(name))),
            None if name == "Header" => return Ok(Declared::BareHeader),
            None => return Ok(Declared::Named(format!("{package}/{name}"))),
        },
    }))
}
