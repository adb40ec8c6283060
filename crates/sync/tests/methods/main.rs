//! The matching methods against made-up and real recordings.
#![allow(clippy::unwrap_used, clippy::panic)]

mod accuracy;
mod guided;
mod odd;
mod real;
mod refusals;
mod rigs;
mod unrelated;
mod world;
