//! ROS 1 and CDR messages, decoded by a program that is compiled once for each schema.

use ca3_core::Scalar;

use super::{Misfit, Row, TOO_SHORT};
use crate::schema::{Form, Message, Shape};

/// CDR may be padded to a multiple of four bytes.
const MAX_PADDING: usize = 3;
/// Some writers pad it with zeros to a multiple of eight.
const MAX_ZERO_PADDING: usize = 7;

enum Step {
    Numbers {
        scalar: Scalar,
        count: usize,
    },
    NumberList(Scalar),
    Text,
    /// A message with no members.
    Empty,
    JoinTime([Scalar; 2]),
    Array(usize, Vec<Step>),
    List(Vec<Step>),
    EndCell,
}

pub(super) struct Program {
    steps: Vec<Step>,
    is_cdr: bool,
    /// Whether the schema is a guess, so that what follows the last member may be one more.
    pub is_exact: bool,
}

impl Program {
    pub fn new(message: &Message, is_cdr: bool) -> Self {
        let mut steps = Vec::new();
        compile_fields(message, &mut steps);
        Self { steps, is_cdr, is_exact: false }
    }

    pub fn run(&self, data: &[u8], row: &mut Row) -> Result<(), Misfit> {
        let (is_big_endian, stated_padding, data) = match data {
            _ if !self.is_cdr => (false, 0, data),
            [0, order @ (0 | 1), _, options, body @ ..] => (*order == 0, options & 3, body),
            _ => return Err(Misfit("it does not begin as plain CDR does")),
        };
        let mut input = Input { data, at: 0, is_cdr: self.is_cdr, is_big_endian };
        input.run(&self.steps, row)?;
        let filler = usize::from(self.is_cdr && self.steps.is_empty());
        let rest = data.get(input.at + filler..).unwrap_or_default();
        let is_blank = rest.iter().all(|&byte| byte == 0);
        let is_used_up = match (self.is_cdr, self.is_exact) {
            (false, _) => rest.is_empty(),
            (true, false) => rest.len() <= if is_blank { MAX_ZERO_PADDING } else { MAX_PADDING },
            (true, true) => {
                let is_padding = is_blank && rest.len() <= MAX_PADDING && data.len() % 4 == 0;
                rest.is_empty() || rest.len() == usize::from(stated_padding) || is_padding
            }
        };
        match is_used_up {
            true => Ok(()),
            false => Err(Misfit("it goes on after its last member")),
        }
    }
}

fn compile_fields(message: &Message, steps: &mut Vec<Step>) {
    for member in &message.members {
        match member.shape.as_record() {
            Some(record) => compile_fields(record, steps),
            None => {
                compile(&member.shape, steps);
                steps.push(Step::EndCell);
            }
        }
    }
}

fn compile(shape: &Shape, steps: &mut Vec<Step>) {
    let body = |item: &Shape| {
        let mut steps = Vec::new();
        compile(item, &mut steps);
        steps
    };
    let step = match shape {
        Shape::Scalar(scalar) => Step::Numbers { scalar: *scalar, count: 1 },
        Shape::Text | Shape::Json => Step::Text,
        Shape::Bytes => Step::NumberList(Scalar::U8),
        Shape::Array(length, item) => match **item {
            Shape::Scalar(scalar) => Step::Numbers { scalar, count: *length as usize },
            _ => Step::Array(*length as usize, body(item)),
        },
        Shape::List(item) => match **item {
            Shape::Scalar(scalar) => Step::NumberList(scalar),
            _ => Step::List(body(item)),
        },
        Shape::Message(message) => match message.form {
            Form::Empty => Step::Empty,
            Form::Vector(scalar) => Step::Numbers { scalar, count: message.members.len() },
            form => {
                message.members.iter().for_each(|member| compile(&member.shape, steps));
                let Form::Time(parts) = form else { return };
                Step::JoinTime(parts)
            }
        },
    };
    steps.push(step);
}

struct Input<'a> {
    data: &'a [u8],
    at: usize,
    is_cdr: bool,
    is_big_endian: bool,
}

impl<'a> Input<'a> {
    fn run(&mut self, steps: &[Step], row: &mut Row) -> Result<(), Misfit> {
        for step in steps {
            match step {
                Step::Numbers { scalar, count } => self.numbers(*scalar, *count, row)?,
                Step::NumberList(scalar) => {
                    let count = self.length()?;
                    row.bytes.extend((count as u32).to_le_bytes());
                    self.numbers(*scalar, count, row)?;
                }
                Step::Text => {
                    let length = self.length()?;
                    row.push_text(match self.take(1, length)? {
                        text if !self.is_cdr => text,
                        [text @ .., 0] | text @ [] => text,
                        _ => return Err(Misfit("a string does not end in a zero byte")),
                    })?;
                }
                Step::Empty => {
                    self.take(1, usize::from(self.is_cdr))?;
                    row.bytes.push(1);
                }
                Step::JoinTime(parts) => row.join_time(*parts)?,
                Step::Array(count, item) => self.repeat(*count, item, row)?,
                Step::List(item) => {
                    let count = self.length()?;
                    row.bytes.extend((count as u32).to_le_bytes());
                    self.repeat(count, item, row)?;
                }
                Step::EndCell => row.end_cell(),
            }
        }
        Ok(())
    }

    fn repeat(&mut self, count: usize, item: &[Step], row: &mut Row) -> Result<(), Misfit> {
        (0..count).try_for_each(|_| self.run(item, row).and_then(|()| row.check_size()))
    }

    /// `count` values of `size` bytes. CDR aligns them to their size, unless there are none.
    #[inline]
    fn take(&mut self, size: usize, count: usize) -> Result<&'a [u8], Misfit> {
        let is_aligned = self.is_cdr && count > 0;
        let start = if is_aligned { (self.at + size - 1) & !(size - 1) } else { self.at };
        let end = start.saturating_add(size.saturating_mul(count));
        let bytes = self.data.get(start..end).ok_or(TOO_SHORT)?;
        self.at = end;
        Ok(bytes)
    }

    #[inline]
    fn length(&mut self) -> Result<usize, Misfit> {
        let length = u32::from_le_bytes(*self.take(4, 1)?.first_chunk().ok_or(TOO_SHORT)?);
        Ok(if self.is_big_endian { length.swap_bytes() } else { length } as usize)
    }

    #[inline]
    fn numbers(&mut self, scalar: Scalar, count: usize, row: &mut Row) -> Result<(), Misfit> {
        let (size, start) = (scalar.size(), row.bytes.len());
        row.bytes.extend_from_slice(self.take(size, count)?);
        if scalar == Scalar::Bool {
            row.bytes[start..].iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        } else if self.is_big_endian && size > 1 {
            row.bytes[start..].chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(())
    }
}
