use super::{Type, Validity, check_names};
use crate::describe::{choice, chosen, describe_struct, expected, word_enum};
use crate::error::require;
use crate::{Describe, Result, Value};

/// One named value of each sample.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// Any text, distinct among the stream's fields.
    pub name: String,
    /// The type of its values.
    pub ty: Type,
    /// The unit of `stored × conversion + offset`. `None` where the source states none.
    pub unit: Option<Unit>,
    /// No factor (meaning 1), one for all elements, or one per element.
    pub conversion: Vec<f64>,
    /// No offset (meaning 0), one for all elements, or one per element.
    pub offset: Vec<f64>,
    /// Its validity channel. Without one every value is valid.
    pub validity: Option<Validity>,
    /// No names, or one per element in row-major order.
    pub element_names: Vec<String>,
    /// Facts about each element, such as an electrode's position.
    pub attributes: Vec<Attribute>,
    /// What the value is, where that changes how it is treated.
    pub role: Option<Role>,
    /// The coordinate frame it is expressed in.
    pub frame: Option<String>,
    /// How to decode a bytes field: a codec, or the schema of what could not be typed.
    pub encoding: Option<Encoding>,
    /// Ordered key-value pairs.
    pub metadata: Vec<(String, String)>,
}
describe_struct!(Field {
    name,
    ty,
    unit,
    conversion,
    offset,
    validity,
    element_names,
    attributes,
    role,
    frame,
    encoding,
    metadata
});

impl Field {
    /// A field with no unit and no validity channel.
    pub fn new(name: impl Into<String>, ty: impl Into<Type>) -> Self {
        Self {
            name: name.into(),
            ty: ty.into(),
            unit: None,
            conversion: Vec::new(),
            offset: Vec::new(),
            validity: None,
            element_names: Vec::new(),
            attributes: Vec::new(),
            role: None,
            frame: None,
            encoding: None,
            metadata: Vec::new(),
        }
    }

    /// The same field in a unit.
    pub fn with_unit(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    /// The same field with a validity channel.
    pub fn with_validity(self, validity: Validity) -> Self {
        Self { validity: Some(validity), ..self }
    }

    /// The same field with named elements.
    pub fn with_element_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { element_names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// The same field with a role.
    pub fn with_role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// The same field in a coordinate frame.
    pub fn with_frame(self, frame: impl Into<String>) -> Self {
        Self { frame: Some(frame.into()), ..self }
    }

    /// Validity codes per sample: 0, 1, or the number of elements.
    pub fn validity_width(&self) -> usize {
        match self.validity {
            None => 0,
            Some(Validity::PerField) => 1,
            Some(Validity::PerElement) => self.ty.element_count(),
        }
    }

    /// The conversion and the offset of one element.
    pub fn scale(&self, element: usize) -> (f64, f64) {
        let pick = |numbers: &[f64]| numbers.get(element).or(numbers.first()).copied();
        (pick(&self.conversion).unwrap_or(1.0), pick(&self.offset).unwrap_or(0.0))
    }

    pub(super) fn check(&self, depth: usize) -> Result<()> {
        self.check_rules(depth).map_err(|error| error.within(format_args!("field {:?}", self.name)))
    }

    fn check_rules(&self, depth: usize) -> Result<()> {
        self.ty.check(depth)?;
        let elements = self.ty.element_count();
        for (what, numbers) in [("conversion", &self.conversion), ("offset", &self.offset)] {
            let count = numbers.len();
            require!(
                count <= 1 || count == elements,
                "{what} has {count} numbers for {elements} elements"
            );
            require!(numbers.iter().all(|number| number.is_finite()), "{what} is not finite");
        }
        let names = self.element_names.len();
        require!(
            names == 0 || names == elements,
            "there are {names} element names for {elements} elements"
        );
        check_names("attribute", self.attributes.iter().map(|attribute| &attribute.name))?;
        for Attribute { name, numbers, texts, .. } in &self.attributes {
            let counts = (numbers.len(), texts.len());
            require!(
                counts == (elements, 0) || counts == (0, elements),
                "attribute {name:?} needs one number or one text for each of {elements} elements"
            );
        }
        require!(
            depth == 0 || self.validity.is_none(),
            "a struct member cannot have a validity channel"
        );
        require!(
            self.validity != Some(Validity::PerElement)
                || (self.ty.scalar().is_some() && self.ty.element() != &self.ty),
            "validity per element needs a fixed shape of scalars, not {}",
            self.ty
        );
        require!(
            self.encoding.is_none() || self.ty == Type::Bytes,
            "only a bytes field has an encoding"
        );
        if self.role.is_some_and(Role::is_quaternion) {
            let fits = self.ty.scalar().is_some() && self.ty.shape().last() == Some(&4);
            require!(fits, "a quaternion needs a last axis of 4 numbers, not {}", self.ty);
        }
        Ok(())
    }
}

/// A unit of measurement.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// A case-sensitive UCUM code.
    Ucum(String),
    /// The source's own text, which maps to no UCUM code with certainty.
    Unknown(String),
}

impl Unit {
    /// A UCUM code.
    pub fn ucum(code: impl Into<String>) -> Self {
        Self::Ucum(code.into())
    }

    /// The code, or the original text of an unknown unit.
    pub fn text(&self) -> &str {
        let (Self::Ucum(text) | Self::Unknown(text)) = self;
        text
    }
}

impl std::fmt::Display for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ucum(code) => f.write_str(code),
            Self::Unknown(text) => write!(f, "unknown ({text})"),
        }
    }
}

impl Describe for Unit {
    fn to_value(&self) -> Value {
        match self {
            Self::Ucum(code) => choice("ucum", code.to_value()),
            Self::Unknown(text) => choice("unknown", text.to_value()),
        }
    }

    fn from_value(value: Value) -> Result<Self> {
        let (key, value) = chosen(value)?;
        match key.as_str() {
            "ucum" => String::from_value(value).map(Self::Ucum),
            "unknown" => String::from_value(value).map(Self::Unknown),
            _ => expected("ucum or unknown"),
        }
    }
}

word_enum! {
    /// What a field's value is.
    Role {
        /// A point in space.
        Position = "position",
        /// A rotation, scalar part last.
        QuaternionXyzw = "quaternion_xyzw",
        /// A rotation, scalar part first.
        QuaternionWxyz = "quaternion_wxyz",
        /// Where an eye looks.
        Gaze = "gaze",
        /// Pictures whose pixels are distances, in the field's unit.
        Depth = "depth",
        /// Sound pressure, one element per channel.
        Audio = "audio",
    }
}

impl Role {
    /// Whether it is a quaternion, in either order.
    pub fn is_quaternion(self) -> bool {
        matches!(self, Self::QuaternionXyzw | Self::QuaternionWxyz)
    }
}

/// One fact about every element of a field: a number each, or a text each.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Attribute {
    /// What the fact is, such as `x` or `location`.
    pub name: String,
    /// The unit of the numbers.
    pub unit: Option<Unit>,
    /// One number per element, or none.
    pub numbers: Vec<f64>,
    /// One text per element, or none.
    pub texts: Vec<String>,
}
describe_struct!(Attribute { name, unit, numbers, texts });

impl Attribute {
    /// A number for each element.
    pub fn numbers(name: impl Into<String>, unit: Option<Unit>, numbers: Vec<f64>) -> Self {
        Self { name: name.into(), unit, numbers, texts: Vec::new() }
    }

    /// A text for each element.
    pub fn texts(name: impl Into<String>, texts: Vec<String>) -> Self {
        Self { name: name.into(), unit: None, numbers: Vec::new(), texts }
    }
}

/// How the bytes of a field are to be decoded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Encoding {
    /// The codec or message encoding: `h264`, `jpeg`, `aac`, `cdr`, ...
    pub name: String,
    /// The name of the message type, if any.
    pub schema_name: String,
    /// The language of the schema, if any: `ros2msg`, `protobuf`, ...
    pub schema_format: String,
    /// The codec configuration, or the schema.
    pub config: Vec<u8>,
}
describe_struct!(Encoding { name, schema_name, schema_format, config });

impl Encoding {
    /// A codec with its configuration.
    pub fn new(name: impl Into<String>, config: Vec<u8>) -> Self {
        Self { name: name.into(), schema_name: String::new(), schema_format: String::new(), config }
    }
}
