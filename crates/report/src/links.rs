//! Links that were found in the signals: their findings, and what the page draws of them.

use ca3_timesync::Link;
use serde_json::{Value as Json, json};

use crate::words::{counted, duration, name};
use crate::{Assessment, Finding, Options, Severity};

const DRAWN_LINKS: usize = 8;
const DRAWN_PAIRS: usize = 400;

impl Assessment {
    /// Notes the links that its plan applies.
    pub(crate) fn add_applied(&mut self, links: &[Link], is_drawn: bool) {
        for link in links {
            let ([a, b], found) = (ends(link), measurement(link));
            let message = match link.closure_ns {
                Some(miss) => format!(
                    "{a} against {b} closes a circle of links within {}: {found}",
                    duration(miss.saturating_abs())
                ),
                None => format!("{a} is put on the clock of {b}: {found}"),
            };
            self.add_link(link, Finding::new("link", Severity::Note, message), is_drawn, true);
        }
    }

    /// Holds the lag that a link shows to the limit. It moved nothing.
    pub fn add_lag(&mut self, link: &Link, options: &Options, is_drawn: bool) {
        let ([a, b], lag) = (ends(link), link.worst_lag_ns());
        let side = if link.line.offset_ns < 0 { "later" } else { "earlier" };
        let message = format!(
            "{a} stamps the same moment up to {} {side} than {b}; it needs {}",
            duration(lag),
            measurement(link)
        );
        let limit = options.max_lag.map(|limit| limit.as_nanos());
        let mut finding = match limit.filter(|&limit| lag > limit) {
            Some(limit) => {
                let message = format!("{message}. The limit is {}", duration(limit));
                Finding::new("max-lag", Severity::Error, message)
            }
            None => Finding::new("lag", Severity::Note, message),
        };
        finding.values.insert("lag_ns".into(), lag.into());
        finding.values.extend(limit.map(|limit| ("limit_ns".into(), limit.into())));
        self.lag_ns = self.lag_ns.max(Some(lag));
        self.add_link(link, finding, is_drawn, false);
    }

    fn add_link(&mut self, link: &Link, mut finding: Finding, is_drawn: bool, is_applied: bool) {
        finding.stream = Some(link.stream.clone());
        finding.values.insert("offset_ns".into(), link.line.offset_ns.into());
        finding.values.insert("uncertainty_ns".into(), link.line.sigma_ns.into());
        self.add(finding);
        self.links.push(link.summary());
        if is_drawn && self.link_plots.len() < DRAWN_LINKS {
            self.link_plots.push(plot(link, is_applied));
        }
    }
}

fn ends(link: &Link) -> [String; 2] {
    [&link.stream, &link.against].map(|stream| name(stream))
}

/// `-41.2 ms ± 300 µs and a drift of 18.1 ppm (rotation, 12 pairs)`.
fn measurement(link: &Link) -> String {
    let found = link.summary();
    let drift =
        found.drift_ppm.map_or(String::new(), |ppm| format!(" and a drift of {ppm:.1} ppm"));
    let evidence = match found.takes {
        Some(takes) => format!("{} pooled", counted(takes, "take")),
        None => counted(found.pairs, "pair"),
    };
    let sign = if found.offset_ns > 0 { "+" } else { "" };
    let (offset, error) = (duration(found.offset_ns), duration(found.uncertainty_ns));
    format!("{sign}{offset} ± {error}{drift} ({}, {evidence})", name(&found.method))
}

/// Times are differences, since a script's numbers cannot hold a date's nanoseconds.
fn plot(link: &Link, is_applied: bool) -> Json {
    let start = link.line.overlap_ns[0];
    let pairs = link.pairs.iter().step_by(link.pairs.len().div_ceil(DRAWN_PAIRS).max(1));
    let overlay = link.overlay.as_ref().map(|[a, b]| {
        let after = link.line.apply(a.start_ns).unwrap_or(a.start_ns);
        let curve = |trace: &ca3_timesync::Trace| {
            json!({ "step": trace.step_ns, "levels": crate::words::clipped(&trace.levels, 2000) })
        };
        json!({
            "a": curve(a),
            "b": curve(b),
            "before": a.start_ns.saturating_sub(b.start_ns),
            "after": after.saturating_sub(b.start_ns),
            "from": a.start_ns.saturating_sub(start),
        })
    });
    let found = link.summary();
    json!({
        "sync": name(&link.sync),
        "names": ends(link),
        "method": name(&link.method),
        "applied": is_applied,
        "offset": found.offset_ns,
        "uncertainty": found.uncertainty_ns,
        "drift": found.drift_ppm,
        "score": found.score,
        "takes": found.takes,
        "count": found.pairs,
        "length": link.line.overlap_ns[1].saturating_sub(start),
        "residuals": Vec::from_iter(pairs.map(|[a, _, residual]| [a.saturating_sub(start), *residual])),
        "overlay": overlay,
    })
}
