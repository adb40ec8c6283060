//! A record: named tensors with their axes. Its data is SafeTensors, and its summary is JSON.

use std::collections::BTreeMap;

use bytes::Bytes;
use ca3_core::Scalar;
use safetensors::Dtype;
use safetensors::tensor::{Metadata as Header, TensorView};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value as Json};

use crate::layout::documents::LAYOUT_VERSION;

const FORMAT: &str = "signal-dataset.record";
const DESCRIPTOR: &str = "__sds_descriptor__";
/// Four times what the format's own reader takes unless it is told otherwise.
const MOST_JSON_BYTES: usize = 64 << 20;

/// Each type with its NumPy spelling. A complex number is two of its scalar.
const TYPES: [(Dtype, Scalar, &str); 13] = [
    (Dtype::BOOL, Scalar::Bool, "|b1"),
    (Dtype::I8, Scalar::I8, "|i1"),
    (Dtype::I16, Scalar::I16, "<i2"),
    (Dtype::I32, Scalar::I32, "<i4"),
    (Dtype::I64, Scalar::I64, "<i8"),
    (Dtype::U8, Scalar::U8, "|u1"),
    (Dtype::U16, Scalar::U16, "<u2"),
    (Dtype::U32, Scalar::U32, "<u4"),
    (Dtype::U64, Scalar::U64, "<u8"),
    (Dtype::F16, Scalar::F16, "<f2"),
    (Dtype::F32, Scalar::F32, "<f4"),
    (Dtype::F64, Scalar::F64, "<f8"),
    (Dtype::C64, Scalar::F32, "<c8"),
];

pub(crate) type Metadata = serde_json::Map<String, Json>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record<F = Tensor> {
    pub id: String,
    pub scene_id: Option<String>,
    #[serde(default)]
    pub metadata: Metadata,
    pub fields: BTreeMap<String, F>,
}

/// A record without its values, as the metadata shard holds it.
pub(crate) type Summary = Record<Outline>;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Tensor {
    pub scalar: Scalar,
    pub is_complex: bool,
    pub axes: Vec<Axis>,
    pub metadata: Metadata,
    pub bytes: Bytes,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outline {
    pub dtype: String,
    pub shape: Vec<usize>,
    pub axes: Vec<Axis>,
    #[serde(default)]
    pub metadata: Metadata,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Axis {
    pub name: String,
    pub length: usize,
    pub role: Option<String>,
    pub id: Option<String>,
    pub coordinate: Option<Coordinate>,
    #[serde(default)]
    pub metadata: Metadata,
}

/// The places along an axis: listed, evenly spaced, or those of a field or of another axis.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Coordinate {
    pub values: Option<Vec<Json>>,
    pub start: Option<Number>,
    pub step: Option<Number>,
    pub reference: Option<String>,
    pub unit: Option<String>,
    pub metadata: Metadata,
}

#[derive(Serialize, Deserialize)]
struct Descriptor {
    format: String,
    version: String,
    #[serde(flatten)]
    record: Record<Described>,
}

#[derive(Serialize, Deserialize)]
struct Described {
    tensor: String,
    #[serde(default)]
    axes: Vec<Axis>,
    #[serde(default)]
    metadata: Metadata,
}

impl Tensor {
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    fn dtype(&self) -> (Dtype, &'static str) {
        let mut types = TYPES.into_iter().filter(|&(dtype, scalar, _)| {
            scalar == self.scalar && (dtype == Dtype::C64) == self.is_complex
        });
        types.next().map_or((Dtype::U8, "|u1"), |(dtype, _, spelling)| (dtype, spelling))
    }
}

impl<F> Record<F> {
    fn with_fields<G>(&self, fields: impl Iterator<Item = G>) -> Record<G> {
        Record {
            id: self.id.clone(),
            scene_id: self.scene_id.clone(),
            metadata: self.metadata.clone(),
            fields: self.fields.keys().cloned().zip(fields).collect(),
        }
    }
}

impl Record {
    pub fn summary(&self) -> Summary {
        self.with_fields(self.fields.values().map(|tensor| Outline {
            dtype: tensor.dtype().1.to_owned(),
            shape: tensor.shape(),
            axes: tensor.axes.clone(),
            metadata: tensor.metadata.clone(),
        }))
    }

    pub fn encode(&self) -> Result<Vec<u8>, safetensors::SafeTensorError> {
        let keyed = || (0..).map(|at| format!("tensor_{at:06}")).zip(self.fields.values());
        let record = self.with_fields(keyed().map(|(tensor, Tensor { axes, metadata, .. })| {
            Described { tensor, axes: axes.clone(), metadata: metadata.clone() }
        }));
        let (format, version) = (FORMAT.into(), LAYOUT_VERSION.into());
        let json = serde_json::to_vec(&Descriptor { format, version, record })?;
        let mut views =
            vec![(DESCRIPTOR.to_owned(), TensorView::new(Dtype::U8, vec![json.len()], &json)?)];
        for (key, tensor) in keyed() {
            views.push((key, TensorView::new(tensor.dtype().0, tensor.shape(), &tensor.bytes)?));
        }
        safetensors::serialize(views, None)
    }

    /// Every tensor that this gives has as many bytes as its axes call for.
    pub fn decode(bytes: &Bytes) -> Result<Self, String> {
        let short = || "it is cut short; restore the file".to_owned();
        let (size, rest) = bytes.split_first_chunk().ok_or_else(short)?;
        let size = usize::try_from(u64::from_le_bytes(*size)).map_err(|_| short())?;
        let (header, data) = rest.split_at_checked(size).ok_or_else(short)?;
        let header: Header = parse(header)?;
        let mut unused = header.tensors();
        let mut take = |key: &str| {
            let info = unused.remove(key).ok_or(format!("it has no tensor {key:?} of its own"))?;
            let stored = data.get(info.data_offsets.0..info.data_offsets.1).ok_or_else(short)?;
            Ok::<_, String>((info, bytes.slice_ref(stored)))
        };
        let Descriptor { format, version, record } = parse(&take(DESCRIPTOR)?.1)?;
        if format != FORMAT || version != LAYOUT_VERSION {
            return Err(format!("it is {format:?} {version:?}, not {FORMAT} {LAYOUT_VERSION}"));
        }
        let Record { id, scene_id, metadata, fields } = record;
        let fields = fields.into_iter().map(|(name, Described { tensor, axes, metadata })| {
            let (info, bytes) = take(&tensor)?;
            let known = TYPES.into_iter().find(|known| known.0 == info.dtype);
            let unknown = || format!("field {name:?} is {}, which the format lacks", info.dtype);
            let (dtype, scalar, _) = known.ok_or_else(unknown)?;
            let tensor = Tensor { scalar, is_complex: dtype == Dtype::C64, axes, metadata, bytes };
            if tensor.shape() != info.shape {
                return Err(format!("the axes of field {name:?} are not those of its tensor"));
            }
            Ok((name, tensor))
        });
        let fields = fields.collect::<Result<_, String>>()?;
        match unused.keys().min() {
            Some(key) => Err(format!("its tensor {key:?} belongs to no field")),
            None => Ok(Self { id, scene_id, metadata, fields }),
        }
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    if json.len() > MOST_JSON_BYTES {
        return Err(format!("it has over {} MiB of JSON", MOST_JSON_BYTES >> 20));
    }
    serde_json::from_slice(json).map_err(|error| format!("it is damaged ({error}); restore it"))
}
