//! Real inference.
