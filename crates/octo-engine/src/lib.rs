//! The agent loop and the supervisor of sub-agents.
