//! What a step of a job did.

use ca3::job::JobReport;

use super::counted;

pub(crate) fn planned(report: &JobReport) -> String {
    match report.works.len() as u64 {
        0 => "The export holds these recordings, so there is nothing to run".into(),
        count => format!("Planned {}; next, `ca3 job run` each shard", counted(count, "recording")),
    }
}

pub(crate) fn ran(report: &JobReport) -> String {
    let resumed = report.works.iter().filter(|work| work.resumed).count();
    let written = counted((report.works.len() - resumed) as u64, "recording");
    format!("Wrote {written}; {resumed} done before, {} failed", report.failures.len())
}
