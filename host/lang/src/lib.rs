//! What source code says, read from its syntax tree in one language-neutral form. Does no I/O.

mod facts;
mod imports;
mod language;
mod outline;
mod paths;
pub mod python;
pub mod relocation;
mod shape;
mod source;
pub mod words;

pub use facts::{Fact, Literal, Token, Use};
pub use imports::Import;
pub use language::Language;
pub use outline::{Definition, DefinitionKind};
pub use paths::{is_documentation, is_test_file, is_test_support};
pub use shape::Shape;
pub use source::{MAX_SOURCE_BYTES, Source};
