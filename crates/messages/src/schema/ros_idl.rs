//! The part of OMG IDL that ROS 2 generates: modules, structs, typedefs, enums and constants.

use std::collections::HashMap;

use ca3_core::Scalar;

use super::ros::{Declared, Definitions, FILLER, WIDE_STRING, canonical, sized_scalar};
use super::{MAX_DEPTH, Shape, short};

pub(super) fn parse(text: &str) -> Result<Definitions, String> {
    let is_idl =
        |line: &&str| !["#", "===", "IDL:"].iter().any(|x| line.trim_start().starts_with(x));
    let text = text.lines().filter(is_idl).collect::<Vec<_>>().join("\n");
    let mut parser = Parser {
        tokens: without_annotations(&tokens(&text)).into_iter().peekable(),
        modules: Vec::new(),
        aliases: HashMap::new(),
        definitions: Definitions::new(),
    };
    while parser.tokens.peek().is_some() {
        parser.definition()?;
    }
    Ok(parser.definitions)
}

/// Words, quoted strings and single signs, without comments.
fn tokens(mut text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':');
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return tokens };
        if let Some(comment) = text.strip_prefix("//") {
            text = comment.split_once('\n').map_or("", |(_, rest)| rest);
        } else if let Some(comment) = text.strip_prefix("/*") {
            text = comment.split_once("*/").map_or("", |(_, rest)| rest);
        } else {
            let length = match first {
                '"' | '\'' => quoted_length(text, first),
                _ if is_word(first) => text.find(|letter| !is_word(letter)).unwrap_or(text.len()),
                _ => first.len_utf8(),
            };
            tokens.push(&text[..length]);
            text = &text[length..];
        }
    }
}

fn quoted_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        if letter == quote {
            return at + 1;
        } else if letter == '\\' {
            letters.next();
        }
    }
    text.len()
}

fn without_annotations<'a>(mut tokens: &[&'a str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    loop {
        tokens = match tokens {
            // This one changes the bytes, so it stays, to be refused.
            ["@", word @ "optional", rest @ ..] => {
                kept.push(*word);
                rest
            }
            ["@", _, "(", rest @ ..] => {
                rest.iter().position(|&token| token == ")").map_or(&[], |end| &rest[end + 1..])
            }
            ["@", _, rest @ ..] => rest,
            [token, rest @ ..] => {
                kept.push(*token);
                rest
            }
            [] => return kept,
        }
    }
}

struct Parser<'a> {
    tokens: std::iter::Peekable<std::vec::IntoIter<&'a str>>,
    modules: Vec<&'a str>,
    /// Typedefs and enums, by their canonical names.
    aliases: HashMap<String, Declared>,
    definitions: Definitions,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a str, String> {
        short(self.tokens.next().ok_or("its schema ends early")?)
    }

    fn take(&mut self, token: &str) -> bool {
        self.tokens.next_if(|&next| next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        match self.next()? {
            found if found == token => Ok(()),
            found => Err(format!("its schema has {found:?} where {token:?} was expected")),
        }
    }

    fn skip_past(&mut self, token: &str) -> Result<(), String> {
        self.tokens
            .find(|&next| next == token)
            .map(drop)
            .ok_or_else(|| "its schema ends early".into())
    }

    fn qualified(&self, name: &str) -> String {
        match self.modules.first() {
            Some(package) if !name.contains("::") => format!("{package}/{name}"),
            _ => canonical(name),
        }
    }

    fn definition(&mut self) -> Result<(), String> {
        match self.next()? {
            ";" => {}
            "}" => drop(self.modules.pop()),
            "const" => self.skip_past(";")?,
            "module" => {
                let name = self.next()?;
                self.modules.push(name);
                self.expect("{")?;
            }
            "enum" => {
                let name = self.next()?;
                let number = Declared::Plain(Shape::Scalar(Scalar::U32));
                self.aliases.insert(self.qualified(name), number);
                self.skip_past("}")?;
            }
            "typedef" => {
                for (name, declared) in self.declaration()? {
                    self.aliases.insert(self.qualified(&name), declared);
                }
            }
            "struct" => {
                let (name, mut members) = (self.next()?, Vec::new());
                self.expect("{")?;
                while !self.take("}") {
                    members.extend(self.declaration()?);
                }
                members.retain(|(name, _)| name != FILLER);
                self.definitions.insert(self.qualified(name), members);
            }
            other => return Err(format!("its schema uses {other:?}, which is not read")),
        }
        Ok(())
    }

    /// A type and the names that have it, up to the semicolon.
    fn declaration(&mut self) -> Result<Vec<(String, Declared)>, String> {
        let base = self.declared(0)?;
        let mut names = Vec::new();
        loop {
            let (name, mut lengths) = (self.next()?, Vec::new());
            while self.take("[") {
                let length = self.next()?;
                let unreadable = |_| format!("its schema has the array length {length:?}");
                lengths.push(length.parse::<u32>().map_err(unreadable)?);
                self.expect("]")?;
            }
            if nesting(&base) + lengths.len() > MAX_DEPTH {
                return Err("its schema is nested too deeply".into());
            }
            let wrap = |item, &length| Declared::Array(length, Box::new(item));
            names.push((name.to_owned(), lengths.iter().rev().fold(base.clone(), wrap)));
            if !self.take(",") {
                return self.expect(";").map(|()| names);
            }
        }
    }

    fn declared(&mut self, depth: usize) -> Result<Declared, String> {
        let scalar = match self.next()? {
            "sequence" if depth < MAX_DEPTH => {
                self.expect("<")?;
                let item = self.declared(depth + 1)?;
                return self.skip_past(">").map(|()| Declared::List(item.into()));
            }
            "string" => {
                if self.take("<") {
                    self.skip_past(">")?;
                }
                return Ok(Declared::Plain(Shape::Text));
            }
            "wstring" => return Err(WIDE_STRING.into()),
            "boolean" => Scalar::Bool,
            "octet" => Scalar::U8,
            "float" => Scalar::F32,
            "double" => Scalar::F64,
            "short" => Scalar::I16,
            "long" if self.take("long") => Scalar::I64,
            "long" => Scalar::I32,
            "unsigned" => match self.next()? {
                "short" => Scalar::U16,
                _ if self.take("long") => Scalar::U64,
                _ => Scalar::U32,
            },
            name => match sized_scalar(name) {
                Some(scalar) => scalar,
                None => {
                    let name = self.qualified(name);
                    return Ok(self.aliases.get(&name).cloned().unwrap_or(Declared::Named(name)));
                }
            },
        };
        Ok(Declared::Plain(Shape::Scalar(scalar)))
    }
}

fn nesting(declared: &Declared) -> usize {
    match declared {
        Declared::Array(_, item) | Declared::List(item) => 1 + nesting(item),
        _ => 0,
    }
}
