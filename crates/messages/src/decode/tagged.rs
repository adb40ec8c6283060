//! What protobuf and JSON share: their members come in any order, or not at all.

use std::ops::Range;

use super::{Misfit, Row};
use crate::schema::{Form, Member, Message, Shape};

/// Where a member occurs in a message.
#[derive(Debug, Clone)]
pub(super) struct Found {
    pub member: usize,
    pub span: Range<usize>,
}

/// One message on its way into a row.
pub(super) struct Walk<'a> {
    pub data: &'a [u8],
    pub row: &'a mut Row,
    /// A stack, with the occurrences in each message that is being read.
    pub found: &'a mut Vec<Found>,
}

pub(super) trait Syntax {
    /// Pushes the occurrences of the members of the message at `span`.
    fn locate(walk: &mut Walk<'_>, message: &Message, span: Range<usize>) -> Result<(), Misfit>;

    /// Packs a member, other than a message, from one or more occurrences on the stack.
    fn pack(walk: &mut Walk<'_>, member: &Member, occurrences: Range<usize>) -> Result<(), Misfit>;

    /// Whether a member that is not optional may be left out to mean zero.
    const OMITS_ZEROS: bool;
}

impl Walk<'_> {
    /// Fills a cell for each field of a message.
    pub fn fields<S: Syntax>(
        &mut self,
        message: &Message,
        span: Range<usize>,
    ) -> Result<(), Misfit> {
        self.each_member::<S>(message, span, |walk, member, occurrences| {
            if occurrences.is_empty() && member.optional {
                (0..member.shape.field_count()).for_each(|_| walk.row.end_cell());
            } else if let Some(record) = member.shape.as_record() {
                walk.fields::<S>(record, walk.only(occurrences)?)?;
            } else {
                walk.member::<S>(member, occurrences)?;
                walk.row.end_cell();
            }
            Ok(())
        })
    }

    /// Packs a message as one value.
    pub fn message<S: Syntax>(
        &mut self,
        message: &Message,
        span: Range<usize>,
    ) -> Result<(), Misfit> {
        self.each_member::<S>(message, span, |walk, member, occurrences| {
            if member.optional {
                walk.row.bytes.push(u8::from(!occurrences.is_empty()));
            }
            walk.member::<S>(member, occurrences)
        })?;
        match message.form {
            Form::Empty => self.row.bytes.push(1),
            Form::Time(parts) => self.row.join_time(parts)?,
            Form::Vector(_) | Form::Record => {}
        }
        self.row.check_size()
    }

    fn member<S: Syntax>(
        &mut self,
        member: &Member,
        occurrences: Range<usize>,
    ) -> Result<(), Misfit> {
        match &member.shape {
            shape if occurrences.is_empty() => {
                self.row.bytes.resize(self.row.bytes.len() + zero_size(shape), 0);
                Ok(())
            }
            Shape::Message(message) => self.message::<S>(message, self.only(occurrences)?),
            _ => S::pack(self, member, occurrences),
        }
    }

    /// The place of a member that may occur only once.
    pub fn only(&self, occurrences: Range<usize>) -> Result<Range<usize>, Misfit> {
        match &self.found[occurrences] {
            [] => Ok(0..0),
            [found] => Ok(found.span.clone()),
            _ => Err(Misfit("a member occurs twice")),
        }
    }

    fn each_member<S: Syntax>(
        &mut self,
        message: &Message,
        span: Range<usize>,
        mut visit: impl FnMut(&mut Self, &Member, Range<usize>) -> Result<(), Misfit>,
    ) -> Result<(), Misfit> {
        let base = self.found.len();
        S::locate(self, message, span)?;
        self.found[base..].sort_unstable_by_key(|found| (found.member, found.span.start));
        let mut next = base;
        for (index, member) in message.members.iter().enumerate() {
            let count = self.found[next..].iter().take_while(|found| found.member == index).count();
            if count == 0 && !member.optional && !S::OMITS_ZEROS {
                return Err(Misfit("a member is missing"));
            }
            visit(self, member, next..next + count)?;
            next += count;
        }
        self.found.truncate(base);
        Ok(())
    }
}

/// The bytes in the packed zero of a shape.
fn zero_size(shape: &Shape) -> usize {
    match shape {
        Shape::Scalar(scalar) => scalar.size(),
        Shape::Text | Shape::Json | Shape::Bytes | Shape::List(_) => 4,
        Shape::Array(length, item) => *length as usize * zero_size(item),
        Shape::Message(message) => match message.form {
            Form::Empty => 1,
            Form::Time(_) => 8,
            Form::Vector(_) | Form::Record => {
                let size =
                    |member: &Member| usize::from(member.optional) + zero_size(&member.shape);
                message.members.iter().map(size).sum()
            }
        },
    }
}
