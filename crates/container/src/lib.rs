//! The bytes of the CA3 container.
