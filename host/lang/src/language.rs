#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
    Java,
    CSharp,
    C,
    Cpp,
}

impl Language {
    pub const ALL: [Self; 10] = [
        Self::Python,
        Self::JavaScript,
        Self::TypeScript,
        Self::Tsx,
        Self::Rust,
        Self::Go,
        Self::Java,
        Self::CSharp,
        Self::C,
        Self::Cpp,
    ];

    /// Whether its tests and assertions are read, and not only its definitions and imports.
    pub fn has_facts(self) -> bool {
        !matches!(self, Self::Java | Self::CSharp | Self::C | Self::Cpp)
    }

    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "java" => Self::Java,
            "cs" => Self::CSharp,
            "c" => Self::C,
            // The C++ grammar reads a C header too.
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            _ => return None,
        })
    }

    /// The tag of a Markdown code fence.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::TypeScript | Self::Tsx => "typescript",
            Self::Rust => "rust",
            Self::Go => "go",
            Self::Java => "java",
            Self::CSharp => "csharp",
            Self::C => "c",
            Self::Cpp => "cpp",
        }
    }

    /// The commands of its language servers, best first.
    pub fn servers(self) -> &'static [&'static [&'static str]] {
        match self {
            Self::Python => &[&["pyright-langserver", "--stdio"], &["basedpyright-langserver", "--stdio"], &["pylsp"]],
            Self::JavaScript | Self::TypeScript | Self::Tsx => &[&["typescript-language-server", "--stdio"]],
            Self::Go => &[&["gopls"]],
            Self::Rust => &[&["rust-analyzer"]],
            Self::C | Self::Cpp => &[&["clangd"]],
            Self::Java | Self::CSharp => &[],
        }
    }

    /// What the Language Server Protocol calls a file with this extension.
    pub fn protocol_id(self, extension: &str) -> &'static str {
        match self {
            Self::Tsx => "typescriptreact",
            Self::JavaScript if extension.eq_ignore_ascii_case("jsx") => "javascriptreact",
            _ => self.tag(),
        }
    }

    pub fn is_node(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Tsx)
    }

    pub(crate) fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
        }
        .into()
    }
}
