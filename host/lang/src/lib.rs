//! All that UES knows of programming languages and their tools, in one form for the rest.
//!
//! A language is a module with a `Support`, and a build tool is a `Toolchain` in it. Each has a line in `table.rs`.

mod c;
mod checks;
mod data;
pub mod dependencies;
mod dotnet;
mod excerpt;
mod facts;
mod go;
pub mod habitat;
mod java;
mod javascript;
mod language;
mod modules;
mod namespaces;
mod other_tools;
mod outline;
mod paths;
mod perl;
mod php;
pub mod probes;
mod project;
pub mod python;
pub mod readiness;
pub mod relocation;
mod reported;
mod ruby;
pub mod runners;
mod rust;
mod shape;
mod shell;
mod skeleton;
mod source;
mod stack;
mod table;
mod task_runners;
pub mod words;

pub use checks::{Check, CheckKind, Globs, Scope, Settings, seconds};
pub use data::data_fault;
pub use excerpt::{Excerpt, Piece};
pub use facts::{Fact, Literal, Token, Use};
pub use habitat::Habitat;
pub use javascript::package_manager;
pub use modules::{Import, Modules};
pub use outline::{Definition, DefinitionKind};
pub use paths::{is_documentation, is_lint_settings, is_test_file, is_test_program, is_test_support};
pub use project::{Files, Package, Project};
pub use reported::{Reported, reported};
pub use shape::Shape;
pub use skeleton::{Bone, BoneKind};
pub use source::{MAX_SOURCE_BYTES, Source};
pub use stack::{is_interpreter, test_settings};
pub use table::{Language, Stack};
