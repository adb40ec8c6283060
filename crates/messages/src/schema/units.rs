//! The units that the standard message types define.

/// The UCUM code of a member of a standard type.
pub(super) fn of(message: &str, member: &str) -> Option<&'static str> {
    Some(match (message, member) {
        ("Pose", "position")
        | ("Transform" | "FrameTransform", "translation")
        | ("PointStamped", "point")
        | ("Pose2D", "x" | "y")
        | ("NavSatFix" | "LocationFix", "altitude")
        | ("Range", "range" | "min_range" | "max_range")
        | ("LaserScan", "ranges" | "range_min" | "range_max") => "m",
        ("Pose2D", "theta")
        | ("Range", "field_of_view")
        | ("LaserScan", "angle_min" | "angle_max" | "angle_increment") => "rad",
        ("Twist", "linear") => "m/s",
        ("Twist", "angular") | ("Imu", "angular_velocity") => "rad/s",
        ("Accel", "linear") | ("Imu", "linear_acceleration") => "m/s2",
        ("Accel", "angular") => "rad/s2",
        ("Wrench", "force") => "N",
        ("Wrench", "torque") => "N.m",
        ("MagneticField", "magnetic_field") => "T",
        ("FluidPressure", "fluid_pressure") => "Pa",
        ("Temperature" | "BatteryState", "temperature") => "Cel",
        ("Illuminance", "illuminance") => "lx",
        ("NavSatFix" | "LocationFix", "latitude" | "longitude") => "deg",
        ("NavSatFix" | "LocationFix", "position_covariance") => "m2",
        ("LaserScan", "time_increment" | "scan_time") => "s",
        ("BatteryState", "voltage" | "cell_voltage") => "V",
        ("BatteryState", "current") => "A",
        ("BatteryState", "charge" | "capacity" | "design_capacity") => "A.h",
        _ => return None,
    })
}
