//! Plan, review, ship and the GitHub batches, composed of engine operations.
