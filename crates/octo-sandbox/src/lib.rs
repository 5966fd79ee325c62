//! Runs a command confined, and ends its whole tree.
