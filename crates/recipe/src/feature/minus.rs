//! The step `minus`: which number is taken from which.

use std::collections::BTreeMap;

use ca3_core::Unit;

use super::operand::Found;
use super::rotation::Group;
use super::units::{Conversion, conversion};

/// For each stream, the field and the element of each angle that wraps, and its whole turn.
pub(crate) type Turns = BTreeMap<String, Vec<(usize, usize, f64)>>;

#[derive(Debug, Clone)]
pub(super) struct Minus {
    pub operand: Found,
    /// One for each group of the part.
    pub terms: Vec<Term>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Term {
    pub group: Group,
    /// Into the unit of what it is taken from.
    conversion: Conversion,
    turn: Option<f64>,
}

impl Term {
    pub fn difference(&self, value: f64, other: f64) -> f64 {
        let difference = value - (other * self.conversion.0 + self.conversion.1);
        self.turn.map_or(difference, |turn| difference - turn * (difference / turn).round())
    }
}

impl Minus {
    pub fn new(own: &Found, operand: Found, turns: &Turns) -> Result<Self, String> {
        let kinds = |it: &Found| {
            it.groups.iter().map(|group| matches!(group, Group::Plain(_))).collect::<Vec<_>>()
        };
        if own.slots.len() != operand.slots.len() {
            let (wanted, found) = (own.slots.len(), operand.slots.len());
            return Err(format!(
                "it has {found} elements, and what it is taken from has {wanted}; select as many"
            ));
        } else if kinds(own) != kinds(&operand) {
            return Err("only one of the two is a quaternion there; state the other's with `quaternions` under its [stream]".into());
        }
        let term = |(mine, theirs): (&Group, &Group)| {
            let (&Group::Plain(at), &Group::Plain(other)) = (mine, theirs) else {
                return Ok(Term { group: *theirs, conversion: (1.0, 0.0), turn: None });
            };
            let other = namesake(own, &operand, at).unwrap_or(other);
            let conversion = match (&own.slots[at].unit, &operand.slots[other].unit) {
                (Some(Unit::Ucum(to)), from @ Some(Unit::Ucum(code))) => {
                    conversion(from.as_ref(), to).ok_or_else(|| {
                        format!("it is in {code}, which cannot be taken from {to}")
                    })?
                }
                _ => (1.0, 0.0),
            };
            let turn = turn(own, at, turns)
                .or(turn(&operand, other, turns).map(|turn| turn * conversion.0));
            Ok(Term { group: Group::Plain(other), conversion, turn })
        };
        let terms =
            own.groups.iter().zip(&operand.groups).map(term).collect::<Result<_, String>>()?;
        Ok(Self { operand, terms })
    }
}

/// Where both have the same names, as a command and the joints' state do, those pair them and not their order.
fn namesake(own: &Found, other: &Found, at: usize) -> Option<usize> {
    let is_by_place = |it: &Found| it.selected().is_some_and(|input| input.selection.is_by_place);
    let only = |name: &String| {
        let mut places =
            other.slots.iter().enumerate().filter(|it| it.1.name == *name && !it.1.is_rotation);
        places.next().filter(|_| places.next().is_none()).map(|it| it.0)
    };
    let may_differ = is_by_place(own) || is_by_place(other);
    let are_same = || own.slots.iter().all(|it| it.is_rotation || only(&it.name).is_some());
    only(&own.slots[at].name).filter(|&found| found != at && may_differ && are_same())
}

fn turn(operand: &Found, at: usize, turns: &Turns) -> Option<f64> {
    let element = &operand.selected()?.selection.elements[at];
    let place = (element.field, element.index);
    turns.get(&operand.origin.0)?.iter().find(|it| (it.0, it.1) == place).map(|it| it.2)
}
