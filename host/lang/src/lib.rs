//! All that UES knows of programming languages and their tools, in one form for the rest.
//!
//! A language is a module with a `Support`, and a line in `Language::parts`. A build tool is a `Toolchain`, and a line
//! in `Stack::toolchain`.

mod c;
mod checks;
pub mod dependencies;
mod facts;
mod go;
pub mod habitat;
mod javascript;
mod language;
mod modules;
mod namespaces;
mod other_tools;
mod outline;
mod paths;
mod project;
pub mod python;
pub mod readiness;
pub mod relocation;
pub mod runners;
mod rust;
mod shape;
mod shell;
mod source;
mod stack;
pub mod words;

pub use checks::{Check, CheckKind, Scope, Settings, seconds};
pub use facts::{Fact, Literal, Token, Use};
pub use habitat::Habitat;
pub use javascript::package_manager;
pub use language::Language;
pub use modules::{Import, Modules};
pub use outline::{Definition, DefinitionKind};
pub use paths::{is_documentation, is_test_file, is_test_support};
pub use project::{Files, Package, Project};
pub use shape::Shape;
pub use source::{MAX_SOURCE_BYTES, Source};
pub use stack::Stack;
