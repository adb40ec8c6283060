//! `features.json`, which gives the flat lists of an episode their types and shapes.

use ca3_core::{Scalar, Type};
use ca3_ingest::limits;
use serde_json::Value as Json;

/// The feature that holds the steps.
const STEPS: &str = "steps";

/// What the values of a feature are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Element {
    Number(Scalar),
    /// A whole tensor in each string, perhaps compressed.
    Packed {
        scalar: Scalar,
        is_zlib: bool,
    },
    String,
    /// A JPEG or a PNG. One of floats keeps the four bytes of each in the channels of a pixel.
    Image {
        is_float: bool,
    },
}

/// A feature that holds values, and no others.
#[derive(Debug, Clone)]
pub(crate) struct Feature {
    /// Its names from the top, such as `steps`, `observation`, `state`.
    pub path: Vec<String>,
    pub element: Element,
    /// Of one value, without the steps. `None` is a length that varies.
    pub shape: Vec<Option<u32>>,
    /// How many sequences lie around it.
    pub sequences: usize,
    pub is_optional: bool,
    pub description: String,
}

#[derive(Debug, Default)]
pub(crate) struct Features {
    pub all: Vec<Feature>,
}

impl Feature {
    /// Its name in an episode's record.
    pub fn key(&self) -> String {
        self.path.join("/")
    }

    pub fn is_of_steps(&self) -> bool {
        self.path[0] == STEPS && self.sequences > 0
    }

    /// The shape, if all its lengths are fixed.
    pub fn fixed_shape(&self) -> Option<Vec<u32>> {
        self.shape.iter().copied().collect()
    }

    /// One value as a field's type, with `string` for its strings. Lengths that vary make it one flat list,
    /// unless only the first does.
    pub fn ty(&self, string: Type) -> Type {
        let element = match self.element {
            Element::Number(scalar) | Element::Packed { scalar, .. } => scalar.into(),
            Element::String | Element::Image { .. } => string,
        };
        let inner = self.shape.iter().skip(1).copied().collect::<Option<Vec<_>>>();
        match self.fixed_shape() {
            Some(shape) => Type::array(&shape, element),
            None => Type::list(Type::array(&inner.unwrap_or_default(), element)),
        }
    }
}

impl Features {
    /// Reads both the form that TFDS writes today and the older one, of `type` and `content`.
    pub fn parse(document: &Json) -> Result<Self, String> {
        let mut features = Self::default();
        features.add(document, Vec::new(), 0)?;
        match features.all.iter().any(Feature::is_of_steps) {
            true => Ok(features),
            false => Err("it has no sequence `steps`, so this TFDS dataset is not RLDS".into()),
        }
    }

    fn add(&mut self, node: &Json, path: Vec<String>, sequences: usize) -> Result<(), String> {
        if path.len() + sequences > limits::NESTING || self.all.len() >= limits::STREAMS {
            let (most, deepest) = (limits::STREAMS, limits::NESTING);
            return Err(format!("it is over the limit of {most} features, or of {deepest} levels"));
        }
        let class =
            node["type"].as_str().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
        let member = |key: &str, classes: &[&str]| match classes.contains(&class) {
            true => Some(&node["content"]),
            false => node.get(key),
        };
        if let Some(dictionary) = member("featuresDict", &["FeaturesDict"]) {
            // For a while, the older form held the newer one as its content.
            let is_wrapped = dictionary["features"]
                .as_object()
                .is_some_and(|it| !it.contains_key("type") || class.is_empty());
            let members = if is_wrapped { &dictionary["features"] } else { dictionary };
            return members.as_object().into_iter().flatten().try_for_each(|(name, member)| {
                self.add(member, [&path[..], std::slice::from_ref(name)].concat(), sequences)
            });
        } else if let Some(sequence) = member("sequence", &["Sequence", "Dataset"]) {
            return self.add(&sequence["feature"], path, sequences + 1);
        }
        let tensor = member("tensor", &["Tensor", "Scalar"]);
        let video = member("video", &["Video"]);
        let found = if let Some(tensor) = tensor {
            element(tensor).zip(shape(&tensor["shape"]))
        } else if let Some(image) = member("image", &["Image"]).or(video) {
            Some((Element::Image { is_float: image["dtype"] == "float32" }, Vec::new()))
        } else if member("boundingBox", &["BBoxFeature"]).is_some() {
            Some((Element::Number(Scalar::F32), vec![Some(4)]))
        } else {
            let text = member("text", &["Text"]).map(|_| Element::String);
            let label = member("classLabel", &["ClassLabel"]).map(|_| Element::Number(Scalar::I64));
            text.or(label).map(|element| (element, Vec::new()))
        };
        // An episode names the keys that no feature takes.
        let Some((element, shape)) = found.filter(|_| !path.is_empty()) else { return Ok(()) };
        let feature = Feature {
            is_optional: tensor.is_some_and(|tensor| tensor["optional"] == true),
            description: node["description"].as_str().unwrap_or_default().to_owned(),
            sequences: sequences + usize::from(video.is_some()),
            path,
            element,
            shape,
        };
        self.push(feature);
        Ok(())
    }

    /// A tensor of which several lengths vary is stored as two: its values, and its shape.
    fn push(&mut self, feature: Feature) {
        if feature.shape.iter().filter(|length| length.is_none()).count() < 2 {
            return self.all.push(feature);
        }
        let rank = Some(feature.shape.len() as u32);
        for (name, element, length) in
            [("value", feature.element, None), ("shape", Element::Number(Scalar::I32), rank)]
        {
            let path = [&feature.path[..], &[name.to_owned()]].concat();
            self.all.push(Feature { path, element, shape: vec![length], ..feature.clone() });
        }
    }
}

fn element(tensor: &Json) -> Option<Element> {
    let encoding = tensor["encoding"].as_str().unwrap_or("none").to_lowercase();
    let is_plain = ["none", ""].contains(&encoding.as_str());
    let scalar = match tensor["dtype"].as_str()? {
        "string" | "object" | "str" | "bytes" => return Some(Element::String),
        "bool" => Scalar::Bool,
        "int8" => Scalar::I8,
        "int16" => Scalar::I16,
        "int32" => Scalar::I32,
        "int64" => Scalar::I64,
        "uint8" => Scalar::U8,
        "uint16" => Scalar::U16,
        "uint32" => Scalar::U32,
        "uint64" => Scalar::U64,
        "float16" => Scalar::F16,
        "bfloat16" if is_plain => Scalar::F32,
        "float32" => Scalar::F32,
        "float64" => Scalar::F64,
        _ => return None,
    };
    match encoding.as_str() {
        _ if is_plain => Some(Element::Number(scalar)),
        "bytes" | "zlib" => Some(Element::Packed { scalar, is_zlib: encoding == "zlib" }),
        _ => None,
    }
}

/// `None` for a shape that is empty, or too large for a sample.
fn shape(shape: &Json) -> Option<Vec<Option<u32>>> {
    let lengths = shape.get("dimensions").unwrap_or(shape).as_array().into_iter().flatten();
    let length = |length: &Json| match integer(length) {
        None | Some(-1) => Some(None),
        Some(length) => u32::try_from(length).ok().filter(|&length| length > 0).map(Some),
    };
    let shape: Vec<_> = lengths.map(length).collect::<Option<_>>()?;
    let count =
        shape.iter().flatten().try_fold(8_usize, |count, &it| count.checked_mul(it as usize))?;
    (count <= limits::SAMPLE_BYTES && shape.len() + 2 < limits::NESTING).then_some(shape)
}

/// Protobuf's JSON puts long numbers in quotes.
pub(crate) fn integer(value: &Json) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}
