//! What a target asks of its clips.

use crate::VideoCodec;

/// What the programs that read a target's clips need, beyond a valid MP4.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Demands {
    /// Who reads the clips, for the reasons that are given for re-encoding.
    pub reader: &'static str,
    /// Whether the frames that are needed only for decoding are shown, and the reader is told to start at
    /// [`ClipRecord::first_frame`](crate::ClipRecord::first_frame). Otherwise the rows that need them are
    /// encoded, and only where that cannot be done does an edit hide them.
    pub shows_lead_in: bool,
    /// The seconds from which on a clip may have no lead-in to show.
    pub lead_in_horizon: f64,
    /// Whether frames are found by seeking, which goes wrong in an open GOP.
    pub seeks: bool,
    /// Whether a camera's clips are joined without re-encoding, under the first one's configuration.
    pub joins: bool,
    /// Whether pictures must be stored upright, with no rotation or mirroring left to the reader.
    pub upright: bool,
    /// The codecs to keep to unless a copy is asked for. `None` allows all.
    pub codecs: Option<&'static [VideoCodec]>,
    /// The frames from one keyframe to the next in a clip that is encoded whole, unless the user says.
    pub gop: u32,
}

impl Demands {
    /// Those of any player, whose first frame is row 0.
    pub const PLAYER: Self = Self {
        reader: "a player",
        shows_lead_in: false,
        lead_in_horizon: f64::INFINITY,
        seeks: false,
        joins: false,
        upright: false,
        codecs: None,
        gop: 30,
    };
}
