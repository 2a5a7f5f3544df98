//! Every tool, declared once.

pub mod models;
