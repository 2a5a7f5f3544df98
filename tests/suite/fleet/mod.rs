//! Analysis on workers. The tests that need PostgreSQL or MinIO are ignored unless they are asked
//! for, as docs/fleet-scaling.md shows.

mod corpus;
mod faults;
mod queue;
mod services;
mod settings;
