//! The files that users write for agents: types, skills, instructions and memory.
