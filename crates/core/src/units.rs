//! UCUM codes, and the ways people write units.

use crate::{Error, Result, Stream, Unit};

/// Whether `code` is case-sensitive UCUM.
pub fn is_ucum(code: &str) -> bool {
    ucum::validate(code).is_ok()
}

/// The number that turns a value in `from` into one in `to`. `None` unless one factor does that.
pub fn factor(from: &str, to: &str) -> Option<f64> {
    let is_ratio_scale = |code| ucum::analyze(code).is_ok_and(|unit| !unit.is_special);
    (is_ratio_scale(from) && is_ratio_scale(to)).then(|| ucum::convert(1.0, from, to).ok())?
}

/// The unit that a header or an attribute means, such as `m/s^2`, `µV` or `degrees per second`.
/// `None` for no text.
///
/// Nothing is guessed. Much that is valid UCUM means something else to people (`ft` is a femtotonne,
/// `C` a coulomb), so only known spellings pass, and anything else is [`Unit::Unknown`]. `quantity` is the
/// name of what is measured, which settles whether `g` is standard gravity or a gram.
pub fn parse(text: &str, quantity: &str) -> Option<Unit> {
    let text = text.trim();
    if text.is_empty() {
        return None;
    }
    let quantity = quantity.to_lowercase();
    // Brackets and braces are UCUM's own spelling, and nobody else's.
    let explicit = || text.contains(['[', '{']).then(|| text.to_owned());
    let code = atom(text, &quantity).or_else(|| compound(text, &quantity)).or_else(explicit);
    Some(
        code.filter(|code| is_ucum(code))
            .map_or_else(|| Unit::Unknown(text.to_owned()), Unit::Ucum),
    )
}

/// Atoms with exponents, joined by signs of multiplication and division.
fn compound(text: &str, quantity: &str) -> Option<String> {
    let text =
        text.replace("**", "^").replace(" per ", "/").replace(" squared", "2").replace("^ ", "^");
    let text = text.replace('²', "2").replace('³', "3").replace('¹', "1").replace('⁻', "-");
    let mut code = String::new();
    for (position, part) in text.split('/').enumerate() {
        let factors: Vec<_> =
            part.split(['.', '*', '·', '⋅', ' ']).filter(|factor| !factor.is_empty()).collect();
        // People disagree on whether `a/b c` divides by c.
        if factors.len() != 1 && position > 0 {
            return None;
        }
        for (index, factor) in factors.into_iter().enumerate() {
            let base = factor.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
            let (base, exponent) =
                if base.is_empty() { (factor, "") } else { factor.split_at(base.len()) };
            let base = atom(base.trim_end_matches('^'), quantity)?;
            if base.contains(['.', '/']) && (position > 0 || !exponent.is_empty()) {
                return None;
            }
            code += if position > 0 {
                "/"
            } else if index > 0 {
                "."
            } else {
                ""
            };
            code += &(base + exponent);
        }
    }
    Some(code)
}

/// Symbols that take an SI prefix and mean the same to everyone.
const SYMBOLS: [&str; 18] = [
    "m", "s", "g", "V", "A", "N", "Pa", "Hz", "W", "J", "T", "rad", "K", "lx", "bar", "Ohm", "mol",
    "L",
];

/// Names, matched in any case and with a plural `s`, that take a spelled-out prefix.
const NAMES: [(&str, &str); 21] = [
    ("meter", "m"),
    ("metre", "m"),
    ("second", "s"),
    ("sec", "s"),
    ("gram", "g"),
    ("volt", "V"),
    ("ampere", "A"),
    ("amp", "A"),
    ("newton", "N"),
    ("pascal", "Pa"),
    ("hertz", "Hz"),
    ("watt", "W"),
    ("joule", "J"),
    ("tesla", "T"),
    ("radian", "rad"),
    ("kelvin", "K"),
    ("lux", "lx"),
    ("ohm", "Ohm"),
    ("siemens", "S"),
    ("farad", "F"),
    ("gauss", "G"),
];

const PREFIXES: [(&str, &str); 9] = [
    ("pico", "p"),
    ("nano", "n"),
    ("micro", "u"),
    ("milli", "m"),
    ("centi", "c"),
    ("hecto", "h"),
    ("kilo", "k"),
    ("mega", "M"),
    ("", ""),
];

fn atom(text: &str, quantity: &str) -> Option<String> {
    let about = |words: &[&str]| words.iter().any(|word| quantity.contains(word));
    let text = text.replace(['µ', 'μ'], "u").replace(['Ω', 'Ω'], "Ohm").replace('º', "°");
    let lower = text.to_lowercase();
    let code = match (text.as_str(), lower.as_str()) {
        ("g" | "G", _) if about(&["acc", "grav"]) => "[g]",
        ("mg", _) if about(&["acc", "grav"]) => "10*-3.[g]",
        ("g" | "mg", _) if !about(&["mass", "weight", "load"]) => return None,
        ("G", _) if about(&["mag"]) => "G",
        ("C", _) if about(&["temp"]) => "Cel",
        ("F", _) if about(&["temp"]) => "[degF]",
        ("Nm" | "N-m", _) => "N.m",
        ("mNm", _) => "mN.m",
        ("uS", _) if about(&["eda", "gsr", "conduct"]) => "uS",
        ("1" | "%" | "Cel" | "dB" | "min" | "h", _) => &text,
        (_, "°c" | "℃" | "degc" | "deg c" | "celsius" | "degrees celsius" | "degree celsius") => {
            "Cel"
        }
        (_, "°f" | "℉" | "degf" | "deg f" | "fahrenheit" | "degrees fahrenheit") => "[degF]",
        (_, "°" | "deg" | "degs" | "degree" | "degrees") if !about(&["temp"]) => "deg",
        (_, "dps") => "deg/s",
        (_, "rpm") => "circ/min",
        (_, "px" | "pixel" | "pixels") => "{pixel}",
        (_, "percent") => "%",
        (_, "ppm") => "[ppm]",
        (_, "micron" | "microns") => "um",
        (_, "minute" | "minutes") => "min",
        (_, "hour" | "hours" | "hr") => "h",
        (_, "msec") => "ms",
        (_, "usec") => "us",
        (_, "nsec") => "ns",
        (_, "hz") => "Hz",
        (_, "mmhg") => "mm[Hg]",
        (_, "ft" | "foot" | "feet") if text != "fT" => "[ft_i]",
        (_, "inch" | "inches") => "[in_i]",
        (_, "mph") => "[mi_i]/h",
        (_, "dimensionless" | "unitless") => "1",
        ("fT", _) => "fT",
        _ => return prefixed(&text, &lower),
    };
    Some(code.to_owned())
}

fn prefixed(text: &str, lower: &str) -> Option<String> {
    PREFIXES.iter().find_map(|(name, prefix)| {
        if text.strip_prefix(prefix).is_some_and(|symbol| SYMBOLS.contains(&symbol)) {
            return Some(text.to_owned());
        }
        let rest = lower.strip_prefix(name)?;
        let (_, symbol) =
            NAMES.iter().find(|(name, _)| rest == *name || rest.strip_suffix('s') == Some(name))?;
        Some(format!("{prefix}{symbol}"))
    })
}

/// Refuses a unit that claims to be UCUM and is not.
pub(crate) fn check_stream(stream: &Stream) -> Result<()> {
    for field in stream.all_fields() {
        let mut units =
            field.attributes.iter().map(|attribute| &attribute.unit).chain([&field.unit]).flatten();
        if let Some(unit) = units.find(|unit| matches!(unit, Unit::Ucum(code) if !is_ucum(code))) {
            return Err(Error::invalid(format!(
                "stream {:?}: field {:?}: {:?} is not a UCUM code; correct it, or state the unit as unknown",
                stream.name,
                field.name,
                unit.text()
            )));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_spellings_become_ucum() {
        for (text, code) in [
            ("m/s^2", "m/s2"),
            ("m/s²", "m/s2"),
            ("m s^-2", "m.s-2"),
            ("µV", "uV"),
            ("microvolts", "uV"),
            ("Volts", "V"),
            ("degrees per second", "deg/s"),
            ("°/s", "deg/s"),
            ("°C", "Cel"),
            ("px", "{pixel}"),
            ("Nm", "N.m"),
            ("nm", "nm"),
            ("W/m2", "W/m2"),
            ("1/s", "1/s"),
            ("[g]", "[g]"),
            ("ft", "[ft_i]"),
            ("kg", "kg"),
            ("hPa", "hPa"),
        ] {
            assert_eq!(parse(text, "x"), Some(Unit::ucum(code)), "{text}");
        }
    }

    #[test]
    fn the_quantity_settles_ambiguous_symbols() {
        assert_eq!(parse("g", "Accelerometer X"), Some(Unit::ucum("[g]")));
        assert_eq!(parse("g", "mass"), Some(Unit::ucum("g")));
        assert_eq!(parse("C", "temperature"), Some(Unit::ucum("Cel")));
    }

    #[test]
    fn anything_else_stays_unknown() {
        for text in ["g", "C", "a.u.", "pt", "counts", "J/kg K", "n.a.", "/", "mS"] {
            assert_eq!(parse(text, "x"), Some(Unit::Unknown(text.into())), "{text}");
        }
    }

    #[test]
    fn factors_are_for_ratio_scales() {
        assert_eq!(factor("mV", "V"), Some(1e-3));
        assert_eq!((factor("Cel", "K"), factor("m", "s")), (None, None));
    }
}
