//! Tools whose code UES does not read.

use crate::CheckKind::{Test, Typecheck};
use crate::Habitat;
use crate::stack::Toolchain;

pub(crate) const FLUTTER: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "FLUTTER_* DART_* PUB_CACHE PUB_HOSTED_URL",
        packages: "~/.pub-cache $PUB_CACHE ~/.dart-tool",
        credentials: "~/.pub-cache/credentials.json",
        ..Habitat::NONE
    },
    manifests: &["pubspec.yaml"],
    checks: |project, package, _| {
        let tool =
            if project.text(&package.manifest).is_some_and(|it| it.contains("flutter:")) { "flutter" } else { "dart" };
        [(Typecheck, "analyze"), (Test, "test")]
            .map(|(kind, verb)| package.check(kind, &format!("{tool} {verb}")))
            .into()
    },
    ..Toolchain::PLAIN
};

/// Of version managers, and of the languages that have no module.
pub(crate) const HABITAT: Habitat = Habitat {
    variables: "ASDF_* MISE_* NIX_* IN_NIX_SHELL HOMEBREW_PREFIX MIX_* ERL_* ELIXIR_* \
        OPAM* OCAML* CAML_* GHC* STACK_ROOT JULIA_* R_LIBS* R_HOME LUA_* ZIG_*",
    programs: "~/.asdf ~/.tool-versions $XDG_DATA_HOME/mise $XDG_STATE_HOME/mise $XDG_STATE_HOME/nix ~/.nix-profile \
        ~/.linuxbrew ~/.opam ~/.ghcup ~/.mix \
        ~/.luarocks ~/.juliaup ~/.swiftly ~/Library/Developer ~/Library/Python",
    packages: "~/.stack ~/.cabal/packages ~/.cabal/store ~/.julia ~/.hex/packages \
        $XDG_CACHE_HOME/mise $XDG_CACHE_HOME/zig ~/Library/Caches",
    settings: "$XDG_CONFIG_HOME/mise/config.toml",
    ..Habitat::NONE
};
