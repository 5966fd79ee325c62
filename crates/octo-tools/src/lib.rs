//! The file, search, terminal and web tools, and the policy they pass through.
