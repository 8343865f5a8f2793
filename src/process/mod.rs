//! Spawning, confining, logging and ending process trees.
