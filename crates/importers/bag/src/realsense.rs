//! The RealSense SDK ends each picture with a float that its definition does not have.

use ca3_messages::Schema;

pub(crate) fn is_camera(topic: &str, schema: &Schema) -> bool {
    schema.name == "sensor_msgs/Image"
        && topic.starts_with("/device_")
        && topic.ends_with("/image/data")
}

/// The definition that its messages really follow.
pub(crate) fn with_depth_units(schema: &Schema) -> Schema {
    let own = memchr::memmem::find(&schema.text, b"\n===").unwrap_or(schema.text.len());
    let (own, nested) = schema.text.split_at(own);
    Schema { text: [own, b"\nfloat32 depth_units", nested].concat(), ..schema.clone() }
}

/// Whether just four bytes follow the pixels. Early releases wrote none.
pub(crate) fn has_depth_units(image: &[u8]) -> bool {
    // The fixed members before the frame's name, before the encoding, and before the pixels.
    let rest = [12, 8, 5].into_iter().try_fold(image, |rest, fixed| {
        let (length, rest) = rest.get(fixed..)?.split_first_chunk()?;
        rest.get(u32::from_le_bytes(*length) as usize..)
    });
    rest.is_some_and(|rest| rest.len() == 4)
}
