//! Build tools whose code UES does not read: Flutter and Make.

use crate::CheckKind::{Build, Lint, Test, Typecheck};
use crate::stack::{Neighbours, Toolchain};
use crate::{Check, Habitat, Package, Project};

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
            .map(|(kind, verb)| package.opaque(kind, &format!("{tool} {verb}")))
            .into()
    },
    ..Toolchain::PLAIN
};

pub(crate) const MAKE: Toolchain = Toolchain {
    habitat: Habitat {
        variables: "CC CXX CPP FC AR AS LD NM RANLIB STRIP CFLAGS CXXFLAGS CPPFLAGS FFLAGS LDFLAGS LIBS CPATH C_INCLUDE_PATH \
            CPLUS_INCLUDE_PATH LIBRARY_PATH MAKEFLAGS CMAKE_* PKG_CONFIG* ACLOCAL_PATH CCACHE_* VCPKG_* CONAN_HOME LLVM_* \
            LIBCLANG_PATH OPENSSL_* ASAN_OPTIONS UBSAN_OPTIONS OMP_* CUDA_* SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET",
        packages: "~/.conan2/p $XDG_CACHE_HOME/vcpkg $XDG_CACHE_HOME/bazel $XDG_CACHE_HOME/bazelisk",
        builds: "$XDG_CACHE_HOME/ccache ~/.ccache $CCACHE_DIR",
        ..Habitat::NONE
    },
    manifests: &["Makefile", "makefile", "GNUmakefile"],
    checks: make,
    ..Toolchain::PLAIN
};

fn make(project: &Project, package: &Package, neighbours: &Neighbours) -> Vec<Check> {
    let manifest = project.text(&package.manifest).filter(|_| !neighbours.is_nested).unwrap_or_default();
    let has_rule = |name: &&str| {
        let mut rules = manifest.lines().filter(|line| !line.starts_with('\t')).filter_map(|line| line.split_once(':'));
        rules.any(|(targets, rest)| !rest.starts_with('=') && targets.split(' ').any(|target| target == *name))
    };
    let rules =
        [(Test, &["test", "check", "tests"][..]), (Lint, &["lint"]), (Typecheck, &["typecheck"]), (Build, &["build"])];
    let check = |(kind, names): (_, &[&str])| {
        Some(package.opaque(kind, &format!("make {}", names.iter().copied().find(has_rule)?)))
    };
    rules.into_iter().filter_map(check).collect()
}

/// Of version managers, and of the languages that have no module.
pub(crate) const HABITAT: Habitat = Habitat {
    variables: "ASDF_* MISE_* NIX_* IN_NIX_SHELL HOMEBREW_PREFIX RUBY* RBENV_* GEM_HOME GEM_PATH BUNDLE_GEMFILE \
        BUNDLE_PATH BUNDLE_WITHOUT RAILS_ENV RACK_ENV PERL* PHP_INI_SCAN_DIR COMPOSER_HOME APP_ENV MIX_* ERL_* ELIXIR_* \
        OPAM* OCAML* CAML_* GHC* STACK_ROOT JULIA_* R_LIBS* R_HOME LUA_* ZIG_*",
    programs: "~/.asdf ~/.tool-versions $XDG_DATA_HOME/mise $XDG_STATE_HOME/mise $XDG_STATE_HOME/nix ~/.nix-profile \
        ~/.linuxbrew ~/.rbenv ~/.rvm ~/.rubies ~/.gem $XDG_DATA_HOME/gem ~/.plenv ~/.phpenv ~/.opam ~/.ghcup ~/.mix \
        ~/.luarocks ~/.juliaup ~/.swiftly ~/Library/Developer ~/Library/Python",
    packages: "~/.stack ~/.cabal/packages ~/.cabal/store ~/.julia ~/.hex/packages $XDG_CACHE_HOME/composer \
        $XDG_CACHE_HOME/mise $XDG_CACHE_HOME/zig ~/Library/Caches",
    settings: "~/.bundle/config ~/.gemrc $XDG_CONFIG_HOME/mise/config.toml",
    credentials: "~/.gem/credentials $XDG_DATA_HOME/gem/credentials",
    ..Habitat::NONE
};
