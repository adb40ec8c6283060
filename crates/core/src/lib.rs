//! Recordings as Arrow batches.
