//! The step `unit`.

use ca3_core::{Unit, units};

use super::operand::Slot;

/// A factor, and what is added after it.
pub(super) type Conversion = (f64, f64);

/// `None` unless both are known, and a straight line leads from one to the other.
pub(super) fn conversion(from: Option<&Unit>, to: &str) -> Option<Conversion> {
    let Unit::Ucum(from) = from? else { return None };
    if from == to {
        return Some((1.0, 0.0));
    }
    units::factor(from, to).map(|factor| (factor, 0.0)).or_else(|| {
        let [zero, hundred, thousand] =
            [0.0, 100.0, 1000.0].map(|value| ucum::convert(value, from, to).ok());
        let (zero, factor) = (zero?, (hundred? - zero?) / 100.0);
        ((thousand? - zero - 1000.0 * factor).abs() < 1e-6).then_some((factor, zero))
    })
}

/// Gives the slots a unit. Of a pose, only the position or only the angles take it.
pub(super) fn convert(
    slots: &mut [Slot],
    text: &str,
    stream: &str,
) -> Result<Vec<Conversion>, String> {
    let to = match units::parse(text, stream) {
        Some(Unit::Ucum(code)) => code,
        _ if units::is_ucum(text) => text.to_owned(),
        _ => {
            return Err(format!("{text:?} is no unit; write a UCUM code, such as mm, deg or m/s2"));
        }
    };
    let found: Vec<_> = slots.iter().map(|slot| conversion(slot.unit.as_ref(), &to)).collect();
    let converts = |is_rotation| {
        slots.iter().zip(&found).any(|it| it.0.is_rotation == is_rotation && it.1.is_some())
    };
    let is_spared = |slot: &Slot| converts(!slot.is_rotation) && !converts(slot.is_rotation);
    if let Some((slot, _)) = slots.iter().zip(&found).find(|it| it.1.is_none() && !is_spared(it.0))
    {
        let name = &slot.name;
        return Err(match &slot.unit {
            Some(Unit::Ucum(from)) => {
                format!("{name:?} of {stream:?} is in {from}, which cannot be turned into {to}")
            }
            _ if slot.is_rotation => format!(
                "{name:?} of {stream:?} is part of a rotation that has no unit; choose rotation = \"euler-xyz\" or \"axis-angle\""
            ),
            _ => format!(
                "the unit of {name:?} in {stream:?} is unknown, so it cannot be turned into {to}; state it with `units` under [stream.{stream:?}], or use `scale`"
            ),
        });
    }
    for (slot, _) in slots.iter_mut().zip(&found).filter(|it| it.1.is_some()) {
        slot.unit = Some(Unit::Ucum(to.clone()));
    }
    Ok(found.into_iter().map(|it| it.unwrap_or((1.0, 0.0))).collect())
}
