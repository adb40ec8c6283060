//! Values of any type as plain datasets.
//!
//! Each scalar or text inside a type is a *leaf*, with one dataset of values. A fixed shape gives that
//! dataset more axes. Each list around the leaf, and each fixed shape around a list, adds an index
//! dataset of end offsets, as in NWB's ragged columns. Bytes are a list of `u8`.

mod absent;
mod reader;
mod stored;
mod text;
mod writer;

use ca3_core::{Field, Scalar, Type, Validity};

pub use reader::{ColumnReader, batch_end};
pub use writer::ColumnWriter;

use crate::Dataset;

/// How the datasets of a column are named after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// A struct is a group, as in `pose/x`, and so is a list: `a/values`, `a/index` and `a/index_index`.
    Groups,
    /// Side by side, as in an NWB table: `pose.x`, `a_index` and `a_index_index`.
    Table,
}

impl Naming {
    /// A struct member's name as it appears in the names of datasets. `%`, `/`, `.`, `:`, `\` and control
    /// characters become `%XX`, and in a table so does the `_` of a final `_index`.
    pub fn escape(self, name: &str) -> String {
        let index = name.strip_suffix("_index").filter(|_| self == Self::Table).map(str::len);
        let escape = |(at, character): (usize, char)| match character.is_ascii_control()
            || "%/.:\\".contains(character)
            || Some(at) == index
        {
            true => format!("%{:02X}", character as u8),
            false => character.to_string(),
        };
        name.char_indices().map(escape).collect()
    }

    /// The paths of all the datasets of a column, each leaf's values before its indexes.
    pub fn paths(self, name: &str, ty: &Type) -> Vec<String> {
        let paths = |plan: LeafPlan| [vec![plan.data_path(self)], plan.index_paths(self)].concat();
        plan(name, ty, self).into_iter().flat_map(paths).collect()
    }
}

/// The datasets that were written for one scalar or text inside a column's type.
#[derive(Clone)]
#[non_exhaustive]
pub struct Leaf {
    /// The struct members that lead to it, outermost first.
    pub members: Vec<Field>,
    /// Its values.
    pub data: Dataset,
    /// Its indexes. The first points into the values, each other into the one before.
    pub indexes: Vec<Dataset>,
}

impl Leaf {
    /// The dataset that has one entry for each row of the column.
    pub fn outermost(&self) -> &Dataset {
        self.indexes.last().unwrap_or(&self.data)
    }
}

/// The type of a field's validity codes as a column of their own, if it has any.
pub fn validity_type(field: &Field) -> Option<Type> {
    let per_element = field.validity? == Validity::PerElement;
    Some(Type::array(&if per_element { field.ty.shape() } else { Vec::new() }, Scalar::U8))
}

/// One step from a column's values towards a leaf.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Fixed(u32),
    Ragged,
    Member(usize),
}

/// Where a leaf is in a type, and how it is stored.
#[derive(Debug, Clone, Default)]
struct LeafPlan {
    path: String,
    members: Vec<Field>,
    steps: Vec<Step>,
    /// The steps that have an index, outermost first.
    indexed: Vec<Step>,
    /// The fixed shape inside the last list.
    shape: Vec<u32>,
    scalar: Option<Scalar>,
}

impl LeafPlan {
    /// The type of a row of the dataset of values.
    fn row(&self) -> Type {
        Type::array(&self.shape, self.scalar.map_or(Type::Text, Type::Scalar))
    }

    fn data_path(&self, naming: Naming) -> String {
        let is_group = naming == Naming::Groups && !self.indexed.is_empty();
        self.path.clone() + if is_group { "/values" } else { "" }
    }

    /// Innermost first.
    fn index_paths(&self, naming: Naming) -> Vec<String> {
        let first = self.path.clone() + if naming == Naming::Table { "_index" } else { "/index" };
        (0..self.indexed.len()).map(|count| first.clone() + &"_index".repeat(count)).collect()
    }
}

fn plan(name: &str, ty: &Type, naming: Naming) -> Vec<LeafPlan> {
    fn descend(ty: &Type, mut plan: LeafPlan, naming: Naming) -> Vec<LeafPlan> {
        match ty {
            Type::Scalar(_) | Type::Text => vec![LeafPlan { scalar: ty.scalar(), ..plan }],
            Type::Array(length, inner) => {
                plan.steps.push(Step::Fixed(*length));
                plan.shape.push(*length);
                descend(inner, plan, naming)
            }
            Type::List(inner) => {
                plan.steps.push(Step::Ragged);
                plan.indexed.extend(plan.shape.drain(..).map(Step::Fixed).chain([Step::Ragged]));
                descend(inner, plan, naming)
            }
            Type::Struct(members) => {
                let separator = if naming == Naming::Table { '.' } else { '/' };
                let enter = |(position, member): (usize, &Field)| {
                    let mut plan = plan.clone();
                    plan.path = format!("{}{separator}{}", plan.path, naming.escape(&member.name));
                    plan.steps.push(Step::Member(position));
                    plan.members.push(member.clone());
                    descend(&member.ty, plan, naming)
                };
                members.iter().enumerate().flat_map(enter).collect()
            }
            _ => descend(&Type::list(Scalar::U8), plan, naming),
        }
    }
    descend(ty, LeafPlan { path: name.to_owned(), ..LeafPlan::default() }, naming)
}
