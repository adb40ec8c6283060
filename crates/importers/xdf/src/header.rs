//! The XML that describes a stream.

use ca3_core::{Ratio, Scalar};
use ca3_ingest::limits;
use roxmltree::{Document, Node};

/// The elements of a header that say where a stream came from.
const ORIGIN: [&str; 4] = ["name", "type", "source_id", "hostname"];

/// Video over LSL has a channel for each byte of a picture.
const MOST_CHANNELS: usize = limits::SAMPLE_BYTES / 16;
/// A text that lies deeper in a channel's description, or under a longer name, is only in the XML.
const LONGEST_NAME: usize = 256;

/// What a stream's header says.
pub(crate) struct Header {
    pub xml: Vec<u8>,
    /// The type of the channels; `None` for strings.
    pub scalar: Option<Scalar>,
    pub channel_count: usize,
    /// In hertz; zero for an irregular stream.
    pub rate: f64,
    /// Its `offset_mean`, as written: the seconds by which its timestamps are late.
    pub lag: String,
    /// The elements of [`ORIGIN`] that are not empty.
    pub origin: Vec<(String, String)>,
    /// For each channel the texts inside its description, under dotted names. Empty unless the header
    /// describes just as many channels as there are.
    pub channels: Vec<Vec<(String, String)>>,
    /// Why the descriptions of the channels are not used, if they are not.
    pub problem: Option<String>,
}

impl Header {
    pub fn parse(xml: &[u8]) -> Result<Self, String> {
        if xml.len() > limits::DESCRIPTION_BYTES {
            return Err(format!("it is over the limit of {} MiB", limits::DESCRIPTION_BYTES >> 20));
        }
        let text = String::from_utf8_lossy(xml);
        let document = Document::parse(text.trim_end_matches('\0'));
        let value = |name: &str| match &document {
            Ok(document) => child(document.root_element(), name).map(text_of).unwrap_or_default(),
            Err(_) => element(&text, name).unwrap_or_default().to_owned(),
        };
        let scalar = match value("channel_format").as_str() {
            "int8" => Some(Scalar::I8),
            "int16" => Some(Scalar::I16),
            "int32" => Some(Scalar::I32),
            "int64" => Some(Scalar::I64),
            "float32" => Some(Scalar::F32),
            "double64" => Some(Scalar::F64),
            "string" => None,
            other => return Err(format!("its channel format is {other:?}")),
        };
        let count = value("channel_count");
        let channel_count = count.parse().ok().filter(|&count| count <= MOST_CHANNELS);
        let channel_count = channel_count.ok_or_else(|| {
            format!("its channel count is {count:?}, and the limit is {MOST_CHANNELS}")
        })?;
        let rate = value("nominal_srate").replace(',', ".").parse().ok();
        let mut channels = document.as_ref().map(channels).unwrap_or_default();
        let problem = match &document {
            Err(error) => Some(format!("its header is not well-formed XML ({error})")),
            _ if channels.is_empty() || channels.len() == channel_count => None,
            _ => {
                Some(format!("its header describes {} channels of {channel_count}", channels.len()))
            }
        };
        channels.retain(|_| problem.is_none());
        let synchronization = element(&text, "synchronization").unwrap_or_default();
        let origin = ORIGIN.iter().map(|&name| (name.to_owned(), value(name)));
        Ok(Self {
            xml: xml.to_vec(),
            scalar,
            channel_count,
            rate: rate.filter(|rate: &f64| rate.is_finite() && *rate > 0.0).unwrap_or(0.0),
            lag: element(synchronization, "offset_mean").unwrap_or_default().to_owned(),
            origin: origin.filter(|(_, value)| !value.is_empty()).collect(),
            channels,
            problem,
        })
    }

    /// One of [`ORIGIN`], or nothing.
    pub fn get(&self, name: &str) -> &str {
        lookup(&self.origin, name)
    }

    /// The rate as a fraction, to nine decimals.
    pub fn rate_ratio(&self) -> Option<Ratio> {
        format!("{:.9}", self.rate).parse().ok()
    }
}

/// The first value under a name, or nothing.
pub(crate) fn lookup<'a>(pairs: &'a [(String, String)], name: &str) -> &'a str {
    pairs.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
}

/// The text of the first element of this name, whether or not the rest is well formed.
pub(crate) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

fn child<'a, 'b>(node: Node<'a, 'b>, name: &str) -> Option<Node<'a, 'b>> {
    node.children().find(|child| child.has_tag_name(name))
}

fn text_of(node: Node<'_, '_>) -> String {
    node.text().unwrap_or_default().trim().to_owned()
}

fn channels(document: &Document<'_>) -> Vec<Vec<(String, String)>> {
    let description = child(document.root_element(), "desc");
    // Some programs leave out the element around the channels.
    let list = description.map(|description| child(description, "channels").unwrap_or(description));
    let channels = list.into_iter().flat_map(|list| list.children());
    channels.filter(|node| node.has_tag_name("channel")).map(texts).collect()
}

fn texts(channel: Node<'_, '_>) -> Vec<(String, String)> {
    let is_leaf = |node: &Node| node.is_element() && node.first_element_child().is_none();
    let leaves = channel.descendants().skip(1).filter(is_leaf).filter_map(|leaf| {
        let path = leaf.ancestors().take_while(|&node| node != channel);
        let mut path: Vec<_> = path.map(|node| node.tag_name().name()).take(LONGEST_NAME).collect();
        path.reverse();
        let length: usize = path.iter().map(|name| name.len() + 1).sum();
        (length <= LONGEST_NAME).then(|| (path.join("."), text_of(leaf)))
    });
    leaves.filter(|(_, text)| !text.is_empty()).collect()
}
