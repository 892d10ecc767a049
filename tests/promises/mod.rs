//! What a release has to keep: its stored formats, its components' contract and its interface.

mod formats;
mod interface;
