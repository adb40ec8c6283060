//! What the stages of an export hand to each other. It waits in `OUT/.ca3-work`, as `spec/jobs.md` defines, so
//! each stage may run in another process.

mod decision;
mod folder;
mod imports;
mod plan;
mod receipt;

pub(crate) use self::decision::{Decision, ToArchive, Waiting, interrupted_append};
pub(crate) use self::folder::{Access, LITTER, Output, attempt_folder, new_attempt};
pub(crate) use self::imports::Imports;
pub use self::plan::Failure;
pub(crate) use self::plan::{ExportPlan, Failed, Work};
pub(crate) use self::receipt::Receipt;
pub use self::receipt::VideoSummary;

pub(crate) const WORK_FOLDER: &str = ".ca3-work";
pub(crate) const PLAN: &str = ".ca3-work/plan.json";
const PLAN_PAGES: &str = ".ca3-work/pages";
const IMPORTS: &str = ".ca3-work/imports";
pub(crate) const SURVEYS: &str = ".ca3-work/surveys";
const ATTEMPTS: &str = ".ca3-work/attempts";
const RECEIPTS: &str = ".ca3-work/receipts";
pub(crate) const FAILURES: &str = ".ca3-work/failures";
pub(crate) const DECISION: &str = ".ca3-work/commit.json";
const SCRATCH: &str = ".ca3-work/scratch";
const LOCK: &str = ".ca3-work/lock";
