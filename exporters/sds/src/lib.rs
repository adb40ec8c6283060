//! The signal-dataset target.
