//! The settings that supply what an input cannot say for itself. An importer declares those that it reads.

use ca3_format::Setting;
use ca3_format::SettingKind::{List, Text};

/// `--time-unit`.
pub const TIME_UNIT: Setting =
    Setting::new("time-unit", Text, "s|ms|us|ns", "The unit of times that state none");
/// `--time-column`.
pub const TIME_COLUMN: Setting =
    Setting::new("time-column", Text, "NAME", "The time column, where it cannot be told");
/// `--time-zone`.
pub const TIME_ZONE: Setting = Setting::new(
    "time-zone",
    Text,
    "ZONE",
    "The zone of dates that state none: UTC, +02:00 or Europe/Berlin",
);
/// `--time-wrap`.
pub const TIME_WRAP: Setting = Setting::new(
    "time-wrap",
    Text,
    "COUNT|none",
    "Where a counter of time starts again: 65536, 2^32 or 2^32us",
);
/// `--date-order`.
pub const DATE_ORDER: Setting =
    Setting::new("date-order", Text, "dmy|mdy", "The order in dates like 01/02/2024");
/// `--decimal`.
pub const DECIMAL: Setting = Setting::new(
    "decimal",
    Text,
    "point|comma",
    "The decimal mark, where numbers allow two readings",
);
/// `--fps`, which sets the rate of the rows too.
pub const FPS: Setting =
    Setting::new("fps", Text, "N", "The rate of data without timestamps: 30, 29.97 or 30000/1001");
/// `--pixels`.
pub const PIXELS: Setting = Setting::new(
    "pixels",
    List,
    "CAMERA=HOW",
    "What pictures leave unsaid: 8bit to 16bit, swap-red-blue, bayer_rggb and the like, or as-is",
)
.varying();

/// Those about time: the column, and all that [`TimeOptions`](crate::time::TimeOptions) reads.
pub const TIMES: &[Setting] = &[TIME_UNIT, TIME_COLUMN, TIME_ZONE, TIME_WRAP, DATE_ORDER, FPS];
