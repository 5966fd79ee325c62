//! A scripted model server and scratch projects, for tests.
