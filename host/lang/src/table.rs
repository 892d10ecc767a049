//! Every language and every build tool, each with the module that knows it.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::language::{Dialect, Support};
use crate::stack::Toolchain;
use crate::{c, dotnet, go, java, javascript, namespaces, other_tools, perl, php, python, ruby, rust, task_runners};

macro_rules! table {
    (languages: $($language:ident $dialect:expr, $support:expr;)* @stacks: $($stack:ident $toolchain:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, VariantArray)]
        pub enum Language { $($language,)* }

        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, VariantArray)]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase")]
        pub enum Stack { $($stack,)* }

        impl Language {
            pub(crate) fn parts(self) -> (&'static Dialect, &'static dyn Support) {
                match self { $(Self::$language => (&$dialect, &$support),)* }
            }
        }

        impl Stack {
            pub(crate) fn toolchain(self) -> &'static Toolchain {
                match self { $(Self::$stack => &$toolchain,)* }
            }
        }
    };
}

table! {
    languages:
    Python python::DIALECT, python::Python;
    JavaScript javascript::JAVASCRIPT, javascript::JavaScript;
    TypeScript javascript::TYPESCRIPT, javascript::JavaScript;
    Tsx javascript::TSX, javascript::JavaScript;
    Rust rust::DIALECT, rust::Rust;
    Go go::DIALECT, go::Go;
    Java java::DIALECT, namespaces::Namespaced;
    CSharp dotnet::DIALECT, namespaces::Namespaced;
    C c::C, c::CFamily;
    Cpp c::CPP, c::CFamily;
    Ruby ruby::DIALECT, ruby::Ruby;
    Php php::DIALECT, php::Php;
    Perl perl::DIALECT, perl::Perl;

    @stacks:
    Node javascript::checks::TOOLCHAIN;
    Python python::checks::TOOLCHAIN;
    Rust rust::CARGO;
    Go go::TOOLCHAIN;
    Maven java::MAVEN;
    Gradle java::GRADLE;
    Dotnet dotnet::TOOLCHAIN;
    Flutter other_tools::FLUTTER;
    Cmake c::cmake::TOOLCHAIN;
    Ruby ruby::TOOLCHAIN;
    Php php::TOOLCHAIN;
    Perl perl::TOOLCHAIN;
    Make task_runners::MAKE;
    Just task_runners::JUST;
}

impl Language {
    /// One language of each module.
    pub(crate) fn families() -> impl Iterator<Item = &'static dyn Support> {
        let is_dialect = |language: &&Self| matches!(language, Self::TypeScript | Self::Tsx | Self::CSharp | Self::Cpp);
        Self::ALL.iter().filter(move |language| !is_dialect(language)).map(|language| language.support())
    }
}
